"""Boxes in COCO's JSON format."""

import json
import math
from collections import defaultdict
from pathlib import Path

import msgspec

from robot_tral.errors import EvaluationError
from robot_tral.evaluation.datasets.dataset import Item, Label
from robot_tral.tasks.names import tidy


class _Image(msgspec.Struct):
    id: int | str
    file_name: str


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    iscrowd: bool | float | None = False


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_json(file: Path) -> object:
    try:
        return json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise EvaluationError(f"{file} is not valid JSON ({error}). Save it again.") from error


def read_coco(file: Path) -> list[Item]:
    try:
        coco = msgspec.convert(read_json(file), _Coco, strict=False)
    except msgspec.ValidationError as error:
        raise _faulty(file, str(error)) from error
    names = {str(category.id): tidy(category.name) for category in coco.categories}
    image_ids = {str(image.id) for image in coco.images}
    if len(image_ids) < len(coco.images) or len(names) < len(coco.categories):
        raise _faulty(file, "two images or two categories share an id")

    if not all(names.values()):
        raise _faulty(file, "a category has no name")

    labels = defaultdict(list)
    for number, annotation in enumerate(coco.annotations):
        x, y, width, height = annotation.bbox
        if str(annotation.category_id) not in names or str(annotation.image_id) not in image_ids:
            raise _faulty(
                file, f"annotation {number} names an image or category that is not listed"
            )
        if not math.isfinite(x + y + width + height) or min(width, height) < 0:
            raise _faulty(file, f"the bbox of annotation {number} is not x, y, width, height")
        if not annotation.iscrowd:
            label = Label(names[str(annotation.category_id)], (x, y, x + width, y + height))
            labels[str(annotation.image_id)].append(label)
    paths = (_find_picture(file, image.file_name) for image in coco.images)
    return [
        Item(str(path), path, tuple(labels[str(image.id)]))
        for path, image in zip(paths, coco.images, strict=True)
    ]


def _find_picture(file: Path, name: str) -> Path:
    """Return the path of a listed picture, trying the folders that labelling tools use."""
    split = file.stem.removeprefix("instances_")
    for base in (file.parent, file.parent.parent):
        for folder in (split, "", f"images/{split}", "images"):
            if (path := base / folder / name.strip().replace("\\", "/")).is_file():
                return path
    raise EvaluationError(
        f"{file} lists {name}, which is not there. Put the pictures beside it, or in {split}/."
    )


def _faulty(file: Path, cause: str) -> EvaluationError:
    return EvaluationError(
        f"{file} is not a usable COCO file ({cause}). Correct it, or export it again."
    )
