"""Choose the next question among those worth asking, and put it into words."""

import time
import uuid
from dataclasses import dataclass, field

from robot_tral.arrays import Array
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.learning.candidates import Candidate, Candidates, View
from robot_tral.learning.heads import best_guess
from robot_tral.learning.learner import Learner
from robot_tral.memory.store import digest
from robot_tral.questions.context import Reference, utility, with_article
from robot_tral.questions.question import Mark, Question, wording
from robot_tral.records import FEATURE_KINDS, Example, Kind, Verdict
from robot_tral.tasks.names import task_key
from robot_tral.teaching.lookout import Lookout
from robot_tral.teaching.setting import Setting

_BY_OUTLINE = Reference((), 2, 0)
_OBJECTS_PER_WORD = 2


@dataclass(frozen=True)
class Manner:
    kinds: tuple[Kind, ...] = ("object",)
    is_facing: bool = False
    """Whether left and right are those of a person who faces the camera."""
    patience: float = 60
    """For how many seconds a live source may show nothing new."""


@dataclass(frozen=True)
class Turn:
    candidate: Candidate
    view: View
    features: Array
    jpeg: bytes
    blank: Example
    """What was asked about, still without the answer."""
    text: str = ""
    others: tuple[tuple[Candidate, Array], ...] = ()
    """The numbered objects in the picture, with their features."""
    began: float = field(default_factory=time.monotonic)


class Asker:
    def __init__(
        self, lookout: Lookout, candidates: Candidates, learner: Learner, manner: Manner
    ) -> None:
        self._lookout, self._candidates, self._learner = lookout, candidates, learner
        self._manner = manner
        self._last: Candidate | None = None
        self._words_asked: set[tuple[int, Kind]] = set()
        self.again: tuple[Candidate, Kind] | None = None
        """What an undo has put back."""

    def choose(self, asked: int, budget: int) -> tuple[Candidate, Kind] | None:
        again, self.again = self.again, None
        if again and self._is_held(again[0]):
            return again
        options = self._learner.worth_asking(asked, budget, may_vary=not self._lookout.whole_frame)
        if len(options) > 1:
            gains = dict(zip(options, self._learner.look_alikes(options), strict=True))
            options.sort(key=lambda c: utility(gains[c], self._reference(c)), reverse=True)
        best = next(iter(options), None)
        return self._word_to_ask(best, asked) or ((best, "object") if best else None)

    def put(
        self, candidate: Candidate, kind: Kind, number: int, budget: int
    ) -> tuple[Turn, Question]:
        view, features, is_present = self._lookout.best_view(candidate)
        picture, head = read_picture(view.picture), self._learner.head
        column, confidence, is_likely = best_guess(self._learner.beliefs()[candidate.row])
        guess, others = head.task.objects[int(column)] if kind == "object" else "", []
        if self._lookout.whole_frame:
            text = "What is in this picture?"
        else:
            setting = self._setting(view)
            text = self._wording(setting, candidate, kind, is_present)
            others = [other for other in setting.objects if other is not candidate]
        if guess:
            text += f" {'I think' if is_likely else 'A wild guess'}: {guess}."
        jpeg = (
            view.picture
            if isinstance(view.picture, bytes) and self._lookout.is_live
            else to_jpeg(picture)
        )
        blank, self._last = self.blank(candidate, view, jpeg, guess, kind), candidate
        if kind != "object":
            self._words_asked.add((candidate.track, kind))
        numbered = tuple((other, self._lookout.best_view(other)[1]) for other in others)
        marks = tuple(Mark(n, view.boxes[other.track]) for n, other in enumerate(others, 1))
        question = Question(
            number=number,
            budget=budget,
            text=text,
            frame=view.frame,
            box=blank.box,
            guess=guess,
            confidence=float(confidence) if guess else 0,
            picture=picture,
            kind=kind,
            others=marks,
            in_view=is_present,
        )
        return Turn(candidate, view, features, jpeg, blank, text, numbered), question

    def pass_over(self, candidate: Candidate, kind: Kind) -> None:
        candidate.closed_by = candidate.closed_by or "unreadable"
        if kind != "object":
            self._words_asked.add((candidate.track, kind))

    def blank(
        self, candidate: Candidate, view: View, jpeg: bytes, guess: str, kind: Kind = "object"
    ) -> Example:
        return Example(
            uuid.uuid4().hex,
            task_key(self._learner.head.task.text),
            view.frame.encode(errors="replace").decode(),  # A file name need not be UTF-8.
            view.boxes[candidate.track],
            self._lookout.whole_frame,
            guess,
            Verdict.NAMED,
            kind=kind,
            picture=digest(jpeg),
            asked_at=time.time(),
        )

    def _wording(self, setting: Setting, subject: Candidate, kind: Kind, is_present: bool) -> str:
        if self._lookout.is_live and not is_present:
            return f"I saw this earlier. {wording(kind, 'the outlined object')}"
        if kind != "object" and (label := setting.label(subject)):
            reference, text = None, wording(kind, with_article(label))
        else:
            reference = setting.reference(subject, leaving_out=kind)
            text = wording(kind, reference.words if reference else "the outlined object")
            if kind != "object" and (name := setting.name(subject)):
                text = text.replace(" object", f" {name}", 1)
        leads = [] if is_present else ["in this earlier picture"]
        if self._manner.is_facing and reference and ("left" in text or "right" in text):
            leads.append("as you face me")
        return f"{', '.join(leads).capitalize()}, w{text[1:]}" if leads else text

    def _word_to_ask(self, upcoming: Candidate | None, asked: int) -> tuple[Candidate, Kind] | None:
        kinds = [kind for kind in FEATURE_KINDS if kind in self._manner.kinds]
        has_had_its_share = len(self._words_asked) > asked / _OBJECTS_PER_WORD
        if not kinds or self._lookout.whole_frame or has_had_its_share:
            return None
        for near in filter(None, (self._last, upcoming)):
            if self._is_held(near):
                setting = self._setting(self._lookout.best_view(near)[0])
                for candidate, kind in setting.helpful_words(kinds, upcoming):
                    if (candidate.track, kind) not in self._words_asked:
                        return candidate, kind
        return None

    def _reference(self, candidate: Candidate) -> Reference:
        view, _, is_present = self._lookout.best_view(candidate)
        can_point = is_present or not self._lookout.is_live
        return (self._setting(view).reference(candidate) if can_point else None) or _BY_OUTLINE

    def _setting(self, view: View) -> Setting:
        return Setting(view, self._candidates, self._learner, is_facing=self._manner.is_facing)

    def _is_held(self, candidate: Candidate) -> bool:
        return self._candidates.by_track.get(candidate.track) is candidate
