"""robot-tral where"""

import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.output import centimetres, count, emit, metres, say

if TYPE_CHECKING:
    from robot_tral import Memory, Remembered

_MOST_SHOWN = 12  # Objects in words and pictures. JSON has all.
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def where(
    name: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help='Such as mug or "Sam\'s mug". Default: everything.'),
    ] = None,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Say where and when an object was last seen. It needs no camera and no models."""
    from robot_tral import Memory

    typed = " ".join(name) if name else None
    with Memory(memory) as opened:
        objects = opened.where(typed, include_unsure=True)
        if json:
            emit(
                objects=[each.as_json() for each in objects if each.is_sure],
                unsure=[each.as_json() for each in objects if not each.is_sure],
            )
        elif objects:
            _show(opened, objects)
        elif known := sorted({each.name for each in opened.where(include_unsure=True)}):
            say(f'"{typed}" has not been seen. The map has: {", ".join(known)}.')
        else:
            say("The object map is empty. `find --remember`, `serve` and `ros` fill it.")


def _show(memory: "Memory", objects: list["Remembered"]) -> None:
    from robot_tral.files import replacing
    from robot_tral.mapping.store import ObjectMap
    from robot_tral.memory.sheets import SHEET_COLUMNS, tiled

    shown = objects[:_MOST_SHOWN]
    tiles = [(each.picture, (f"{number}. ", each.name)) for number, each in enumerate(shown, 1)]
    if sys.stdout.isatty():
        from robot_cli.pictures import show_in_cells

        show_in_cells([picture for picture, _ in tiles])
    for number, each in enumerate(shown, 1):
        say(f"{number}. {each.name}{'' if each.is_sure else ' (not sure)'}: {_in_words(each)}")
    if len(objects) > len(shown):
        say(f"There are {len(objects) - len(shown)} more, which --json lists.")
    with suppress(OSError):  # The words still answer on a full or read-only disk.
        with replacing(path := ObjectMap(memory.folder).sheet) as file:
            tiled(tiles, min(len(tiles), SHEET_COLUMNS)).save(file, "JPEG", quality=90)
        say(f"Picture: {path}")


def _in_words(seen: "Remembered") -> str:
    from robot_tral.mapping.entry import is_date

    place = f"in {seen.frame}, box {','.join(map(str, seen.box))}"
    if seen.position and seen.size:
        place = f"at {metres(seen.position)} in {seen.frame_id}, about {centimetres(seen.size)}"
    if is_date(seen.time):
        when = f"{_ago(seen.time)} ({datetime.fromtimestamp(seen.time):%Y-%m-%d %H:%M:%S})"
    else:
        when = (
            f"at {seen.time:.1f} s on its source's clock, which was read {_ago(seen.recorded_at)}"
        )
    return f"{place}. Last seen {when}, with {count(seen.sightings, 'sighting')} in all."


def _ago(moment: float) -> str:
    seconds = time.time() - moment
    past = (count(int(seconds // n), unit) + " ago" for unit, n in _UNITS.items() if seconds >= n)
    return next(past, "just now")
