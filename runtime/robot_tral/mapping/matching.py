"""Tell which known object each sighting is of."""

import math
from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import greedy_matches
from robot_tral.boxes import iou
from robot_tral.mapping.entry import Entry
from robot_tral.mapping.view import VIEW, Sighting, View, likeness


@dataclass(frozen=True)
class MatchSettings:
    """When a sighting is of a known object. Chosen by judgement, and in metres."""

    error: float = 0.06  # Between two sightings of one point, beside half the object's width.
    error_growth: float = 0.03  # More for each metre of distance.
    along_ray: float = 0.6  # The weight of a gap along the line of sight, where errors are larger.


MATCH = MatchSettings()


def match(
    entries: dict[int, Entry],
    view: View,
    sightings: list[Sighting],
    colours: list[bytes],
    tracks: dict[int, int],
) -> dict[int, int]:
    """Return the object's number for each sighting that has one. No two get the same."""
    pairs = [
        (fit, row, number)
        for row, sighting in enumerate(sightings)
        for number, entry in entries.items()
        if entry.name == sighting.name
        if (fit := _fit(view, sighting, colours[row], entry, tracks.get(sighting.track) == number))
    ]
    return greedy_matches((row, number) for _, row, number in sorted(pairs, reverse=True))


def _fit(
    view: View, sighting: Sighting, colours: bytes, entry: Entry, is_tracked: bool
) -> tuple[int, float] | None:
    """Return a rank and a score, or None if they are two objects. Places rank above looks."""
    new, known, pose = sighting.place, entry.place, view.frame.pose
    if known and new and pose:
        reach = known.size[1] / 2 + MATCH.error + MATCH.error_growth * new.farthest
        is_far = math.dist(new.centres[0], known.centres[-1]) > 4 * reach  # Most are: a cheap test.
        if is_far or known.frame_id != new.frame_id:
            return None
        gap, ray = known.centre - new.centres[0], np.subtract(new.centres[0], pose.position)
        gap -= (1 - MATCH.along_ray) * (gap @ ray) * ray / (ray @ ray)
        distance = float(np.linalg.norm(gap))
        if distance > reach or (known.excludes(new) and view.is_hiding(known)):
            return None
        return 2, -distance
    overlap = iou(np.array([sighting.box]), np.array([entry.box])).item()
    if known and pose is None:
        return (1, overlap) if overlap > 0.5 and view.is_of_scene(entry) else None
    if known:  # The object may be in a hole of the depth picture.
        pixel = view.pixel_of(known)
        return (1, 0) if pixel is not None and view.is_around(sighting.box, pixel) else None
    alike = likeness(colours, entry.colours)
    if alike < VIEW.alike and not is_tracked:
        return None
    return 0, is_tracked + alike + overlap
