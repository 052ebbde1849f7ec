"""What every source yields."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from robot_tral.boxes import Box
from robot_tral.depth import Depth


@dataclass(frozen=True)
class Frame:
    name: str
    """A picture's path, or `SOURCE#NUMBER` counting from 0."""
    picture: Image.Image
    """Upright and RGB."""
    stored: Path | bytes | None = None
    """Where the picture can be read again, so that it need not be held."""
    time: float | None = None
    """When it was captured, in seconds. None for a picture that is no part of a stream."""
    dropped: int = 0
    """How many frames have been passed over so far."""
    depth: Depth | None = None
    rotation: int = 0
    """The degrees clockwise by which the camera's picture was turned to make it upright."""
    full_size: tuple[int, int] | None = None
    """Set when `picture` is a reduced copy of `stored`."""
    header: object = None
    """The ROS header that it came with."""

    @property
    def size(self) -> tuple[int, int]:
        return self.full_size or self.picture.size

    def camera_box(self, box: Box) -> Box:
        """Where `box` lies in the picture as the camera gave it."""
        width, height = self.size
        for _ in range(self.rotation // 90):
            box = Box(box.y1, width - box.x2, box.y2, width - box.x1)
            width, height = height, width
        return box


@dataclass(frozen=True, eq=False)
class Source:
    frames: Generator[Frame, None, None]
    count: int | None = None
    is_live: bool = False
    interrupt: Callable[[], None] | None = None
    """Ends `frames` from any thread. Only a source that runs by itself, like a camera, has it."""
    camera: object = None
    """The feed that it reads. Sources with the same one share their detections."""

    def close(self) -> None:
        """Release the file or camera."""
        if self.interrupt:
            self.interrupt()
        with suppress(ValueError):  # Another thread is in the generator, and will leave it.
            self.frames.close()
