"""Detect, track and embed the objects in one source's frames, doing no work twice."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.perception import motion
from robot_tral.perception.features import colours
from robot_tral.perception.models import ImageModels
from robot_tral.perception.separation import separate_objects
from robot_tral.perception.texts import TaskTexts
from robot_tral.perception.tracker import Track, Tracker, new_track_id

_SAME_VIEW_COSINE = 0.95
_SAME_VIEW_COLOURS = 0.95
_MOST_REUSES = 30


@dataclass(frozen=True)
class Sighting:
    track: int
    """The same for one physical object for as long as it is followed."""
    box: Box
    features: Array
    """One row."""
    is_new_view: bool
    """False when the features were carried over from an earlier frame."""


class Eye(Protocol):
    """A `Perceiver`, or a replay of what one saw."""

    whole_frame: bool

    def see(self, picture: Image.Image, task: TaskTexts, taught: Array) -> list[Sighting]: ...


class Perceiver:
    def __init__(self, models: ImageModels, *, whole_frame: bool) -> None:
        self._models = models
        self.whole_frame = whole_frame
        self._tracker = Tracker()
        self._last: tuple[tuple[int, int], Array] | None = None
        self._sightings: list[Sighting] = []

    def see(self, picture: Image.Image, task: TaskTexts, taught: Array) -> list[Sighting]:
        """`taught` holds the box embeddings of the task's examples."""
        thumbnail = motion.thumbnail(picture)
        before = self._last[1] if self._last and self._last[0] == picture.size else None
        if before is not None and motion.is_still(before, thumbnail):
            return [replace(sighting, is_new_view=False) for sighting in self._sightings]
        if self.whole_frame:
            features = self._models.embed_whole(picture)
            self._sightings = [Sighting(new_track_id(), Box(0, 0, *picture.size), features, True)]
        else:
            shift = None if before is None else motion.view_shift(before, thumbnail)
            self._sightings = self._see_objects(picture, task, taught, shift)
        self._last = picture.size, thumbnail
        return self._sightings

    def _see_objects(
        self, picture: Image.Image, task: TaskTexts, taught: Array, shift: Array | None
    ) -> list[Sighting]:
        objects = separate_objects(self._models.propose(picture), picture.size, task, taught)
        tracks = self._tracker.update(objects, None if shift is None else shift * picture.size)
        changed = [row for row, track in enumerate(tracks) if _looks_new(track, picture)]
        for track in tracks:
            track.reuses += 1
        embedded = self._models.embed_boxes(picture, objects.take(changed))
        for index, row in enumerate(changed):
            tracks[row].features, tracks[row].reuses = embedded[[index]], 0
        return [
            Sighting(track.id, Box(*map(int, track.box)), track.features, track.reuses == 0)
            for track in tracks
            if track.features is not None
        ]


def _looks_new(track: Track, picture: Image.Image) -> bool:
    if track.features is None or track.reuses >= _MOST_REUSES:
        return True
    known = track.features[0]
    return bool(
        np.dot(known["box"], track.embedding) < _SAME_VIEW_COSINE
        or np.dot(known["colours"], colours(picture.crop(tuple(track.box)))) < _SAME_VIEW_COLOURS
    )
