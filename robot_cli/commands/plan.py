"""robot-tral plan"""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from robot_cli import options
from robot_cli.output import emit, marked, say, tell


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

    with closing(ShownProgress()) as progress, robot_tral.Memory(memory) as opened:
        taught = opened.contents().tasks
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
