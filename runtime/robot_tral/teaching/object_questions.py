"""Questions about the objects that a source has shown: which to ask next, and in what words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from robot_tral.arrays import Array
from robot_tral.errors import AnswerError, SourceError
from robot_tral.imaging import read_picture, to_jpeg
from robot_tral.learning.classifier import best_guess
from robot_tral.memory.store import digest
from robot_tral.perception.appearance import appearance
from robot_tral.perception.detector import Prompts
from robot_tral.perception.features import Detection, concatenate
from robot_tral.perception.nms import nested_pairs
from robot_tral.perception.reid import reid_margin
from robot_tral.progress import Progress
from robot_tral.questions.context import Reference, utility
from robot_tral.questions.question import Mark, Question, wording
from robot_tral.records import FEATURE_KINDS, Kind, Task
from robot_tral.sources.frame import Frame
from robot_tral.tasks.names import find_name
from robot_tral.tasks.scope import with_article
from robot_tral.teaching.candidates import Candidate, CandidatePool, View
from robot_tral.teaching.held_up import RecentFrames
from robot_tral.teaching.learner import ActiveLearner
from robot_tral.teaching.options import TeachingOptions
from robot_tral.teaching.scene import SCENE, SceneDescription
from robot_tral.teaching.second_look import SecondLook
from robot_tral.teaching.session import QuestionSource
from robot_tral.teaching.turn import Turn, blank_example, earlier_answer

_BY_OUTLINE = Reference((), 2, 0)  # An outline alone is ranked like an ambiguous description.
_QUESTIONS_PER_WORD = 2  # By judgement: at most every second question is for a colour or shape.


class _WordAsked(NamedTuple):
    """A question for the colour or shape of a named object."""

    kind: Kind
    name: str | None
    views: Array
    """The object's rows of features."""
    appearance: Array

    def repeats(self, other: "_WordAsked") -> bool:
        """Return whether both may be about one object, even if its track was lost in between."""
        if self.kind != other.kind:
            return False
        looks_alike = np.linalg.norm(self.appearance - other.appearance) < SCENE.other_word
        is_same = (reid_margin(self.views, other.views) > 0).any()
        return bool(is_same or (self.name == other.name and looks_alike))


class ObjectQuestions(QuestionSource):
    """A session's source of questions while teaching."""

    def __init__(
        self,
        pool: CandidatePool,
        learner: ActiveLearner,
        options: TeachingOptions,
        progress: Progress,
    ) -> None:
        self._pool = pool
        self._learner = learner
        self._options = options
        self._progress = progress
        self._recent = RecentFrames()
        self._second_look = SecondLook(
            pool, learner.classifier, has_budget=options.budget is not None
        )
        self._last: Candidate | None = None
        self._again: tuple[int, Kind] | None = None
        self._words_asked: list[_WordAsked] = []
        self._shown: set[str] = set()
        self._exhausted_at: object = None
        """The pool's revision and the classifier, when they last left nothing to ask."""

    def observe(self, frame: Frame, detections: Sequence[Detection]) -> None:
        # Another reader of the camera may have kept boxes that it did not embed.
        detections = [each for each in detections if each.features["is_embedded"][0]]
        classifier = self._learner.classifier
        self._pool.add(frame, detections, classifier.examples, classifier.known.features)
        if self._pool.is_live:
            self._recent.add(frame, detections)

    def next_turn(self, number: int) -> Turn | None:
        while number <= self._options.max_questions and (chosen := self._choose(number - 1)):
            self._last, kind = chosen
            try:
                return self._pose(self._last, kind, number)
            except SourceError as error:  # The file went away after it was read.
                self._progress.note(f"Skipped: {error}")
                self._last.closed_by = "unreadable"
        return None

    def held_up(self, name: str) -> Turn:
        pool = self._pool
        if pool.latest is None or not pool.is_current:
            raise AnswerError("I see nothing now. Hold it up to a live camera, and try again.")
        frame, detections = pool.latest
        classifier = self._learner.classifier
        # What was just shown under another name is not new, even if it is still there.
        is_taken = [
            e.id in self._shown and not find_name(name, [e.name or ""]) for e in classifier.examples
        ]
        taken = classifier.known.features[np.array(is_taken, bool)]
        is_shown = np.array([(reid_margin(d.features, taken) > 0).any() for d in detections], bool)
        is_part = nested_pairs(np.reshape([d.box for d in detections], (-1, 4))) @ is_shown
        free = compress(detections, ~(is_shown | is_part))
        held = self._recent.held_up(frame, [d for d in free if d.track in pool.by_track])
        if held is None:
            raise AnswerError(
                "Nothing new is held up that I can make out. Keep the camera still, and bring the "
                "object into view before a plain background."
            )
        candidate = pool.by_track[held.track]
        question = self._blank_question(candidate, pool.best_view(candidate)[0], 0)
        turn = self._turn(candidate, question, digest(question.jpeg))
        self._shown.add(turn.example.id)
        return turn

    def follow_memory(self) -> None:
        self._learner.follow_memory()

    def prompts(self, task: Task) -> Prompts:
        return self._learner.classifier.attention.prompts

    def close(self, turn: Turn) -> None:
        pool = self._pool
        if turn.question.kind == "object" and turn.track in pool.by_track:
            pool.close(pool.by_track[turn.track], turn.example.id)
        elif turn.track is None and turn.features is not None and (own := pool.find(turn.features)):
            pool.close(own, turn.example.id)

    def reopen(self, example_id: str) -> None:
        self._pool.reopen(example_id)
        self._exhausted_at = None

    def ask_again(self, turn: Turn | None, example_id: str) -> None:
        reopened = self._pool.reopen(example_id)
        if turn and turn.track is not None:
            self._again = turn.track, turn.question.kind
        elif reopened:
            self._again = reopened[0].track, "object"
        self._exhausted_at = None

    def _choose(self, asked: int) -> tuple[Candidate, Kind] | None:
        learner = self._learner
        if self._exhausted_at == (self._pool.revision, learner.classifier):
            return None
        learner.update()
        again, self._again = self._again, None
        if again and again[0] in self._pool.by_track:
            return self._pool.by_track[again[0]], again[1]
        options = learner.best_candidates(asked)
        if len(options) > 1:
            gains = dict(zip(options, learner.count_similar(options), strict=True))
            options.sort(key=lambda each: utility(gains[each], self._reference(each)), reverse=True)
        best = next(iter(options), None)
        if word := self._word_to_ask(best, asked):
            return word
        if best is None and (best := self._second_look.choose(learner.classifier)):
            learner.update()
        if best:
            return best, "object"
        self._exhausted_at = self._pool.revision, learner.classifier
        return None

    def _pose(self, candidate: Candidate, kind: Kind, number: int) -> Turn:
        view, features, in_view = self._pool.best_view(candidate)
        question = self._blank_question(candidate, view, number)
        picture = digest(question.jpeg)
        text = "What is in this picture?"
        others: list[Turn] = []
        if features["has_box"][0]:
            scene = self._describe(view)
            text = self._wording(scene, candidate, kind, in_view)
            others = [
                self._turn(other, replace(question, box=view.boxes[other.track]), picture)
                for other in scene.objects
                if other is not candidate
            ]
        if kind == "object":
            column, confidence, is_likely = best_guess(self._learner.probabilities[candidate.row])
            guess = self._learner.classifier.task.objects[int(column)]
            text += f" {'I think' if is_likely else 'A wild guess'}: {guess}."
            question = replace(question, guess=guess, confidence=float(confidence))
        marks = tuple(Mark(n, other.question.box) for n, other in enumerate(others, 1))
        question = replace(question, text=text, kind=kind, others=marks, in_view=in_view)
        return replace(self._turn(candidate, question, picture), others=tuple(others))

    def _blank_question(self, candidate: Candidate, view: View, number: int) -> Question:
        """Return a question that shows the candidate in `view`, with no words and no guess."""
        jpeg = view.picture
        if not (isinstance(jpeg, bytes) and self._pool.is_live):
            jpeg = to_jpeg(read_picture(jpeg))  # Upright, and without a photo's metadata.
        box = view.boxes[candidate.track]
        return Question(number, self._options.max_questions, "", view.frame, box, "", 0, jpeg)

    def _turn(self, candidate: Candidate, question: Question, picture: str) -> Turn:
        """Return a turn whose answer is a new example, or replaces one about the very same box.

        `picture` is the digest of the question's JPEG, which all objects in the frame share.
        """
        features = self._pool.best_view(candidate)[1]
        classifier = self._learner.classifier
        is_whole = not features["has_box"][0]
        example = blank_example(question, classifier.task, picture, whole_frame=is_whole)
        if earlier := earlier_answer(example, classifier.examples):
            return Turn(question, earlier, None, candidate.track)
        return Turn(question, example, features, candidate.track)

    def _wording(
        self, scene: SceneDescription, subject: Candidate, kind: Kind, in_view: bool
    ) -> str:
        if self._pool.is_live and not in_view:
            return f"I saw this earlier. {wording(kind, 'the outlined object')}"
        reference = None
        if kind != "object" and (label := scene.label(subject)):
            text = wording(kind, with_article(label))
        else:
            reference = scene.reference(subject, leaving_out=kind)
            text = wording(kind, reference.words if reference else "the outlined object")
            if kind != "object" and (name := scene.name(subject)):
                text = text.replace(" object", f" {name}", 1)
        if self._options.is_facing and reference and ("left" in text or "right" in text):
            return f"As you face me, w{text[1:]}"
        return text

    def _word_to_ask(self, upcoming: Candidate | None, asked: int) -> tuple[Candidate, Kind] | None:
        """Return a known object whose colour or shape word would help, and which of the two."""
        kinds = [kind for kind in FEATURE_KINDS if kind in self._options.kinds]
        if not kinds or len(self._words_asked) > asked / _QUESTIONS_PER_WORD:
            return None
        for near in filter(None, (self._last, upcoming)):
            if self._pool.by_track.get(near.track) is near:
                scene = self._describe(self._pool.best_view(near)[0])
                for candidate, kind in scene.helpful_words(kinds, upcoming):
                    views = concatenate(self._pool.all_features(candidate))
                    box = candidate.view.boxes[candidate.track]
                    point = appearance(kind, views[-1:], [box])
                    word = _WordAsked(kind, scene.name(candidate), views, point)
                    is_known = self._learner.lexicon.has_word_for(kind, views)
                    if not is_known and not any(map(word.repeats, self._words_asked)):
                        self._words_asked.append(word)
                        return candidate, kind
        return None

    def _reference(self, candidate: Candidate) -> Reference:
        view, _, in_view = self._pool.best_view(candidate)
        can_point = in_view or not self._pool.is_live
        return (self._describe(view).reference(candidate) if can_point else None) or _BY_OUTLINE

    def _describe(self, view: View) -> SceneDescription:
        return SceneDescription(view, self._pool, self._learner, is_facing=self._options.is_facing)
