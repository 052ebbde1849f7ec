"""robot-tral memory export, and import"""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from robot_cli import options
from robot_cli.output import count, emit, say, tell


def export(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, or a new folder.")],
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="lesson, folders, coco, yolo, or csv for the log. "
            "Default: lesson, or csv for PATH.csv.",
        ),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only this task's answers.")
    ] = None,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Write a lesson file for another robot, a data set, or the log of questions."""
    from robot_tral import Memory

    with Memory(memory) as opened:
        written = opened.export(path, format, task=task)
    if json:
        emit(event="exported", path=str(path), answers=written)
    else:
        noun = "line" if (format or path.suffix[1:]).lower() == "csv" else "answer"
        say(f"Wrote {count(written, noun)} to {path}.")


def import_(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A lesson file, class folders, COCO or YOLO.")
    ],
    task: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The task for a data set. Default: its folder's name."),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Of a data set: train, val, test or all. Default: train."
        ),
    ] = None,
    whole_frame: Annotated[
        bool,
        typer.Option(
            "--whole-frame",
            help="Learn class folders for whole pictures and not scenes, which is far quicker.",
        ),
    ] = False,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Merge another robot's lesson file, or learn from a labelled data set."""
    from robot_cli.progress import ShownProgress
    from robot_tral import Memory
    from robot_tral.engines.manifest import MANIFEST_NAME
    from robot_tral.folders import models_folder

    if device:
        from robot_tral.engines.loader import choose_device

        choose_device(device)  # A typo should not wait for the import.
    with closing(ShownProgress()) as progress, Memory(memory, progress) as opened:
        imported = opened.merge(path, task=task, split=split, whole_frame=whole_frame)
        held = opened.contents().answers
    if json:
        emit(event="imported", **asdict(imported), answers=held)
    else:
        for conflict in imported.conflicts:
            say(f"Conflict: {conflict}")
        added = count(imported.added, "answer")
        say(f"Added {added} and updated {imported.updated}. The memory holds {held}.")
    if ((bundle := models_folder(models)) / MANIFEST_NAME).exists():
        _embed(models, memory, device, threads)
    else:
        tell(f"There is no bundle in {bundle}, so the first `find` will embed these answers.")


def _embed(
    models: Path | None, memory: Path | None, device: str | None, threads: int | None
) -> None:
    from robot_cli.progress import ShownProgress
    from robot_tral import BundleError, EngineError, Robot

    try:
        with (
            closing(ShownProgress()) as progress,
            Robot(models, memory, progress, device=device, threads=threads) as robot,
        ):
            robot.prepare()
    except (BundleError, EngineError) as error:
        tell(f"The answers are saved, but the first `find` will have to embed them. {error}")
    except KeyboardInterrupt:
        tell("The answers are saved. Run the import again to embed the rest.")
        raise
