"""Read a YOLO data set's class names, and its settings from data.yaml or Darknet's obj.data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec

from robot_tral.datasets.formats import YOLO_SETTINGS, format_of
from robot_tral.datasets.records import DatasetError
from robot_tral.datasets.splits import splits_among
from robot_tral.datasets.text import read_json, read_lines, read_yaml
from robot_tral.tasks.names import tidy

_USUAL_SETTINGS = ("data.yaml", "dataset.yaml", "obj.data")
_NAMES_FILES = ("classes.txt", "labels.txt", "names.txt", "_darknet.labels")
_TITLES = {"class", "classes", "class name", "class names", "name", "names"}
_NO_VALUE = ("", "~", "null", "None")
_NUMBERED = re.compile(r"(\d+)[\s:,;]+(.+)")


@dataclass(frozen=True)
class Settings:
    names: dict[int, str] = field(default_factory=dict)
    names_file: str = ""
    """Where the names are, if the settings do not hold them."""
    class_count: int | None = None
    base: str = ""
    """The folder that the paths start from."""
    splits: dict[str, list[str]] = field(default_factory=dict)
    """The paths of each split's folders, or of its lists of pictures."""
    has_key_points: bool = False


class _Fields(msgspec.Struct):
    names: list[str] | dict[int, str] | str = ""
    nc: int | None = None
    classes: int | None = None
    path: str = ""


class _Category(msgspec.Struct):
    id: int
    name: str


class _Notes(msgspec.Struct):
    categories: list[_Category]


def find_settings(files: Iterable[Path]) -> Path | None:
    """Return the data set's settings file among `files`, if it has one."""
    found = [
        file
        for file in files
        if file.name.lower() in _USUAL_SETTINGS
        or (file.suffix.lower() in (".yaml", ".yml", ".data") and format_of(file) == YOLO_SETTINGS)
    ]
    found = [file for file in found if len(file.parts) == len(found[0].parts)]
    found = [file for file in found if file.name.lower() in _USUAL_SETTINGS] or found
    if len(found) > 1:
        raise DatasetError(f"{found[0]} and {found[1]} both describe a data set. Give one of them.")
    return found[0] if found else None


def read_settings(file: Path) -> Settings:
    """Return what a data.yaml or an obj.data says."""
    content: Any
    if file.suffix.lower() == ".data":
        lines = (re.sub(r"\s[#;].*", "", line).partition("=") for _, line in read_lines(file))
        content = {key.strip(): value.strip(" \t\"'") for key, _, value in lines}
    else:
        content = read_yaml(file)
    try:
        pairs = msgspec.convert(content, dict[str, Any]).items()
        values = {key.lower(): value for key, value in pairs if value not in _NO_VALUE}
        fields = msgspec.convert(values, _Fields, strict=False)
        splits: dict[str, list[str]] = {}
        for key, split in splits_among(values).items():
            paths = [values[key]] if isinstance(values[key], str) else values[key]
            splits.setdefault(split, []).extend(msgspec.convert(paths, list[str]))
    except msgspec.ValidationError as error:
        raise DatasetError(
            f"{file} does not describe a YOLO data set ({error}). Correct it, or export it again."
        ) from error
    names = dict(enumerate(fields.names)) if isinstance(fields.names, list) else fields.names
    return Settings(
        names={} if isinstance(names, str) else {key: tidy(name) for key, name in names.items()},
        names_file=names if isinstance(names, str) else "",
        class_count=fields.nc or fields.classes,
        base=fields.path,
        splits=splits,
        has_key_points="kpt_shape" in values,
    )


def is_names_file(file: Path) -> bool:
    return file.name.lower() in _NAMES_FILES or file.suffix.lower() == ".names"


def read_names(files: list[Path]) -> dict[int, str]:
    """Return the name of each class number, on which all of `files` must agree."""
    names = _listed_names(files[0])
    for other in files[1:]:
        if _listed_names(other) != names:
            raise _disagreeing(files[0], other)
    # Label Studio's class numbers may have gaps, which only its notes.json shows.
    if (notes := files[0].with_name("notes.json")).is_file():
        try:
            categories = msgspec.convert(read_json(notes), _Notes, strict=False).categories
        except msgspec.ValidationError:
            return dict(enumerate(names))  # They are someone's own notes.
        if len(categories) != len(names):
            raise _disagreeing(files[0], notes)
        return {category.id: name for category, name in zip(categories, names, strict=True)}
    return dict(enumerate(names))


def _listed_names(file: Path) -> list[str]:
    """Return the names in a file that has one on each line, with or without its number."""
    rows = read_lines(file)
    lines = [line.rstrip(",;").strip('"') for _, line in rows]
    if lines and lines[0].lower().replace("_", " ").rstrip(":") in _TITLES:
        raise DatasetError(
            f'{file} begins with "{lines[0]}", which could be a title or class 0. '
            "Remove that line, or rename the class."
        )
    numbered = [_NUMBERED.fullmatch(line) for line in lines]
    names = [match[2] for row, match in enumerate(numbered) if match and match[1] == str(row)]
    if len(names) < len(lines) and len({b[0] - a[0] for a, b in pairwise(rows)}) > 1:
        raise DatasetError(
            f"{file} has an empty line among its names, which some tools count as a class. "
            "Remove that line, or give it a name."
        )
    return list(map(tidy, names if len(names) == len(lines) else lines))


def _disagreeing(first: Path, second: Path) -> DatasetError:
    return DatasetError(
        f"{first} and {second} list different classes. Correct or remove the wrong one."
    )
