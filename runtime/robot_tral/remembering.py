"""Record what a search finds in the object map."""

from collections.abc import Callable, Generator
from contextlib import closing

import numpy as np

from robot_tral.arrays import rounded
from robot_tral.errors import StorageError
from robot_tral.finding.results import Found, Result
from robot_tral.mapping.entry import Place
from robot_tral.mapping.store import ObjectMap
from robot_tral.mapping.update import Update, update
from robot_tral.mapping.view import Sighting, View
from robot_tral.pose import Pose

_QUIET_SECONDS = 5  # Between writes while nothing changes, to spare a robot's flash memory.
_STILL = 0.02  # The metres and radians by which a standing robot's pose may jitter.
_SURFACE_POINTS = 24  # Kept of each object, to tell later whether its place is empty.


class Recorder:
    """Frames between two detections only repeat the first, so they are no evidence."""

    def __init__(
        self,
        object_map: ObjectMap,
        look_again: Callable[[], None],
        on_fault: Callable[[str], None] | None,
    ) -> None:
        """A camera has `on_fault`, which hears if the map cannot be written. A recording stops."""
        self._map = object_map
        self._look_again = look_again
        self._on_fault = on_fault
        self._fault = ""
        self._last = Update({}, needs_second_look=False, is_quiet=False)
        self._recorded: Result | None = None
        self._has_had_pose = False

    def record(self, results: Generator[Result, None, None]) -> Generator[Result, None, None]:
        """Yield each result once it is in the map."""
        result = None
        with closing(results):
            try:
                for result in results:
                    if result.search.is_new_view and not self._is_as_before(result):
                        self._write(result, is_new=True)
                    yield result
            finally:
                if result and result.objects and result is not self._recorded:
                    self._write(result, is_new=False)

    def _is_as_before(self, result: Result) -> bool:
        earlier = self._recorded
        if earlier is None or earlier.time is None or result.time is None:
            return False
        return (
            self._last.is_quiet
            and abs(result.time - earlier.time) < _QUIET_SECONDS
            and result.search.boxes == earlier.search.boxes
            and _is_same_pose(result.pose, earlier.pose)
        )

    def _write(self, result: Result, *, is_new: bool) -> None:
        self._has_had_pose |= result.pose is not None
        if self._has_had_pose and result.pose is None:
            return  # Localisation has a gap.
        try:
            with self._map.changing() as change:
                self._last = update(
                    change,
                    _view(result, self._on_fault is not None),
                    self._last.tracks,
                    is_new=is_new,
                )
        except StorageError as error:
            if self._on_fault is None and is_new:
                raise
            if self._on_fault and self._fault != str(error):
                self._on_fault(f"Nothing is remembered for now. {error}")
            self._fault = str(error)
            return
        self._recorded, self._fault = result, ""
        if self._last.needs_second_look:
            self._look_again()


def _is_same_pose(first: Pose | None, second: Pose | None) -> bool:
    if first is None or second is None:
        return first is second
    return np.allclose(first.matrix, second.matrix, atol=_STILL)


def _view(result: Result, is_live: bool) -> View:
    search = result.search
    sightings = [
        Sighting(
            name=found.name,
            confidence=found.confidence,
            box=found.box,
            track=found.track,
            words=list(filter(None, (found.colour, found.shape))),
            is_particular=found.name in search.particular,
            place=_place(found, result.pose),
        )
        for found in result.objects
        if found.name
    ]
    return View(result.origin, search.task, sightings, search.boxes, search.looked_for, is_live)


def _place(found: Found, pose: Pose | None) -> Place | None:
    if pose is None or found.position is None or found.size is None or found.points is None:
        return None
    rows = np.linspace(0, len(found.points) - 1, _SURFACE_POINTS).astype(int)
    return Place(
        frame_id=pose.frame_id,
        centres=[rounded(pose.to_map(found.position))],
        size=rounded(sorted(found.size, reverse=True)),
        surface=rounded(pose.to_map(found.points[rows])),
        farthest=found.position.z,
    )
