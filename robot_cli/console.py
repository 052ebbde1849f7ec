"""The dialogue with a person."""

import sys
from collections.abc import Callable

from robot_cli.output import count, say
from robot_cli.pictures import PictureFiles, TerminalPictures, can_show_pictures
from robot_tral import (
    Answer,
    AnswerError,
    Example,
    Outcome,
    Question,
    Reply,
    TaskError,
    Teaching,
    Verdict,
)
from robot_tral.questions.answers import parse_answer
from robot_tral.tasks.editing import edited_objects, likely_meant, own_name
from robot_tral.tasks.names import tidy

_KEYS = (
    "[y] yes  [name] correct me  [+name] add to the task  [x] not needed",
    "[n] no  [b] bad box  [s] skip  [u] undo  [q] done",
)


def agree_on_objects(task: str, objects: tuple[str, ...]) -> tuple[str, ...] | None:
    """None when the person quits."""
    while True:
        if objects:
            say(f'For "{task}" I will look for: {", ".join(objects)}.')
            say("[Enter] go  [+name / -name] change  [a, b, c] replace  [q] quit")
        else:
            say(f'I do not know what "{task}" needs. Type its objects, such as: cup, plate')
        line = _read("> ")
        word = tidy(line or "").casefold()
        if word in ("q", "quit"):
            return None
        if line is None or (objects and word in ("", "y", "yes", "go", "ok")):
            return objects
        try:
            objects = edited_objects(objects, line)
        except TaskError as error:
            say(str(error))


class ConsoleTeacher:
    def __init__(self, teaching: Teaching, files: PictureFiles) -> None:
        self._teaching = teaching
        self._files = files
        self._terminal = TerminalPictures() if can_show_pictures() else None

    def teach(self) -> None:
        for question in self._teaching:
            self._show(question)
            outcome = self._take("> ", self._teaching.answer)
            if outcome.reply is Reply.QUIT or not self._follow_up(outcome):
                self._teaching.stop()
        say()
        if self._teaching.asked < self._teaching.budget and not self._teaching.was_stopped:
            say("Nothing that I saw is worth another question.")
            if self._teaching.examples and not self._teaching.asked:
                say("`robot-tral memory undo` takes back the last answer.")
        report = self._teaching.report()
        for heading, names in (
            ("I know", report.known),
            ("I still confuse", [f"{first} with {second}" for first, second in report.confused]),
            ("I think I saw, but was not taught", report.unconfirmed),
            ("I never saw", report.never_seen),
        ):
            if names and self._teaching.budget:
                say(f"{heading}: {', '.join(names)}.")

    def finish(self) -> None:
        held = count(self._teaching.answers, "answer")
        say(f"The memory holds {held}. Next: `robot-tral find`, or run again.")

    def _show(self, question: Question) -> None:
        say()
        if self._terminal:
            self._terminal.show(question)
        else:
            say(f"Picture: {self._files.save(question)}")
        number = f"{question.number}/{question.budget}  "
        say(number + question.text)
        for keys in _KEYS:
            say(" " * len(number) + keys)

    def _follow_up(self, outcome: Outcome) -> bool:
        """The first answer is already saved, so leaving here loses nothing. False to stop."""
        if outcome.reply is Reply.NO:
            prompt = "What is it? [name / x / Enter] > "
            outcome = self._take(prompt, self._name_it, blank=Reply.SKIP)
        reply, example = outcome.reply, outcome.example
        if reply is Reply.NAME and example and self._is_first_outsider(example):
            reply, example = self._place_outsider(example)
        if example:
            say(f"{'Undone' if reply is Reply.UNDO else 'Saved'}: {example.describe()}.")
        return reply is not Reply.QUIT

    def _place_outsider(self, example: Example) -> tuple[Reply, Example | None]:
        reply = Reply.NO
        if meant := likely_meant(self._teaching.task.objects, example.name or ""):
            reply = self._yes_or_no(f'Did you mean "{meant}"? [Y/n] > ', Reply.YES)
        if reply is Reply.YES:
            return reply, self._teaching.amend(Answer(Reply.NAME, meant)).example
        if reply is Reply.NO:
            reply = self._yes_or_no(f'Does the task need "{example.name}"? [y/N] > ', Reply.NO)
        if reply is Reply.YES:
            return reply, self._teaching.amend(Answer(Reply.NEEDED, example.name)).example
        return reply, self._teaching.undo() if reply is Reply.UNDO else example

    def _name_it(self, answer: Answer) -> Outcome:
        if answer.reply in (Reply.SKIP, Reply.QUIT):
            return Outcome(answer.reply, self._teaching.examples[-1], self._teaching.answers)
        if answer.reply in (Reply.YES, Reply.UNDO):
            raise AnswerError("Type the object's name, x if it is not needed, or Enter to go on.")
        return self._teaching.amend(answer)

    def _is_first_outsider(self, example: Example) -> bool:
        alike = [
            e for e in self._teaching.examples if (e.task, e.name) == (example.task, example.name)
        ]
        return example.verdict is Verdict.NOT_NEEDED and len(alike) == 1

    def _take(
        self, prompt: str, use: Callable[[Answer], Outcome], blank: Reply | None = None
    ) -> Outcome:
        while True:
            try:
                answer = _read_answer(prompt, blank)
                if answer.reply is Reply.NAME and answer.name:
                    answer = Answer(Reply.NAME, own_name(self._teaching.task.objects, answer.name))
                return use(answer)
            except AnswerError as error:
                say(str(error))

    def _yes_or_no(self, prompt: str, blank: Reply) -> Reply:
        while True:
            try:
                reply = _read_answer(prompt, blank).reply
                if reply in (Reply.YES, Reply.NO, Reply.NOT_NEEDED, Reply.UNDO, Reply.QUIT):
                    return reply
            except AnswerError:
                pass
            say("Type y or n, or u to take the answer back.")


def _read_answer(prompt: str, blank: Reply | None) -> Answer:
    line = _read(prompt)
    if line is None:
        return Answer(Reply.QUIT)
    return Answer(blank) if blank and not tidy(line) else parse_answer(line)


def _read(prompt: str) -> str | None:
    try:
        line = input(prompt)
    except EOFError:
        line = None
    if line is None or not sys.stdin.isatty():
        say(line or "")
    return line
