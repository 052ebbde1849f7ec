"""robot-tral memory relabel, forget and undo"""

import sys
from typing import Annotated

import typer

from robot_cli import options
from robot_cli.output import count, emit, printable, say

_Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first at a terminal.")]


def relabel(
    what: Annotated[str, typer.Argument(metavar="CLASS|ID", help="A class, or an example's id.")],
    new: Annotated[str, typer.Argument(metavar="NAME", help="For an example, also x or b.")],
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Correct one example, or rename a class. Naming another class merges the two."""
    from robot_tral import Memory

    with Memory(memory) as opened:
        changed = opened.relabel(what, new)
    if json:
        emit(event="relabelled", examples=len(changed))
    else:
        say(f"{count(len(changed), 'example')} now: {changed[0].describe() if changed else new}.")


def forget(
    what: Annotated[
        str | None, typer.Argument(metavar="CLASS|ID", help="A class, or an example's id.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A task, with its answers.")
    ] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="A teaching run, or last.")] = None,
    yes: _Yes = False,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Remove answers and their pictures for good."""
    from robot_tral import Memory

    with Memory(memory) as opened:
        if (what or task or run) and sys.stdin.isatty() and not (yes or json):
            doomed = count(len(opened.examples(what, task=task, run=run)), "answer")
            typer.confirm(f"Forget {doomed} for good?", abort=True)
        forgotten, left = opened.forget(what, task=task, run=run), opened.contents().answers
    if json:
        emit(event="forgotten", examples=len(forgotten), answers=left)
    else:
        say(f"Forgot {count(len(forgotten), 'answer')}. The memory holds {left}.")
        if what and forgotten and forgotten[0].verdict.value == "named":
            say("Its task still looks for it by name. `/drop` in `robot-tral run` ends that.")


def undo(
    yes: _Yes = False,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Remove the last answer that was taught. To take back a relabel, relabel again."""
    from robot_tral import Memory

    with Memory(memory) as opened:
        if sys.stdin.isatty() and not (yes or json):
            last = opened.last_answer()
            typer.confirm(printable(f"Remove {last.describe()} ({last.frame})?"), abort=True)
        example, left = opened.undo(), opened.contents().answers
    if json:
        emit(event="undone", answers=left)
    else:
        say(f"Undone: {example.describe()} ({example.frame}).")
