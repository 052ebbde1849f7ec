"""What every source yields."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image


@dataclass(frozen=True)
class Frame:
    name: str
    """A picture's path, or `SOURCE#NUMBER` counting from 0."""
    picture: Image.Image
    """Upright and RGB."""
    stored: Path | bytes | None = None
    """Where the picture can be read again, so that it need not be held."""


@dataclass(frozen=True)
class Source:
    frames: Generator[Frame, None, None]
    """Close it to release the file or camera."""
    count: int | None = None
    is_live: bool = False
