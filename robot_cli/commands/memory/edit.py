"""robot-tral memory relabel, scope, forget and undo"""

import sys
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.commands.memory.look import Kind
from robot_cli.output import count, emit, printable, say, scope_in_words

if TYPE_CHECKING:
    from robot_tral import Memory

_Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first at a terminal.")]


def relabel(
    what: Annotated[str, typer.Argument(metavar="CLASS|ID", help="A class, or an example's id.")],
    new: Annotated[str, typer.Argument(metavar="NAME", help="For an example, also +NAME, x or b.")],
    kind: Kind = None,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Correct one example, or rename a class. Naming another class merges the two."""
    from robot_tral import Memory

    with Memory(memory) as opened:
        changed = opened.relabel(what, new, kind=kind)
    if json:
        emit(event="relabelled", examples=len(changed))
    elif changed:
        say(f"{count(len(changed), 'example')} now: {changed[0].describe()}.")
    else:
        say(f'Renamed to "{new}". It has no examples yet.')


def scope(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A class.")],
    choice: Annotated[
        str | None,
        typer.Argument(
            metavar="kind|particular|auto",
            help="Any such thing counts; only what looks like its examples does; or the name "
            "decides. Default: show the present one.",
        ),
    ] = None,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Show or choose whether a class is a kind or a particular object."""
    from robot_tral import Memory

    with Memory(memory) as opened:
        now = opened.scope(name) if choice is None else opened.set_scope(name, choice)
    if json:
        emit(event="scope", **asdict(now))
    else:
        say(scope_in_words(now.name, now.scope))
        say("You chose that." if now.chosen else "That was inferred from its name.")


def forget(
    what: Annotated[
        str | None, typer.Argument(metavar="CLASS|ID", help="A class, or an example's id.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A task, with its answers.")
    ] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="A teaching run, or last.")] = None,
    object_map: Annotated[
        bool, typer.Option("--map", help="The whole object map, and by itself no answers.")
    ] = False,
    kind: Kind = None,
    yes: _Yes = False,
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Remove answers and their pictures for good, and their objects from the map."""
    from robot_tral import Memory, TaskError

    is_map_alone = object_map and what is None and task is None and run is None
    with Memory(memory) as opened:
        if (what or task or run or object_map) and _may_ask(yes, json):
            doomed = ["the object map"] * object_map
            with suppress(TaskError):  # `forget` explains it, unless only the map has that name.
                examples = opened.examples(what, task=task, run=run, kind=kind)
                doomed += [count(len(examples), "answer")] * (not is_map_alone)
            if doomed:
                typer.confirm(f"Forget {' and '.join(doomed)} for good?", abort=True)
        mapped = _mapped(opened)
        forgotten = [] if is_map_alone else opened.forget(what, task=task, run=run, kind=kind)
        if object_map:
            opened.forget_map()
        left, unmapped = opened.contents(), mapped - _mapped(opened)
    if json:
        emit(event="forgotten", examples=len(forgotten), answers=left.answers)
    elif is_map_alone:
        say("The object map is empty.")
    else:
        say(f"Forgot {count(len(forgotten), 'answer')}. The memory holds {left.answers}.")
        if unmapped > 0:
            say(f"Removed {count(unmapped, 'object')} from the map.")
        names = {example.name for example in forgotten if example.kind == "object"} or {what}
        if what and kind in (None, "object") and any(names & {*t.objects} for t in left.tasks):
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
        example = opened.last_answer()
        if _may_ask(yes, json):
            typer.confirm(printable(f"Remove {example.describe()} ({example.frame})?"), abort=True)
        opened.undo(example)
        left = opened.contents().answers
    if json:
        emit(event="undone", answers=left)
    else:
        say(f"Undone: {example.describe()} ({example.frame}).")


def _mapped(memory: "Memory") -> int:
    """Return how many objects the map holds. A damaged one must not stop `forget`."""
    from robot_tral import StorageError

    try:
        return len(memory.where(include_unsure=True))
    except StorageError:
        return 0


def _may_ask(yes: bool, json: bool) -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and not (yes or json)
