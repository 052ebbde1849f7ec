"""Bring the map up to date with one view."""

import math
import time
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from robot_tral.boxes import iou
from robot_tral.files import valid_text
from robot_tral.mapping.entry import EVIDENCE, Entry, Place
from robot_tral.mapping.store import MapChange
from robot_tral.mapping.view import VIEW, Sighting, View, likeness


@dataclass(frozen=True)
class MatchSettings:
    """When a sighting is of a known object. Chosen by judgement, and in metres."""

    error: float = 0.06  # Between two sightings of one point, beside half the object's width.
    error_growth: float = 0.03  # More for each metre of distance.
    along_ray: float = 0.6  # The weight of a gap along the line of sight, where errors are larger.
    kept_centres: int = 3
    kept_views: int = 8


MATCH = MatchSettings()


@dataclass(frozen=True)
class Update:
    tracks: dict[int, int]
    """The object's number for each sighting's track."""
    needs_second_look: bool
    """Whether one more view would make an object sure, or remove one."""
    is_quiet: bool
    """Whether the view only showed again what was known."""


def update(change: MapChange, view: View, tracks: dict[int, int], *, is_new: bool) -> Update:
    """`tracks` are from the last update. A view that is not new only brings times up to date."""
    sightings = _one_of_each_particular(view)
    colours = [view.colours(each.box) for each in sightings]
    matches = _match(change.entries, view, sightings, colours, tracks)
    seen: dict[int, Sighting] = {}
    needs_second_look, is_quiet = False, True
    for row, sighting in enumerate(sightings):
        earlier = change.entries[matches[row]] if row in matches else None
        if _is_outdated(view, sighting, earlier, change.entries):
            continue
        if earlier or is_new:
            entry = _sighted(earlier, view, sighting, colours[row], is_new)
            is_worse = earlier and view.is_cut(sighting.box)
            picture = None if is_worse else view.close_up(sighting.box)
            seen[change.put(matches.get(row), entry, picture)] = sighting
            needs_second_look |= not entry.is_sure
            is_quiet &= not (
                entry.place and sighting.place and _is_off(entry.place, sighting.place)
            )
    for number, entry in list(change.entries.items()) if is_new else ():
        if number in seen or view.is_older_than(entry):
            continue
        if any(_replaces(change.entries[own], each, entry) for own, each in seen.items()):
            change.remove(number)
        elif doubt := view.doubt_about(entry):
            is_empty = doubt >= EVIDENCE.emptied
            if entry.doubt + doubt >= EVIDENCE.gone and is_empty:
                change.remove(number)
            elif is_empty or entry.doubt < EVIDENCE.emptied:
                change.put(number, replace(entry, doubt=entry.doubt + doubt))
                needs_second_look, is_quiet = needs_second_look or is_empty, False
    change.keep_within_limit(set(seen))
    numbers = {sighting.track: number for number, sighting in seen.items()}
    return Update(numbers, needs_second_look, is_quiet and not needs_second_look)


def _is_outdated(
    view: View, sighting: Sighting, earlier: Entry | None, entries: dict[int, Entry]
) -> bool:
    """Return whether the map has later news of the object than this view has."""
    if sighting.is_particular:
        return any(
            each.name == sighting.name and view.is_older_than(each) for each in entries.values()
        )
    return earlier is not None and view.is_older_than(earlier)


def _is_off(known: Place, new: Place) -> bool:
    """Return whether the new centre lies outside the known object."""
    return math.dist(known.centre, new.centres[0]) > known.size[1] / 2


def _one_of_each_particular(view: View) -> list[Sighting]:
    best = {each.name: each for each in reversed(view.sightings)}
    return [each for each in view.sightings if not each.is_particular or best[each.name] is each]


def _match(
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
    matches: dict[int, int] = {}
    for _, row, number in sorted(pairs, reverse=True):
        if row not in matches and number not in matches.values():
            matches[row] = number
    return matches


def _fit(
    view: View, sighting: Sighting, colours: bytes, entry: Entry, is_tracked: bool
) -> tuple[int, float] | None:
    """Return a rank and a score, or None if they are two objects. Places rank above looks."""
    new, known, pose = sighting.place, entry.place, view.frame.pose
    if known and new and pose:
        reach = known.size[1] / 2 + MATCH.error + MATCH.error_growth * new.farthest
        # Most objects are far away, and the last centre shows that more cheaply than their median.
        if (
            known.frame_id != new.frame_id
            or math.dist(new.centres[0], known.centres[-1]) > 4 * reach
        ):
            return None
        gap, ray = known.centre - new.centres[0], np.subtract(new.centres[0], pose.position)
        gap -= (1 - MATCH.along_ray) * (gap @ ray) * ray / (ray @ ray)
        distance = float(np.linalg.norm(gap))
        if distance > reach or (_is_off(known, new) and view.is_hiding(known)):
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


def _sighted(
    earlier: Entry | None, view: View, sighting: Sighting, colours: bytes, is_new: bool
) -> Entry:
    now, frame, digest = time.time(), view.frame, view.digest(sighting)
    views = earlier.views if earlier else []
    counts = is_new and digest not in views
    return Entry(
        name=sighting.name,
        task=view.task,
        time=now if frame.time is None else frame.time,
        recorded_at=now,
        frame=valid_text(frame.name),
        box=sighting.box,
        confidence=sighting.confidence,
        words=sighting.words,
        colours=colours,
        scene=view.scene,
        views=[*views, digest][-MATCH.kept_views :] if counts else views,
        place=_merged(
            earlier.place if earlier else None, sighting.place, view.is_cut(sighting.box)
        ),
        sightings=(earlier.sightings if earlier else 0) + counts,
        had_pose=frame.pose is not None,
    )


def _merged(known: Place | None, new: Place | None, is_cut: bool) -> Place | None:
    if known is None or new is None:
        return known or new
    if is_cut:
        return known
    centres = [*known.centres, *new.centres][-MATCH.kept_centres :]
    merged = replace(new, centres=centres, farthest=max(known.farthest, new.farthest))
    # A sighting that lies off the others has likely caught the background.
    if _is_off(replace(merged, size=known.size), new):
        return replace(merged, size=known.size, surface=known.surface)
    return merged


def _replaces(seen: Entry, sighting: Sighting, other: Entry) -> bool:
    """Return whether `other` must be an earlier record of the object that is `seen`."""
    if other.name != seen.name or not seen.is_sure:
        return False
    has_got_place = seen.place is not None and not (other.place or other.had_pose)
    is_alike = has_got_place and likeness(seen.colours, other.colours) > VIEW.alike
    return sighting.is_particular or is_alike
