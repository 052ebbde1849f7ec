"""Pictures that are sorted into a folder for each class."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from robot_tral.datasets.formats import refusal
from robot_tral.datasets.reading import Reading
from robot_tral.datasets.records import DatasetError, Item, Label, Splits
from robot_tral.datasets.splits import (
    UNSPLIT,
    one_for_each_split,
    require_training,
    split_by_folder,
    split_in,
    splits_among,
)
from robot_tral.datasets.tree import Tree
from robot_tral.sources.pictures import is_picture, list_pictures
from robot_tral.tasks.names import tidy

# What other layouts call their folder of pictures. It would be read as one class of everything.
_NOT_A_CLASS = re.compile(r"((jpeg|png)?images?|imgs?|rgb|data|leftimg8bit)_?\d*", re.IGNORECASE)
# A folder with a further picture for each picture, as segmentation and RGB-D sets have.
_PER_PIXEL = re.compile(r"masks|depths?|labels|gt|\w*(annot|segmentation|truth)\w*", re.IGNORECASE)
_UNLABELLED = ("no_label", "unlabeled", "unlabelled")  # Where CVAT and Roboflow put the rest.


def class_folder_splits(folder: Path, reading: Reading) -> Splits:
    """Return the splits of SPLIT/CLASS/, CLASS/SPLIT/ or CLASS/ folders below `folder`."""
    tree = reading.tree
    children = [child for child in tree.folders(folder) if tree.pictures(child)]
    split_names = splits_among(child.name for child in children)
    named = [child for child in children if child.name in split_names]
    # A "train" that holds only pictures, beside other classes, is the vehicle.
    splits = [child for child in named if not _is_flat(child, tree)]
    if splits:
        paths = one_for_each_split((split_names[child.name], child) for child in splits)
        require_training(paths, others := [child for child in children if child not in splits])
        for other in others:
            reading.progress.note(f"Skipped: {other}, since it is no split with class folders.")
        return {split: partial(_read, path, reading) for split, path in paths.items()}
    if named == children:
        raise _unlabelled(folder, "have no labels" if tree.pictures(folder) else "are missing")

    if len(children) == 1 and not any(map(is_picture, tree.files(children[0]))):
        return _splits_below(children[0], reading)
    return split_by_folder(_read(folder, reading), folder)


def _splits_below(only: Path, reading: Reading) -> Splits:
    """Return the splits in a folder's only subfolder, such as an unpacked archive's."""
    splits = class_folder_splits(only, reading)
    if UNSPLIT in splits:
        raise DatasetError(
            f"{only} could be one class, or a folder of classes. "
            "Give it as the data set, or move its pictures out of their subfolders."
        )
    return splits


def _read(folder: Path, reading: Reading) -> list[Item]:
    """Return each picture below a subfolder of `folder`, labelled with that subfolder's name."""
    children = reading.tree.folders(folder)
    if [child.name for child in children] == [folder.name] and split_in(folder.name):
        return _read(children[0], reading)  # A split that was unpacked into a folder of its name.
    _require_classes(folder, reading.tree)
    pictures = list_pictures(folder, reading.progress)
    names = {path: path.parts[len(folder.parts)] for path in pictures if path.parent != folder}
    items = [
        Item(str(path), path, (Label(tidy(unquote(name))),))
        for path, name in names.items()
        if name.lower() not in _UNLABELLED
    ]
    if loose := len(pictures) - len(items):
        reading.progress.note(
            f"Skipped: {loose:,} of the pictures, since no class folder holds them."
        )
    return items


def _require_classes(folder: Path, tree: Tree) -> None:
    """Raise `DatasetError` if the subfolders sort the pictures by something other than class."""
    children = [child for child in tree.folders(folder) if tree.pictures(child)]
    if _NOT_A_CLASS.fullmatch(folder.name) and any(
        tree.find(folder.parent, [name]) for name in ("annotations", "labels")
    ):
        raise DatasetError(f"{folder} holds only a data set's pictures. Give {folder.parent}.")
    for child in children:
        if _NOT_A_CLASS.fullmatch(child.name):
            raise _unlabelled(child, "have no labels")
        if _PER_PIXEL.fullmatch(child.name):
            others = {p.stem for other in children if other != child for p in tree.pictures(other)}
            if all(picture.stem in others for picture in tree.pictures(child)):
                raise refusal(child, "masks or depth as pictures")


def _is_flat(folder: Path, tree: Tree) -> bool:
    return all(picture.parent == folder for picture in tree.pictures(folder))


def _unlabelled(folder: Path, fault: str) -> DatasetError:
    return DatasetError(
        f"The pictures in {folder} {fault}. Put each class in a folder with its name, "
        "or give the top folder of a COCO or YOLO data set."
    )
