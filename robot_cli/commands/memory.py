"""robot-tral memory"""

from dataclasses import asdict

import typer

from robot_cli import options
from robot_cli.output import count, emit, say

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Look at and mend what was learned."
)


@app.command("list")
def list_contents(
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Count the answers, and list the classes and tasks."""
    from robot_tral.folders import memory_folder
    from robot_tral.memory import list_memory

    folder = memory_folder(memory)
    contents = list_memory(folder)
    if json:
        emit(**asdict(contents))
        return
    say(f"{count(contents.answers, 'answer')} in {folder}")
    for known in contents.classes:
        say(f"{known.examples:5}  {known.name}")
    for task in contents.tasks:
        say(f'Task "{task.text}": {", ".join(task.objects)}')


@app.command()
def undo(
    memory: options.Memory = None,
    models: options.IgnoredModels = None,
    json: options.Json = False,
) -> None:
    """Take back the last answer, so that it can be asked again."""
    from robot_tral.memory import list_memory, undo_last_answer

    example = undo_last_answer(memory)
    if json:
        emit(event="undone", answers=list_memory(memory).answers)
    else:
        say(f"Undone: {example.describe()} ({example.frame}).")
