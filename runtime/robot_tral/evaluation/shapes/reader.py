"""Read "the red object to the left of the bowl" literally. It shares no code with the wording."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

_PHRASE = re.compile(
    r"the (?P<adjectives>.*?) ?object(?: from the (?P<edge>\w+))?"
    r"(?: in the (?P<region>\w+(?: \w+)?) of the scene)?"
    r"(?P<central> nearest to the centre of the scene)?,?(?P<relations> .*)?"
)
_RELATION = re.compile(r"(just )?(?:to the (left|right) of|(above|below)) (?:the )?(.*)")
_SIDES = {"left": (0, -1), "right": (0, 1), "above": (1, -1), "below": (1, 1)}
_SIDES |= {"top": _SIDES["above"], "bottom": _SIDES["below"]}
_FIRST_FROM = {"leftmost": "left", "rightmost": "right", "topmost": "top", "bottommost": "bottom"}
_COUNTS = ("first", "second", "third", "fourth")


@dataclass(frozen=True)
class Seen:
    box: Sequence[float]
    """In fractions of the scene's width and height."""
    name: str | None = None
    adjectives: Collection[str] = ()

    def middle(self, axis: int) -> float:
        return (self.box[axis] + self.box[axis + 2]) / 2


def read_reference(words: str, scene: Sequence[Seen], aspect: float = 1) -> list[int]:
    """Return the indices of all that the words fit."""
    if (phrase := _PHRASE.fullmatch(words)) is None:
        return []
    fitting = list(scene)
    adjectives = phrase["adjectives"].split()
    order: Callable[[Seen], float] | None = None
    rank = 0
    for word in adjectives:
        if word in _FIRST_FROM:
            order = _from_edge(_FIRST_FROM[word])
        elif word in _COUNTS:
            order = _from_edge(phrase["edge"])
            rank = _COUNTS.index(word)
        elif word in ("largest", "smallest"):
            order = _by_size(-1 if word == "largest" else 1)
        else:
            fitting = [thing for thing in fitting if word in thing.adjectives]
    if region := phrase["region"]:
        fitting = [thing for thing in fitting if region in _regions(thing)]
    if phrase["central"]:
        order = _nearest_to(Seen((0.5, 0.5, 0.5, 0.5)), aspect)
    for relation in _RELATION.finditer((phrase["relations"] or "").replace(" and ", "\n")):
        anchors = [thing for thing in scene if thing.name == relation[4]]
        if len(anchors) != 1:
            return []
        axis, sign = _SIDES[relation[2] or relation[3]]
        fitting = [t for t in fitting if sign * (t.middle(axis) - anchors[0].middle(axis)) > 0]
        order = _nearest_to(anchors[0], aspect) if relation[1] else order
    if order:
        fitting = sorted(fitting, key=order)[rank : rank + 1]
    return [index for index, thing in enumerate(scene) if any(thing is fit for fit in fitting)]


def _regions(thing: Seen) -> list[str]:
    column = ("left", "middle", "right")[min(int(3 * thing.middle(0)), 2)]
    row = ("top", "middle", "bottom")[min(int(3 * thing.middle(1)), 2)]
    sides = (side for side, (axis, sign) in _SIDES.items() if sign * (thing.middle(axis) - 0.5) > 0)
    return ["centre" if row == column else f"{row} {column}", *(f"{side} half" for side in sides)]


def _from_edge(edge: str) -> Callable[[Seen], float]:
    axis, sign = _SIDES[edge]
    return lambda thing: -sign * thing.middle(axis)


def _by_size(sign: int) -> Callable[[Seen], float]:
    return lambda thing: sign * (thing.box[2] - thing.box[0]) * (thing.box[3] - thing.box[1])


def _nearest_to(anchor: Seen, aspect: float) -> Callable[[Seen], float]:
    return lambda thing: math.hypot(
        (thing.middle(0) - anchor.middle(0)) * aspect, thing.middle(1) - anchor.middle(1)
    )
