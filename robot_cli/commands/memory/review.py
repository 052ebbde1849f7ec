"""robot-tral memory review"""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from robot_cli import options
from robot_cli.commands.memory.look import as_json
from robot_cli.output import emit, say

if TYPE_CHECKING:
    from pathlib import Path

    from robot_tral import Outcome, Review

_KEYS = "[Enter] I was right  [y] your guess  [name]  [x] not needed  [b] [s] [u] [q]"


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
    from robot_cli.json_teacher import Pipes
    from robot_cli.pictures import PictureFiles
    from robot_cli.progress import ShownProgress
    from robot_tral import Robot
    from robot_tral.records import SHORT_ID
    from robot_tral.teaching.dialogue import ask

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
            pipes = Pipes(PictureFiles(robot.memory))
            for question in session:
                assert session.doubt is not None
                ask(question, session.answer, pipes, example=as_json(session.doubt.example))
            emit(event="done", answers=robot.contents().answers)
        else:
            _at_the_console(session, robot.memory)


def _at_the_console(session: "Review", memory: "Path") -> None:
    from robot_cli.pictures import Screen
    from robot_cli.prompt import complete_with, read_line
    from robot_tral import AnswerError, Reply

    screen = Screen(memory)
    complete_with(lambda: session.names)
    for question in session:
        say()
        screen.show(question)
        say(f"{question.number}/{question.budget}  {question.text}")
        say(_KEYS)
        while True:
            try:
                outcome = _take(session, read_line("> "))
                break
            except AnswerError as error:
                say(str(error))
        if outcome.example:
            verb = "Back to" if outcome.reply is Reply.UNDO else "Saved"
            say(f"{verb}: {outcome.example.describe()}.")
    say("The review is over." if session.doubts else "There is nothing to review.")


def _take(session: "Review", line: str | None) -> "Outcome":
    from robot_cli.prompt import read_line
    from robot_tral import Answer
    from robot_tral.questions.answers import parse_answer
    from robot_tral.tasks.editing import likely_meant, own_name

    if line is not None and not line.strip():
        return session.keep()
    answer = parse_answer(line or "q", session.names)
    name = answer.name and own_name(session.names, answer.name)
    if name and name not in session.names and (meant := likely_meant(session.names, name)):
        reply = read_line(f'Did you mean "{meant}"? [Y/n] > ') or ""
        name = name if reply.strip().lower().startswith("n") else meant
    return session.answer(Answer(answer.reply, name))
