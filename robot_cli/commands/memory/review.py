"""robot-tral memory review"""

from contextlib import closing
from typing import Annotated

import typer

from robot_cli import options
from robot_cli.commands.memory.look import as_json
from robot_cli.output import emit, say


def review(
    top: Annotated[
        int | None, typer.Option(metavar="N", help="How many answers. Default: a fifth.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only this task's answers.")
    ] = None,
    only_list: Annotated[bool, typer.Option("--list", help="List them, and ask nothing.")] = False,
    device: options.Device = None,
    threads: options.Threads = None,
    memory: options.Memory = None,
    models: options.Models = None,
    json: options.Json = False,
) -> None:
    """Ask again about the answers that are most at odds with the rest."""
    from robot_cli.console import Console
    from robot_cli.json_teacher import Pipes
    from robot_cli.pictures import PictureFiles, Screen
    from robot_cli.progress import ShownProgress
    from robot_tral import Robot
    from robot_tral.dialogue import converse
    from robot_tral.records import SHORT_ID

    with (
        closing(ShownProgress()) as progress,
        Robot(models, memory, progress, device=device, threads=threads) as robot,
    ):
        session = robot.review(task=task, top=top)
        if only_list:
            for doubt in session.doubts:
                example = doubt.example
                if json:
                    emit(**as_json(example), agreement=round(doubt.agreement, 4), guess=doubt.guess)
                else:
                    said = f"{example.describe()}  ({example.frame})"
                    say(f"{example.id[:SHORT_ID]}  {doubt.agreement:.2f}  {said}")
        elif json:

            def example_keys() -> dict[str, object]:
                return {"example": session.doubt and as_json(session.doubt.example)}

            converse(session, Pipes(PictureFiles(robot.memory), example_keys))
            emit(event="done", answers=session.answers)
        else:
            Console(session, Screen(robot.memory)).converse()
            say("The review is over." if session.doubts else "There is nothing to review.")
