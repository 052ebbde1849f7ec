"""Work out how a data set is laid out, and refuse one that is not understood."""

import re
import zipfile
from functools import partial
from pathlib import Path

from robot_tral.datasets.cifar import is_cifar, read_cifar
from robot_tral.datasets.class_folders import class_folder_splits
from robot_tral.datasets.coco import coco_files, read_coco, top_folder
from robot_tral.datasets.formats import (
    COCO,
    LABEL_SUFFIXES,
    TEXT_BOXES,
    YOLO_SETTINGS,
    format_of,
    refusal,
)
from robot_tral.datasets.reading import MAX_BOXES, Reading
from robot_tral.datasets.records import DatasetError, Layout, Splits
from robot_tral.datasets.splits import (
    in_order,
    one_for_each_split,
    require_training,
    split_by_folder,
    split_in,
    split_of,
    splits_among,
)
from robot_tral.datasets.tree import loose
from robot_tral.datasets.yolo import yolo_splits
from robot_tral.folders import PathLike
from robot_tral.progress import Progress
from robot_tral.sources.pictures import is_picture

_LABELS_NAME = re.compile(r"(?<![a-z])(gt|det)(?![a-z])|bbx|box|annot|label|truth", re.IGNORECASE)
_CHOICES = "Give a data set's folder, its COCO file or its data.yaml."


def is_label_file(path: Path) -> bool:
    """Return whether `path` is named like a data set's file, in a format that is read or not."""
    return path.suffix.lower() in LABEL_SUFFIXES or is_cifar(path)


def open_dataset(given: PathLike, progress: Progress, most_boxes: int = MAX_BOXES) -> Layout:
    """Return the format and splits of a data set. Raises `DatasetError` if they are not certain."""
    path = Path(given).expanduser().absolute()
    if not path.is_dir() and not path.is_file():
        raise DatasetError(f"{given} does not exist. {_CHOICES}")
    if is_cifar(path):
        train, test = read_cifar(path)
        return Layout("CIFAR-10", path, {"train": train.copy, "test": test.copy})
    reading = Reading(progress, most_boxes)
    format, splits = (_open_folder if path.is_dir() else _open_file)(path, reading)
    return Layout(format, path if path.is_dir() else top_folder(path), in_order(splits))


def _open_file(file: Path, reading: Reading) -> tuple[str, Splits]:
    format, suffix = format_of(file), file.suffix.lower()
    if suffix in (".yaml", ".yml", ".data"):
        return "YOLO", yolo_splits(file.parent, file, reading)
    if suffix == ".txt" and format in (None, TEXT_BOXES):
        raise DatasetError(f"{file} is at most a part of a data set. {_CHOICES}")
    if format not in (None, COCO):
        raise refusal(file, format)
    if zipfile.is_zipfile(file):
        raise DatasetError(f"{file} is a ZIP archive. Unpack it, and give its folder.")
    if suffix != ".json":
        raise DatasetError(f"{file} is not a data set. {_CHOICES}")
    return COCO, _one_coco_file(file, reading)


def _open_folder(folder: Path, reading: Reading) -> tuple[str, Splits]:
    if splits := _coco_splits(folder, reading):
        return COCO, splits
    files = reading.tree.walk(folder)
    if dota := next((file for file in files if file.parent.name == "labelTxt"), None):
        raise refusal(dota, "DOTA")
    if _has_text_labels(files):
        return "YOLO", yolo_splits(folder, None, reading)
    for file in files:
        format = format_of(file)
        if (
            format == COCO and len(inner := reading.tree.folders(folder)) == 1
        ):  # An unpacked archive.
            return _open_folder(inner[0], reading)
        if format and format not in (TEXT_BOXES, YOLO_SETTINGS):
            raise refusal(file, format)
        if format == TEXT_BOXES and _LABELS_NAME.search(file.stem):
            raise refusal(file, "a list of boxes, as in MOT or WIDER")
    return "class folders", class_folder_splits(folder, reading)


def _has_text_labels(files: list[Path]) -> bool:
    """Return whether a text file shows two of three signs that it holds a picture's boxes."""
    stems = {loose(file.stem) for file in files if is_picture(file)}
    for file in (file for file in files if file.suffix.lower() == ".txt"):
        has_picture = loose(file.stem) in stems
        is_among_labels = "labels" in map(str.lower, file.parts[-3:])
        if has_picture and is_among_labels:
            return True
        if (has_picture or is_among_labels) and format_of(file) == TEXT_BOXES:
            return True
    return False


def _coco_splits(folder: Path, reading: Reading) -> Splits:
    """Return the splits of the COCO files in `folder` or in its split folders, if there are any."""
    own = coco_files(folder, reading.tree)
    named = [(split_of(file.stem), file) for file in own if split_of(file.stem)]
    files = one_for_each_split(named or ((split_in(file.stem), file) for file in own))
    if files and "train" not in files:
        by_name = splits_among([*files, *(file.stem for file in own)])
        files |= one_for_each_split(("train", f) for f in own if by_name.get(f.stem) == "train")
    children = (child for child in reading.tree.folders(folder) if split_of(child.name))
    below = ((split_of(child.name), _only(coco_files(child, reading.tree))) for child in children)
    files = one_for_each_split((split, file) for split, file in below if file) | files
    if not files:
        return _one_coco_file(file, reading) if (file := _only(own)) else {}
    require_training(files, others := [file for file in own if file not in files.values()])
    for other in others:
        reading.progress.note(f"Skipped: {other}, since it is no train, val or test split.")
    return {split: partial(read_coco, file, reading) for split, file in files.items()}


def _one_coco_file(file: Path, reading: Reading) -> Splits:
    return split_by_folder(read_coco(file, reading), top_folder(file))


def _only(files: list[Path]) -> Path | None:
    if len(files) > 1:
        raise DatasetError(
            f"{files[0].parent} holds several COCO files: "
            f"{', '.join(file.name for file in files[:5])}. Give one of them."
        )
    return files[0] if files else None
