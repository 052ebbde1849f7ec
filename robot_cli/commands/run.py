"""robot-tral run"""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options

if TYPE_CHECKING:
    from robot_tral.records import Scope


def run(
    task: options.TaskText,
    objects: options.Objects = None,
    source: options.Source = None,
    topic: options.Topic = None,
    rotate: options.Rotate = 0,
    budget: options.Budget = None,
    ask: Annotated[
        str | None,
        typer.Option(
            metavar="KINDS",
            help="Besides objects: colour, shape. Default: both at a terminal, and else neither.",
        ),
    ] = None,
    facing: Annotated[
        bool,
        typer.Option("--facing", help="Say left and right as a person facing the robot would."),
    ] = False,
    strategy: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="How to choose: default, clip-sim, random or uncertainty."
        ),
    ] = "default",
    head: options.Head = "default",
    whole_frame: options.WholeFrame = None,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Teach a task's objects by answering questions."""
    from robot_cli.console import ConsoleTeacher, agree_on_objects, say_particular
    from robot_cli.json_teacher import JsonTeacher
    from robot_cli.pictures import PictureFiles, Screen
    from robot_cli.progress import ShownProgress
    from robot_tral import Memory, Robot
    from robot_tral.sources import open_source
    from robot_tral.tasks.names import checked_task, spelling_key

    task = checked_task(task)
    with (
        closing(ShownProgress()) as progress,
        Robot(models, memory, progress, device=device, threads=threads) as robot,
    ):
        # Opened first, so that nobody edits a list only to hear that there is no camera.
        frames = None
        if budget != 0 or source:
            frames = open_source(source, progress, topic=topic, rotate=rotate, sampled=True)
        names: str | tuple[str, ...] | None = objects
        scopes: dict[str, Scope] = {}
        if objects is None and not json:
            proposed = robot.objects_for(task)
            with Memory(robot.memory) as opened:
                stored = opened.chosen_scopes()
            if (agreed := agree_on_objects(task, proposed, stored)) is None:
                return
            names, scopes = agreed
            if (now := robot.objects_for(task)) != proposed:  # Another teacher has changed it.
                kept = [name for name in names if name in now or name not in proposed]
                names = (*kept, *(name for name in now if name not in proposed))
        teaching = robot.teach(
            task,
            source=frames,
            objects=names if names != () else None,
            budget=budget,
            strategy=strategy,
            head=head,
            whole_frame=whole_frame,
            ask=ask or ("colour,shape" if sys.stdin.isatty() and not json else "object"),
            facing=facing,
        )
        for name in teaching.task.objects:
            if scope := scopes.get(spelling_key(name)):
                teaching.set_scope(name, scope)
        if objects is not None and not json:
            say_particular(teaching.particular(teaching.task.objects))
        teacher = (
            JsonTeacher(teaching, PictureFiles(robot.memory))
            if json
            else ConsoleTeacher(teaching, Screen(robot.memory))
        )
        try:
            teacher.teach()
        except KeyboardInterrupt:
            progress.close()
            print(file=sys.stderr)
            teacher.finish()
            raise
        teacher.finish()
