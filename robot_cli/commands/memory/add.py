"""robot-tral memory add"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from robot_cli import options
from robot_cli.output import count, emit, say


def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What the photos show.")],
    pictures: Annotated[
        list[Path], typer.Argument(metavar="PICTURE...", help="Photos, or folders of them.")
    ],
    box: Annotated[
        str | None,
        typer.Option(
            metavar="x1,y1,x2,y2",
            help="Where it is, in pixels; x,y takes the object there. Default: the main object.",
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The task that it joins. Default: the last one taught."),
    ] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Teach an object from photos."""
    from robot_cli.pictures import Screen
    from robot_cli.progress import ShownProgress
    from robot_tral import Robot
    from robot_tral.records import SHORT_ID
    from robot_tral.teaching.commands import parse_place

    place = None if box is None else parse_place(box)
    with (
        closing(ShownProgress()) as progress,
        Robot(models, memory, progress, device=device, threads=threads) as robot,
    ):
        added = robot.add(name, *pictures, box=place, task=task)
        contents = robot.contents()
    name, task = added[0].example.name or name, contents.tasks[0].text
    if json:
        examples = [{"id": e.example.id, "frame": e.shown.frame, "box": e.box} for e in added]
        emit(event="added", name=name, task=task, examples=examples, answers=contents.answers)
        return
    screen = Screen(robot.memory)
    for each in added:
        screen.show(each.shown)
        taken = ",".join(map(str, each.box))
        say(f"{each.shown.frame}: took the box {taken}, as example {each.example.id[:SHORT_ID]}.")
    say(f'Added {count(len(added), "example")} of "{name}" to "{task}".')
    say("If a box is wrong, run `robot-tral memory forget ID`, and add the photo with --box.")
    say("Similar things may pass for it until you refuse some. Next: `robot-tral run` or `serve`.")
