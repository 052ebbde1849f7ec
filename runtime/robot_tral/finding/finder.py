"""Classify a frame's detections, and report those that are wanted."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box, containment
from robot_tral.finding.results import Found, Result
from robot_tral.finding.search import FittedSearch
from robot_tral.learning.classifier import best_guess
from robot_tral.perception.detector import Detector
from robot_tral.perception.features import Detection, concatenate
from robot_tral.perception.models import CROP, Models
from robot_tral.perception.pipeline import Perception
from robot_tral.perception.tracker import new_track_id
from robot_tral.records import FEATURE_KINDS
from robot_tral.sources.frame import Frame, Source

_NESTED = 0.7  # The containment at which two boxes are rivals. Set by trial on the pool splits.


class Finder:
    """One thread at a time may use it. It never fits: `current` gives the latest classifier."""

    def __init__(self, current: Callable[[], FittedSearch]) -> None:
        self._current = current
        self._fitted: FittedSearch | None = None
        self._predicted: dict[int, tuple[Array, Array, list[str | None]]] = {}

    def results(
        self, source: Source, models: Models, detector: Detector, perception: Perception
    ) -> Generator[Result, None, None]:
        """Yield a result for each frame, and close the source at the end."""
        with closing(source):
            frames: Iterator[Frame] = source.frames
            if source.is_live:
                models.load(detector)  # Or the first frame would grow old waiting for them.
            elif not detector.finds_boxes:
                first = list(islice(frames, 1))
                frames = chain(first, frames)
                if all(frame.time is None for frame in first):
                    yield from self._in_batches(frames, models, detector)
            try:
                yield from (self.find(frame, perception, self) for frame in frames)
            finally:
                perception.leave(self)

    def find(self, frame: Frame, perception: Perception, reader: object = None) -> Result:
        fitted = self._current()
        detections = perception.process(frame, fitted.classifier.prompts, reader)
        self._predict(fitted, detections)
        return self._result(fitted, frame, detections)

    def _in_batches(
        self, frames: Iterator[Frame], models: Models, detector: Detector
    ) -> Iterator[Result]:
        """Yield results for separate whole pictures, which go through the embedders together."""
        while batch := list(islice(frames, CROP.batch)):
            fitted = self._current()
            prompts = fitted.classifier.prompts
            found = [(frame.picture, detector.detect(frame.picture, prompts)) for frame in batch]
            features = iter(models.extract(detector, found)[:, None])
            detections = [
                [Detection(new_track_id(), Box(0, 0, *frame.size), next(features), True)]
                if len(proposals.boxes)
                else []
                for frame, (_, proposals) in zip(batch, found, strict=True)
            ]
            self._predict(fitted, list(chain(*detections)))
            yield from map(partial(self._result, fitted), batch, detections)

    def _predict(self, fitted: FittedSearch, detections: Sequence[Detection]) -> None:
        """Store each track's features, probabilities and words, reusing those that still hold."""
        kept = self._predicted if fitted is self._fitted else {}
        new = [d for d in detections if d.track not in kept or kept[d.track][0] is not d.features]
        if new:
            features = concatenate([detection.features for detection in new])
            boxes = [detection.box for detection in new]
            rows = fitted.classifier.predict_for_report(fitted.classifier.project(features))
            words = (fitted.lexicon.words_for(kind, features, boxes) for kind in FEATURE_KINDS)
            for detection, row, *own in zip(new, rows, *words, strict=True):
                kept[detection.track] = detection.features, row, own
        self._fitted = fitted
        self._predicted = {detection.track: kept[detection.track] for detection in detections}

    def _result(self, fitted: FittedSearch, frame: Frame, detections: list[Detection]) -> Result:
        names = fitted.classifier.task.objects
        rows = np.reshape([self._predicted[d.track][1] for d in detections], (-1, len(names) + 1))
        guesses = (part.tolist() for part in best_guess(suppress_nested(detections, rows)))
        objects = []
        for detection, column, confidence, is_accepted in zip(detections, *guesses, strict=True):
            best = names[column]
            words = self._predicted[detection.track][2]
            is_wanted = fitted.is_wanted(best, dict(zip(FEATURE_KINDS, words, strict=True)))
            if is_wanted if is_accepted else fitted.search.include_rejected:
                position = None
                if frame.depth:
                    size = frame.size[::-1] if frame.rotation % 180 else frame.size
                    position = frame.depth.locate(frame.camera_box(detection.box), size)
                said = (best if is_accepted else None, best, confidence)
                objects.append(Found(*said, detection.box, detection.track, position, *words))
        objects.sort(key=lambda found: -found.confidence)
        return Result(frame.name, tuple(objects), frame.time, frame.dropped, frame)


def suppress_nested(detections: Sequence[Detection], probabilities: Array) -> Array:
    """Return (n, objects + 1) probabilities after soft NMS between nested boxes.

    Of two nested boxes only one can be the bowl, so the less likely one yields to the other.
    """
    if len(detections) < 2:
        return probabilities
    inside = containment(np.array([detection.box for detection in detections]))
    rows, others = np.nonzero(np.maximum(inside, inside.T) > _NESTED)
    own = probabilities[:, :-1]
    rival = np.zeros_like(own)
    np.maximum.at(rival, rows, own[others] * (own[others] > own[rows]))
    yielded = own * rival
    return np.column_stack([own - yielded, probabilities[:, -1] + yielded.sum(axis=1)])
