"""Merge answers from elsewhere. Twice changes nothing, and the order does not matter."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from robot_tral.memory.store import Change, Store
from robot_tral.progress import Progress
from robot_tral.records import SHORT_ID, Example, Run, Task
from robot_tral.tasks.names import checked_names, name_key, task_key


@dataclass(frozen=True)
class Imported:
    added: int
    updated: int
    conflicts: tuple[str, ...]


def merge(
    store: Store,
    runs: Sequence[Run],
    examples: Sequence[Example],
    read_jpeg: Callable[[Example], bytes],
    progress: Progress,
) -> Imported:
    with store.changing() as change:
        conflicts = list(_merge_tasks(store, change, {run.task for run in runs}))
        for run in runs:
            change.add_run(run, imported=True)
        pictured = {example.picture: example for example in examples}
        for done, example in enumerate(pictured.values(), 1):
            change.put_picture(read_jpeg(example))
            progress.step("Importing", done, len(pictured))

        own, added, updated = {example.id: example for example in store.examples()}, 0, 0
        for example in examples:
            earlier = own.get(example.id)
            kept = max(example, earlier or example, key=lambda e: (e.revision, repr(e)))
            if earlier and _label(earlier) != _label(example):
                conflicts.append(
                    f'Example {example.id[:SHORT_ID]} is "{earlier.describe()}" here and '
                    f'"{example.describe()}" there. Kept "{kept.describe()}".'
                )
            if kept != earlier:
                change.put_example(kept)
                added, updated = added + (earlier is None), updated + (earlier is not None)
            own[example.id] = kept
        conflicts += _disagreements(own.values(), {example.id for example in examples})
    return Imported(added, updated, tuple(conflicts))


def _merge_tasks(store: Store, change: Change, tasks: Iterable[Task]) -> Iterator[str]:
    for task in sorted(tasks, key=repr):
        if (own := store.task(task.text)) is None or own == task:
            continue
        is_same = own.objects == task.objects
        objects = own.objects if is_same else checked_names(sorted(own.objects + task.objects))
        change.put_task(Task(min(own.text, task.text), objects))
        if {*map(name_key, own.objects)} != {*map(name_key, task.objects)}:
            yield (
                f'Task "{task_key(own.text)}" has {", ".join(own.objects)} here and '
                f"{', '.join(task.objects)} there. It now has all of them."
            )


def _disagreements(examples: Iterable[Example], incoming: set[str]) -> Iterator[str]:
    """Two answers about the very same box. Neither is the later one, so both are kept."""
    by_place = defaultdict(list)
    for example in examples:
        if example.name:
            by_place[example.picture, example.box, example.kind].append(example)
    for alike in by_place.values():
        if len({name_key(e.name or "") for e in alike}) > 1 and any(
            e.id in incoming for e in alike
        ):
            listed = " and ".join(f'"{e.name}" in {e.id[:SHORT_ID]}' for e in alike[:4])
            yield f"One object is {listed}. Both are kept; relabel or forget the wrong one."


def _label(example: Example) -> tuple[object, str]:
    return example.verdict, name_key(example.name or "")
