"""robot-tral plan"""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.output import emit, marked, say, tell

if TYPE_CHECKING:
    from robot_tral import Task


def plan(
    task: options.TaskText,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="List exactly N objects, however unsure.")
    ] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """List the objects that a task needs, best first."""
    import robot_tral
    from robot_cli.progress import ShownProgress
    from robot_tral.tasks.scope import inferred_scope

    taught = _taught_tasks(memory)
    with closing(ShownProgress()) as progress:
        result = robot_tral.plan(
            task, top, models, taught=taught, device=device, threads=threads, progress=progress
        )
    if json:
        emit(**asdict(result))
        return
    for note in result.notes:
        tell(note)
    if not result.understood:
        tell(f"{result.doubt} Name its objects with `run --objects a,b`.")
    for planned in result.objects:
        say(f"{planned.score:.2f}  {marked(planned.name, inferred_scope(planned.name))}")


def _taught_tasks(memory: Path | None) -> "list[Task]":
    """Return the memory's tasks, the latest first. A plan can do without them."""
    from robot_tral import Memory, StorageError

    try:
        with Memory(memory) as opened:
            return list(dict.fromkeys(run.task for run in reversed(opened.runs())))
    except StorageError as error:
        tell(f"Planning without your earlier lists. {error}")
        return []
