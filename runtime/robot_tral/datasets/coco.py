"""Boxes in COCO's JSON format, as Roboflow, CVAT, Label Studio and COCO itself write it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from robot_tral.datasets.formats import COCO, format_of
from robot_tral.datasets.geometry import enclosing, rescaled, turned_upright
from robot_tral.datasets.reading import Reading
from robot_tral.datasets.records import Corners, DatasetError, Item, Label
from robot_tral.datasets.splits import split_of
from robot_tral.datasets.text import read_json
from robot_tral.datasets.tree import MAX_FILES, Tree
from robot_tral.imaging import Header
from robot_tral.progress import Progress
from robot_tral.tasks.names import tidy

_LABEL_FOLDERS = ("annotations", "labels")
_SAME_SHAPE = 0.02  # How far a resized picture's proportions may differ, since sides are rounded.
_ENOUGH_BOXES = 5  # By judgement, fewer may look like corners or fractions by chance.


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None

    @property
    def size(self) -> tuple[int, int] | None:
        width, height = self.width or 0, self.height or 0
        return (round(width), round(height)) if 1 <= width < 2**31 > height >= 1 else None


class _CvatAttributes(msgspec.Struct):
    occluded: Any = None
    rotation: float | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: Any = None
    iscrowd: bool | float | None = False
    attributes: _CvatAttributes | list[Any] | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: str | int


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]
    info: Any = None


def coco_files(folder: Path, tree: Tree) -> list[Path]:
    """Return the COCO files in `folder`, or in its folder of annotations."""
    places = (folder, *filter(None, (tree.find(folder, [name]) for name in _LABEL_FOLDERS)))
    tables = (f for place in places for f in tree.files(place) if f.suffix.lower() == ".json")
    # A file such as train.json is taken even if it is unrecognisable, so that its fault is named.
    files = [f for f in tables if (format_of(f) or (split_of(f.stem) and COCO)) == COCO]
    # COCO's own download has captions and key points beside these.
    return [file for file in files if file.name.lower().startswith("instances_")] or files


def top_folder(file: Path) -> Path:
    """Return the folder of the data set that a COCO file describes."""
    return file.parent.parent if file.parent.name.lower() in _LABEL_FOLDERS else file.parent


def read_coco(file: Path, reading: Reading) -> list[Item]:
    """Return each picture that `file` lists, once, with its boxes."""
    try:
        coco = msgspec.convert(read_json(file), _Coco, strict=False)
    except msgspec.ValidationError as error:
        raise _faulty(file, str(error)) from error
    reading.check_box_count(len(coco.annotations), file)
    if len(coco.images) > MAX_FILES:
        raise _faulty(file, f"it lists over {MAX_FILES:,} pictures")
    boxes = _boxes_by_image(file, coco)
    listed = [image.file_name for image in coco.images]
    pictures = reading.tree.locate_pictures(file, listed, _picture_folders(file, reading.tree))
    headers = dict(reading.headers(pictures))
    pairs = zip(coco.images, pictures, strict=True)
    readable = [(image, picture) for image, picture in pairs if picture in headers]

    is_label_studio = isinstance(coco.info, dict) and coco.info.get("contributor") == "Label Studio"
    ignores_exif = not is_label_studio and _ignores_exif(
        file, [(image.size, headers[picture]) for image, picture in readable], reading.progress
    )
    labels: dict[Path, list[Label]] = {}
    for image, picture in readable:
        header = headers[picture]
        own = labels.setdefault(picture, [])  # Label Studio lists it once for each annotator.
        for name, box, is_polygon in boxes[str(image.id)]:
            if not is_label_studio:
                box = _upright_box(file, box, image, header, ignores_exif)
            elif is_polygon and image.size:
                # Its boxes are on the upright picture, but it lists the stored size, and stretches
                # polygons to that (HumanSignal/label-studio#6608).
                box = rescaled(box, image.size, header.upright_size)
            own.append(Label(name, box))
    return [Item(str(picture), picture, tuple(own)) for picture, own in labels.items()]


def _boxes_by_image(file: Path, coco: _Coco) -> dict[str, list[tuple[str, Corners, bool]]]:
    """Return for each image id its boxes' names, corners, and whether they enclose polygons."""
    names = {str(category.id): tidy(str(category.name)) for category in coco.categories}
    sizes = {str(image.id): image.size for image in coco.images}
    if len(sizes) < len(coco.images) or len(names) < len(coco.categories):
        raise _faulty(file, "two images or two categories share an id")
    if not all(names.values()):
        raise _faulty(file, "a category has no name")

    boxes = defaultdict(list)
    for number, annotation in enumerate(coco.annotations):
        if str(annotation.category_id) not in names or str(annotation.image_id) not in sizes:
            raise _faulty(
                file, f"annotation {number} names an image or category that is not listed"
            )
        if (box := _corners(annotation)) is None:
            raise _faulty(file, f"the bbox of annotation {number} is not x, y, width, height")
        # CVAT, which always says whether an object is occluded, marks any painted mask as a crowd.
        if not annotation.iscrowd or getattr(annotation.attributes, "occluded", None) is not None:
            name = names[str(annotation.category_id)]
            boxes[str(annotation.image_id)].append((name, box, bool(annotation.segmentation)))
    sized = [(box, size) for key in boxes if (size := sizes[key]) for _, box, _ in boxes[key]]
    _check_units(file, sized)
    return boxes


def _corners(annotation: _Annotation) -> Corners | None:
    """Return the box of an annotation, or of its polygons, or None if it has no valid one."""
    try:
        if not annotation.bbox:
            polygons = msgspec.convert(annotation.segmentation, list[list[float]])
            box = enclosing([value for polygon in polygons for value in polygon])
        else:
            x, y, width, height = annotation.bbox
            box = x, y, x + width, y + height
        if degrees := getattr(annotation.attributes, "rotation", None):
            box = _around_rotated(box, math.radians(degrees))
    except (ValueError, msgspec.ValidationError):
        return None
    return box if math.isfinite(sum(box)) and box[0] <= box[2] and box[1] <= box[3] else None


def _around_rotated(box: Corners, angle: float) -> Corners:
    """Return the box that encloses `box` once that is rotated about its centre."""
    x1, y1, x2, y2 = box
    cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
    across = ((x2 - x1) * cosine + (y2 - y1) * sine) / 2
    down = ((x2 - x1) * sine + (y2 - y1) * cosine) / 2
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    return x - across, y - down, x + across, y + down


def _check_units(file: Path, sized: Sequence[tuple[Corners, tuple[int, int]]]) -> None:
    """Refuse the two usual mistakes of a conversion script, which would both read as boxes."""
    if sized and all(max(box) <= 1.01 for box, _ in sized):
        raise _faulty(file, "its boxes are fractions of the picture, and should be in pixels")
    if len(sized) < _ENOUGH_BOXES:
        return
    spans = [
        (box[axis], box[axis + 2] - box[axis], size[axis]) for box, size in sized for axis in (0, 1)
    ]
    could_be_corners = all(start < length <= side + 1 for start, length, side in spans)
    if could_be_corners and any(start + length > 1.1 * side for start, length, side in spans):
        raise _faulty(file, "its boxes are x1, y1, x2, y2, and should be x, y, width, height")


def _picture_folders(file: Path, tree: Tree) -> list[Path]:
    """Return the folders in which labelling tools put the pictures of `file`, the best first."""
    top, split = top_folder(file), file.stem.lower().removeprefix("instances_")
    split = split.removeprefix("person_keypoints_")
    # The last word, for names such as cups_val.json.
    below = [[name, *end] for name in (split, split.rpartition("_")[2]) for end in ([], ["images"])]
    below += [[], ["images", split], ["images"], ["data"], ["JPEGImages"]]
    found = [tree.find(base, parts) for base in (file.parent, top) for parts in below]
    if split_of(top.name):
        found += [tree.find(top.parent, parts) for parts in (["images", top.name], ["images"])]
    return list(dict.fromkeys(filter(None, found)))


def _ignores_exif(
    file: Path, sized: Sequence[tuple[tuple[int, int] | None, Header]], progress: Progress
) -> bool:
    """Return whether the sizes in `file` show that its boxes were drawn on the stored pixels."""
    turned = [(size, header) for size, header in sized if header.orientation != 1]
    signs = {_shows_stored(size, header) for size, header in turned} - {None}
    if turned and not signs:
        progress.note(
            f"{len(turned):,} of the pictures in {file} are rotated by EXIF, and their sizes "
            "do not show how they were labelled. Their boxes are read as on the upright picture."
        )
    return signs == {True}


def _shows_stored(size: tuple[int, int] | None, header: Header) -> bool | None:
    """Return whether a listed size is the stored one or the upright one, or None if unclear."""
    if size is None or _same_shape(size, header.size) == _same_shape(size, header.upright_size):
        return None
    return _same_shape(size, header.size)


def _upright_box(
    file: Path, box: Corners, image: _Image, header: Header, ignores_exif: bool
) -> Corners:
    """Return a listed box in pixels of the upright picture, which may have been resized since."""
    shown = _shows_stored(image.size, header)
    is_stored = ignores_exif if shown is None else shown
    actual = header.size if is_stored else header.upright_size
    listed = image.size or actual
    if not _same_shape(listed, actual):
        raise _faulty(
            file,
            f"it lists {image.file_name} as {listed[0]}x{listed[1]}, "
            f"but that is {actual[0]}x{actual[1]}, so it was turned or cropped after labelling",
        )
    box = rescaled(box, listed, actual)
    return turned_upright(box, header) if is_stored else box


def _same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return math.isclose(first[0] * second[1], first[1] * second[0], rel_tol=_SAME_SHAPE)


def _faulty(file: Path, cause: str) -> DatasetError:
    return DatasetError(
        f"{file} is not a usable COCO file ({cause}). Correct it, or export it again."
    )
