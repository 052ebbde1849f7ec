"""Classify a frame's detections, and report those that are wanted."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, softmax
from robot_tral.finding.decision import decide
from robot_tral.finding.outlining import in_space
from robot_tral.finding.results import Found, Result, Searched
from robot_tral.finding.search import FittedSearch
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Detector
from robot_tral.perception.features import Detection, concatenate
from robot_tral.perception.looking import look_ahead, separate_pictures
from robot_tral.perception.models import Models
from robot_tral.perception.pipeline import Perception
from robot_tral.records import FEATURE_KINDS
from robot_tral.sources.frame import Frame, Source


@dataclass(frozen=True)
class EvidenceSettings:
    """How the views of one track add up in a stream. Chosen on pans over the pool splits."""

    views: int = 4  # The newest view counts as one of at most this many.
    max_shift: float = 2.5  # In logits, by earlier views. A clear new view wins at once.
    seconds: float = 1  # After which a view that has not changed counts alone.
    kept_tracks: int = 256  # Out of sight, whose evidence waits for their return.


EVIDENCE = EvidenceSettings()


@dataclass
class _Belief:
    """What is believed of one track."""

    features: Array
    alone: Array
    """The probabilities by the newest view, which came at `time`."""
    time: float | None
    probabilities: Array
    words: list[str | None]
    views: int = 1
    named: int = -1
    """The object that it was last accepted as."""

    def after(self, earlier: "_Belief") -> "_Belief":
        """Return this belief with the evidence of earlier views: a running mean of log-odds."""
        views = min(earlier.views + 1, EVIDENCE.views)
        now, then = (np.log(each.probabilities + 1e-9) for each in (self, earlier))
        shift = (1 - 1 / views) * (then - then[-1] - now + now[-1])
        pooled = softmax(now + shift.clip(-EVIDENCE.max_shift, EVIDENCE.max_shift))
        return replace(self, probabilities=pooled, views=views, named=earlier.named)

    def expire(self, now: float | None) -> None:
        """Drop the earlier views' evidence in time, since a still scene brings no new view."""
        if now is not None and self.time is not None and abs(now - self.time) > EVIDENCE.seconds:
            self.probabilities = self.alone


class Finder:
    """One thread at a time may use it. It never fits: `current` gives a picture's classifier."""

    def __init__(self, current: Callable[[Image.Image], FittedSearch]) -> None:
        self._current = current
        self._fitted: FittedSearch | None = None
        self._beliefs: dict[int, _Belief] = {}

    def results(
        self, source: Source, models: Models, detector: Detector, perception: Perception
    ) -> Generator[Result, None, None]:
        """Yield a result for each frame, and close the source at the end."""
        with closing(source):
            if source.is_live:
                models.load(detector)  # Or the first frame would grow old waiting for them.
            elif not detector.finds_boxes:
                are_separate, frames = separate_pictures(source)
                if are_separate:
                    yield from self._in_batches(frames, models)
                source = replace(source, frames=(frame for frame in frames))
            try:
                with closing(perception.ahead(source, self._attention)) as begun:
                    yield from (self.find(frame, perception, self) for frame in begun)
            finally:
                perception.leave(self)

    def find(self, frame: Frame, perception: Perception, reader: object = None) -> Result:
        fitted = self._current(frame.picture)
        detections = perception.process(frame, fitted.attention, reader)
        self._predict(fitted, detections, frame.time)
        for detection in detections:
            self._beliefs[detection.track].expire(frame.time)
        return self._result(fitted, frame, detections, perception.has_new_view(reader))

    def _attention(self, picture: Image.Image) -> Attention:
        return self._current(picture).attention

    def _in_batches(self, frames: Iterable[Frame], models: Models) -> Iterator[Result]:
        """Yield results for separate whole pictures, which go through the embedders together."""
        begin = partial(look_ahead, models, whole_frame=True, is_tracked=False)
        with closing(begin(frames, self._attention)) as looked_at:
            for batch in looked_at:
                own = [each.frame for each in batch]
                while batch[0].attention != (fitted := self._current(own[0].picture)).attention:
                    (batch,) = begin(own, self._attention)  # Something was taught meanwhile.
                detections = [each.whole_detections() for each in batch]
                self._predict(fitted, list(chain(*detections)), None)
                yield from map(partial(self._result, fitted), own, detections)

    def _predict(
        self, fitted: FittedSearch, detections: Sequence[Detection], time: float | None
    ) -> None:
        """Update the belief of each track whose features are new. Separate pictures stand alone."""
        if fitted is not self._fitted:
            self._fitted, self._beliefs = fitted, {}
        beliefs = self._beliefs
        new = [
            d
            for d in detections
            if d.track not in beliefs or beliefs[d.track].features is not d.features
        ]
        if not new:
            return
        features = concatenate([detection.features for detection in new])
        boxes = [detection.box for detection in new]
        rows = fitted.classifier.predict_for_report(fitted.classifier.project(features))
        words = (fitted.lexicon.words_for(kind, features, boxes) for kind in FEATURE_KINDS)
        for detection, row, *own in zip(new, rows, *words, strict=True):
            belief = _Belief(detection.features, row, time, row, own)
            earlier = beliefs.pop(detection.track, None)
            # A view that was never embedded had its probabilities capped, and is no evidence.
            if earlier and time is not None and earlier.features["is_embedded"][0]:
                belief = belief.after(earlier)
            beliefs[detection.track] = belief
        in_view = {detection.track for detection in detections}
        for track in [track for track in beliefs if track not in in_view][: -EVIDENCE.kept_tracks]:
            del beliefs[track]

    def _result(
        self,
        fitted: FittedSearch,
        frame: Frame,
        detections: list[Detection],
        is_new_view: bool = True,
    ) -> Result:
        names = fitted.classifier.task.objects
        beliefs = [self._beliefs[detection.track] for detection in detections]
        decisions = decide(
            fitted.classifier,
            detections,
            np.reshape([belief.probabilities for belief in beliefs], (-1, len(names) + 1)),
            fitted.is_asked_for,
            np.array([belief.named for belief in beliefs]),
            fitted.search.min_confidence,
        )
        objects, listed = [], []
        each = zip(detections, beliefs, *(part.tolist() for part in decisions), strict=True)
        for detection, belief, column, confidence, is_accepted, is_listed in each:
            best = names[column]
            belief.named = column if is_accepted else -1
            listed += [(best, detection.box)] * (is_accepted or is_listed)
            is_wanted = fitted.is_wanted(best, dict(zip(FEATURE_KINDS, belief.words, strict=True)))
            if is_wanted if is_accepted else is_listed and fitted.search.include_rejected:
                said = (best if is_accepted else None, best, confidence)
                found = Found(*said, detection.box, detection.track, None, *belief.words)
                objects.append(in_space(found, frame))
        objects.sort(key=lambda found: -found.confidence)
        search = Searched(
            task=fitted.classifier.task.text,
            looked_for=fitted.looked_for,
            particular=fitted.particular,
            boxes=listed,
            is_new_view=is_new_view,
        )
        return Result(frame.name, tuple(objects), frame.time, frame.dropped, frame, search)
