"""Detect, track and embed the objects in one source's frames, doing no work twice."""

from concurrent.futures import Executor, Future
from typing import Protocol

from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.perception.features import colours
from robot_tral.perception.key_frame import KeyFrame, Sighting
from robot_tral.perception.models import ImageModels
from robot_tral.perception.motion import Thumbnail
from robot_tral.perception.separation import separate_objects
from robot_tral.perception.texts import TaskTexts
from robot_tral.perception.tracker import Track, Tracker, new_track_id
from robot_tral.sources.frame import Frame

__all__ = ["Eye", "Perceiver", "Sighting"]

_SAME_VIEW_COSINE = 0.95
_SAME_VIEW_COLOURS = 0.95
# In a stream the detector's embedding is renewed anyway, and it carries most of the weight.
_SAME_STREAM_VIEW_COSINE = 0.8
_SAME_STREAM_VIEW_COLOURS = 0.9
_MOST_REUSES = 30

_DETECTION_SECONDS = 0.95
_BACKGROUND_DETECTION_SECONDS = 0.3
_REFRESH_SECONDS = 10
_LEAST_CHANGED_SHARE = 0.0005
_SUDDEN_CHANGE_SHARE = 0.5


class Eye(Protocol):
    """A `Perceiver`, or a replay of what one saw."""

    whole_frame: bool

    def see(self, frame: Frame, task: TaskTexts, taught: Array) -> list[Sighting]: ...


class Perceiver:
    """In a stream, the detector runs only now and then, and objects are followed in between."""

    def __init__(
        self, models: ImageModels, *, whole_frame: bool, background: Executor | None = None
    ) -> None:
        """With `background`, the detector works there while frames go on being followed."""
        self._models = models
        self.whole_frame = whole_frame
        self._background = background
        self._interval = _BACKGROUND_DETECTION_SECONDS if background else _DETECTION_SECONDS
        self._tracker = Tracker()
        self._key: KeyFrame | None = None
        self._next_key: Future[KeyFrame] | None = None
        self._taught: tuple[tuple[str, ...], int] = (), 0

    def see(self, frame: Frame, task: TaskTexts, taught: Array) -> list[Sighting]:
        """`taught` holds the box embeddings of the task's examples."""
        thumbnail = Thumbnail(frame.picture)
        if self._next_key and self._next_key.done():
            self._key, self._next_key = self._next_key.result(), None
        key = self._key if self._key and self._key.thumbnail.size == thumbnail.size else None
        # A new name or example can bring out a box that was passed over.
        has_learned = self._taught != (task.objects, len(taught))
        if key and key.thumbnail.is_still_in(thumbnail) and not has_learned:
            return key.carried
        if self.whole_frame:
            features = self._models.embed_whole([frame.picture])
            sighting = Sighting(new_track_id(), Box(0, 0, *frame.size), features, True)
            self._key = KeyFrame(thumbnail, frame.time, [sighting])
            self._taught = task.objects, len(taught)
            return [sighting]

        if key and key.time is not None and frame.time is not None:
            shift = key.thumbnail.shift_to(thumbnail)
            changed = 1 if shift is None else key.thumbnail.changed_share(thumbnail, shift)
            if shift is not None and changed < _SUDDEN_CHANGE_SHARE:
                followed = key.follow(thumbnail, shift)
                is_dated = changed > _LEAST_CHANGED_SHARE or len(followed) < len(key.sightings)
                wait = self._interval if is_dated or has_learned else _REFRESH_SECONDS
                if 0 < frame.time - key.time < wait or self._next_key:
                    return followed
                if self._background:
                    self._next_key = self._background.submit(
                        self._detect, frame, thumbnail, task, taught
                    )
                    return followed
        if self._next_key:
            self._key, self._next_key = self._next_key.result(), None
        self._key = self._detect(frame, thumbnail, task, taught)
        return self._key.sightings

    def _detect(
        self, frame: Frame, thumbnail: Thumbnail, task: TaskTexts, taught: Array
    ) -> KeyFrame:
        picture, before = frame.picture, self._key and self._key.thumbnail
        self._taught = task.objects, len(taught)
        shift = before.shift_to(thumbnail) if before and before.size == picture.size else None
        objects = separate_objects(self._models.propose(picture), picture.size, task, taught)
        tracks = self._tracker.update(objects, None if shift is None else shift * picture.size)
        in_stream = frame.time is not None
        changed = [row for row, track in enumerate(tracks) if _looks_new(track, picture, in_stream)]
        for track in tracks:
            track.reuses += 1
        embedded = self._models.embed_boxes(picture, objects.take(changed))
        for index, row in enumerate(changed):
            tracks[row].features, tracks[row].reuses = embedded[[index]], 0

        sightings = []
        for track, scaling in zip(tracks, objects.scaling, strict=True):
            assert track.features is not None
            features = track.features.copy()
            if in_stream:
                features["box"], features["scaling"] = track.embedding, scaling
            sightings.append(
                Sighting(track.id, Box(*map(int, track.box)), features, track.reuses == 0)
            )
        return KeyFrame(thumbnail, frame.time, sightings)


def _looks_new(track: Track, picture: Image.Image, in_stream: bool) -> bool:
    if track.features is None or track.reuses >= _MOST_REUSES:
        return True
    known, now = track.features[0], colours(picture, track.box)
    least_cosine = _SAME_STREAM_VIEW_COSINE if in_stream else _SAME_VIEW_COSINE
    least_colours = _SAME_STREAM_VIEW_COLOURS if in_stream else _SAME_VIEW_COLOURS
    return bool(
        known["box"] @ track.embedding < least_cosine or known["colours"] @ now < least_colours
    )
