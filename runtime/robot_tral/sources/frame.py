"""A frame, and an open source of frames."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.depth import Depth
from robot_tral.pose import Pose


@dataclass(frozen=True)
class Frame:
    """One picture from a source, with what is known of its capture."""

    name: str  # A picture's path, or `SOURCE#NUMBER` counting from 0.
    picture: Image.Image  # Upright and RGB.
    stored: Path | bytes | None = None  # A file to read it from again, so that it need not be held.
    time: float | None = None  # When it was captured, in seconds. None for a still picture.
    dropped: int = 0  # How many frames the reader has missed so far.
    depth: Depth | None = None  # It and the pose are of the camera's picture, before `rotation`.
    pose: Pose | None = None
    rotation: int = 0  # The degrees clockwise by which the camera's picture was turned.
    full_size: tuple[int, int] | None = None  # The size of `stored`, if `picture` is smaller.
    header: object = None  # The ROS header that it came with.

    @property
    def size(self) -> tuple[int, int]:
        return self.full_size or self.picture.size

    @property
    def camera_size(self) -> tuple[int, int]:
        """The width and height of the camera's own picture, before `rotation`."""
        return self.size[::-1] if self.rotation % 180 else self.size

    def camera_mask(self, mask: Array) -> Array:
        return np.rot90(mask, self.rotation // 90)

    def camera_box(self, box: Box) -> Box:
        """Return `box` in pixels of the camera's own picture, before `rotation`."""
        return _turned_back(box, self.size, self.rotation)

    def turned_box(self, box: Box) -> Box:
        """Undo `camera_box`."""
        return _turned_back(box, self.camera_size, -self.rotation % 360)


@dataclass(frozen=True, eq=False)
class Source:
    frames: Generator[Frame, None, None]
    count: int | None = None  # The number of frames, if it is known.
    is_live: bool = False
    interrupt: Callable[[], None] | None = None
    """Ends `frames` from any thread. Only a source that runs by itself, like a camera, has it."""
    camera: object = None
    """The feed that it reads. Sources with the same one share their detections."""
    files: Sequence[Path] = ()
    """A folder's pictures, for a reader that wants them in another order."""
    may_read_ahead: bool = True
    """Whether separate pictures may be searched before their turn, on engines of their own."""

    @property
    def is_camera(self) -> bool:
        """Whether its frames arrive by themselves, whether or not anything reads them."""
        return self.interrupt is not None

    def for_at_most(self, seconds: float) -> "Source":
        """Return this source, ending that long after its first frame is asked for."""

        stop = self.interrupt or (lambda: None)

        def frames() -> Generator[Frame, None, None]:
            timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop)
            timer.daemon = True
            timer.start()
            try:
                with closing(self.frames):
                    yield from takewhile(lambda _: not timer.finished.is_set(), self.frames)
            finally:
                timer.cancel()

        return replace(self, frames=frames(), may_read_ahead=False)  # That would overrun.

    def close(self) -> None:
        """Release the file or camera."""
        if self.interrupt:
            self.interrupt()
        with suppress(ValueError):  # Another thread is in the generator, and will leave it.
            self.frames.close()


def _turned_back(box: Box, size: tuple[int, int], degrees: int) -> Box:
    width, height = size
    for _ in range(degrees // 90):
        box = Box(box.y1, width - box.x2, box.y2, width - box.x1)
        width, height = height, width
    return box
