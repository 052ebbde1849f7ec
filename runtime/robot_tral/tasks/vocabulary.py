"""The everyday names that the robot knows before it is taught anything."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from inflection import singularize

from robot_tral.tasks.names import name_key, words

_INITIALS = 3  # How many first letters group the names for a look-up.
_singular = lru_cache(maxsize=16384)(singularize)


@dataclass(frozen=True)
class Entry:
    name: str
    synonyms: tuple[str, ...]
    is_a: str
    """The more general name that also fits, or ''."""
    kind: str
    """`object`, `surface` (a table, a wall) or `part` (a handle, a label)."""
    uses: tuple[str, ...]
    looks: tuple[str, ...]
    settings: tuple[str, ...]
    """Poses and places that suit things of its area: "walking", "on a lab bench"."""


class Vocabulary:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = {entry.name: entry for entry in entries}
        # Keying every name would slow each start, so it is done only for the initials in use.
        self._by_initials: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
        self._keyed = cache(self._keyed_from)
        self._kinds_of: dict[str, set[str]] = defaultdict(set)
        for entry in self.entries.values():
            for name in (entry.name, *entry.synonyms):
                self._by_initials[_initials(name)].append((name, entry))
            for general in self.lineage(entry):
                self._kinds_of[general].add(entry.name)

    def look_up(self, name: str) -> Entry | None:
        return match[1] if (match := self._match(name)) else None

    def spelling_of(self, name: str) -> str | None:
        """Return the name or synonym that `name` spells: "tea towel" for "Tea-Towels"."""
        return match[0] if (match := self._match(name)) else None

    def _match(self, name: str) -> tuple[str, Entry] | None:
        key, plain = name_key(name), "".join(words(name))
        # A plural may start differently, as "mice" does.
        for initials in {plain[:_INITIALS], _singular(plain)[:_INITIALS]}:
            if match := self._keyed(initials).get(key):
                return match
        return None

    def _keyed_from(self, initials: str) -> dict[str, tuple[str, Entry]]:
        return {name_key(match[0]): match for match in self._by_initials.get(initials, ())}

    def synonyms_among(self, names: Iterable[str], name: str) -> list[str]:
        entry = self.look_up(name)
        return [other for other in names if entry and self.look_up(other) is entry]

    def closest(self, name: str) -> Entry | None:
        """Return the entry for `name`, or else for its last words: "Sam's blue mug" is a mug."""
        parts = words(name)
        endings = (self.look_up(" ".join(parts[start:])) for start in range(len(parts)))
        return next(filter(None, endings), None)

    def related_to(self, names: Iterable[str]) -> set[str]:
        """Return the entries' names for `names`, with all more general and more specific ones."""
        own = list(filter(None, map(self.closest, names)))
        general = {name for entry in own for name in self.lineage(entry)}
        return general.union(*(self._kinds_of[entry.name] for entry in own))

    def lineage(self, entry: Entry) -> Iterator[str]:
        """Yield the entry's name, and then ever more general ones: mug, cup."""
        yield entry.name
        if entry.is_a:
            yield from self.lineage(self.entries[entry.is_a])


@cache
def vocabulary() -> Vocabulary:
    settings = {row["area"]: split_list(row["settings"]) for _, row in read_tables("settings")}
    return Vocabulary(
        Entry(
            name=row["name"],
            synonyms=split_list(row["synonyms"]),
            is_a=row["is_a"],
            kind=row["kind"],
            uses=split_list(row["uses"]),
            looks=split_list(row["looks"]),
            settings=settings[area],
        )
        for area, row in read_tables("vocabulary")
    )


def read_tables(folder: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row of each CSV file in `folder`, after the name of its file."""
    tables = (files("robot_tral_models") / folder).iterdir()
    for table in sorted(tables, key=lambda table: table.name):
        if table.name.endswith(".csv"):
            rows = read_table(f"{folder}/{table.name}")
            yield from ((table.name.removesuffix(".csv"), row) for row in rows)


def read_table(path: str) -> list[dict[str, str]]:
    """Return the rows of one CSV file, whose `path` starts at the data package."""
    text = files("robot_tral_models").joinpath(path).read_text("utf-8")
    return list(csv.DictReader(text.splitlines()))


def split_list(field: str) -> tuple[str, ...]:
    return tuple(filter(None, field.split(";")))


def _initials(name: str) -> str:
    return name.replace(" ", "").replace("-", "")[:_INITIALS]
