"""Read one picture's YOLO label file, which has a row of numbers for each object."""

import re
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path

from robot_tral.datasets.geometry import enclosing
from robot_tral.datasets.records import Corners, DatasetError
from robot_tral.datasets.text import read_lines

_SEPARATOR = re.compile(r",?[\s;][\s;]*")
_COLUMNS = re.compile(
    r"\S+ (?:\w*_|c)?x(?:_?c\w*)? (?:\w*_|c)?y(?:_?c\w*)? w\w* h\w*", re.IGNORECASE
)


def read_rows(
    file: Path, names: Mapping[int, str], has_key_points: bool
) -> list[tuple[str, Corners]]:
    """Return each object's name and box, in fractions of the picture's width and height."""
    objects = []
    for line_number, line in dropwhile(lambda each: _is_title(each[1]), read_lines(file)):
        try:
            number, *values = _numbers(line)
            if not number.is_integer() or not names.get(int(number)):
                raise ValueError(f"class {number:g} has no name; {len(names)} are listed")
            objects.append((names[int(number)], _box(values[:4] if has_key_points else values)))
        except ValueError as error:
            raise DatasetError(
                f"Line {line_number} of {file} is not a YOLO label ({error}). "
                "Write the class's number, then the box's centre and size from 0 to 1."
            ) from error
    return objects


def _fields(line: str) -> list[str]:
    """Split a row. A comma is a decimal one only where something else separates the fields."""
    fields = _SEPARATOR.split(line.replace('"', "").strip(",;"))
    return fields[0].split(",") if len(fields) == 1 else fields


def _is_title(line: str) -> bool:
    """Return whether it is a few words, or the names of YOLO's own columns in their order."""
    fields = _fields(line)
    is_short = len(fields) < 5 and fields[0][:1].isalpha()
    return is_short or bool(_COLUMNS.fullmatch(" ".join(fields)))


def _numbers(line: str) -> list[float]:
    try:
        return [float(field.replace(",", ".")) for field in _fields(line)]
    except ValueError:
        raise ValueError(f'"{line[:60]}" is not a row of numbers') from None


def _box(values: list[float]) -> Corners:
    """Return the corners of a box or polygon, ignoring a track or a confidence at the end."""
    if len(values) < 4:
        raise ValueError(f"it has {len(values) + 1} numbers, and needs 5")
    # Each key point is x, y and a visibility of 0, 1 or 2. A polygon has pairs, and never a 2.
    flags = values[6::3] if len(values) % 3 == 1 else []
    if flags and set(flags) <= {0, 1, 2} and (2 in flags or len(values) % 2):
        raise ValueError("it seems to have key points, which need kpt_shape in a data.yaml")
    values = values[: len(values) // 2 * 2]
    # A rotated box's corners may lie well outside the picture, but pixels lie further still.
    if not all(-1 < value < 2 for value in values):
        raise ValueError("its values are not fractions of the picture")
    if len(values) == 4:
        x, y, width, height = values
        if min(width, height) < 0:
            raise ValueError("its width or height is negative")
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return enclosing([min(max(value, 0), 1) for value in values])
