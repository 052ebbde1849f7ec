"""Tell which files make up a ROS bag, from their names alone."""

import re
from pathlib import Path

from robot_tral.errors import SourceError
from robot_tral.sources.pictures import counting_order, is_picture

_NAME = re.compile(r"([^.].*?)(\.orig)?\.(bag|mcap|db3)(\.active|\.zstd?)?", re.IGNORECASE)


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
    # The parts of a split recording differ only in their dates and numbers.
    if len({re.sub(r"[\d_-]+$", "", stem) for stem in parts}) > 1:
        names = ", ".join(file.name for file in ordered[:5])
        raise SourceError(f"{folder} holds several recordings. Give one of them: {names}")
    return ordered
