"""Report the task's objects in each frame."""

from collections.abc import Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box, shares_inside
from robot_tral.learning.heads import Head, best_guess
from robot_tral.perception.perceiver import Perceiver, Sighting
from robot_tral.sources.frame import Source

_NESTED_SHARE = 0.7


@dataclass(frozen=True)
class Found:
    name: str | None
    """None when the object was judged to be none of the task's."""
    best: str
    """The likeliest of the task's objects."""
    confidence: float
    """The probability that `best` is right."""
    box: Box


@dataclass(frozen=True)
class Result:
    frame: str
    objects: tuple[Found, ...]
    """The most confident comes first."""
    picture: Image.Image = field(repr=False)


def find_objects(
    source: Source, perceiver: Perceiver, head: Head, wanted: Collection[str | None]
) -> Generator[Result, None, None]:
    """`wanted` holds the names to report, and None for rejected objects."""
    beliefs: dict[int, Array] = {}
    with closing(source.frames) as frames:
        for frame in frames:
            sightings = perceiver.see(frame.picture, head.texts, head.taught_boxes)
            beliefs = {s.track: beliefs[s.track] for s in sightings if s.track in beliefs}
            if changed := [s for s in sightings if s.is_new_view or s.track not in beliefs]:
                points = head.place(np.concatenate([sighting.features for sighting in changed]))
                tracks = (sighting.track for sighting in changed)
                beliefs.update(zip(tracks, head.probabilities(points), strict=True))
            settled = settle_rivals(sightings, np.array([beliefs[s.track] for s in sightings]))
            judged = (_judge(*pair, head) for pair in zip(sightings, settled, strict=True))
            reported = [found for found in judged if found.name in wanted]
            reported.sort(key=lambda found: -found.confidence)
            yield Result(frame.name, tuple(reported), frame.picture)


def settle_rivals(sightings: Sequence[Sighting], probabilities: Array) -> Array:
    """Of two nested boxes in a frame only one can be the bowl, so the less likely one yields."""
    if len(sightings) < 2:
        return probabilities
    inside = shares_inside(np.array([sighting.box for sighting in sightings]))
    is_nested, beliefs = np.maximum(inside, inside.T) > _NESTED_SHARE, probabilities[:, :-1]
    rival = (is_nested[:, :, None] * beliefs * (beliefs > beliefs[:, None])).max(axis=1)
    yielded = beliefs * rival
    return np.column_stack([beliefs - yielded, probabilities[:, -1] + yielded.sum(axis=1)])


def _judge(sighting: Sighting, probabilities: Array, head: Head) -> Found:
    column, confidence, is_accepted = best_guess(probabilities)
    best = head.task.objects[int(column)]
    return Found(best if is_accepted else None, best, float(confidence), sighting.box)
