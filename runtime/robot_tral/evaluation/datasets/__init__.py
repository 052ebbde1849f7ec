"""Read labelled pictures, however they are laid out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np

from robot_tral.errors import EvaluationError
from robot_tral.evaluation.datasets.cifar import is_cifar, read_cifar
from robot_tral.evaluation.datasets.coco import read_coco, read_json
from robot_tral.evaluation.datasets.dataset import Dataset, Item, Label
from robot_tral.folders import PathLike
from robot_tral.progress import Progress
from robot_tral.sources.class_folders import read_class_folders
from robot_tral.sources.pictures import list_pictures
from robot_tral.tasks.names import checked_names, find_name, spelling_key, tidy

__all__ = ["Dataset", "Item", "Label", "load_dataset"]

_POOL_NAMES = ("pool", "train", "training")
_TEST_NAMES = ("test", "testing", "val", "valid", "validation")
_TEST_SHARE = 0.3  # Of the pictures, held out when there is no test split. By judgement.
_DRAWN_TASKS = 3  # Tasks drawn at random when none is given. By judgement.
_DRAWN_TASK_SIZE = 5  # The most objects in each: half of CIFAR-10's classes, as in the paper.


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
    """Read class folders, COCO boxes or CIFAR-10. `limit` caps the pictures in each split.

    `elsewhere` are folders of pictures that hold none of the tasks' objects.
    """
    root = _existing(path)
    progress = progress or Progress()
    random = np.random.default_rng(seed)
    if is_cifar(root):
        pool, held_out = read_cifar(root)
    else:
        pool_path = _split_named(root, _POOL_NAMES)
        test_path = _existing(test) if test else pool_path and _split_named(root, _TEST_NAMES)
        pool = _read(pool_path or root, progress)
        if test_path:
            held_out = _read(test_path, progress)
        else:
            progress.note(f"There is no test split, so a random {_TEST_SHARE:.0%} is held out.")
            is_held = random.permutation(len(pool)) < _TEST_SHARE * len(pool)
            pool, held_out = (
                [pool[row] for row in np.flatnonzero(rows)] for rows in (~is_held, is_held)
            )

    pool, held_out = (_sample(items, limit, random) for items in (pool, held_out))
    kinds = {label.box is not None for item in (*pool, *held_out) for label in item.labels}
    if not pool or not held_out or len(kinds) != 1:
        raise EvaluationError(
            f"{root} gives no pool and test set to compare. "
            "Both need labelled pictures, as class folders or as COCO boxes."
        )
    named = [checked_names(task) for task in tasks] or _listed_tasks(root)
    chosen = named or _drawn_tasks(pool, held_out, random)
    _require_tested(chosen, held_out)
    strange = [item for folder in elsewhere for item in _unlabelled(folder, progress)]
    strange = _sample(strange, limit, random)
    return Dataset(tuple(pool), tuple(held_out), tuple(chosen), kinds.pop(), tuple(strange))


def _unlabelled(folder: PathLike, progress: Progress) -> list[Item]:
    if not (path := Path(folder).expanduser()).is_dir():
        raise EvaluationError(f"{folder} is no folder. Give --elsewhere a folder of pictures.")
    return [Item(str(file), file, ()) for file in list_pictures(path, progress)]


def _existing(path: PathLike) -> Path:
    if not Path(path).expanduser().exists():
        raise EvaluationError(
            f"{path} does not exist. Give class folders, a COCO file or CIFAR-10."
        )
    return Path(path).expanduser().absolute()


def _split_named(root: Path, names: Sequence[str]) -> Path | None:
    children = {child.name.lower(): child for child in root.iterdir()} if root.is_dir() else {}
    spellings = (name + suffix for name in names for suffix in (".json", ""))
    return next((children[name] for name in spellings if name in children), None)


def _read(path: Path, progress: Progress) -> list[Item]:
    if path.is_file():
        return read_coco(path)
    tables = sorted((*path.glob("[!.]*.json"), *path.glob("annotations/[!.]*.json")))
    described = [file for file in tables if b'"annotations"' in file.read_bytes()]
    if len(described) > 1:
        raise EvaluationError(
            f"{path} holds several COCO files: {', '.join(file.name for file in described)}. "
            "Give one as the data set, and another with --test."
        )
    if described:
        return read_coco(described[0])
    if not (labels := read_class_folders(path, progress)):
        raise EvaluationError(
            f"The pictures in {path} have no labels. "
            "Put each class in a folder of its own, or give a COCO file."
        )
    return [Item(str(file), file, (Label(tidy(name)),)) for file, name in labels.items()]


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
