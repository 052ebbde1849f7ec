"""The detector interface, and the detector that takes each whole frame as one object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.perception.blank import is_blank


@dataclass(frozen=True)
class Prompts:
    """What a detector should look for, besides everyday objects."""

    names: tuple[str, ...]
    zoom: int = 1
    """How many windows across the frame the smallest object sought would need."""

    def __or__(self, other: "Prompts") -> "Prompts":
        names = tuple(dict.fromkeys(self.names + other.names))
        return Prompts(names, max(self.zoom, other.zoom))


class Proposals(NamedTuple):
    """A detector's boxes in one picture. Each array has a row for each box."""

    boxes: Array
    """(n, 4), in pixels."""
    embeddings: Array
    """(n, width) unit vectors, or zeros from a detector that has none."""
    state: Array
    """(n, state_width): whatever else the detector needs for text scores. Only it reads this."""
    objectness: Array
    """(n,): the log-odds of the everyday object that fits best."""

    def take(self, rows: Array | list[int]) -> "Proposals":
        return Proposals(*(each[rows] for each in self))

    def joined(self, other: "Proposals") -> "Proposals":
        return Proposals(*map(np.concatenate, zip(self, other, strict=True)))


class Detector(Protocol):
    """Finds objects in a picture. Any thread may call it."""

    width: int
    state_width: int
    finds_boxes: bool
    """False if its box is always the whole frame, which can be neither cropped nor followed."""

    def load(self) -> None:
        """Load the model now, so that the first frame does not wait for it."""

    def detect(self, picture: Image.Image, prompts: Prompts) -> Proposals:
        """Return the boxes that may be objects, the best first. Parts and groups are among them."""

    def describe(self, picture: Image.Image, boxes: Array) -> Proposals:
        """Return the given (n, 4) boxes, with the embeddings that `detect` would give them."""

    def text_scores(
        self, embeddings: Array, state: Array, names: Sequence[str]
    ) -> tuple[Array, Array]:
        """Return each box's log-odds for `names`, (n, names), and the vocabulary, (n, entries)."""


class WholeFrameDetector:
    """Returns the whole frame as its one box, or none if it is blank. It runs no model."""

    width = 0
    state_width = 0
    finds_boxes = False

    def load(self) -> None:
        """There is no model to load."""

    def detect(self, picture: Image.Image, prompts: Prompts) -> Proposals:
        whole = np.array([[0, 0, *picture.size]], float)
        return self.describe(picture, whole[:0] if is_blank(picture) else whole)

    def describe(self, picture: Image.Image, boxes: Array) -> Proposals:
        nothing = np.zeros((len(boxes), 0))
        return Proposals(boxes, nothing, nothing, np.zeros(len(boxes)))

    def text_scores(
        self, embeddings: Array, state: Array, names: Sequence[str]
    ) -> tuple[Array, Array]:
        return np.zeros((len(embeddings), len(names))), np.zeros((len(embeddings), 0))
