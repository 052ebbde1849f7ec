"""robot-tral memory list, and show"""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.output import count, emit, marked, say

if TYPE_CHECKING:
    from robot_tral import Example

# How many examples go on one sheet at a terminal, and in a file. By judgement.
_ON_A_SCREEN = 12
_ON_A_SHEET = 120
Kind = Annotated[
    str | None,
    typer.Option(
        "--kind", metavar="KIND", help="object, colour or shape, for a name such as orange."
    ),
]


def list_contents(
    examples: Annotated[
        bool, typer.Option("--examples", help="List each answer, with its id.")
    ] = False,
    runs: Annotated[
        bool, typer.Option("--runs", help="List each teaching run, with its id.")
    ] = False,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Count the answers, and list the classes and tasks."""
    from robot_tral import Memory
    from robot_tral.records import SHORT_ID

    with Memory(memory) as opened:
        contents = opened.contents()
        listed_runs = opened.runs() if runs else []
        listed = opened.examples() if examples else []
    if json:
        extra: dict[str, object] = {"examples": [as_json(e) for e in listed]} if examples else {}
        emit(
            **asdict(contents),
            **extra,
            **({"runs": [asdict(r) for r in listed_runs]} if runs else {}),
        )
        return
    say(f"{count(contents.answers, 'answer')} in {opened.folder}")
    for known in contents.classes:
        say(f"{known.examples:5}  {marked(known.name, known.scope)}")
    if contents.words:
        say(f"Colours and shapes: {', '.join(word.name for word in contents.words)}")
    for task in contents.tasks:
        say(f'Task "{task.text}": {", ".join(task.objects)}')
    for run in listed_runs:
        when = (
            f"{datetime.fromtimestamp(run.started_at):%Y-%m-%d %H:%M}"
            if run.started_at
            else "from folders"
        )
        say(f'Run {run.id[:SHORT_ID]}  {when}  "{run.task.text}"')
    for example in listed:
        say(f"{example.id[:SHORT_ID]}  {example.describe()}  ({example.frame})")


def show(
    what: Annotated[
        str | None, typer.Argument(metavar="CLASS|ID", help="Default: every class.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the sheets here, not to the terminal.")
    ] = None,
    kind: Kind = None,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Show a contact sheet of each class's examples."""
    from robot_cli.pictures import TerminalPictures, can_show_pictures
    from robot_tral import Memory
    from robot_tral.files import file_name_for, replacing
    from robot_tral.memory.sheets import SHEET_COLUMNS
    from robot_tral.records import SHORT_ID
    from robot_tral.tasks.names import spelling_key

    terminal = TerminalPictures() if can_show_pictures() and not (save or json) else None
    with Memory(memory) as opened:
        classes: dict[str, list[Example]] = {}
        for example in opened.examples(what, kind=kind):
            classes.setdefault(spelling_key(_title(example)), []).append(example)
        size = _ON_A_SCREEN if terminal else _ON_A_SHEET
        folder = save or opened.folder / "sheets"
        for examples in classes.values():
            title = _title(examples[0])
            for number, start in enumerate(range(0, len(examples), size), 1):
                page = examples[start : start + size]
                path = folder / f"{file_name_for(title)}.{number}.jpg"
                if terminal:
                    terminal.show(opened.sheet(page))
                else:
                    with replacing(path) as file:
                        opened.sheet(page).save(file, "JPEG", quality=90)
                if json:
                    name = examples[0].name or title
                    emit(name=name, sheet=str(path), examples=list(map(as_json, page)))
                    continue
                say(f"{title}, {count(len(examples), 'example')}{'' if terminal else f': {path}'}")
                for row in range(0, len(page), SHEET_COLUMNS):
                    say(
                        "".join(
                            f"{e.id[:SHORT_ID]:13}" for e in page[row : row + SHEET_COLUMNS]
                        ).rstrip()
                    )
    if not classes and not json:
        say(f"There are no {'such ' if what or kind else ''}answers in {opened.folder}.")


def _title(example: "Example") -> str:
    """Return the heading of an example's sheet, such as "orange" or "orange (colour)"."""
    name = example.name or f"({example.verdict.value})"
    return name if example.kind == "object" else f"{name} ({example.kind})"


def as_json(example: "Example") -> dict[str, object]:
    keys = ("id", "kind", "name", "task", "run", "frame", "box")
    return {**{key: getattr(example, key) for key in keys}, "verdict": example.verdict.value}
