"""What `find` returns."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, rounded
from robot_tral.boxes import Box
from robot_tral.imaging import read_picture
from robot_tral.pose import Pose, Position
from robot_tral.sources.frame import Frame


@dataclass(frozen=True)
class Found:
    """The fields in space are in metres in the camera's optical frame, and None without depth."""

    name: str | None
    """None when the object was judged to be none of the task's."""
    best: str
    """The likeliest of the task's objects."""
    confidence: float
    """The probability that `best` is right."""
    box: Box
    track: int = 0
    """The same for one physical object for as long as it is followed."""
    position: Position | None = None
    """The centre of the smallest box in space that holds `points`."""
    colour: str | None = None
    shape: str | None = None
    """In the person's own words, where one that was taught fits."""
    size: tuple[float, float, float] | None = None
    """That box's length along each of `axes`."""
    axes: Array | None = field(default=None, repr=False, compare=False)
    """(3, 3): the directions of that box's edges as rows, in the order nearest to x, y and z."""
    points: Array | None = field(default=None, repr=False, compare=False)
    """(n, 3): a sample of the object's own visible surface."""
    mask: Array | None = field(default=None, repr=False, compare=False)
    """(height, width) bool, if masks were asked for."""

    def as_json(self) -> dict[str, Any]:
        """Return the object as `find --json` prints it."""
        fields = {"name": self.name, "best": self.best}
        known = {
            **{"confidence": float(f"{self.confidence:.6g}"), "box": self.box, "track": self.track},
            **{"colour": self.colour, "shape": self.shape},
            **{key: rounded(getattr(self, key)) for key in ("position", "size", "axes")},
            "mask": None if self.mask is None else run_lengths(self.mask),
        }
        return fields | {key: value for key, value in known.items() if value is not None}


@dataclass(frozen=True)
class Searched:
    """How a frame was searched, which the object map needs to weigh what was not found."""

    task: str
    looked_for: Collection[str]
    particular: Collection[str]
    """The names that surely mean one object. A word that is merely unknown may be a kind."""
    boxes: list[tuple[str, Box]]
    """All that `include_rejected` would list, each with its likeliest name."""
    is_new_view: bool
    """False if the objects were only followed from a frame that has been reported already."""


@dataclass(frozen=True)
class Result:
    frame: str
    objects: tuple[Found, ...]
    """The most confident comes first."""
    time: float | None
    """When the frame was captured."""
    dropped: int
    """How many frames of a live source have been passed over so far."""
    origin: Frame = field(repr=False, compare=False)
    search: Searched = field(repr=False, compare=False)

    @cached_property
    def picture(self) -> Image.Image:
        origin = self.origin
        return read_picture(origin.stored) if origin.full_size and origin.stored else origin.picture

    @property
    def pose(self) -> Pose | None:
        """Where the camera was, if the source says."""
        return self.origin.pose


def run_lengths(mask: Array) -> dict[str, list[int]]:
    """Return COCO's uncompressed RLE: runs down the columns, beginning with one of zeros."""
    height = len(mask)
    first, *_, last = np.flatnonzero(mask.any(axis=0)).tolist() * 2 or (0, 0)
    flat = mask[:, first : last + 1].ravel("F")
    edges = first * height + np.flatnonzero(np.diff(flat, prepend=False, append=False))
    counts = np.diff(edges[edges < mask.size], prepend=0, append=mask.size)
    return {"size": list(mask.shape), "counts": counts.tolist()}
