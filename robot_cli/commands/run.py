"""robot-tral run"""

import math
import sys
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options

if TYPE_CHECKING:
    from robot_tral import Robot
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
    web: Annotated[
        bool, typer.Option("--web", help="Also serve the teaching page, on the same session.")
    ] = False,
    host: options.Host = options.LOOPBACK,
    port: options.Port = options.PORT,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Teach a task's objects by answering questions."""
    from robot_cli.console import ConsoleTeacher, say_particular
    from robot_cli.json_teacher import JsonTeacher
    from robot_cli.pictures import PictureFiles, Screen
    from robot_cli.progress import ShownProgress
    from robot_tral import Robot, TaskError
    from robot_tral.sources import SourceLike, open_source
    from robot_tral.tasks.names import checked_task, spelling_key
    from robot_tral.teaching.options import PATIENCE
    from robot_tral.web import require_web
    from robot_tral.web.shared import SharedSession, WatchedProgress

    task = checked_task(task)
    with ExitStack() as stack:
        if web:
            require_web()
            from robot_cli.links import announce
            from robot_tral.web.server import listen, serving

            listener = stack.enter_context(listen(host, port))
        elif (host, port) != (options.LOOPBACK, options.PORT):
            raise TaskError("--host and --port are for the page. Give --web too.")
        shown = stack.enter_context(closing(ShownProgress()))
        progress = WatchedProgress(shown)
        robot = stack.enter_context(Robot(models, memory, progress, device=device, threads=threads))
        # Opened first, so that nobody edits a list only to hear that there is no camera.
        opener = partial(open_source, source, topic=topic, rotate=rotate, sampled=True)
        frames: SourceLike = None
        if web:
            session = stack.enter_context(closing(SharedSession(robot, progress, opener)))
            frames = session.source()
        elif budget != 0 or source:
            frames = opener(progress)
        agreed = _agree(robot, task) if objects is None and not json else (objects, {})
        if agreed is None:
            return
        names, scopes = agreed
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
            patience=math.inf if web else PATIENCE,
        )
        for name in teaching.task.objects:
            if scope := scopes.get(spelling_key(name)):
                teaching.set_scope(name, scope)
        if objects is not None and not json:
            say_particular(teaching.particular(teaching.task.objects))
        link = None
        if web:
            session.attach(teaching)
            announce(links := stack.enter_context(serving(session, listener)), as_json=json)
            link = links.urls[0]
        teacher = (
            JsonTeacher(teaching, PictureFiles(robot.memory), is_shared=web)
            if json
            else ConsoleTeacher(teaching, Screen(robot.memory), link)
        )
        try:
            teacher.teach()
        except KeyboardInterrupt:
            shown.close()
            print(file=sys.stderr)
            teacher.finish()
            raise
        teacher.finish()


def _agree(robot: "Robot", task: str) -> "tuple[tuple[str, ...], dict[str, Scope]] | None":
    """Return the objects and scopes as the person leaves them, or None if they quit."""
    from robot_cli.console import agree_on_objects
    from robot_tral import Memory
    from robot_tral.tasks.names import find_task

    plan = robot.plan(task)
    proposed = plan.names
    with Memory(robot.memory) as opened:
        stored = opened.chosen_scopes()
    if (agreed := agree_on_objects(plan, stored)) is None:
        return None
    names, scopes = agreed
    taught = {each.text: each.objects for each in robot.contents().tasks}
    now = taught.get(find_task(task, taught) or "", proposed)
    if now != proposed:  # Another teacher has changed it.
        kept = [name for name in names if name in now or name not in proposed]
        names = (*kept, *(name for name in now if name not in proposed))
    return names, scopes
