"""What a person's own lists say about a similar task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from robot_tral.records import Task
from robot_tral.tasks.drafting import Draft
from robot_tral.tasks.meanings import Meanings
from robot_tral.tasks.names import find_name, name_key, spoken

# These bound the time that a plan takes, however large the memory is.
_RECENT_TASKS = 200
_EXAMINED = 4
_LEAST_COSINE = 0.4  # A task that is further off is not even read. By judgement.
_SAME_COSINE = 0.8  # Between the wordings of one activity that the library does not know.


@dataclass(frozen=True)
class Precedent:
    """How the list of a taught task differs from the plan for it."""

    task: str
    added: tuple[str, ...]
    removed: tuple[str, ...]
    named: tuple[str, ...]
    """The objects that the taught task's own words name."""


def precedent_for(
    draft: Draft,
    taught: Sequence[Task],
    meanings: Meanings,
    drafts_of: Callable[[str], list[Draft]],
) -> Precedent | None:
    """Return the edits to the nearest of the `taught` tasks that asks for the same as `draft`.

    The memory keeps no record of edits, so they are found by planning that task again.
    """
    recent = taught[:_RECENT_TASKS]
    cosines = meanings.cosines([draft.wording], [spoken(task.text) for task in recent])[0]
    nearest = sorted(zip(cosines.tolist(), recent, strict=True), key=lambda pair: -pair[0])
    for cosine, task in nearest[:_EXAMINED]:
        earlier = drafts_of(task.text) if cosine >= _LEAST_COSINE else []
        # In a task of several parts, nothing says which part an edit was for.
        if len(earlier) == 1 and _asks_the_same(draft, earlier[0], meanings):
            planned = list(earlier[0].objects)
            added = tuple(name for name in task.objects if not find_name(name, planned))
            removed = tuple(name for name in planned if not find_name(name, task.objects))
            if added or removed:
                named = tuple(name for name in planned if earlier[0].objects[name] == 1)
                return Precedent(task.text, added, removed, named)
    return None


def _asks_the_same(new: Draft, earlier: Draft, meanings: Meanings) -> bool:
    if new.source or earlier.source:
        return new.source == earlier.source
    if set(map(name_key, new.objects)) != set(map(name_key, earlier.objects)):
        return False
    are_errands = new.is_errand and earlier.is_errand
    return are_errands or meanings.closest([new.wording], [earlier.wording]) >= _SAME_COSINE
