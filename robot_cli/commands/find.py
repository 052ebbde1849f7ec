"""robot-tral find"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.output import centimetres, count, emit, metres, say, tell

if TYPE_CHECKING:
    from robot_tral import Found, Result

NOT_SEEN = 3  # The exit code of a wait in vain. A fault has 1, and a wrong command line 2.


def find(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help='Report only these, such as bowl or "red mug".'),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Default: the last task taught.")
    ] = None,
    source: options.Source = None,
    topic: options.Topic = None,
    rotate: options.Rotate = 0,
    whole_frame: options.WholeFrame = None,
    include_rejected: Annotated[
        bool, typer.Option("--all", help="Also report objects that are not the task's.")
    ] = False,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="Report objects from this confidence, 0 to 1. Default: 0.6."
        ),
    ] = None,
    masks: Annotated[bool, typer.Option("--masks", help="Outline each object.")] = False,
    remember: options.Remember = False,
    map_frame: options.MapFrame = None,
    wait: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help=f"Print only the first sighting, and exit. Without one, exit with {NOT_SEEN}.",
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each frame's result into this folder.")
    ] = None,
    head: options.Head = "default",
    device: options.Device = None,
    threads: options.Threads = None,
    models: options.Models = None,
    memory: options.Memory = None,
    json: options.Json = False,
) -> None:
    """Report where the task's objects are, a line for each frame."""
    from robot_cli.progress import ShownProgress
    from robot_tral import Robot, draw_result

    with (
        closing(ShownProgress()) as progress,
        Robot(models, memory, progress, device=device, threads=threads) as robot,
    ):
        results = robot.find(
            *names or (),
            source=source,
            task=task,
            whole_frame=whole_frame,
            include_rejected=include_rejected,
            head=head,
            topic=topic,
            rotate=rotate,
            min_confidence=min_confidence,
            masks=masks and wait is None,
            remember=remember,
            map_frame=map_frame,
            timeout=wait,
        )
        stems: Counter[str] = Counter()

        def report(result: "Result") -> None:
            if save:
                save.mkdir(parents=True, exist_ok=True)
                draw_result(result).save(save / _file_name(result.frame, stems), quality=90)
            if json:
                objects = [found.as_json() for found in result.objects]
                emit(frame=result.frame, objects=objects, time=result.time, dropped=result.dropped)
            else:
                listed = " | ".join(map(_as_text, result.objects))
                say(f"{result.frame}: {listed or 'nothing found'}")

        with closing(results):
            if wait is None:
                for result in results:
                    report(result)
            else:
                sighting = _first_sighting(results)
                report(robot.with_masks(sighting) if masks else sighting)


def _first_sighting(results: Iterable["Result"]) -> "Result":
    searched = 0
    for result in results:
        if any(found.name for found in result.objects):
            return result
        searched += 1
    tell(f"Not seen in {count(searched, 'frame')}." if searched else "No frame came in time.")
    raise typer.Exit(NOT_SEEN)


def _as_text(found: "Found") -> str:
    name = found.name or f"(other; nearest {found.best})"
    parts = [name, f"{found.confidence:.2f}", f"box {','.join(map(str, found.box))}"]
    if found.mask is not None:
        parts.append(f"mask {found.mask.sum()} px")
    if found.position and found.size:
        parts.append(f"at {metres(found.position)}  size {centimetres(found.size)}")
    return "  ".join(parts)


def _file_name(frame: str, stems: Counter[str]) -> str:
    """Never the name of the picture itself, nor of an earlier frame from another subfolder."""
    from robot_tral.tasks.names import tidy

    if numbered := re.fullmatch(r"(.*)#(\d+)", frame):
        return f"{tidy(Path(numbered[1]).stem)[:50]}-{int(numbered[2]):06}.found.jpg"
    stem = tidy(Path(frame).stem)[:50]
    stems[stem] += 1
    return f"{stem}.found{'' if stems[stem] == 1 else f'-{stems[stem]}'}.jpg"
