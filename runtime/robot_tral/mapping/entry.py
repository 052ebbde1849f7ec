"""One physical object as the map stores it, and as `where` gives it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from robot_tral.arrays import Array, rounded
from robot_tral.boxes import Box
from robot_tral.imaging import read_picture
from robot_tral.pose import Position


@dataclass(frozen=True)
class EvidenceSettings:
    """How views add up, by judgement. A sighting clears all doubt."""

    sightings: int = 2  # That make an object sure.
    missed: int = 1  # The doubt from a view of its place that does not find it.
    emptied: int = 6  # The same if the place is also plainly empty. This much doubt is never sure.
    gone: int = 12  # At which it is removed. Only an empty place leads there.


EVIDENCE = EvidenceSettings()
Triple = tuple[float, float, float]


def is_date(time: float) -> bool:
    """Return whether a frame's time is in Unix seconds, and not from a video's or a run's start."""
    return 1e9 < time < 1e11


class Place(msgspec.Struct):
    """In metres, in the fixed frame `frame_id`."""

    frame_id: str
    centres: list[Triple]
    """By the last few sightings."""
    size: Triple
    surface: list[Triple]
    """A few of its points."""
    farthest: float
    """The greatest distance from which it was found."""

    @property
    def centre(self) -> Array:
        """The sighting nearest to the others, or the later of two. One may be of the background."""
        newest_first = self.centres[::-1]
        return np.array(
            min(newest_first, key=lambda own: sum(math.dist(own, c) for c in newest_first))
        )

    def excludes(self, sighted: "Place") -> bool:
        """Return whether a sighting's centre lies outside this object."""
        return math.dist(self.centre, sighted.centres[0]) > self.size[1] / 2


class Entry(msgspec.Struct):
    """All but the counts are of its last sighting."""

    name: str
    task: str
    time: float
    recorded_at: float
    frame: str
    box: Box
    confidence: float
    words: list[str]
    """Its colour and shape, in the person's words."""
    colours: bytes
    """Its colour histogram, as float16."""
    scene: bytes
    """The whole frame in a few grey cells, by which a camera with no pose knows the view again."""
    views: list[str]
    """Digests of its last few sightings, so that one which is read again counts only once."""
    place: Place | None = None
    sightings: int = 0
    doubt: int = 0
    had_pose: bool = False

    @property
    def date(self) -> float:
        """When it was last seen, in Unix seconds."""
        return self.time if is_date(self.time) else self.recorded_at

    @property
    def is_sure(self) -> bool:
        """An object that was seen often survives more misses."""
        most_doubt = min(self.sightings, EVIDENCE.emptied)
        return self.sightings >= EVIDENCE.sightings and self.doubt < most_doubt


@dataclass(frozen=True)
class Remembered:
    """An object in the map, as it was last seen."""

    id: int
    name: str
    position: Position | None
    """Its centre in metres, in the frame `frame_id`. None without depth and pose."""
    frame_id: str | None
    size: Triple | None
    """Its lengths in metres, the longest first."""
    time: float
    """The frame's own time, or else `recorded_at`."""
    recorded_at: float
    """In Unix seconds."""
    frame: str
    box: Box
    confidence: float
    sightings: int
    is_sure: bool
    jpeg: bytes = field(repr=False)

    @classmethod
    def of(cls, number: int, entry: Entry, jpeg: bytes) -> "Remembered":
        place = entry.place
        same = ("name", "time", "recorded_at", "frame", "box", "confidence", "sightings", "is_sure")
        return cls(
            id=number,
            position=Position(*place.centre.tolist()) if place else None,
            frame_id=place.frame_id if place else None,
            size=place.size if place else None,
            jpeg=jpeg,
            **{key: getattr(entry, key) for key in same},
        )

    @cached_property
    def picture(self) -> Image.Image:
        """A small close-up."""
        return read_picture(self.jpeg)

    def as_json(self) -> dict[str, Any]:
        """Return the object as `where --json` prints it."""
        same = ("id", "name", "frame_id", "time", "recorded_at", "frame", "box", "sightings")
        return {
            **{key: getattr(self, key) for key in same},
            **{key: rounded(getattr(self, key)) for key in ("position", "size", "confidence")},
        }
