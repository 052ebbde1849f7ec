"""Change what is stored: a task's objects, a class's name or scope, undo and forget.

Each edit reads and writes in one transaction, so it starts from what is stored now.
"""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace

from robot_tral.memory.cache import FILE_NAME as CACHE_FILE_NAME
from robot_tral.memory.cache import Cache, seen_key
from robot_tral.memory.store import Change, Store
from robot_tral.records import ClassScope, Example, Kind, Run, Scope, Task, Verdict
from robot_tral.tasks.editing import required_name
from robot_tral.tasks.names import checked_names, spelling_key, task_key
from robot_tral.tasks.scope import safest_scope, scope_of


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
        listed = set(map(spelling_key, stored.objects))
        added = {name: run.id for name in task.objects if spelling_key(name) not in listed}
        change.put_objects(task, task.objects, store.additions(task) | added)
    return task


def class_scope(store: Store, typed: str) -> ClassScope:
    """Return the scope of the class that `typed` names, or raise `TaskError`."""
    name = required_name(store.class_names(), typed)
    chosen = store.scopes()
    return ClassScope(name, scope_of(name, chosen), spelling_key(name) in chosen)


def set_scope(store: Store, typed: str, scope: Scope | None) -> ClassScope:
    """Choose the scope of the class that `typed` names, and return it. None has it inferred."""
    with store.changing() as change:
        change.put_scope(class_scope(store, typed).name, scope)
        return class_scope(store, typed)


def put_answer(store: Store, change: Change, example: Example) -> None:
    """Store `example`. If it is a `+name`, the name joins its task."""
    change.put_example(example)
    task = store.task(example.task)
    if task and example.name and example.joined_task and not _lists(task, example.name):
        additions = store.additions(task) | {example.name: example.run}
        change.put_objects(task, (*task.objects, example.name), additions)


def retract(
    store: Store, change: Change, examples: list[Example], runs: Iterable[Run] = ()
) -> None:
    """Take the objects that `examples` and `runs` added out of their tasks.

    An object stays while another answer of the task names it, and then counts as added by that
    answer's run. A task that would be left empty gets the objects that its other answers mention.
    """
    joined = {(example.task, example.name) for example in examples if example.joined_task}
    run_ids = {run.id for run in runs}
    if not joined and not run_ids:
        return
    ids = {example.id for example in examples}
    others = [e for e in store.examples() if e.id not in ids and e.kind == "object"]
    for task in store.tasks():
        key = task_key(task.text)
        additions = store.additions(task)
        if leaving := {n for n, run in additions.items() if run in run_ids or (key, n) in joined}:
            own = [example for example in others if example.task == key]
            needed = {e.name: e.run for e in own if e.name and e.verdict is Verdict.NAMED}
            kept = [name for name in task.objects if name not in leaving or name in needed]
            mentioned = [*needed, *(n for e in own for n in (e.guess, *e.ruled_out) if n)]
            objects = (
                kept or dict.fromkeys(n for n in mentioned if n not in leaving) or task.objects
            )
            additions = {name: run for name, run in additions.items() if name not in leaving}
            additions |= {name: run for name, run in needed.items() if name in leaving}
            change.put_objects(task, objects, additions)


def restore(store: Store, earlier: Example) -> Example | None:
    """Put an example back as it was in `earlier`, and return it. None if it has been forgotten."""
    with store.changing() as change:
        if (current := store.example(earlier.id)) is None:
            return None
        if (current.name, current.joined_task) != (earlier.name, earlier.joined_task):
            retract(store, change, [current])
        restored = replace(earlier, revision=current.revision + 1)
        put_answer(store, change, restored)
    return restored


def rename(store: Store, change: Change, kind: Kind, old: str, new: str) -> list[Example]:
    """Rename a class or word in all answers, guesses and tasks, and return its examples.

    If `new` exists already, the two become one, with the safer of their chosen scopes.
    """
    keys = {spelling_key(old), spelling_key(new)}

    def renamed(name: str) -> str:
        return new if spelling_key(name) in keys else name

    if kind == "object":
        scope = safest_scope(*map(store.scopes().get, keys))
        change.put_scope(old, None)
        change.put_scope(new, scope)
    tasks = {}
    for task in store.tasks() if kind == "object" else ():
        objects = checked_names(map(renamed, task.objects))
        additions = store.additions(task)
        original = {renamed(name) for name in task.objects if name not in additions}
        additions = {renamed(name): run for name, run in additions.items()} | additions
        change.put_objects(task, objects, {n: r for n, r in additions.items() if n not in original})
        tasks[task_key(task.text)] = objects
    changed = []
    for example in (example for example in store.examples() if example.kind == kind):
        ruled_out = tuple(dict.fromkeys(map(renamed, example.ruled_out)))
        after = replace(example, guess=renamed(example.guess), ruled_out=ruled_out)
        if example.name and renamed(example.name) == new:
            after = replace(after, name=new, verdict=Verdict.NAMED, ruled_out=())
            if new not in (objects := tasks.get(example.task, (new,))):
                after = replace(
                    after, verdict=Verdict.NOT_NEEDED, ruled_out=objects, joined_task=False
                )
        if after != example:
            change.put_example(after := replace(after, revision=example.revision + 1))
        if after.name == new:
            changed.append(after)
    return changed


def undo(store: Store, cache: Cache, example: Example) -> None:
    """Remove `example` and the object that it added to its task. The log keeps its line."""

    def remove(change: Change) -> None:
        if stored := store.example(example.id):
            retract(store, change, [stored])
            change.remove([stored])

    _delete_shown_pictures(store)
    store.removing(remove)
    cache.drop([example.id])


def forget(
    store: Store, select: Callable[[], tuple[list[Example], list[Run], list[str]]]
) -> list[Example]:
    """Remove the examples and runs that `select` returns, leaving no trace. Returns the examples.

    `select` is called within the transaction, and must include every example of its runs. It also
    returns the classes that are forgotten whole, which lose their scopes even if a task lists them.
    """

    def remove(change: Change) -> list[Example]:
        examples, runs, classes = select()
        names = _names(store)
        retract(store, change, examples, runs)
        change.remove(examples, with_log=True)
        change.remove_runs(runs)
        change.keep_scopes(
            {*map(spelling_key, store.class_names())} - {*map(spelling_key, classes)}
        )
        left = set(map(spelling_key, _names(store)))
        if gone := {name for name in names if spelling_key(name) not in left}:
            change.remove_mentions(gone)
        return examples

    store.removing(lambda _: None)  # An interrupted `forget` may have left pictures.
    forgotten = store.removing(remove)
    _delete_shown_pictures(store)
    if (store.folder / CACHE_FILE_NAME).exists():
        seen = (seen_key(task_key(task.text)) for task in store.tasks())
        with closing(Cache(store.folder)) as cache:  # The keys of its texts hold names.
            cache.keep_only([*(example.id for example in store.examples()), *seen])
    return forgotten


def _lists(task: Task, name: str) -> bool:
    return spelling_key(name) in map(spelling_key, task.objects)


def _names(store: Store) -> set[str]:
    named = {example.name for example in store.examples() if example.name}
    return named.union(*(task.objects for task in store.tasks()))


def _delete_shown_pictures(store: Store) -> None:
    """Empty questions/ and sheets/, whose pictures may show any example."""
    for pattern in ("questions/*.jpg", "sheets/*.jpg", "sheets/.*.draft"):
        for picture in store.folder.glob(pattern):
            picture.unlink(missing_ok=True)
