"""Import class folders, and export class folders, COCO boxes and the log as CSV."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

from robot_tral.boxes import Box
from robot_tral.errors import SourceError, TaskError
from robot_tral.files import file_name_for, new_folder, valid_text, write_table
from robot_tral.imaging import jpeg_size, read_picture, reduced_photo, to_jpeg
from robot_tral.memory.lesson import MAX_EXAMPLES
from robot_tral.memory.merging import Imported, merge
from robot_tral.memory.store import Store, count_classes, digest
from robot_tral.progress import Progress
from robot_tral.records import SHORT_ID, Example, Run, Task, Verdict
from robot_tral.sources.class_folders import read_class_folders
from robot_tral.tasks.names import (
    checked_name,
    checked_names,
    checked_task,
    name_key,
    spelling_key,
    task_key,
)

_LOG_HEADER = "run,task,example,kind,question,guess,answer,asked_at,seconds"


def import_class_folders(
    store: Store, folder: Path, task: str | None, progress: Progress
) -> Imported:
    """Import each picture in `folder` as a whole-frame example of its subfolder's class."""
    if any(b'"annotations"' in file.read_bytes() for file in folder.glob("*.json")):
        raise SourceError(f"{folder} holds COCO boxes. Give class folders, or a lesson file.")
    labels = {
        path: _class_name(name) for path, name in read_class_folders(folder, progress).items()
    }
    if not 0 < len(labels) <= MAX_EXAMPLES:
        raise SourceError(
            f"{folder} has {len(labels):,} pictures in subfolders. "
            f"Give 1 to {MAX_EXAMPLES:,}, with a folder for each class."
        )
    text = checked_task(task or folder.resolve().name)
    text = stored.text if (stored := store.task(text)) else text
    objects = checked_names(labels.values())
    spellings = {spelling_key(name): name for name in objects}
    loose_keys = Counter(map(name_key, objects))
    earlier = (run.id for run in store.runs() if run.task.text == text and not run.started_at)
    run = Run(next(earlier, _identifier("folders", task_key(text))), Task(text, objects), 0)

    def pictured() -> Iterator[tuple[Example, bytes]]:
        ids = set()
        for done, (path, label) in enumerate(labels.items(), 1):
            progress.step("Importing", done, len(labels))
            try:
                jpeg = to_jpeg(reduced_photo(read_picture(path)))
            except SourceError as error:
                progress.note(f"Skipped: {error}")
                continue
            name = spellings[spelling_key(label)]
            key = name_key(name) if loose_keys[name_key(name)] == 1 else spelling_key(name)
            example = Example(
                id=_identifier(run.id, digest(jpeg), key),
                task=task_key(text),
                frame=valid_text(path.relative_to(folder).as_posix()),
                box=Box(0, 0, *jpeg_size(jpeg)),
                whole_frame=True,
                guess="",
                verdict=Verdict.NAMED,
                name=name,
                run=run.id,
                picture=digest(jpeg),
            )
            if example.id not in ids:  # A second copy of a picture adds nothing.
                ids.add(example.id)
                yield example, jpeg
        if not ids:
            raise SourceError(f"No picture in {folder} can be read. Copy them again.")

    return merge(store, [run], pictured())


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
    images = {}
    annotations = []
    names = sorted(known.name for known in count_classes(e for e in examples if e.kind == "object"))
    categories = {name: number for number, name in enumerate(names, 1)}
    with new_folder(folder) as draft:
        (draft / "images").mkdir()
        for number, (example, name, jpeg) in enumerate(_named(store, examples), 1):
            if example.picture not in images:
                file_name = f"images/{example.picture[: 2 * SHORT_ID]}.jpg"
                (draft / file_name).write_bytes(jpeg)
                size = dict(zip(("width", "height"), jpeg_size(jpeg), strict=True))
                images[example.picture] = {"id": number, "file_name": file_name, **size}
            x1, y1, x2, y2 = example.box
            annotations.append(
                {
                    "id": number,
                    "image_id": images[example.picture]["id"],
                    "category_id": categories[name],
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "area": (x2 - x1) * (y2 - y1),
                    "iscrowd": 0,
                }
            )
        coco = {
            "images": list(images.values()),
            "annotations": annotations,
            "categories": [{"id": number, "name": name} for name, number in categories.items()],
        }
        (draft / "annotations.json").write_text(json.dumps(coco))
    return len(annotations)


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


def _named(store: Store, examples: list[Example]) -> Iterator[tuple[Example, str, bytes]]:
    """Yield each example that names an object, with its class's one spelling and its frame."""
    named = [example for example in examples if example.name and example.kind == "object"]
    spellings = {spelling_key(known.name): known.name for known in count_classes(named)}
    for example, jpeg in store.with_jpegs(named):
        yield example, spellings[spelling_key(example.name or "")], jpeg


def _class_name(folder: str) -> str:
    try:
        return checked_name(folder)
    except TaskError as error:
        raise TaskError(f'The folder "{folder}" cannot name a class. {error}') from error


def _identifier(*parts: str) -> str:
    """Return an id that is the same on every robot, so that importing twice adds nothing."""
    return digest(" ".join(parts).encode())[:32]
