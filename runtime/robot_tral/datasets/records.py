"""What a data set is read into, whatever its format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from robot_tral.errors import EvaluationError, SourceError

Corners: TypeAlias = tuple[float, float, float, float]
"""A box as `x1, y1, x2, y2`."""


class DatasetError(EvaluationError, SourceError):
    """A data set cannot be read. Evaluating and importing each promise one of its two bases."""


@dataclass(frozen=True)
class Label:
    name: str
    box: Corners | None = None
    """In pixels of the upright picture, or None when the label is for the whole picture."""


@dataclass(frozen=True)
class Item:
    name: str
    picture: Path | bytes
    labels: tuple[Label, ...]


Splits: TypeAlias = Mapping[str, Callable[[], list[Item]]]
"""A function that reads each split, so that a split that is not needed costs nothing."""


@dataclass(frozen=True)
class Layout:
    """A data set whose format is known, and whose labels may not have been read yet."""

    format: str
    folder: Path
    splits: Splits
    """Some of "train", "val" and "test", in that order, or else only "all"."""
