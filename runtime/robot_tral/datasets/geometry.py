"""Move labelled boxes into pixels of the upright picture."""

from collections.abc import Sequence

from robot_tral.datasets.records import Corners
from robot_tral.imaging import Header


def enclosing(polygon: Sequence[float]) -> Corners:
    """Return the box around the points `x, y, x, y, ...`."""
    return min(polygon[::2]), min(polygon[1::2]), max(polygon[::2]), max(polygon[1::2])


def rescaled(box: Corners, old: tuple[int, int], new: tuple[int, int]) -> Corners:
    """Return where a box lies once its picture is resized from `old` to `new`."""
    across, down = new[0] / old[0], new[1] / old[1]
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def turned_upright(box: Corners, header: Header) -> Corners:
    """Return where a box on the stored pixels lies once the picture's EXIF orientation is used."""
    x1, y1, x2, y2 = box
    width, height = header.upright_size
    if header.is_sideways:
        x1, y1, x2, y2 = y1, x1, y2, x2
    if header.orientation in (2, 3, 6, 7):
        x1, x2 = width - x2, width - x1
    if header.orientation in (3, 4, 7, 8):
        y1, y2 = height - y2, height - y1
    return x1, y1, x2, y2
