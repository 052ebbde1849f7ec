"""Divide a data set into a pool and a test set, and choose the tasks to evaluate on."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from robot_tral.datasets import Item, Layout, open_dataset
from robot_tral.datasets.text import read_json
from robot_tral.errors import EvaluationError
from robot_tral.folders import PathLike
from robot_tral.progress import Progress
from robot_tral.sources.pictures import list_pictures
from robot_tral.tasks.names import checked_names, find_name, spelling_key

_TEST_SHARE = 0.3  # Of the pictures, held out when there is no test split. By judgement.
_DRAWN_TASKS = 3  # Tasks drawn at random when none is given. By judgement.
_DRAWN_TASK_SIZE = 5  # The most objects in each: half of CIFAR-10's classes, as in the paper.


@dataclass(frozen=True)
class Dataset:
    """Labelled pictures. Only the simulated teacher and the scorer ever see the labels."""

    pool: tuple[Item, ...]
    """What the robot may ask about."""
    test: tuple[Item, ...]
    """What is only ever scored."""
    tasks: tuple[tuple[str, ...], ...]
    """The sets of relevant classes to average over."""
    has_boxes: bool
    elsewhere: tuple[Item, ...] = ()
    """Pictures that hold none of the tasks' objects, so that every report is a false alarm."""


def load_dataset(
    path: PathLike,
    *,
    test: PathLike | None = None,
    elsewhere: Iterable[PathLike] = (),
    tasks: Iterable[str | Iterable[str]] = (),
    limit: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Dataset:
    """Return class folders, COCO, YOLO or CIFAR-10, with at most `limit` pictures in each split.

    `elsewhere` are folders of pictures that hold none of the tasks' objects.
    """
    progress = progress or Progress()
    random = np.random.default_rng(seed)
    layout = open_dataset(path, progress)
    pool = next(iter(layout.splits.values()))()
    if test:
        *_, read_last = open_dataset(test, progress).splits.values()
        held_out = read_last()
    elif not (held_out := _own_test_split(layout, pool, progress)):
        progress.note(f"There is no test split, so a random {_TEST_SHARE:.0%} is held out.")
        is_held = random.permutation(len(pool)) < _TEST_SHARE * len(pool)
        pool, held_out = (
            [pool[row] for row in np.flatnonzero(rows)] for rows in (~is_held, is_held)
        )

    pool, held_out = (_sample(items, limit, random) for items in (pool, held_out))
    kinds = {label.box is not None for item in (*pool, *held_out) for label in item.labels}
    if not pool or not held_out or len(kinds) != 1:
        raise EvaluationError(
            f"{path} gives no pool and test set to compare. "
            "Both need labelled pictures, and both class folders or both boxes."
        )
    named = [checked_names(task) for task in tasks] or _listed_tasks(Path(path).expanduser())
    chosen = named or _drawn_tasks(pool, held_out, random)
    _require_tested(chosen, held_out)
    strange = [item for folder in elsewhere for item in _unlabelled(folder, progress)]
    strange = _sample(strange, limit, random)
    return Dataset(tuple(pool), tuple(held_out), tuple(chosen), kinds.pop(), tuple(strange))


def _unlabelled(folder: PathLike, progress: Progress) -> list[Item]:
    if not (path := Path(folder).expanduser()).is_dir():
        raise EvaluationError(f"{folder} is no folder. Give --elsewhere a folder of pictures.")
    return [Item(str(file), file, ()) for file in list_pictures(path, progress)]


def _own_test_split(layout: Layout, pool: list[Item], progress: Progress) -> list[Item]:
    """Return the last split after the pool's that has labels, without the pool's pictures."""
    first, *others = layout.splits
    asked = {item.name for item in pool}
    for split in reversed(others):
        items = layout.splits[split]()
        unseen = [item for item in items if item.name not in asked]
        if shared := len(items) - len(unseen):
            progress.note(f"Skipped: {shared:,} of the {split} pictures, since {first} has them.")
        if any(item.labels for item in unseen):
            progress.inform(f"Read {layout.format}: asking about {first}, and scoring on {split}.")
            return unseen
    return []


def _sample(items: list[Item], limit: int | None, random: np.random.Generator) -> list[Item]:
    if limit is not None and limit < 1:
        raise EvaluationError(f"The limit is {limit} pictures. Give 1 or more.")
    return [items[row] for row in np.sort(random.permutation(len(items))[:limit])]


def _listed_tasks(root: Path) -> list[tuple[str, ...]]:
    file = root / "tasks.json"
    if not file.is_file():
        return []
    try:
        return [checked_names(task) for task in msgspec.convert(read_json(file), list[list[str]])]
    except msgspec.ValidationError as error:
        raise EvaluationError(f'{file}: {error}. Write it as [["cup", "bowl"], ...].') from error


def _drawn_tasks(
    pool: list[Item], test: list[Item], random: np.random.Generator
) -> list[tuple[str, ...]]:
    """Draw tasks that each need about half of the classes, as in the paper."""
    tested = _classes(test)
    names = sorted(name for name in _classes(pool) if find_name(name, tested))
    size = min(_DRAWN_TASK_SIZE, max(len(names) // 2, 2), len(names))
    drawn = (
        sorted(random.choice(names, size, replace=False).tolist()) for _ in range(_DRAWN_TASKS)
    )
    return list(dict.fromkeys(map(checked_names, drawn)))


def _require_tested(tasks: list[tuple[str, ...]], test: list[Item]) -> None:
    tested = _classes(test)
    choices = f"Choose --objects from: {', '.join(sorted(tested))[:400]}."
    if not all(tasks):
        raise EvaluationError(f"A task has no objects. {choices}")
    for name in (name for task in tasks for name in task):
        if not find_name(name, tested):
            raise EvaluationError(f'"{name}" is in no test picture. {choices}')


def _classes(items: list[Item]) -> list[str]:
    names = {label.name: None for item in items for label in item.labels}
    return list({spelling_key(name): name for name in names}.values())
