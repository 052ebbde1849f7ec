"""Tell which files make up a ROS bag, from their names alone."""

import re
from pathlib import Path

from robot_tral.errors import SourceError
from robot_tral.sources.pictures import counting_order, is_picture

_NAME = re.compile(r"([^.].*?)(\.orig)?\.(bag|mcap|db3)(\.active|\.zstd?)?", re.IGNORECASE)
_DATE = re.compile(r"\d{4}([_-]\d\d){5}")


def container_of(file: Path) -> str | None:
    """Return "bag", "mcap" or "db3", or None if it is no bag's file."""
    return match[3].lower() if (match := _NAME.fullmatch(file.name)) else None


def bag_files(path: Path) -> list[Path]:
    """Return the files of the bag at `path` in order, or none if it is not a bag.

    metadata.yaml is not read, since a crash leaves none, and reindexing leaves a wrong one.
    """
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path] if container_of(path) else []
    files = sorted(folder.iterdir(), key=lambda file: len(file.name))
    parts: dict[str, Path] = {}
    for file in files:  # The shortest name wins over a compressed copy or a backup.
        if (match := _NAME.fullmatch(file.name)) and file.is_file():
            parts.setdefault(match[1], file)
    ordered = sorted(parts.values(), key=counting_order)
    if (folder / "metadata.yaml").exists():
        return ordered
    if any(map(is_picture, files)) and not any(stem.startswith(folder.name) for stem in parts):
        return []
    numbered = list(map(_recording_and_number, parts))
    if len({recording for recording, _ in numbered}) > 1 or len(set(numbered)) < len(numbered):
        names = ", ".join(file.name for file in ordered[:5])
        raise SourceError(f"{folder} holds several recordings. Give one of them: {names}")
    return ordered


def _recording_and_number(stem: str) -> tuple[str, str]:
    """Split a part's name, such as drive_0, drive_DATE_0 or 0_drive_DATE."""
    if part := re.fullmatch(r"(?P<first>\d+)_(.*)|(.*)_(?P<last>\d+)", _DATE.sub("", stem)):
        return part[2] or part[3] or "", part["first"] or part["last"]
    return stem, ""
