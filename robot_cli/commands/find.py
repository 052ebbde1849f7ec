"""robot-tral find"""

import re
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.output import emit, say

if TYPE_CHECKING:
    from robot_tral import Found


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
        )
        stems: Counter[str] = Counter()
        with closing(results):
            for result in results:
                if save:
                    save.mkdir(parents=True, exist_ok=True)
                    draw_result(result).save(save / _file_name(result.frame, stems), quality=90)
                if json:
                    objects = [_as_json(found) for found in result.objects]
                    emit(
                        frame=result.frame,
                        objects=objects,
                        time=result.time,
                        dropped=result.dropped,
                    )
                else:
                    listed = " | ".join(map(_as_text, result.objects))
                    say(f"{result.frame}: {listed or 'nothing found'}")


def _as_json(found: "Found") -> dict[str, object]:
    confidence = float(f"{found.confidence:.6g}")
    words = {"colour": found.colour, "shape": found.shape}
    return {
        **{"name": found.name, "best": found.best, "confidence": confidence, "box": found.box},
        "track": found.track,
        **{kind: word for kind, word in words.items() if word},
    }


def _as_text(found: "Found") -> str:
    name = found.name or f"(other; nearest {found.best})"
    return f"{name}  {found.confidence:.2f}  box {','.join(map(str, found.box))}"


def _file_name(frame: str, stems: Counter[str]) -> str:
    """Never the name of the picture itself, nor of an earlier frame from another subfolder."""
    from robot_tral.tasks.names import tidy

    if numbered := re.fullmatch(r"(.*)#(\d+)", frame):
        return f"{tidy(Path(numbered[1]).stem)[:50]}-{int(numbered[2]):06}.found.jpg"
    stem = tidy(Path(frame).stem)[:50]
    stems[stem] += 1
    return f"{stem}.found{'' if stems[stem] == 1 else f'-{stems[stem]}'}.jpg"
