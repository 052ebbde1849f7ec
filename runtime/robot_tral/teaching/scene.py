"""Describe one frame's objects by name, colour and shape, so that words can point at one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, permutations

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import normalised
from robot_tral.perception.appearance import appearance
from robot_tral.perception.nms import clear_objects
from robot_tral.questions.context import Reference, Scene, Thing
from robot_tral.records import FEATURE_KINDS, Example, Kind, Verdict
from robot_tral.teaching.candidates import Candidate, CandidatePool, View
from robot_tral.teaching.learner import ActiveLearner


@dataclass(frozen=True)
class SceneSettings:
    """Chosen by judgement. Distances are between the coordinates that `appearance` gives."""

    sure_if_taught: float = 0.9  # The probability at which a question calls an object by name.
    sure_by_name: float = 0.97  # The same for a class with no example.
    possible: float = 0.3  # If another object has this probability, the name is ambiguous.
    same_word: float = 0.6  # Within this distance, two objects surely share a word.
    other_word: float = 1.5  # Beyond this distance, they surely do not.
    hard_to_follow: float = 2.4  # The confusion of a reference at which a colour word would help.


SCENE = SceneSettings()


class SceneDescription:
    def __init__(
        self, view: View, pool: CandidatePool, learner: ActiveLearner, *, is_facing: bool
    ) -> None:
        """With `is_facing`, left and right are those of a person who faces the camera."""
        classifier = learner.classifier
        answers = {example.id: example for example in classifier.examples}
        self.objects: list[Candidate] = []
        """From left to right: the boxes that a person would count as objects."""
        self._names: list[str | None] = []
        least = np.where(classifier.is_taught, SCENE.sure_if_taught, SCENE.sure_by_name)
        for candidate in _plain_objects(view, pool, learner, answers):
            said = answers.get(candidate.closed_by or "")
            if said is None or said.verdict is not Verdict.BAD_BOX:
                is_sure = learner.probabilities[candidate.row, :-1] >= least
                guess = classifier.task.objects[is_sure.argmax()] if is_sure.any() else None
                self.objects.append(candidate)
                self._names.append(said.name if said else guess)

        rows = [candidate.row for candidate in self.objects]
        boxes = [view.boxes[candidate.track] for candidate in self.objects]
        features = pool.features[rows]
        self._words: dict[Kind, list[str | None]] = {}
        self._gaps: dict[Kind, Array] = {}
        for kind in FEATURE_KINDS:
            self._words[kind] = learner.lexicon.words_for(kind, features, boxes, SCENE.same_word)
            points = appearance(kind, features, boxes)
            self._gaps[kind] = np.linalg.norm(points[:, None] - points, axis=2)

        is_possible = learner.probabilities[rows] > SCENE.possible
        self._aspect = view.size[0] / view.size[1]
        self._things = []
        for index, (box, name) in enumerate(zip(boxes, self._names, strict=True)):
            column = classifier.labeller.column(name) if name else None
            has_rival = column is not None and np.delete(is_possible[:, column], index).any()
            x1, y1, x2, y2 = normalised(box, view.size)
            self._things.append(
                Thing(
                    (1 - x2, y1, 1 - x1, y2) if is_facing else (x1, y1, x2, y2),
                    None if has_rival or self._names.count(name) > 1 else name,
                    self._words["colour"][index],
                    self._words["shape"][index],
                    (self._sharing("colour", index), self._sharing("shape", index)),
                )
            )

    def label(self, candidate: Candidate) -> str | None:
        """Return the candidate's name, if that alone singles it out."""
        return dict(zip(self.objects, (t.label for t in self._things), strict=True)).get(candidate)

    def name(self, candidate: Candidate) -> str | None:
        return dict(zip(self.objects, self._names, strict=True)).get(candidate)

    def reference(self, subject: Candidate, leaving_out: Kind = "object") -> Reference | None:
        """Return the clearest words that fit `subject` alone, or None if there are none."""
        if subject not in self.objects:
            return None
        reference = self._clearest(self.objects.index(subject), leaving_out, None)
        return reference if reference.fits == 1 else None

    def helpful_words(
        self, kinds: Sequence[Kind], upcoming: Candidate | None
    ) -> Iterator[tuple[Candidate, Kind]]:
        """Yield known objects whose colour or shape has no word, and would tell objects apart."""
        named = [index for index, name in enumerate(self._names) if name]
        for first, second in permutations(named, 2):
            differing = (
                kind for kind in kinds if self._gaps[kind][first, second] > SCENE.other_word
            )
            kind = next(differing, None)
            if self._names[first] == self._names[second] and kind and not self._words[kind][first]:
                yield self.objects[first], kind
        if upcoming and upcoming in self.objects and "colour" in kinds:
            subject = self.objects.index(upcoming)
            gaps = self._gaps["colour"]
            now, then = (self._clearest(subject, "colour", word) for word in (None, "word"))
            is_hard = now.fits > 1 or now.confusion > max(SCENE.hard_to_follow, then.confusion)
            if is_hard and then.fits == 1 and not self._words["colour"][subject]:
                alike = (i for i in named if i != subject and gaps[subject, i] < SCENE.same_word)
                yield from ((self.objects[index], "colour") for index in alike)

    def _clearest(self, subject: int, kind: Kind, word: str | None) -> Reference:
        """Return the clearest reference, as if the subject's word for `kind` were `word`."""
        things = list(self._things)
        own = things[subject]
        things[subject] = replace(
            own,
            colour=word if kind == "colour" else own.colour,
            shape=word if kind == "shape" else own.shape,
        )
        return Scene(things, self._aspect).clearest(subject)

    def _sharing(self, kind: Kind, index: int) -> frozenset[int]:
        """Return the objects that could be called by this one's word for `kind`."""
        words = self._words[kind]
        gaps = self._gaps[kind][index]
        return frozenset(
            other
            for other, word in enumerate(words)
            if (word and word == words[index])
            or gaps[other] < (SCENE.same_word if word else SCENE.other_word)
        )


def _plain_objects(
    view: View, pool: CandidatePool, learner: ActiveLearner, answers: dict[str, Example]
) -> list[Candidate]:
    """Return, from left to right, the view's clear objects and any that may be the task's."""
    tracks = sorted(view.boxes, key=view.boxes.__getitem__)
    steady = [c for track in tracks if (c := pool.by_track.get(track)) and not c.flickers]
    rows = [candidate.row for candidate in steady]
    boxes = np.reshape([view.boxes[candidate.track] for candidate in steady], (-1, 4))
    is_plain = clear_objects(boxes, pool.features["objectness"][rows])
    is_plain |= learner.probabilities[rows, -1] < 1 - SCENE.possible
    is_named = [bool((said := answers.get(c.closed_by or "")) and said.name) for c in steady]
    return list(compress(steady, is_plain | np.array(is_named, bool)))
