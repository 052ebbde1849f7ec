"""Export class folders, COCO or YOLO boxes, and the log as CSV."""

import json
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from robot_tral.boxes import Box, normalised
from robot_tral.files import file_name_for, new_folder, write_table
from robot_tral.imaging import jpeg_size, read_picture, to_jpeg
from robot_tral.memory.store import Store, count_classes
from robot_tral.records import SHORT_ID, Example, Run
from robot_tral.tasks.names import spelling_key

_LOG_HEADER = "run,task,example,kind,question,guess,answer,asked_at,seconds"


class _Frame(NamedTuple):
    """An exported frame, with the name and box of each of its objects."""

    file: Path
    size: tuple[int, int]
    boxes: list[tuple[str, Box]]


def write_class_folders(store: Store, folder: Path, examples: list[Example]) -> int:
    """Write the named objects as crops in class folders, and return how many."""
    written = 0
    with new_folder(folder) as draft:
        for example, name, jpeg in _named(store, examples):
            (own := draft / file_name_for(name)).mkdir(exist_ok=True)
            crop = jpeg if example.whole_frame else to_jpeg(read_picture(jpeg).crop(example.box))
            (own / f"{example.id[: 2 * SHORT_ID]}.jpg").write_bytes(crop)
            written += 1
    return written


def write_coco(store: Store, folder: Path, examples: list[Example]) -> int:
    """Write the named objects' frames with a COCO file of their boxes, and return how many."""
    with new_folder(folder) as draft:
        names, frames = _write_frames(store, draft / "images", examples)
        images = []
        annotations: list[dict[str, object]] = []
        for number, frame in enumerate(frames, 1):
            size = dict(zip(("width", "height"), frame.size, strict=True))
            images.append({"id": number, "file_name": f"images/{frame.file.name}", **size})
            for name, (x1, y1, x2, y2) in frame.boxes:
                annotations.append(
                    {
                        "id": len(annotations) + 1,
                        "image_id": number,
                        "category_id": names.index(name) + 1,
                        "bbox": [x1, y1, x2 - x1, y2 - y1],
                        "area": (x2 - x1) * (y2 - y1),
                        "iscrowd": 0,
                    }
                )
        categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
        coco = {"images": images, "annotations": annotations, "categories": categories}
        (draft / "annotations.json").write_text(json.dumps(coco))
    return len(annotations)


def write_yolo(store: Store, folder: Path, examples: list[Example]) -> int:
    """Write the named objects' frames and boxes as Ultralytics reads them, and return how many."""
    import yaml

    with new_folder(folder) as draft:
        names, frames = _write_frames(store, draft / "images/train", examples)
        (labels := draft / "labels/train").mkdir(parents=True)
        for frame in frames:
            rows = (_yolo_row(names.index(name), box, frame.size) for name, box in frame.boxes)
            (labels / f"{frame.file.stem}.txt").write_text("".join(rows))
        # Ultralytics refuses a data set that names no val split.
        settings = {"train": "images/train", "val": "images/train", "names": dict(enumerate(names))}
        content = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False, encoding="utf-8")
        (draft / "data.yaml").write_bytes(content)
    return sum(len(frame.boxes) for frame in frames)


WRITERS = {"folders": write_class_folders, "coco": write_coco, "yolo": write_yolo}


def is_log(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_LOG_HEADER)) == _LOG_HEADER.encode()


def write_log(store: Store, path: Path, runs: list[Run]) -> int:
    """Write the log of `runs` as CSV, and return how many lines it has."""
    tasks = {run.id: run.task.text for run in runs}
    rows = [
        (
            line.run,
            tasks[line.run],
            line.example,
            line.kind,
            line.question,
            line.guess,
            line.answer,
            datetime.fromtimestamp(line.asked_at, timezone.utc).isoformat(timespec="milliseconds"),
            round(line.seconds, 3),
        )
        for line in store.exchanges()
        if line.run in tasks
    ]
    write_table(path, _LOG_HEADER.split(","), rows)
    return len(rows)


def _write_frames(
    store: Store, folder: Path, examples: list[Example]
) -> tuple[list[str], list[_Frame]]:
    """Write each frame that has a named object, and return the sorted names and those frames."""
    folder.mkdir(parents=True)
    frames: dict[str, _Frame] = {}
    for example, name, jpeg in _named(store, examples):
        if example.picture not in frames:
            (file := folder / f"{example.picture[: 2 * SHORT_ID]}.jpg").write_bytes(jpeg)
            frames[example.picture] = _Frame(file, jpeg_size(jpeg), [])
        frames[example.picture].boxes.append((name, example.box))
    names = {name for frame in frames.values() for name, _ in frame.boxes}
    return sorted(names), list(frames.values())


def _yolo_row(number: int, box: Box, size: tuple[int, int]) -> str:
    x1, y1, x2, y2 = normalised(box, size)
    return f"{number} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"


def _named(store: Store, examples: list[Example]) -> Iterator[tuple[Example, str, bytes]]:
    """Yield each example that names an object, with its class's one spelling and its frame."""
    named = [example for example in examples if example.name and example.kind == "object"]
    spellings = {spelling_key(known.name): known.name for known in count_classes(named)}
    for example, jpeg in store.with_jpegs(named):
        yield example, spellings[spelling_key(example.name or "")], jpeg
