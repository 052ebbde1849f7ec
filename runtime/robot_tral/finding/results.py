"""What `find` returns."""

from dataclasses import dataclass, field
from functools import cached_property

from PIL import Image

from robot_tral.boxes import Box
from robot_tral.depth import Position
from robot_tral.imaging import read_picture
from robot_tral.sources.frame import Frame


@dataclass(frozen=True)
class Found:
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
    colour: str | None = None
    shape: str | None = None
    """In the person's own words, where one that was taught fits."""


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

    @cached_property
    def picture(self) -> Image.Image:
        origin = self.origin
        return read_picture(origin.stored) if origin.full_size and origin.stored else origin.picture
