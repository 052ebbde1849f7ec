"""Point to an object in words, and rank the ways of doing so.

After Myagmarjav and Sridharan, "Incremental Knowledge Acquisition with Selective Active Learning".
The robot and the simulator of that paper's experiment both use this. Sets of things are bit masks.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from operator import and_
from typing import Literal, NamedTuple

from robot_tral.tasks.scope import with_article

_REGIONS = (
    ("top left", "top middle", "top right"),
    ("middle left", "centre", "middle right"),
    ("bottom left", "bottom middle", "bottom right"),
)
# Each with the axis that it runs along, and the direction on that axis.
_RELATIONS = {
    "to the left of": (0, -1),
    "to the right of": (0, 1),
    "above": (1, -1),
    "below": (1, 1),
}
_EDGES = {
    "left": (0, 1, "leftmost"),
    "right": (0, -1, "rightmost"),
    "top": (1, 1, "topmost"),
    "bottom": (1, -1, "bottommost"),
}
_ORDINALS = ("second", "third", "fourth")

Slot = Literal["rank", "colour", "shape", "order", "relation", "region"]


@dataclass(frozen=True)
class WordingSettings:
    """How finely people judge a scene, and how much they can follow. Chosen by judgement."""

    margin: float = 0.02  # Positions within this fraction of the scene count as level.
    size_margin: float = 0.15  # Or within this fraction of the objects' size, if that is less.
    ratio: float = 1.3  # Sizes and distances within this ratio count as equal.
    max_anchors: int = 3  # The nearest known objects that may be referred to.
    max_clues: int = 3  # In one question.


WORDS = WordingSettings()


@dataclass(frozen=True)
class Thing:
    box: tuple[float, float, float, float]
    """In fractions of the scene's width and height."""
    label: str | None = None
    """Set when it is known, and may serve as an anchor."""
    colour: str | None = None
    shape: str | None = None
    look_alikes: tuple[frozenset[int], frozenset[int]] = (frozenset(), frozenset())
    """The other things that could be called by its colour's word, and by its shape's."""

    @cached_property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @property
    def area(self) -> float:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])


class Clue(NamedTuple):
    slot: Slot
    words: str
    fitting: int
    """All that a person might take it to fit. The subject fits it beyond doubt."""
    confusion: float = 1
    picks: bool = False
    """Whether it picks the first in some order. Two such would be hard to follow."""
    unsure: int = 0
    """Those of `fitting` that lie at its border, which would spoil a count."""


class Reference(NamedTuple):
    clues: tuple[Clue, ...]
    fits: int
    """How many things fit it."""
    confusion: float

    @property
    def words(self) -> str:
        """Such as "the red object to the left of the bowl"."""

        def said(slot: Slot, joiner: str = " ") -> str:
            return joiner.join(clue.words for clue in self.clues if clue.slot == slot)

        parts = (said("rank"), said("colour"), said("shape"), "object", said("order"))
        # The region comes first, or it would seem to be the anchor's.
        places = ", ".join(filter(None, (said("region"), said("relation", " and "))))
        return " ".join(filter(None, ("the", *parts, places)))


def unambiguity(fits: int) -> float:
    """Return the chi-square density with two degrees of freedom, scaled to 1 for one fit."""
    return math.exp(-(fits - 1) / 2)


def utility(gain: float, reference: Reference) -> tuple[float, float]:
    """Return a sort key: information gain times unambiguity, and then the least confusion."""
    return gain * unambiguity(reference.fits), -reference.confusion


class Scene:
    def __init__(self, things: Sequence[Thing], aspect: float = 1) -> None:
        """`aspect` is the width over the height."""
        self.things = things
        self._scale = (aspect, 1)

    def references(self, subject: int) -> list[Reference]:
        """Return the paper's candidates: every mix of local and global context and features."""
        return list(self._mixes(self._clues(subject)))

    def clearest(self, subject: int) -> Reference:
        """Return the simplest reference that fits it alone, or else the one that fits fewest."""
        clues = [*self._clues(subject), *self._broad_regions(subject)]
        options = [*self._mixes([*clues, *self._extremes(subject)]), *self._counted(subject, clues)]
        anything = Reference((), max(len(self.things), 2), math.inf)
        return max([*options, anything], key=lambda reference: utility(1, reference))

    def _mixes(self, clues: Sequence[Clue]) -> Iterator[Reference]:
        for count in range(1, WORDS.max_clues + 1):
            for mix in combinations(clues, count):
                sorts = {
                    c.words.removeprefix("just ") if c.slot == "relation" else c.slot for c in mix
                }
                if len(sorts) == count and sum(clue.picks for clue in mix) < 2:
                    yield _joined(*mix)

    def _clues(self, subject: int) -> list[Clue]:
        thing = self.things[subject]
        slots: tuple[Slot, Slot] = "colour", "shape"
        features = zip(slots, (thing.colour, thing.shape), thing.look_alikes, strict=True)
        return [
            *(Clue(slot, word, _mask({subject, *alike})) for slot, word, alike in features if word),
            *self._relations(subject),
            *self._region(subject),
        ]

    def _region(self, subject: int) -> Iterator[Clue]:
        cells = [[_thirds(at) for at in thing.centre] for thing in self.things]
        columns, rows = cells[subject]
        if len(columns) == len(rows) == 1:
            fitting = (i for i, (x, y) in enumerate(cells) if columns <= x and rows <= y)
            words = f"in the {_REGIONS[min(rows)][min(columns)]} of the scene"
            unsure = (i for i, (x, y) in enumerate(cells) if len(x) + len(y) > 2)
            # Slightly worse than an anchor: a person at the table cannot see the picture's edges.
            yield Clue("region", words, _mask(fitting), 1.1, False, _mask(unsure))

    def _relations(self, subject: int) -> Iterator[Clue]:
        labels = [thing.label for thing in self.things]
        centres = [thing.centre for thing in self.things]
        anchors = [
            index
            for index, label in enumerate(labels)
            if label and index != subject and labels.count(label) == 1
        ]
        anchors.sort(key=lambda anchor: self._distance(centres[subject], centres[anchor]))
        for anchor in anchors[: WORDS.max_anchors]:
            centre = centres[anchor]
            reach = self._distance(centres[subject], centre)
            for relation, (axis, sign) in _RELATIONS.items():
                along = [sign * (thing.centre[axis] - centre[axis]) for thing in self.things]
                half = abs(self.things[anchor].box[axis] - centre[axis])
                is_mainly = along[subject] * self._scale[axis] > reach / math.sqrt(2)
                if is_mainly and along[subject] > max(half, WORDS.margin):
                    beyond = [
                        i for i, gap in enumerate(along) if gap > -WORDS.margin and i != anchor
                    ]
                    near = (
                        i
                        for i in beyond
                        if self._distance(centres[i], centre) <= WORDS.ratio * reach
                    )
                    words = f"{relation} {with_article(labels[anchor] or '')}"
                    unsure = _mask(i for i in beyond if along[i] <= max(half, WORDS.margin))
                    yield Clue("relation", words, _mask(beyond), 1, False, unsure)
                    if reach < 0.5:
                        yield Clue("relation", f"just {words}", _mask(near), 1.3, True)

    def _extremes(self, subject: int) -> Iterator[Clue]:
        for axis, sign, word in _EDGES.values():
            ahead, level = self._ahead_and_level(subject, axis, sign)
            yield Clue("rank", word, ahead | level, 1.5, True)
        yield from self._sizes(subject)

    def _sizes(self, subject: int) -> Iterator[Clue]:
        own = self.things[subject].area
        areas = list(enumerate(thing.area for thing in self.things))
        yield Clue(
            "rank", "largest", _mask(i for i, a in areas if a * WORDS.ratio >= own), 1.6, True
        )
        yield Clue(
            "rank", "smallest", _mask(i for i, a in areas if a <= own * WORDS.ratio), 1.7, True
        )

    def _broad_regions(self, subject: int) -> Iterator[Clue]:
        """Yield halves and the centre, for a subject on the border between two ninths."""
        for edge, (axis, sign, _) in _EDGES.items():
            depths = list(enumerate(sign * (0.5 - thing.centre[axis]) for thing in self.things))
            if depths[subject][1] > WORDS.margin:
                fitting = _mask(i for i, depth in depths if depth > -WORDS.margin)
                unsure = _mask(i for i, depth in depths if abs(depth) <= WORDS.margin)
                yield Clue(
                    "region", f"in the {edge} half of the scene", fitting, 1.2, False, unsure
                )
        gaps = [self._distance(thing.centre, (0.5, 0.5)) for thing in self.things]
        near = _mask(i for i, gap in enumerate(gaps) if gap <= WORDS.ratio * gaps[subject])
        yield Clue("region", "nearest to the centre of the scene", near, 1.8, True)

    def _counted(self, subject: int, clues: Sequence[Clue]) -> Iterator[Reference]:
        """Yield counts such as "the third object from the left", overall or within a region."""
        places = (clue for clue in clues if clue.slot in ("region", "relation") and not clue.picks)
        orders = {edge: self._ahead_and_level(subject, *way[:2]) for edge, way in _EDGES.items()}
        for within in ((), *((clue,) for clue in places)):
            among, unsure = (within[0].fitting, within[0].unsure) if within else (-1, 0)
            for edge, masks in orders.items():
                ahead, level = (mask & among for mask in masks)
                if 0 < (count := ahead.bit_count()) <= len(_ORDINALS) and not ahead & unsure:
                    rank = Clue("rank", _ORDINALS[count - 1], level, 1.5 + count / 2)
                    yield _joined(rank, Clue("order", f"from the {edge}", level), *within)

    def _ahead_and_level(self, subject: int, axis: int, sign: int) -> tuple[int, int]:
        """Return masks of the things before the subject along an axis, and level with it."""
        own = self.things[subject]
        ahead = level = 0
        for index, thing in enumerate(self.things):
            gap = sign * (thing.centre[axis] - own.centre[axis])
            extent = min(each.box[axis + 2] - each.box[axis] for each in (own, thing))
            if abs(gap) <= min(WORDS.margin, WORDS.size_margin * extent):
                level |= 1 << index
            elif gap < 0:
                ahead |= 1 << index
        return ahead, level

    def _distance(self, first: tuple[float, float], second: tuple[float, float]) -> float:
        return math.hypot((first[0] - second[0]) * self._scale[0], first[1] - second[1])


def _joined(*clues: Clue) -> Reference:
    fitting = reduce(and_, (clue.fitting for clue in clues))
    return Reference(clues, fitting.bit_count(), sum(clue.confusion for clue in clues))


def _thirds(position: float) -> set[int]:
    return {min(max(int(3 * (position + slack)), 0), 2) for slack in (-WORDS.margin, WORDS.margin)}


def _mask(indices: Iterable[int]) -> int:
    return sum(1 << index for index in indices)
