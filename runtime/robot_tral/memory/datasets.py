"""The memory as other tools' data: class folders in and out, COCO boxes, and the log as CSV."""

import json
from datetime import datetime, timezone
from pathlib import Path
from urllib.parse import unquote

from robot_tral.boxes import Box
from robot_tral.errors import SourceError, TaskError
from robot_tral.files import file_name_for, new_folder, write_table
from robot_tral.imaging import jpeg_size, read_picture, to_jpeg
from robot_tral.memory.lesson import MAX_EXAMPLES
from robot_tral.memory.merging import Imported, merge
from robot_tral.memory.store import Store, digest
from robot_tral.progress import Progress
from robot_tral.records import SHORT_ID, Example, Run, Task, Verdict
from robot_tral.sources.pictures import list_pictures
from robot_tral.tasks.names import checked_name, checked_names, checked_task, name_key, task_key

_IMPORTED_SIDE = 640
LOG_COLUMNS = (
    "run",
    "task",
    "example",
    "kind",
    "question",
    "guess",
    "answer",
    "asked_at",
    "seconds",
)


def import_class_folders(
    store: Store, folder: Path, task: str | None, progress: Progress
) -> Imported:
    """Each picture becomes a whole-frame example of the class that its folder names."""
    if any(b'"annotations"' in file.read_bytes() for file in folder.glob("*.json")):
        raise SourceError(f"{folder} holds COCO boxes. Give class folders, or a lesson file.")
    pictures = list_pictures(folder, progress)
    paths = [path for path in pictures if path.parent != folder]
    if not 0 < len(paths) <= MAX_EXAMPLES:
        raise SourceError(
            f"{folder} has {len(paths):,} pictures in subfolders. "
            f"Give 1 to {MAX_EXAMPLES:,}, with a folder for each class."
        )
    if loose := len(pictures) - len(paths):
        progress.note(f"Skipped: {loose:,} of the pictures, since no class folder holds them.")
    labels = {path: _class_name(path.relative_to(folder).parts[0]) for path in paths}
    text = checked_task(task or folder.resolve().name)
    taught = Task(text, checked_names(labels.values()))
    spellings = {name_key(name): name for name in taught.objects}
    run = Run(_identifier("folders", task_key(text)), taught, 0)

    examples, origins = {}, {}
    for done, (path, name) in enumerate(labels.items(), 1):
        progress.step("Reading", done, len(labels))
        try:
            jpeg = _reduced_jpeg(path)
        except SourceError as error:
            progress.note(f"Skipped: {error}")
            continue
        picture, key = digest(jpeg), name_key(name)
        identifier, origins[picture] = _identifier(run.id, picture, key), path
        frame = path.relative_to(folder).as_posix().encode(errors="replace").decode()
        examples[identifier] = Example(
            id=identifier,
            task=task_key(text),
            frame=frame,
            box=Box(0, 0, *jpeg_size(jpeg)),
            whole_frame=True,
            guess="",
            verdict=Verdict.NAMED,
            name=spellings[key],
            run=run.id,
            picture=picture,
        )
    if not examples:
        raise SourceError(f"No picture in {folder} can be read. Copy them again.")
    # Read twice, since thousands of pictures would not fit in memory.
    return merge(
        store, [run], list(examples.values()), lambda e: _reduced_jpeg(origins[e.picture]), progress
    )


def write_class_folders(store: Store, folder: Path, examples: list[Example]) -> int:
    named = _by_class(store, examples)
    with new_folder(folder) as draft:
        for example, name in named:
            (own := draft / file_name_for(name)).mkdir(exist_ok=True)
            jpeg = store.jpeg(example)
            crop = jpeg if example.whole_frame else to_jpeg(read_picture(jpeg).crop(example.box))
            (own / f"{example.id[: 2 * SHORT_ID]}.jpg").write_bytes(crop)
    return len(named)


def write_coco(store: Store, folder: Path, examples: list[Example]) -> int:
    named, images, annotations = _by_class(store, examples), {}, []
    categories = {name: number for number, name in enumerate(sorted({n for _, n in named}), 1)}
    with new_folder(folder) as draft:
        (draft / "images").mkdir()
        for number, (example, name) in enumerate(named, 1):
            if example.picture not in images:
                file_name, jpeg = (
                    f"images/{example.picture[: 2 * SHORT_ID]}.jpg",
                    store.jpeg(example),
                )
                (draft / file_name).write_bytes(jpeg)
                width, height = jpeg_size(jpeg)
                images[example.picture] = {
                    "id": number,
                    "file_name": file_name,
                    "width": width,
                    "height": height,
                }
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
    return len(named)


def write_log(store: Store, path: Path, runs: list[Run]) -> int:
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
    write_table(path, LOG_COLUMNS, rows)
    return len(rows)


def _by_class(store: Store, examples: list[Example]) -> list[tuple[Example, str]]:
    """The examples that name an object, each with its class's one spelling."""
    spellings = {name_key(known.name): known.name for known in store.contents().classes}
    return [(e, spellings[name_key(e.name)]) for e in examples if e.name and e.kind == "object"]


def _class_name(folder: str) -> str:
    try:
        return checked_name(unquote(folder))
    except TaskError as error:
        raise TaskError(f'The folder "{folder}" cannot name a class. {error}') from error


def _reduced_jpeg(path: Path) -> bytes:
    picture = read_picture(path)
    scale = _IMPORTED_SIDE / min(picture.size)
    picture.thumbnail((scale * picture.width, scale * picture.height))
    return to_jpeg(picture)


def _identifier(*parts: str) -> str:
    """The same on every robot, so that importing twice adds nothing."""
    return digest(" ".join(parts).encode())[:32]
