"""The tasks that the robot knows, and the sentences by which a new task is matched to them."""

from dataclasses import dataclass
from functools import cache

from robot_tral.tasks.vocabulary import Entry, read_table, read_tables, split_list, vocabulary


@dataclass(frozen=True)
class LibraryTask:
    phrasings: tuple[str, ...]
    objects: tuple[str, ...]
    """The most essential comes first."""

    @property
    def summary(self) -> str:
        return f"{self.phrasings[0]}: {', '.join(self.objects)}"


@cache
def library_tasks() -> tuple[LibraryTask, ...]:
    rows = read_tables("tasks")
    return tuple(
        LibraryTask(split_list(row["task"]), split_list(row["objects"])) for _, row in rows
    )


def movable_objects() -> list[Entry]:
    return [entry for entry in vocabulary().entries.values() if entry.kind == "object"]


def purpose(entry: Entry) -> str:
    return f"{entry.name} for {', '.join(entry.uses)}"


@cache
def not_objects(area: str | None = None) -> tuple[str, ...]:
    """Return examples of the nouns that name no object: all, or those of one area, as "place"."""
    rows = [row for row in read_table("language/not_objects.csv") if area in (None, row["area"])]
    return tuple(word for row in rows for word in split_list(row["words"]))


def library_sentences() -> list[str]:
    """Return the texts that are embedded at export."""
    tasks = (text for task in library_tasks() for text in (*task.phrasings, task.summary))
    objects = (text for entry in movable_objects() for text in (entry.name, purpose(entry)))
    return [*tasks, *objects, *not_objects()]
