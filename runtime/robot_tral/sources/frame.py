"""A frame, and an open source of frames."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from robot_tral.boxes import Box
from robot_tral.depth import Depth


@dataclass(frozen=True)
class Frame:
    """One picture from a source, with what is known of its capture."""

    name: str  # A picture's path, or `SOURCE#NUMBER` counting from 0.
    picture: Image.Image  # Upright and RGB.
    stored: Path | bytes | None = None  # A file to read it from again, so that it need not be held.
    time: float | None = None  # When it was captured, in seconds. None for a still picture.
    dropped: int = 0  # How many frames the reader has missed so far.
    depth: Depth | None = None
    rotation: int = 0  # The degrees clockwise by which the camera's picture was turned.
    full_size: tuple[int, int] | None = None  # The size of `stored`, if `picture` is smaller.
    header: object = None  # The ROS header that it came with.

    @property
    def size(self) -> tuple[int, int]:
        return self.full_size or self.picture.size

    def camera_box(self, box: Box) -> Box:
        """Return `box` in pixels of the camera's own picture, before `rotation`."""
        width, height = self.size
        for _ in range(self.rotation // 90):
            box = Box(box.y1, width - box.x2, box.y2, width - box.x1)
            width, height = height, width
        return box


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

    @property
    def is_camera(self) -> bool:
        """Whether its frames arrive by themselves, whether or not anything reads them."""
        return self.interrupt is not None

    def close(self) -> None:
        """Release the file or camera."""
        if self.interrupt:
            self.interrupt()
        with suppress(ValueError):  # Another thread is in the generator, and will leave it.
            self.frames.close()
