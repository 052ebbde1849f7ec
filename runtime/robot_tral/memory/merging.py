"""Merge answers from elsewhere. Merging twice changes nothing, and the order does not matter."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from robot_tral.memory.store import BATCH_ANSWERS, BATCH_BYTES, BATCH_PAUSE_SECONDS, Change, Store
from robot_tral.records import SHORT_ID, Example, Run, Scope, Task
from robot_tral.tasks.names import checked_names, spelling_key, task_key
from robot_tral.tasks.scope import safest_scope


@dataclass(frozen=True)
class Imported:
    added: int
    updated: int
    conflicts: tuple[str, ...]
    splits: tuple[str, ...] = ()
    """The splits of a data set that were imported. One that has no splits gives "all"."""
    left_out: tuple[str, ...] = ()
    """Its other splits."""


def merge(
    store: Store,
    runs: Sequence[Run],
    pictured: Iterable[tuple[Example, bytes]],
    joined: Sequence[Example] = (),
    scopes: Iterable[tuple[str, Scope]] = (),
    *,
    only_adds: bool = False,
) -> Imported:
    """Merge `runs` with their tasks, and their examples, each of which comes with its JPEG.

    `joined` are the `+name` answers among them, and `scopes` are the choices for their classes.
    `pictured` is read between short transactions, so others can read and write meanwhile. If it
    is interrupted, merging again completes it. A source that `only_adds`, as a data set does,
    makes no claim to list all of a task's objects, so a different list is no conflict.
    """
    runs_by_id = {run.id: run for run in runs}
    conflicts: list[str] = []
    incoming = set()
    added = updated = 0
    for number, batch in enumerate(_batches(pictured)):
        with store.changing() as change:
            if number == 0:
                differing = list(_merge_runs(store, change, runs, joined))
                conflicts += [] if only_adds else differing
                conflicts += _merge_scopes(store, change, scopes)
            stored = set()
            for example, jpeg in batch:
                incoming.add(example.id)
                earlier = store.example(example.id)
                kept = max(example, earlier or example, key=lambda e: (e.revision, repr(e)))
                if earlier and _label(earlier) != _label(example):
                    conflicts.append(
                        f'Example {example.id[:SHORT_ID]} is "{earlier.describe()}" here and '
                        f'"{example.describe()}" there. Kept "{kept.describe()}".'
                    )
                if kept.picture == example.picture and kept.picture not in stored:
                    change.put_picture(jpeg)
                    stored.add(kept.picture)
                if kept != earlier:
                    change.add_run(runs_by_id[kept.run], imported=True)  # If forgotten meanwhile.
                    change.put_example(kept)
                    added += earlier is None
                    updated += earlier is not None
    return Imported(added, updated, (*conflicts, *_disagreements(store.examples(), incoming)))


def _batches(pictured: Iterable[tuple[Example, bytes]]) -> Iterator[list[tuple[Example, bytes]]]:
    """Yield at least one batch, with a pause after each full one."""
    batch: list[tuple[Example, bytes]] = []
    size = 0
    for example, jpeg in pictured:
        # The boxes of one frame stay together, and its bytes count once.
        is_new_frame = not batch or batch[-1][0].picture != example.picture
        if (is_new_frame and size > BATCH_BYTES) or len(batch) == BATCH_ANSWERS:
            yield batch
            time.sleep(BATCH_PAUSE_SECONDS)
            batch = []
            size = 0
        if is_new_frame or not batch:
            size += len(jpeg)
            shared = jpeg
        batch.append((example, shared))
    yield batch


def _merge_runs(
    store: Store, change: Change, runs: Sequence[Run], joined: Sequence[Example]
) -> Iterator[str]:
    """Store `runs`, give each task the objects of both sides, and yield the conflicts."""
    # A task keeps the mode that it was taught in here, or else takes that of its latest run.
    stored = store.runs()
    own_ids = store.own_run_ids()
    ranked = sorted((*stored, *runs), key=lambda run: (run.started_at, run.task.whole_frame))
    ranked += [run for run in stored if run.id in own_ids]
    modes = {task_key(run.task.text): run.task.whole_frame for run in ranked}
    tasks = {task_key(task.text): task for task in store.tasks()}
    for run in runs:
        change.add_run(run, imported=True)
    for task, run_id in sorted({run.task: run.id for run in runs}.items(), key=repr):
        key = task_key(task.text)
        is_new = key not in tasks
        own = tasks.get(key, task)
        objects = checked_names(
            own.objects if own.objects == task.objects else sorted(own.objects + task.objects)
        )
        tasks[key] = merged = Task(min(own.text, task.text), objects, modes[key])
        change.put_task(merged)
        listed = set(map(spelling_key, own.objects))
        added = {name: run_id for name in objects if spelling_key(name) not in listed}
        added |= {
            e.name: e.run
            for e in joined
            if e.name and e.task == key and (is_new or e.name in added)
        }
        change.put_objects(merged, objects, store.additions(merged) | added)
        if listed != set(map(spelling_key, task.objects)):
            yield (
                f'Task "{key}" has {", ".join(own.objects)} here and '
                f"{', '.join(task.objects)} there. It now has all of them."
            )


def _merge_scopes(
    store: Store, change: Change, scopes: Iterable[tuple[str, Scope]]
) -> Iterator[str]:
    """Give each class the safer of both sides' choices, and yield the conflicts."""
    chosen = store.scopes()
    for name, scope in scopes:
        own = chosen.get(spelling_key(name), scope)
        change.put_scope(name, kept := safest_scope(own, scope))
        if own != scope:
            yield f'The scope of "{name}" is "{own}" here and "{scope}" there. Kept "{kept}".'


def _disagreements(examples: Iterable[Example], incoming: set[str]) -> Iterator[str]:
    """Yield a conflict for each box that an `incoming` example and another name differently."""
    by_box = defaultdict(list)
    for example in examples:
        if example.name:
            by_box[example.picture, example.box, example.kind].append(example)
    for alike in by_box.values():
        if len({_label(e)[1] for e in alike}) > 1 and any(e.id in incoming for e in alike):
            listed = " and ".join(f'"{e.name}" in {e.id[:SHORT_ID]}' for e in alike[:4])
            yield f"One object is {listed}. Both are kept; relabel or forget the wrong one."


def _label(example: Example) -> tuple[object, str]:
    return example.verdict, spelling_key(example.name or "")
