"""Report the task's objects in each frame."""

from collections.abc import Collection, Generator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.learning.heads import Head
from robot_tral.perception.perceiver import Perceiver, Sighting
from robot_tral.sources.frame import Source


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
            judged = (_judge(sighting, beliefs[sighting.track], head) for sighting in sightings)
            reported = [found for found in judged if found.name in wanted]
            reported.sort(key=lambda found: -found.confidence)
            yield Result(frame.name, tuple(reported), frame.picture)


def _judge(sighting: Sighting, probabilities: Array, head: Head) -> Found:
    column = int(probabilities[:-1].argmax())
    best, confidence = head.task.objects[column], float(probabilities[column])
    return Found(best if confidence >= probabilities[-1] else None, best, confidence, sighting.box)
