"""Bring the map up to date with one view."""

import time
from dataclasses import dataclass

from msgspec.structs import replace

from robot_tral.files import valid_text
from robot_tral.mapping.entry import EVIDENCE, Entry, Place
from robot_tral.mapping.matching import match
from robot_tral.mapping.store import MapChange
from robot_tral.mapping.view import VIEW, Sighting, View, likeness

_KEPT_CENTRES = 3  # Enough to outvote one that is wrong, and two follow a small move.
_KEPT_VIEWS = 8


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
    matches = match(change.entries, view, sightings, colours, tracks)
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
                entry.place and sighting.place and entry.place.excludes(sighting.place)
            )
    for number, entry in list(change.entries.items()) if is_new else ():
        if number in seen or view.is_older_than(entry):
            continue
        if any(_replaces(change.entries[own], each, entry) for own, each in seen.items()):
            change.remove(number)
        elif (doubt := view.doubt_about(entry)) >= EVIDENCE.emptied:
            if entry.doubt + doubt >= EVIDENCE.gone:
                change.remove(number)
            else:
                change.put(number, replace(entry, doubt=entry.doubt + doubt))
                needs_second_look = True
        elif doubt and entry.doubt < EVIDENCE.emptied:
            change.put(number, replace(entry, doubt=entry.doubt + doubt))
            is_quiet = False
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


def _one_of_each_particular(view: View) -> list[Sighting]:
    best = {each.name: each for each in reversed(view.sightings)}
    return [each for each in view.sightings if not each.is_particular or best[each.name] is each]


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
        views=[*views, digest][-_KEPT_VIEWS:] if counts else views,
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
    centres = [*known.centres, *new.centres][-_KEPT_CENTRES:]
    merged = replace(new, centres=centres, farthest=max(known.farthest, new.farthest))
    # A sighting that lies off the others has likely caught the background.
    if replace(merged, size=known.size).excludes(new):
        return replace(merged, size=known.size, surface=known.surface)
    return merged


def _replaces(seen: Entry, sighting: Sighting, other: Entry) -> bool:
    """Return whether `other` must be an earlier record of the object that is `seen`."""
    if other.name != seen.name or not seen.is_sure:
        return False
    has_got_place = seen.place is not None and not (other.place or other.had_pose)
    is_alike = has_got_place and likeness(seen.colours, other.colours) > VIEW.alike
    return sighting.is_particular or is_alike
