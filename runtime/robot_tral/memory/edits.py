"""Change what was answered: undo, relabel and forget."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from robot_tral.errors import StorageError, TaskError
from robot_tral.memory.cache import Cache, seen_key
from robot_tral.memory.store import Change, Store
from robot_tral.records import Example, Run, Task, Verdict
from robot_tral.tasks.names import checked_names, name_key, task_key

_LEAST_ID_LENGTH = 4


def examples_of(store: Store, what: str) -> list[Example]:
    """The examples of the class or word `what`, or else the one whose id begins with it."""
    examples, key = store.examples(), name_key(what)
    if named := [example for example in examples if example.name and name_key(example.name) == key]:
        return named
    found = [example for example in examples if _begins(example.id, what)]
    if len(found) != 1:
        cause = (
            f'{len(found)} ids begin with "{what}"' if found else f'"{what}" is no class or example'
        )
        raise TaskError(f"{cause}. See `robot-tral memory list --examples`.")
    return found


def runs_of(store: Store, *, task: str | None = None, run: str | None = None) -> list[Run]:
    runs = store.runs()
    if task is not None:
        found = [each for each in runs if task_key(each.task.text) == task_key(task)]
    else:
        found = runs[-1:] if run == "last" else [r for r in runs if _begins(r.id, run or "")]
    if not found or (task is None and len(found) > 1):
        kind, typed = ("run", run) if task is None else ("task", task)
        raise TaskError(f'"{typed}" does not name one {kind}. See `robot-tral memory list --runs`.')
    return found


def edit_objects(
    store: Store, run: Run, edit: Callable[[tuple[str, ...]], tuple[str, ...]]
) -> Task:
    """Record `run`, apply `edit` to its task's list as stored now, and return the stored task.

    The task takes the run's mode. If it is new or was forgotten, it starts from the run's list.
    """
    with store.changing() as change:
        change.add_run(run)
        stored = store.task(run.task.text) or run.task
        task = Task(stored.text, edit(stored.objects), run.task.whole_frame)
        change.put_task(task)
    return task


def update_task_list(store: Store, change: Change, example: Example, *, is_kept: bool) -> None:
    """An answer such as `+fork` brings its name into the task, and its undo takes it out."""
    if example.joined_task and example.name and (task := store.task(example.task)):
        objects = tuple(name for name in task.objects if name_key(name) != name_key(example.name))
        change.put_task(
            Task(task.text, (*objects, example.name) if is_kept or not objects else objects)
        )


def rename_class(store: Store, old: str, new: str) -> list[Example]:
    """Everywhere: in answers, guesses and tasks. Naming another class merges the two."""

    def renamed(name: str) -> str:
        return new if name_key(name) in (name_key(old), name_key(new)) else name

    changed = []
    with store.changing() as change:
        tasks = {task_key(task.text): task for task in store.tasks()}
        for key, task in tasks.items():
            tasks[key] = Task(task.text, checked_names(map(renamed, task.objects)))
            change.put_task(tasks[key])
        for example in store.examples():
            after = replace(
                example,
                guess=renamed(example.guess),
                ruled_out=tuple(map(renamed, example.ruled_out)),
            )
            if example.name and renamed(example.name) == new:
                after = _named(after, new, tasks[example.task])
                changed.append(after)
            if after != example:
                change.put_example(replace(after, revision=example.revision + 1))
    return changed


def relabel_example(store: Store, example: Example, name: str | None, verdict: Verdict) -> Example:
    """`verdict` counts only without a name. With one, it follows from the task's list."""
    with store.changing() as change:
        task = store.task(example.task) or Task(example.task, ())
        if name:
            spellings = (*task.objects, *(known.name for known in store.contents().classes), name)
            after = _named(
                example, next(s for s in spellings if name_key(s) == name_key(name)), task
            )
        elif example.kind != "object":
            raise TaskError(f"That example is a {example.kind}. Give a word, or forget it.")
        else:
            ruled_out = {Verdict.NOT_NEEDED: task.objects, Verdict.WRONG_GUESS: (example.guess,)}
            after = replace(
                example, name=None, verdict=verdict, ruled_out=ruled_out.get(verdict, ())
            )
        after = replace(after, revision=example.revision + 1, reviewed=True, joined_task=False)
        change.put_example(after)
    return after


def undo(store: Store, cache: Cache, example: Example) -> None:
    with store.changing() as change:
        change.remove([example])
        update_task_list(store, change, example, is_kept=False)
    cache.drop([example.id])


def forget(store: Store, examples: Sequence[Example], runs: Sequence[Run] = ()) -> None:
    with store.changing() as change:
        change.unlog(examples)
        change.remove(examples)
        change.remove_runs(runs)
    gone = {task_key(run.task.text) for run in runs if store.task(run.task.text) is None}
    with closing(Cache(store.folder)) as cache:
        cache.drop([*(example.id for example in examples), *map(seen_key, gone)])
    for picture in (*store.folder.glob("questions/*.jpg"), *store.folder.glob("sheets/*.jpg")):
        picture.unlink(missing_ok=True)
    with suppress(StorageError):  # Shrinking needs room, and people forget things on a full disk.
        store.shrink()


def _named(example: Example, name: str, task: Task) -> Example:
    is_needed = example.kind != "object" or name_key(name) in map(name_key, task.objects)
    return replace(
        example,
        name=name,
        verdict=Verdict.NAMED if is_needed else Verdict.NOT_NEEDED,
        ruled_out=() if is_needed else task.objects,
        joined_task=False,
    )


def _begins(identifier: str, typed: str) -> bool:
    return len(typed.strip()) >= _LEAST_ID_LENGTH and identifier.startswith(typed.strip().lower())
