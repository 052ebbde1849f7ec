"""Tell a data set's splits by their names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from robot_tral.datasets.records import DatasetError, Item, Splits

UNSPLIT = "all"
SPLITS = ("train", "val", "test")
_SPELLINGS = {
    **dict.fromkeys(("train", "training", "pool"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# Words that tools add, as in obj_train_data. With any other, it is a class, such as "test tube".
_FILLERS = {"set", "data", "dataset", "split", "images", "img", "imgs", "obj", "seg"}
_FOR_THE_REST = {"default", "trainval"}  # CVAT's and Pascal's names for what is not held out.

_T = TypeVar("_T")


def split_of(name: str) -> str | None:
    """Return the split that a folder or key such as "Valid" or "train2017" names, if any."""
    words = [word for word in _words(name) if word not in _FILLERS]
    return _SPELLINGS.get(words[0]) if len(words) == 1 else None


def split_in(name: str) -> str | None:
    """Return the one split that a file's name such as "cups_val" mentions, if any."""
    splits = {_SPELLINGS[word] for word in _words(name) if word in _SPELLINGS}
    return splits.pop() if len(splits) == 1 else None


def splits_among(names: Iterable[str]) -> dict[str, str]:
    """Return the split of each name that is one, beside the others.

    "fruit_train" is a split only beside such as "fruit_test", and "default" only without a "train".
    """
    own = {name: split_of(name) or split_in(name) for name in names}
    rests = {name: tuple(w for w in _words(name) if w not in _SPELLINGS) for name in own}
    splits = {
        name: split
        for name, split in own.items()
        if split and (split_of(name) or _has_sibling(name, own, rests))
    }
    if splits and "train" not in splits.values():
        splits |= {name: "train" for name in own if not _FOR_THE_REST.isdisjoint(_words(name))}
    return splits


def _has_sibling(
    name: str, splits: Mapping[str, str | None], rests: Mapping[str, tuple[str, ...]]
) -> bool:
    return any(
        splits[other] not in (None, splits[name]) and rests[other] == rests[name]
        for other in splits
    )


def require_training(splits: Mapping[str, object], skipped: Sequence[Path]) -> None:
    """Raise `DatasetError` if only held-out splits would be read, while something is skipped."""
    if skipped and "train" not in splits:
        raise DatasetError(
            f"There is no train split, and {skipped[0]} could be it. Rename it, or give it alone."
        )


def one_for_each_split(named: Iterable[tuple[str | None, Path]]) -> dict[str, Path]:
    """Return the path of each split. Raises `DatasetError` if two claim the same one."""
    paths: dict[str, Path] = {}
    for split, path in named:
        if split and paths.setdefault(split, path) != path:
            raise DatasetError(
                f"{paths[split]} and {path.name} could both be the {split} split. "
                "Give one of them, or move the other away."
            )
    return paths


def group_by_split(pictures: Iterable[Path], folder: Path) -> dict[str, list[Path]]:
    """Group pictures by the split folder that holds them, or under "all" where none does."""
    groups: dict[str, list[Path]] = {}
    for picture in pictures:
        splits = filter(None, map(split_of, picture.parts[len(folder.parts) : -1]))
        groups.setdefault(next(splits, UNSPLIT), []).append(picture)
    return groups


def split_by_folder(items: list[Item], folder: Path) -> Splits:
    """Return `items` in splits if all lie in split folders below `folder`, or else as "all"."""
    by_path = {Path(item.name): item for item in items}
    groups = group_by_split(by_path, folder)
    if UNSPLIT in groups or len(groups) < 2:
        return {UNSPLIT: items.copy}
    return {split: [by_path[path] for path in paths].copy for split, paths in groups.items()}


def in_order(splits: Mapping[str, _T]) -> dict[str, _T]:
    """Return `splits` with the one to learn from first, and the one to score on last."""
    return {split: splits[split] for split in (UNSPLIT, *SPLITS) if split in splits}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower())
