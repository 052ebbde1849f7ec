"""Labelled pictures. Only the simulated teacher and the scorer ever see the labels."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Label:
    name: str
    box: tuple[float, float, float, float] | None = None
    """None when the label is for the whole picture."""


@dataclass(frozen=True)
class Item:
    name: str
    picture: Path | bytes
    labels: tuple[Label, ...]


@dataclass(frozen=True)
class Dataset:
    pool: tuple[Item, ...]
    """What the robot may ask about."""
    test: tuple[Item, ...]
    """What is only ever scored."""
    tasks: tuple[tuple[str, ...], ...]
    """The sets of relevant classes to average over."""
    has_boxes: bool
    elsewhere: tuple[Item, ...] = ()
    """Pictures that hold none of the tasks' objects, so that every report is a false alarm."""
