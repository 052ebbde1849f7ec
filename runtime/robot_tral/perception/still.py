"""A picture that is searched once, and can then be classified again or pointed at cheaply."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import repeat

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box, areas, iou
from robot_tral.imaging import read_picture
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Detector, Prompts
from robot_tral.perception.features import Detection
from robot_tral.perception.looking import AttentionFor
from robot_tral.perception.main_object import main_object
from robot_tral.perception.models import Models
from robot_tral.perception.tracker import new_track_id
from robot_tral.sources.frame import Frame, Source


@dataclass(frozen=True)
class TapSettings:
    """Which box a tap means. The weights are in logits, and were chosen on the pool splits."""

    off_centre: float = 2  # For the squared distance from its centre, where its edge is at 1.
    log_area: float = 0.6  # Against a large box, which would hold any tap by chance.


TAP = TapSettings()
_KEPT_STILLS = 16  # It only bounds memory: each holds a JPEG, and about 1 MB of features.


class Still:
    """Any thread may use it. It holds no pixels: `read` gives them when they are needed."""

    def __init__(self, models: Models, detector: Detector, read: Callable[[], Image.Image]) -> None:
        self._models = models
        self._detector = detector
        self._read = read
        self._lock = threading.Lock()
        self._zoom = 0
        self._boxes = np.zeros((0, 4))
        self._cheap = np.zeros(0, models.feature_type)
        self._tracks: list[int] = []
        self._embedded: dict[int, Array] = {}
        self._drawn: tuple[Box, Array] | None = None
        """The last other box that was described, since a person looks before they answer."""

    def detections(self, attention: Attention) -> list[Detection]:
        """Return what a `Pipeline` would find in the picture."""
        with self._lock:
            self._search(attention.prompts)
            rows, is_likely, _ = attention.select(self._boxes, self._cheap)
            self._embed(wanted := rows[attention.to_embed(is_likely)].tolist())
            return [
                Detection(
                    self._tracks[row],
                    Box(*map(int, self._boxes[row])),
                    self._embedded[row] if row in wanted else self._cheap[[row]],
                    True,
                )
                for row in rows
            ]

    def process(self, frame: Frame, attention: Attention, reader: object) -> list[Detection]:
        return self.detections(attention)

    def ahead(self, source: Source, attention_for: AttentionFor) -> Generator[Frame, None, None]:
        return source.frames

    def has_new_view(self, reader: object) -> bool:
        return True

    def leave(self, reader: object) -> None:
        """Its readers share no search."""

    def box_at(self, x: int, y: int, prompts: Prompts) -> Box | None:
        """Return the box of the object at a pixel, or None if no box holds that."""
        with self._lock:
            self._search(prompts)
            boxes, objectness = self._boxes, self._cheap["objectness"]
        offsets = (2 * np.array([x, y]) - boxes[:, :2] - boxes[:, 2:]) / (
            boxes[:, 2:] - boxes[:, :2]
        )
        scores = objectness - TAP.off_centre * (offsets**2).sum(axis=1)
        scores -= TAP.log_area * np.log(areas(boxes))
        rows = np.flatnonzero((abs(offsets) <= 1).all(axis=1))
        return Box(*map(int, boxes[rows[scores[rows].argmax()]])) if len(rows) else None

    def features_of(self, box: Box) -> Array:
        """Return one row of all features for any box, whether or not the detector found it."""
        boxes = np.array([box], float)
        with self._lock:
            if same := np.flatnonzero(iou(boxes, self._boxes)[0] == 1).tolist():
                self._embed(same)
                return self._embedded[same[0]]
            if self._drawn is None or self._drawn[0] != box:
                described = self._detector.describe(picture := self._read(), boxes)
                self._drawn = box, self._models.extract(self._detector, [(picture, described)])
            return self._drawn[1]

    @cached_property
    def main_object(self) -> tuple[Box, Array]:
        """The box and the features of the object that the picture is a photo of."""
        canvas, found, box = main_object(self._detector, self._read())
        return box, self._models.extract(self._detector, [(canvas, found)])

    def _search(self, prompts: Prompts) -> None:
        """Other names would only rank the boxes anew, so just another zoom repeats the search."""
        if prompts.zoom != self._zoom:
            found = self._detector.detect(picture := self._read(), prompts)
            self._boxes = found.boxes
            self._cheap = self._models.glance(self._detector, picture, found)
            self._tracks = [new_track_id() for _ in found.boxes]
            self._embedded = {}
            self._zoom = prompts.zoom

    def _embed(self, rows: list[int]) -> None:
        if new := [row for row in rows if row not in self._embedded]:
            places = list(zip(repeat(self._read()), self._boxes[new]))
            embedded = self._models.embed(self._cheap[new], places)
            self._embedded.update(zip(new, embedded[:, None], strict=True))


Stills = Callable[[bytes, bool], Still]
"""Returns the still of an encoded picture, given whether it is taken as one object."""


def recent_stills(models: Models) -> Stills:
    @lru_cache(_KEPT_STILLS)
    def still(content: bytes, whole_frame: bool) -> Still:
        return Still(models, models.detector_for(whole_frame), partial(read_picture, content))

    return still
