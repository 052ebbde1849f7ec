"""Which objects of the map a typed name means."""

import math
import re
from functools import cache, partial

from robot_tral.mapping.entry import Entry, Remembered
from robot_tral.mapping.store import ObjectMap
from robot_tral.tasks.names import checked_name, matching_names, words
from robot_tral.tasks.scope import is_within
from robot_tral.tasks.vocabulary import vocabulary

_QUESTION = re.compile(r"^\s*(where\s+)?(is|are)\s+", re.IGNORECASE)  # As in `where is the mug`.
_MINE = re.compile("^(my|our) ", re.IGNORECASE)


def where(object_map: ObjectMap, typed: str | None, include_unsure: bool) -> list[Remembered]:
    """Return the objects that `typed` names, or all. The sure come first, then the last seen."""
    name = None if typed is None else checked_name(_QUESTION.sub("", typed))
    objects = object_map.objects(partial(_numbers_for, name))
    if name and not objects and (kind := _MINE.sub("", name)) != name:
        objects = object_map.objects(partial(_numbers_for, kind))
    return [each for each in objects if each.is_sure or include_unsure]


def _numbers_for(typed: str | None, entries: dict[int, Entry]) -> list[int]:
    means = cache(_means)
    named = [
        number
        for number, entry in entries.items()
        if typed is None or means(typed, entry.name, tuple(entry.words))
    ]
    named.sort(key=lambda number: (entries[number].is_sure, entries[number].date))
    kept: dict[str, list[int]] = {}
    for number in reversed(named):
        # One search may have called it "mug", and another "Sam's mug" or "cup".
        name = entries[number].name
        others = (n for other, own in kept.items() if typed and other != name for n in own)
        if not any(_is_same_place(entries[number], entries[other]) for other in others):
            kept.setdefault(name, []).append(number)
    distinct = {number for own in kept.values() for number in own}
    return [number for number in reversed(named) if number in distinct]


def _means(typed: str, name: str, own_words: tuple[str, ...]) -> bool:
    """A name also means its synonyms and its narrower names, and may begin with taught words."""
    if matching_names(typed, [name]) or is_within(name, typed):
        return True
    general, own = vocabulary().look_up(typed), vocabulary().look_up(name)
    if general and own and general.name in vocabulary().lineage(own):
        return True
    asked = words(typed)
    return any(
        asked[: len(word)] == word and _means(" ".join(asked[len(word) :]), name, own_words)
        for word in filter(None, map(words, own_words))
    )


def _is_same_place(first: Entry, second: Entry) -> bool:
    one, other = first.place, second.place
    if one is None or other is None:
        return one is other and first.scene == second.scene and first.box == second.box
    is_near = math.dist(one.centres[-1], other.centres[-1]) < one.size[1] / 2
    return is_near and one.frame_id == other.frame_id
