"""Decode and encode pictures. Every picture in the program is upright and RGB."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from robot_tral.arrays import Array
from robot_tral.errors import SourceError

PictureLike: TypeAlias = Image.Image | Array

MAX_PIXELS = 120_000_000  # By judgement: it admits a 108 MP phone photo, and is 480 MB decoded.
MAX_ASPECT = 100  # The long side over the short one. By judgement: a sliver shows no objects.
MAX_SIDE = 65_500  # Pixels: libjpeg's limit. The memory stores frames as JPEG.
_PHOTO_SIDE = 640  # The shorter one, in pixels. By judgement, ample for the encoders' 224.
# Pillow knows dozens more, some of which run other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF", "HEIF")
_JFIF_START = b"\xff\xd8\xff\xe0\x00\x10JFIF"  # With a header too short for a thumbnail.
_BESIDE_PIXELS = re.compile(rb"\xff[\xd8\xd9\xe0-\xfe]")  # A JPEG's start, end, APPn and comment.
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError)

pillow_heif.register_heif_opener(thumbnails=False)
# Pillow warns of odd metadata and of large sizes. `catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", module=r"PIL\.")


class Header(NamedTuple):
    """How a picture's pixels are stored."""

    size: tuple[int, int]
    orientation: int
    """EXIF's code from 1 to 8, where 1 is upright."""

    @property
    def is_sideways(self) -> bool:
        return self.orientation > 4

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.is_sideways else self.size


def read_header(file: Path) -> Header:
    """Return a picture's size and orientation, without decoding it."""
    with _opened(file, str(file)) as picture:
        # PNG's own method would decode the pixels, and a TIFF's size is upright already.
        exif = {} if picture.format == "TIFF" else Image.Image.getexif(picture)
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        return Header(picture.size, orientation if orientation in range(1, 9) else 1)


def read_picture(file: Path | bytes, name: str = "A stored picture") -> Image.Image:
    return read_reduced(file, None, name)[0]


def read_reduced(
    file: Path | bytes, least_side: int | None, name: str = "A stored picture"
) -> tuple[Image.Image, tuple[int, int]]:
    """Return the picture and its full (width, height). A JPEG may shrink toward `least_side`."""
    with _opened(file, str(file) if isinstance(file, Path) else name) as picture:
        size = picture.size
        if least_side:
            picture.draft("RGB", (least_side, least_side))
        upright = _upright_rgb(picture)
        return upright, size if upright.size == picture.size else size[::-1]


@contextmanager
def _opened(file: Path | bytes, name: str) -> Iterator[Image.Image]:
    """Yield the undecoded picture, and raise any fault in reading it as `SourceError`."""
    try:
        opened = file if isinstance(file, Path) else io.BytesIO(file)
        with Image.open(opened, formats=_FORMATS) as picture:
            check_size(picture.size, name)
            yield picture
            return
    except UnidentifiedImageError:
        cause = "it is not in a known picture format"
    except MemoryError:
        raise SourceError(f"{name} does not fit in the free memory. Resize it.") from None
    except (*_DECODING_ERRORS, Image.DecompressionBombError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
    raise SourceError(f"{name} cannot be read ({cause}). Copy it again, or save it as JPEG or PNG.")


def to_jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=95, subsampling=0, comment=b"")
    return buffer.getvalue()


def reduced_photo(photo: Image.Image) -> Image.Image:
    """Return a photo of one object at the size that it is stored in."""
    scale = min(_PHOTO_SIDE / min(photo.size), 1)
    reduced = photo.copy()
    reduced.thumbnail((scale * photo.width, scale * photo.height))
    return reduced


def bare_jpeg_size(content: bytes, name: str) -> tuple[int, int] | None:
    """Return the size of a colour JPEG that holds no metadata, or None for any other picture."""
    if not content.startswith(_JFIF_START):
        return None
    # Metadata or a further picture may come anywhere, so the end must be the next such marker.
    marker = _BESIDE_PIXELS.search(content, len(_JFIF_START))
    if marker is None or content[marker.start() :] != b"\xff\xd9":
        return None
    with _opened(content, name) as picture:
        return picture.size if picture.mode == "RGB" else None


def jpeg_size(jpeg: bytes) -> tuple[int, int]:
    """Return a JPEG's (width, height). It is decoded at a small size, to detect damage."""
    if not jpeg.startswith(b"\xff\xd8"):
        raise SourceError("A stored picture is not a JPEG. Copy it again.")
    return read_reduced(jpeg, 1)[1]


def as_picture(picture: PictureLike) -> Image.Image:
    if isinstance(picture, np.ndarray) and _is_pixel_array(picture):
        picture = Image.fromarray(picture)
    if not isinstance(picture, Image.Image):
        raise SourceError(
            "That is not a frame. Pass a Pillow image, or a uint8 RGB array (height, width, 3)."
        )
    check_size(picture.size, "The frame")
    return _upright_rgb(picture)


def _is_pixel_array(array: Array) -> bool:
    return array.dtype == np.uint8 and array.ndim > 1 and array.shape[2:] in ((), (3,), (4,))


def check_size(size: tuple[int, int], name: str) -> None:
    short, long = sorted(size)
    if short * long > MAX_PIXELS or long > MAX_SIDE or long >= short * MAX_ASPECT:
        raise SourceError(
            f"{name} is {size[0]}x{size[1]}. Resize it to under {MAX_PIXELS // 10**6} megapixels, "
            f"with sides of at most {MAX_SIDE:,} pixels and less than {MAX_ASPECT} to 1."
        )


def in_eight_bits(levels: Array) -> Array:
    """Return 16-bit levels as uint8. Cameras use only 10 to 14 of the bits, so those are stretched.

    The range leaves out glints, and the offset that a thermal camera adds to every level.
    """
    black, white = np.quantile(levels[::4, ::4], (0.01, 0.99)).tolist()
    black = black if levels.ndim == 2 and white / 2 < black < white - 32 else 0
    if not black and white >= 2**14:
        return np.asarray(levels.clip(0, 2**16 - 1) >> 8, np.uint8)
    scaled = (levels - np.float32(black)) * np.float32(255 / max(white - black, 255))
    return np.asarray(scaled.round().clip(0, 255), np.uint8)


def _upright_rgb(picture: Image.Image) -> Image.Image:
    picture = ImageOps.exif_transpose(picture) or picture
    if picture.mode.startswith(("I", "F")):  # Pillow clips deep grey where it should scale.
        levels = np.asarray(picture)
        levels = levels * 255 if picture.mode == "F" else in_eight_bits(levels)
        picture = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")
