"""What one look at a frame says: the objects that it found, and the places that it shows empty."""

import hashlib
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.mapping.entry import EVIDENCE, Entry, Place, is_date
from robot_tral.perception.colours import colour_histograms
from robot_tral.sources.frame import Frame


@dataclass(frozen=True)
class ViewSettings:
    """Chosen by judgement. Lengths are in metres."""

    depth_error: float = 0.02  # Of a remembered point, through pose and depth together.
    depth_error_growth: float = 0.02  # More for each metre of distance.
    farther: float = 1.3  # A miss counts from up to this multiple of the farthest sighting.
    alike: float = 0.6  # The cosine between colour histograms from which they may be one object's.
    scene_cells: tuple[int, int] = (16, 12)
    same_cell: int = 12  # Grey levels by which a cell of the same view may differ.
    same_scene: float = 0.75  # The share of the cells that agree in the same view.
    dark: float = 0.5  # Below this share of the earlier brightness, colours and misses say nothing.
    clock_error: float = 300  # Seconds, between the clocks of two recordings.
    edge: float = 0.02  # The share of the frame within which a box touches its edge.
    picture_side: int = 192  # Pixels.
    picture_margin: float = 0.35  # Around the box, as a share of its longer side.


VIEW = ViewSettings()


@dataclass(frozen=True)
class Sighting:
    name: str
    confidence: float
    box: Box
    track: int
    words: list[str]
    is_particular: bool
    place: Place | None


class _Sight(NamedTuple):
    """How a remembered place shows in a frame. The last three are shares of its points."""

    pixel: Array
    box: Box
    distance: float
    through: float
    hidden: float
    unread: float


@dataclass(frozen=True)
class View:
    frame: Frame
    task: str
    sightings: Sequence[Sighting]
    """The most confident comes first."""
    boxes: Sequence[tuple[str, Box]]
    """Every box that was not ruled out as an object, with its likeliest name."""
    looked_for: Collection[str]
    is_live: bool

    def is_older_than(self, entry: Entry) -> bool:
        """Return whether it is from a recording that was made well before the last sighting.

        A camera's frames are always the newest, since a robot's clock may be set back.
        """
        time = self.frame.time or 0
        are_dates = is_date(time) and is_date(entry.time)
        return not self.is_live and are_dates and time < entry.time - VIEW.clock_error

    @cached_property
    def scene(self) -> bytes:
        small = self.frame.picture.resize(VIEW.scene_cells, Image.Resampling.BOX, reducing_gap=2)
        return small.convert("L").tobytes()

    def is_of_scene(self, entry: Entry) -> bool:
        """Return whether the camera stands as it did when it last saw `entry`."""
        now, then = (
            np.frombuffer(each, np.uint8).astype(int) for each in (self.scene, entry.scene)
        )
        return bool(np.mean(abs(now - then) < VIEW.same_cell) > VIEW.same_scene)

    def colours(self, box: Sequence[float]) -> bytes:
        picture = self.frame.picture
        own = np.multiply([box], picture.width / self.frame.size[0]).clip(0, picture.size * 2)
        return colour_histograms(picture, own).astype("<f2").tobytes()

    def close_up(self, box: Box) -> bytes:
        """Return a small JPEG of the box and a little around it."""
        picture = self.frame.picture
        margin = VIEW.picture_margin * max(box.x2 - box.x1, box.y2 - box.y1)
        region = np.add(box, np.repeat((-margin, margin), 2)) * picture.width / self.frame.size[0]
        x1, y1, x2, y2 = region.clip(0, picture.size * 2).tolist()
        crop = picture.crop((x1, y1, x2, y2))
        crop.thumbnail((VIEW.picture_side, VIEW.picture_side))
        crop.save(buffer := io.BytesIO(), "JPEG", quality=85, comment=b"")
        return buffer.getvalue()

    def is_cut(self, box: Box) -> bool:
        """Return whether the box reaches an edge of the frame, and so may show only a part."""
        margin = VIEW.edge * min(self.frame.size)
        return bool(min(*box[:2], *np.subtract(self.frame.size, box[2:])) < margin)

    def digest(self, sighting: Sighting) -> str:
        """Return a text that is the same whenever this frame is read again."""
        content = ascii((self.frame.time, sighting.box)).encode() + self.scene
        return hashlib.sha256(content).hexdigest()[:12]

    def pixel_of(self, place: Place) -> Array | None:
        """Return where the place's centre is in the camera's own picture, if it is in that."""
        pose, depth = self.frame.pose, self.frame.depth
        if pose is None or depth is None or pose.frame_id != place.frame_id:
            return None
        if (centre := pose.to_camera(place.centres[-1]))[2] <= 0:
            return None
        pixel = depth.project(centre)
        return pixel if ((pixel >= 0) & (pixel < self.frame.camera_size)).all() else None

    def is_around(self, box: Box, pixel: Array) -> bool:
        """Return whether the camera's `pixel` is in `box`, with room for an error of the pose."""
        own = np.array(self.frame.camera_box(box))
        return bool((abs(pixel - (own[:2] + own[2:]) / 2) < own[2:] - own[:2]).all())

    def doubt_about(self, entry: Entry) -> int:
        """Return how much this view speaks against an object that it did not find."""
        if entry.place:
            return self._doubt_in_space(entry, entry.place)
        if entry.name not in self.looked_for or not self.is_of_scene(entry):
            return 0
        own = np.array(self.frame.camera_box(entry.box))
        return self._doubt_by_looks(entry, entry.box, (own[:2] + own[2:]) / 2, False)

    def is_hiding(self, place: Place) -> bool:
        """Return whether something stands in front of the place."""
        sight = self._sight_of(place)
        return sight is not None and sight.hidden > 0.5

    def _sight_of(self, place: Place) -> _Sight | None:
        frame, pose, depth = self.frame, self.frame.pose, self.frame.depth
        if pose is None or depth is None or (pixel := self.pixel_of(place)) is None:
            return None
        points = pose.to_camera(np.array(place.surface))
        if points[:, 2].min() <= 0:
            return None
        pixels, distance = depth.project(points), points[:, 2].mean()
        behind = depth.metres_at(pixels, frame.camera_size) - points[:, 2]
        error = VIEW.depth_error + VIEW.depth_error_growth * distance
        box = Box(*map(int, (*pixels.min(axis=0), *pixels.max(axis=0) + 1)))
        # Its own near side may lie before the points that were seen from elsewhere.
        hidden = np.mean(behind < -error - place.size[1])
        shares = map(float, (np.mean(behind > error), hidden, np.isnan(behind).mean()))
        return _Sight(pixel, frame.turned_box(box), distance, *shares)

    def _doubt_in_space(self, entry: Entry, place: Place) -> int:
        if (sight := self._sight_of(place)) is None:
            return 0
        is_seen_through = sight.through > 0.5
        if entry.name not in self.looked_for or sum(self.scene) < VIEW.dark * sum(entry.scene):
            is_there = any(self.is_around(box, sight.pixel) for _, box in self.boxes)
            return EVIDENCE.emptied if is_seen_through and not is_there else 0
        is_clear = sight.hidden + sight.unread < 0.25
        if is_seen_through or (is_clear and sight.distance < VIEW.farther * place.farthest):
            return self._doubt_by_looks(entry, sight.box, sight.pixel, is_seen_through)
        return 0

    def _doubt_by_looks(self, entry: Entry, box: Box, pixel: Array, is_seen_through: bool) -> int:
        """The detector misses about half of the objects, so a miss alone says little."""
        if any(name == entry.name and self.is_around(own, pixel) for name, own in self.boxes):
            return EVIDENCE.missed
        is_empty = is_seen_through or likeness(self.colours(box), entry.colours) < VIEW.alike
        return EVIDENCE.emptied if is_empty else EVIDENCE.missed


def likeness(first: bytes, second: bytes) -> float:
    """Return the cosine of two colour histograms. A grey picture's is like any other."""
    one, other = (np.frombuffer(each, "<f2").astype(np.float32) for each in (first, second))
    return float(one @ other) if one.any() and other.any() else VIEW.alike
