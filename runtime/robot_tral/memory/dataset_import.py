"""Turn a data set's labels into answers, as if a person had named each box or photo."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from robot_tral.boxes import Box
from robot_tral.choices import choose
from robot_tral.datasets import UNSPLIT, DatasetError, Item, Label, Layout, open_dataset
from robot_tral.datasets.splits import split_of
from robot_tral.errors import SourceError, TaskError
from robot_tral.files import valid_text
from robot_tral.imaging import read_picture, reduced_photo, to_jpeg
from robot_tral.memory.lesson import MAX_EXAMPLES
from robot_tral.memory.merging import Imported, merge
from robot_tral.memory.store import Store, digest
from robot_tral.progress import Progress
from robot_tral.records import Example, Run, Task, Verdict
from robot_tral.tasks.names import (
    checked_name,
    checked_names,
    checked_task,
    name_key,
    spelling_key,
    task_key,
)


def import_dataset(
    store: Store,
    path: Path,
    task: str | None,
    split: str | None,
    progress: Progress,
    *,
    whole_frame: bool = False,
) -> Imported:
    """Import one split of a data set as `task`, and return what changed.

    Every label is read and checked before anything is stored.
    """
    layout = open_dataset(path, progress, MAX_EXAMPLES)
    splits = _chosen_splits(layout, split)
    items = [item for name in splits for item in layout.splits[name]() if item.labels]
    labels = [label for item in items for label in item.labels]
    if not labels:
        raise DatasetError(
            f"No picture to import from {path} has a label. "
            "Check that its labels are filled in, and that they name its pictures."
        )
    if len(labels) > MAX_EXAMPLES:
        raise DatasetError(f"{path} has over {MAX_EXAMPLES:,} photos or boxes. Give a part of it.")
    names = {name: _class_name(name) for name in dict.fromkeys(label.name for label in labels)}
    run = _run(store, task or layout.folder.resolve().name, checked_names(names.values()))
    if whole_frame and labels[0].box:
        raise DatasetError(f"{path} has boxes, so it is of scenes. Leave out --whole-frame.")
    if stored := store.task(run.task.text):
        if whole_frame and not stored.whole_frame:
            progress.note(
                f'"{stored.text}" stays a task for scenes. --whole-frame is for a new one.'
            )
        whole_frame = stored.whole_frame
        if {*map(spelling_key, run.task.objects)} <= {*map(spelling_key, stored.objects)}:
            run = replace(run, task=stored)  # So that its objects keep their order.
    run = replace(run, task=replace(run.task, whole_frame=whole_frame))
    spellings = {spelling_key(name): name for name in run.task.objects}
    names = {given: spellings[spelling_key(name)] for given, name in names.items()}

    imported = merge(
        store, [run], _examples(items, names, run, layout.folder, progress), only_adds=True
    )
    left_out = tuple(name for name in layout.splits if name not in splits)
    part = "" if splits == (UNSPLIT,) else f" ({', '.join(splits)})"
    pictures = f"{len(items):,} {'picture' if len(items) == 1 else 'pictures'}"
    boxes = f" with {len(labels):,} {'box' if len(labels) == 1 else 'boxes'}"
    progress.inform(f"Read {layout.format}{part}: {pictures}{boxes if labels[0].box else ''}.")
    if left_out and split is None:
        progress.note(
            f"Left out {' and '.join(left_out)}, for testing. Give --split all for everything."
        )
    return replace(imported, splits=splits, left_out=left_out)


def _chosen_splits(layout: Layout, typed: str | None) -> tuple[str, ...]:
    """Return the splits that `typed` means, or by default the one to learn from."""
    splits = tuple(layout.splits)
    if typed is None:
        return splits[:1]
    choices = {**{name: (name,) for name in splits}, UNSPLIT: splits}
    return choose("split", split_of(typed) or typed, choices)


def _run(store: Store, task: str, objects: tuple[str, ...]) -> Run:
    """Return the one run that holds everything that a task has from data sets."""
    text = checked_task(task)
    text = stored.text if (stored := store.task(text)) else text
    earlier = (run.id for run in store.runs() if run.task.text == text and not run.started_at)
    return Run(next(earlier, _identifier("folders", task_key(text))), Task(text, objects), 0)


def _examples(
    items: list[Item], names: dict[str, str], run: Run, folder: Path, progress: Progress
) -> Iterator[tuple[Example, bytes]]:
    """Yield an example for each label, with its JPEG. `names` gives each label's class."""
    loose_keys = Counter(map(name_key, run.task.objects))
    ids = set()
    for done, item in enumerate(items, 1):
        progress.step("Importing", done, len(items))
        try:
            picture = read_picture(item.picture)
        except SourceError as error:
            progress.note(f"Skipped: {error}")
            continue
        is_photo = item.labels[0].box is None
        picture = reduced_photo(picture) if is_photo else picture
        sha256 = digest(jpeg := to_jpeg(picture))
        for label in item.labels:
            if (box := _pixel_box(label, picture.size)) is None:
                progress.note(f'Skipped: a box of "{label.name}" covers no pixel of {item.name}.')
                continue
            name = names[label.name]
            key = name_key(name) if loose_keys[name_key(name)] == 1 else spelling_key(name)
            example = Example(
                id=_identifier(run.id, sha256, key, *(() if is_photo else map(str, box))),
                task=task_key(run.task.text),
                frame=valid_text(item.name.removeprefix(f"{folder}/")),
                box=box,
                whole_frame=is_photo,
                guess="",
                verdict=Verdict.NAMED,
                name=name,
                run=run.id,
                picture=sha256,
            )
            if example.id not in ids:  # A second copy of a picture or a box adds nothing.
                ids.add(example.id)
                yield example, jpeg
    if not ids:
        raise DatasetError(f"No labelled picture in {folder} can be used. Copy them again.")


def _pixel_box(label: Label, size: tuple[int, int]) -> Box | None:
    """Return the whole pixels of the picture that a label covers, or None if there are none."""
    corners = zip(label.box or (0, 0, *size), size * 2, strict=True)
    box = Box(*(round(min(max(value, 0), side)) for value, side in corners))
    return box if box.x1 < box.x2 and box.y1 < box.y2 else None


def _class_name(given: str) -> str:
    try:
        return checked_name(given)
    except TaskError as error:
        raise TaskError(f'The data set\'s "{given[:80]}" cannot name a class. {error}') from error


def _identifier(*parts: str) -> str:
    """Return an id that is the same on every robot, so that importing twice adds nothing."""
    return digest(" ".join(parts).encode())[:32]
