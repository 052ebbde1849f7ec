"""What the robot knows of the objects in one frame, as a scene that words can point into."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from robot_tral.boxes import normalised
from robot_tral.learning.candidates import Candidate, Candidates, View
from robot_tral.learning.learner import Learner
from robot_tral.learning.lexicon import feature_points
from robot_tral.questions.context import Reference, Scene, Thing
from robot_tral.records import FEATURE_KINDS, Kind, Verdict

_SURE_IF_TAUGHT, _SURE_BY_NAME = 0.9, 0.97
_POSSIBLE = 0.3
# In the units of `feature_points`.
_SAME_WORD, _OTHER_WORD = 0.6, 1.5
_HARD_TO_FOLLOW = 2.4


class Setting:
    def __init__(
        self, view: View, candidates: Candidates, learner: Learner, *, is_facing: bool
    ) -> None:
        """With `is_facing`, left and right are those of a person who faces the camera."""
        all_beliefs, head = learner.beliefs(), learner.head
        answers = dict(zip(head.example_ids, head.examples, strict=True))
        present = (
            candidates.by_track.get(track)
            for track in sorted(view.boxes, key=view.boxes.__getitem__)
        )
        self.objects = [
            candidate
            for candidate in present
            if candidate and not candidate.flickers
            if not (said := answers.get(candidate.closed_by or ""))
            or said.verdict is not Verdict.BAD_BOX
        ]
        """From left to right."""
        rows, boxes = [c.row for c in self.objects], [view.boxes[c.track] for c in self.objects]
        beliefs, features = all_beliefs[rows, :-1], candidates.features[rows]
        is_sure = beliefs >= np.where(head.is_taught, _SURE_IF_TAUGHT, _SURE_BY_NAME)
        self.names = [
            said.name
            if (said := answers.get(candidate.closed_by or ""))
            else head.task.objects[sure.argmax()]
            if sure.any()
            else None
            for candidate, sure in zip(self.objects, is_sure, strict=True)
        ]
        self._words = {
            kind: learner.lexicon.words_for(kind, features, boxes, _SAME_WORD)
            for kind in FEATURE_KINDS
        }
        points = {kind: feature_points(kind, features, boxes) for kind in FEATURE_KINDS}
        self._gaps = {kind: np.linalg.norm(at[:, None] - at, axis=2) for kind, at in points.items()}

        def is_unique(index: int, name: str) -> bool:
            column = head.labeller.column(name)
            return column is None or not (np.delete(beliefs[:, column], index) > _POSSIBLE).any()

        self._aspect, self._things = view.size[0] / view.size[1], []
        for index, (box, name) in enumerate(zip(boxes, self.names, strict=True)):
            x1, y1, x2, y2 = normalised(box, view.size)
            self._things.append(
                Thing(
                    (1 - x2, y1, 1 - x1, y2) if is_facing else (x1, y1, x2, y2),
                    name
                    if name and is_unique(index, name) and self.names.count(name) == 1
                    else None,
                    self._words["colour"][index],
                    self._words["shape"][index],
                    (self._sharing("colour", index), self._sharing("shape", index)),
                )
            )

    def label(self, candidate: Candidate) -> str | None:
        """Its name, if that alone singles it out."""
        return dict(zip(self.objects, (t.label for t in self._things), strict=True)).get(candidate)

    def name(self, candidate: Candidate) -> str | None:
        return dict(zip(self.objects, self.names, strict=True)).get(candidate)

    def reference(self, subject: Candidate, leaving_out: Kind = "object") -> Reference | None:
        """None if no words single it out."""
        if subject not in self.objects:
            return None
        reference = self._clearest(self.objects.index(subject), leaving_out, None)
        return reference if reference.fits == 1 else None

    def helpful_words(
        self, kinds: Sequence[Kind], upcoming: Candidate | None
    ) -> Iterator[tuple[Candidate, Kind]]:
        """Known objects whose colour or shape has no word yet, and would tell objects apart."""
        named = [index for index, name in enumerate(self.names) if name]
        for first, second in permutations(named, 2):
            differing = (kind for kind in kinds if self._gaps[kind][first, second] > _OTHER_WORD)
            kind = next(differing, None)
            if self.names[first] == self.names[second] and kind and not self._words[kind][first]:
                yield self.objects[first], kind
        if upcoming and upcoming in self.objects and "colour" in kinds:
            subject, gaps = self.objects.index(upcoming), self._gaps["colour"]
            now, then = (self._clearest(subject, "colour", word) for word in (None, "word"))
            is_hard = now.fits > 1 or now.confusion > max(_HARD_TO_FOLLOW, then.confusion)
            if is_hard and then.fits == 1 and not self._words["colour"][subject]:
                alike = (i for i in named if i != subject and gaps[subject, i] < _SAME_WORD)
                yield from ((self.objects[index], "colour") for index in alike)

    def _clearest(self, subject: int, kind: Kind, word: str | None) -> Reference:
        """As if the subject's word for `kind` were `word`."""
        things, own = list(self._things), self._things[subject]
        things[subject] = replace(
            own,
            colour=word if kind == "colour" else own.colour,
            shape=word if kind == "shape" else own.shape,
        )
        return Scene(things, self._aspect).clearest(subject)

    def _sharing(self, kind: Kind, index: int) -> frozenset[int]:
        words, gaps = self._words[kind], self._gaps[kind][index]
        return frozenset(
            other
            for other, word in enumerate(words)
            if (word and word == words[index])
            or gaps[other] < (_SAME_WORD if word else _OTHER_WORD)
        )
