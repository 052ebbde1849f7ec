"""Picture files, folders of them, and pictures that are already in memory."""

import os
import re
from collections.abc import Generator, Iterable, Sequence, Sized
from pathlib import Path

from robot_tral.errors import SourceError
from robot_tral.imaging import PictureLike, as_picture, read_picture, read_reduced
from robot_tral.parallel import map_ahead
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source

MAX_FOLDER_PICTURES = 100_000  # By judgement: more suggests a wrong folder, such as a home.
_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".ppm", ".pgm"}
    | {".heic", ".heif", ".avif"}
)
_RECORDING_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".3gp"}
    | {".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
    | {".bag", ".mcap", ".db3"}
)
_MOST_NAMED = 3  # Recordings in one message.


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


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

    return Source(frames(), len(paths), files=paths)


def read_frames(
    paths: Sequence[Path | bytes], least_side: int | None, threads: int
) -> Generator[Frame | SourceError, None, None]:
    def read(path: Path | bytes) -> Frame | SourceError:
        try:
            picture, size = read_reduced(path, least_side)
        except SourceError as error:
            return error
        full_size = None if size == picture.size else size
        name, stored = (str(path), path.absolute()) if isinstance(path, Path) else ("", path)
        return Frame(name, picture, stored, full_size=full_size)

    yield from map_ahead(read, paths, threads) if min(threads, len(paths)) > 1 else map(read, paths)


def from_memory(pictures: Iterable[PictureLike]) -> Source:
    """Return a source of `pictures`. A list is finite, and an iterator counts as a live camera."""
    frames = (Frame(f"frame#{i}", as_picture(picture)) for i, picture in enumerate(pictures))
    if isinstance(pictures, Sized):
        return Source(frames, len(pictures))
    return Source(frames, is_live=True)


def list_pictures(folder: Path, progress: Progress) -> list[Path]:
    def report(error: OSError) -> None:
        progress.note(f"Skipped: {error.filename} cannot be read ({error.strerror}).")

    paths: list[Path] = []
    recordings: list[Path] = []
    visited: set[Path] = set()
    for parent, folders, files in os.walk(folder, onerror=report, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        visible = [Path(parent, name) for name in files if not name.startswith(".")]
        paths += filter(is_picture, visible)
        recordings += (path for path in visible if path.suffix.lower() in _RECORDING_SUFFIXES)
        if len(paths) > MAX_FOLDER_PICTURES:
            raise SourceError(
                f"{folder} holds more than {MAX_FOLDER_PICTURES:,} pictures. Give a subfolder."
            )
    named = ", ".join(map(str, sorted(recordings)[:_MOST_NAMED]))
    named += f" and {len(recordings) - _MOST_NAMED} more" * (len(recordings) > _MOST_NAMED)
    if not paths:
        fix = (
            f"Give one of its recordings: {named}"
            if named
            else "Give a folder with JPEG or PNG files."
        )
        raise SourceError(f"There are no pictures in {folder}. {fix}")
    if named:
        progress.note(f"Skipped: {named}. Give a video or bag as a source of its own.")
    return sorted(paths, key=counting_order)


def counting_order(path: Path) -> list[str]:
    """Return a sort key that puts frame2 before frame10, so that objects can be tracked."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in path.parts]
