"""Picture files, folders of them, and pictures that are already in memory."""

import io
import os
import re
import warnings
from collections.abc import Generator, Iterable, Sized
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from robot_tral.arrays import Array
from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source

PictureLike: TypeAlias = Image.Image | Array

MAX_PIXELS = 120_000_000
MAX_ASPECT = 100
MAX_FOLDER_PICTURES = 100_000
_READ_AT_ONCE = 8
# Pillow knows dozens more, some of which run other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF", "HEIF")
_DECODING_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    Image.DecompressionBombError,
)
_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".ppm", ".pgm"}
    | {".heic", ".heif", ".avif"}
)

pillow_heif.register_heif_opener(thumbnails=False)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_picture(file: Path | bytes, name: str = "A stored picture") -> Image.Image:
    return read_reduced(file, None, name)[0]


def read_reduced(
    file: Path | bytes, least_side: int | None, name: str = "A stored picture"
) -> tuple[Image.Image, tuple[int, int]]:
    """The upright picture, and its full size. A JPEG is decoded no larger than it must be."""
    name = str(file) if isinstance(file, Path) else name
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of odd metadata, and of large sizes.
            opened = file if isinstance(file, Path) else io.BytesIO(file)
            with Image.open(opened, formats=_FORMATS) as picture:
                check_size(size := picture.size, name)
                if least_side:
                    picture.draft("RGB", (least_side, least_side))
                upright = _upright_rgb(picture)
                return upright, size if upright.size == picture.size else size[::-1]
    except UnidentifiedImageError:
        cause = "it is not in a known picture format"
    except _DECODING_ERRORS as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
    raise SourceError(f"{name} cannot be read ({cause}). Copy it again, or save it as JPEG or PNG.")


def to_jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=95, subsampling=0, comment=b"")
    return buffer.getvalue()


def jpeg_size(jpeg: bytes) -> tuple[int, int]:
    """It is decoded, small, to be sure that it can be."""
    if not jpeg.startswith(b"\xff\xd8"):
        raise SourceError("A stored picture is not a JPEG. Copy it again.")
    return read_reduced(jpeg, 1)[1]


def from_file(path: Path) -> Source:
    frames = [Frame(str(path), read_picture(path), path.absolute())]
    return Source((frame for frame in frames), 1)


def from_folder(
    folder: Path, progress: Progress, least_side: int | None = None, threads: int = 1
) -> Source:
    paths = list_pictures(folder, progress)

    def frames() -> Generator[Frame, None, None]:
        any_read = False
        for path, frame in zip(paths, read_frames(paths, least_side, threads), strict=True):
            if isinstance(frame, Frame):
                any_read = True
                yield frame
            elif path is paths[-1] and not any_read:
                raise frame
            else:
                progress.note(f"Skipped: {frame}")

    return Source(frames(), len(paths))


def read_frames(
    paths: list[Path], least_side: int | None, threads: int
) -> Generator[Frame | SourceError, None, None]:
    def read(path: Path) -> Frame | SourceError:
        try:
            picture, size = read_reduced(path, least_side)
        except SourceError as error:
            return error
        full_size = None if size == picture.size else size
        return Frame(str(path), picture, path.absolute(), full_size=full_size)

    if min(threads, len(paths)) == 1:
        yield from map(read, paths)
        return
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(paths), _READ_AT_ONCE):
            # Threads undo each other's warning filters, and this puts the caller's back.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                read_now = list(pool.map(read, paths[start : start + _READ_AT_ONCE]))
            yield from read_now


def from_memory(pictures: Iterable[PictureLike]) -> Source:
    """A list is finite; an iterator is taken for a live camera."""
    frames = (Frame(f"frame#{i}", as_picture(picture)) for i, picture in enumerate(pictures))
    if isinstance(pictures, Sized):
        return Source(frames, len(pictures))
    return Source(frames, is_live=True)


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
    if short * long > MAX_PIXELS or long >= short * MAX_ASPECT:
        raise SourceError(
            f"{name} is {size[0]}x{size[1]}. Resize it to under "
            f"{MAX_PIXELS // 10**6} megapixels, with sides less than {MAX_ASPECT} to 1."
        )


def _upright_rgb(picture: Image.Image) -> Image.Image:
    picture = ImageOps.exif_transpose(picture) or picture
    if picture.mode.startswith(("I", "F")):  # Pillow clips deep grey where it should scale.
        levels = np.asarray(picture)
        bits = 12 if levels.max() < 4096 else 16  # Cameras put 12 bits in a 16-bit file.
        levels = levels * 255 if picture.mode == "F" else levels >> bits - 8
        picture = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def list_pictures(folder: Path, progress: Progress) -> list[Path]:
    def report(error: OSError) -> None:
        progress.note(f"Skipped: {error.filename} cannot be read ({error.strerror}).")

    paths: list[Path] = []
    visited: set[Path] = set()
    for parent, folders, files in os.walk(folder, onerror=report, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        visible = (Path(parent, name) for name in files if not name.startswith("."))
        paths += filter(is_picture, visible)
        if len(paths) > MAX_FOLDER_PICTURES:
            raise SourceError(
                f"{folder} holds more than {MAX_FOLDER_PICTURES:,} pictures. Give a subfolder."
            )
    if not paths:
        raise SourceError(
            f"There are no pictures in {folder}. Give a folder with JPEG or PNG files."
        )
    return sorted(paths, key=_counting_order)


def _counting_order(path: Path) -> list[str]:
    """frame2 comes before frame10, so that objects can be followed."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in path.parts]
