"""The dialogue with a person."""

import re
import shutil
import textwrap
from collections.abc import Callable

from robot_cli.output import count, say
from robot_cli.pictures import Screen
from robot_cli.prompt import complete_with, has_typed_a_line, read_line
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
from robot_tral.tasks.names import name_key, tidy
from robot_tral.teaching.commands import obey

_KEYS = "[y] yes  [name] correct me  [x] not needed  [s] skip  [q] done  [?] more"
_WORD_KEYS = "[word] in your own words  [s] skip  [u] undo  [q] done  [?] more"
_HELP = """\
y           my guess is right           n        it is wrong
NAME        it is this (Tab completes)  +NAME    it is this, and it is needed
x, x NAME   the task does not need it   b        the box is not one object
s           skip                        u, q     undo the last answer; done
#3 NAME     name object 3 in the picture; also #3 x and #3 b
/show NAME  learn the object that you are holding up to the camera
/add NAME   the task needs this too     /drop NAME  it no longer does
[---] untaught   [#--] confused with another   [##-] taught   [###] sure"""
_BARE_NUMBER = re.compile(r"(\d+)(?: *[:=] *| +is +| +)(.+)")


def agree_on_objects(task: str, objects: tuple[str, ...]) -> tuple[str, ...] | None:
    """None when the person quits."""
    while True:
        if objects:
            say(f'For "{task}" I will look for: {", ".join(objects)}.')
            say("[Enter] go  [+name / -name] change  [a, b, c] replace  [q] quit")
        else:
            say(f'I do not know what "{task}" needs. Type its objects, such as: cup, plate')
        line = read_line("> ")
        word = tidy(line or "").casefold()
        if word in ("q", "quit"):
            return None
        if line is None or (objects and word in ("", "y", "yes", "go", "ok")):
            return objects
        try:
            objects = objects if word in ("?", "help") else edited_objects(objects, line)
        except TaskError as error:
            _say_wrapped(str(error))


class ConsoleTeacher:
    def __init__(self, teaching: Teaching, screen: Screen) -> None:
        self._teaching, self._screen = teaching, screen
        self._numbered = 0
        teaching.while_waiting = self._take_unasked
        complete_with(self._known_names)

    def teach(self) -> None:
        for question in self._teaching:
            self._show(question)
            self._follow_up(self._take("> ", self._teaching.answer, with_commands=True))
        say()
        if self._teaching.asked < self._teaching.budget and not self._teaching.was_stopped:
            say("Nothing that I saw is worth another question.")
            if self._teaching.examples and not self._teaching.asked:
                say("`robot-tral memory review` goes over the earlier answers.")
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
        self._screen.show(question)
        number = f"{question.number}/{question.budget}  "
        say(_standing(self._teaching.report().levels, _width()))
        _say_wrapped(number + question.text, len(number))
        say(" " * len(number) + (_KEYS if question.kind == "object" else _WORD_KEYS))
        self._numbered = len(question.others)

    def _take(
        self,
        prompt: str,
        use: Callable[[Answer], Outcome],
        blank: Reply | None = None,
        *,
        with_commands: bool = False,
    ) -> Outcome:
        while True:
            line = read_line(prompt)
            try:
                if not (with_commands and line and self._obey(line)):
                    return use(
                        self._in_own_words(_as_answer(line, blank, self._teaching.task.objects))
                    )
                if self._teaching.was_stopped:
                    return use(Answer(Reply.QUIT))
            except AnswerError as error:
                _say_wrapped(str(error))

    def _take_unasked(self) -> None:
        if not has_typed_a_line():
            return
        line = read_line("")
        try:
            if line and self._obey(line):
                return
            reply = _as_answer(line, Reply.SKIP).reply
            if reply is Reply.QUIT:
                self._teaching.stop()
            elif reply is Reply.UNDO:
                self._follow_up(Outcome(reply, self._teaching.undo(), self._teaching.answers))
            else:
                say("No question is open. Hold something up and type /show NAME, or type q.")
        except AnswerError as error:
            _say_wrapped(str(error))

    def _obey(self, line: str) -> bool:
        text = tidy(line[:2000])
        if text.casefold() in ("?", "h", "help", "/help"):
            print(_HELP, flush=True)
            return True
        if text.isdecimal() and text not in self._known_names():
            raise AnswerError(f"Say what object {text} is, as in: #{text} bowl")
        # "3 mm bolt" is a name, but "3 bowl" is object 3.
        if (bare := _BARE_NUMBER.fullmatch(text)) and 1 <= int(bare[1]) <= self._numbered:
            known = {*map(name_key, self._known_names()), "x", "b"}
            is_number = name_key(bare[2]) in known and name_key(text) not in known
            text = f"#{bare[1]} {bare[2]}" if is_number else text
        if (obeyed := obey(self._teaching, text)) is None:
            return False
        if obeyed.shown:
            self._screen.show(obeyed.shown)
        if obeyed.outcome:
            self._follow_up(obeyed.outcome)
        else:
            say(f"I now look for: {', '.join(self._teaching.task.objects)}.")
        return True

    def _follow_up(self, outcome: Outcome) -> None:
        """The first answer is already saved, so leaving here loses nothing."""
        if outcome.reply is Reply.NO:
            first = outcome
            prompt = "What is it? [name / x / Enter] > "
            outcome = self._take(prompt, lambda answer: self._name_it(answer, first), Reply.SKIP)
        reply, example = outcome.reply, outcome.example
        if reply is Reply.NAME and example and self._is_first_outsider(example):
            reply, example = self._place_outsider(example)
        if example:
            say(f"{'Undone' if reply is Reply.UNDO else 'Saved'}: {example.describe()}.")
        if reply is Reply.QUIT:
            self._teaching.stop()

    def _place_outsider(self, example: Example) -> tuple[Reply, Example | None]:
        reply, name = Reply.NO, example.name or ""
        if (meant := own_name(self._teaching.task.objects, name)) != name:
            reply = Reply.YES
        elif meant := likely_meant(tuple(n for n in self._known_names() if n != name), name) or "":
            reply = self._yes_or_no(f'Did you mean "{meant}"? [Y/n] > ', Reply.YES)
        if reply is Reply.YES:
            return reply, self._teaching.amend(Answer(Reply.NAME, meant)).example
        if reply is Reply.NO:
            reply = self._yes_or_no(f'Does the task need "{name}"? [y/N] > ', Reply.NO)
        if reply is Reply.YES:
            return reply, self._teaching.amend(Answer(Reply.NEEDED, name)).example
        return reply, self._teaching.undo() if reply is Reply.UNDO else example

    def _name_it(self, answer: Answer, first: Outcome) -> Outcome:
        if answer.reply in (Reply.SKIP, Reply.QUIT):
            return Outcome(answer.reply, first.example, first.answers)
        if answer.reply in (Reply.YES, Reply.UNDO):
            raise AnswerError("Type the object's name, x if it is not needed, or Enter to go on.")
        return self._teaching.amend(answer)

    def _is_first_outsider(self, example: Example) -> bool:
        alike = [
            e for e in self._teaching.examples if (e.task, e.name) == (example.task, example.name)
        ]
        return example.verdict is Verdict.NOT_NEEDED and len(alike) == 1

    def _in_own_words(self, answer: Answer) -> Answer:
        if answer.reply is Reply.NAME and answer.name:
            return Answer(Reply.NAME, own_name(self._teaching.task.objects, answer.name))
        return answer

    def _known_names(self) -> tuple[str, ...]:
        return (*self._teaching.task.objects, *self._teaching.head.other_names)

    def _yes_or_no(self, prompt: str, blank: Reply) -> Reply:
        while True:
            try:
                reply = _as_answer(read_line(prompt), blank).reply
                if reply in (Reply.YES, Reply.NO, Reply.NOT_NEEDED, Reply.UNDO, Reply.QUIT):
                    return reply
            except AnswerError:
                pass
            say("Type y or n, or u to take the answer back.")


def _standing(levels: dict[str, int], width: int) -> str:
    """If they do not all fit, the least known objects come first."""
    bars = {name: f"{name} [{'#' * level:-<3}]" for name, level in levels.items()}
    if len(line := "  ".join(bars.values())) <= width:
        return line
    return (
        "  ".join(bars[name] for name in sorted(bars, key=levels.__getitem__))[: width - 4] + " ..."
    )


def _width() -> int:
    return max(shutil.get_terminal_size().columns - 1, 20)


def _say_wrapped(text: str, indent: int = 0) -> None:
    for line in textwrap.wrap(text, _width(), subsequent_indent=" " * indent):
        say(line)


def _as_answer(line: str | None, blank: Reply | None, names: tuple[str, ...] = ()) -> Answer:
    if line is None:
        return Answer(Reply.QUIT)
    return Answer(blank) if blank and not tidy(line) else parse_answer(line, names)
