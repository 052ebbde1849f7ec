"""The dialogue with a person."""

import shutil
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress

from robot_cli.output import count, say, scope_in_words
from robot_cli.pictures import Screen
from robot_cli.prompt import OutdatedError, complete_with, has_typed_a_line, read_line
from robot_tral import (
    AnswerError,
    Outcome,
    Plan,
    Question,
    Reply,
    Review,
    Task,
    TaskError,
    Teaching,
)
from robot_tral.questions.answers import parse_answer
from robot_tral.records import ClassScope, Scope
from robot_tral.tasks.editing import edited_objects, required_name
from robot_tral.tasks.names import spelling_key, tidy
from robot_tral.tasks.scope import particular_among
from robot_tral.teaching.commands import FollowUp, SetScope, parse_line
from robot_tral.teaching.conversation import Conversation

_KEYS = (
    "[y] yes  [name] correct me  [x] not needed  [b] bad box",
    "[s] skip  [u] undo  [p] whole picture  [q] done  [?] more",
)
_WORD_KEYS = ("[word] in your own words", _KEYS[1])
_REVIEW_KEYS = "[Enter] I was right  [y] your guess [name] [x] not needed [b] [s] [u] [p] [q]"
_ANSWERS = """\
y           my guess is right           n        it is wrong
NAME        it is this (Tab completes)  +NAME    it is this, and it is needed
x, x NAME   the task does not need it   b        the box is not one object
s           skip                        u, q     undo the last answer; done
/kind NAME  any such thing counts       /particular NAME  only your examples"""
_REVIEW_HELP = "Enter       your earlier answer was right"
_COMMANDS = """\
#3 NAME     name object 3 in the picture; also #3 x and #3 b
@x,y NAME   name the object at that pixel; also @x1,y1,x2,y2 NAME. p has rulers
/show NAME  learn the object that you are holding up to the camera
/add NAME   the task needs this too     /drop NAME  it no longer does
/amend LINE replace the answer just given
[---] untaught   [#--] needs more   [##-] known   [###] sure"""


def agree_on_objects(
    plan: Plan, stored: Mapping[str, Scope]
) -> tuple[tuple[str, ...], dict[str, Scope]] | None:
    """Return the list as the person leaves it and the scopes they chose, or None if they quit.

    Both the `stored` scopes and the returned ones are by spelling key.
    """
    task, objects = plan.task, plan.names
    chosen: dict[str, Scope] = {}
    for note in plan.notes:
        _say_wrapped(note)
    if objects and not plan.understood:
        _say_wrapped(f"{plan.doubt} Check this list.")
    while True:
        if objects:
            say(f'For "{task}" I will look for: {", ".join(objects)}.')
            say_particular(particular_among(objects, {**stored, **chosen}))
            say("[Enter] go  [+name / -name] change  [a, b, c] replace  [q] quit")
        else:
            say(f'I do not know what "{task}" needs. Type its objects, such as: cup, plate')
        line = read_line("> ")
        word = tidy(line or "").casefold()
        if word in ("q", "quit"):
            return None
        if line is None and not plan.understood and objects == plan.names:
            return (), chosen  # Nobody is there to check the list.
        if line is None or (objects and word in ("", "y", "yes", "go", "ok")):
            return objects, chosen
        try:
            command = parse_line(line, (), 0) if word.startswith(("/kind", "/particular")) else None
            if isinstance(command, SetScope) and command.scope:
                chosen[spelling_key(required_name(objects, command.name))] = command.scope
            elif word not in ("?", "help"):
                objects, faults = edited_objects(objects, line)
                for fault in faults:
                    _say_wrapped(fault)
        except (TaskError, AnswerError) as error:
            _say_wrapped(str(error))


def say_particular(names: Sequence[str]) -> None:
    if names:
        _say_wrapped(
            f"Only what looks like your examples will count as: {', '.join(names)}. "
            "If any such thing will do, type /kind NAME."
        )


class Console:
    """Shows questions and passes lines on. What a line means is the session's business."""

    def __init__(self, conversation: Conversation, screen: Screen, link: str | None = None) -> None:
        """`link` leads to the page, if one shares the conversation."""
        self._conversation = conversation
        self._link = link
        self._shown: Question | None = None
        self._screen = screen
        self._is_review = isinstance(conversation, Review)
        self._has_said_waiting = False
        conversation.while_waiting = self._while_waiting
        complete_with(lambda: conversation.names)

    def converse(self) -> None:
        for _ in self._conversation:
            while (question := self._conversation.question) and not self._conversation.was_stopped:
                if question is not self._shown:
                    self._show(question)
                try:
                    self._take(read_line("> ", self._is_outdated if self._link else None), question)
                except OutdatedError:
                    say()
                    say("That was settled on the page.")

    def _while_waiting(self) -> None:
        if self._link and self._shown and not self._has_said_waiting:
            self._has_said_waiting = True
            say("Nothing new is in view. Show me more, point on the page, or type q to finish.")
        if has_typed_a_line():
            self._take(read_line(""))

    def _is_outdated(self) -> bool:
        return self._conversation.question is not self._shown

    def _show(self, question: Question) -> None:
        self._shown, self._has_said_waiting = question, False
        say()
        self._screen.show(question)
        number = f"{question.number}/{question.budget}  "
        if isinstance(self._conversation, Teaching):
            say(_standing(self._conversation.report().levels, _width()))
            own = _KEYS if question.kind == "object" else _WORD_KEYS
            keys = [" " * len(number) + line for line in own]
        else:
            keys = [_REVIEW_KEYS]
        _say_wrapped(number + question.text, len(number))
        for line in keys:
            say(line)

    def _take(self, line: str | None, question: Question | None = None) -> None:
        word = tidy((line or "")[:80]).casefold()
        if word in ("?", "h", "help", "/help"):
            print(_ANSWERS, _REVIEW_HELP if self._is_review else _COMMANDS, sep="\n", flush=True)
            return
        if question and word == "p" and word not in map(str.casefold, self._conversation.names):
            say(f"The whole picture: {self._screen.save_whole(question)}")
            if self._link:
                say(f"It is also on the page: {self._link}")
            return
        try:
            said = ("q", None) if line is None else (line, question.id if question else None)
            for event in self._conversation.say(*said):
                if isinstance(event, Task):
                    say(f"I now look for: {', '.join(event.objects)}.")
                    say_particular(self._conversation.particular(event.objects))
                elif isinstance(event, ClassScope):
                    _say_wrapped(scope_in_words(event.name, event.scope))
                elif isinstance(event, Outcome):
                    self._announce(event)
        except AnswerError as error:
            _say_wrapped(str(error))

    def _announce(self, outcome: Outcome) -> None:
        """Ask any follow-ups, and say what was saved. Leaving in between loses nothing."""
        if outcome.shown:
            self._screen.show(outcome.shown)
        waiting = list(outcome.follow_ups)
        while waiting and not self._conversation.was_stopped:
            try:
                amended = self._follow_up(waiting[0], outcome.step)
            except AnswerError as error:
                _say_wrapped(str(error))
            except OutdatedError:
                say()
                say("The page has gone on.")
                return
            else:
                waiting = list(amended.follow_ups) if amended else waiting[1:]
                outcome = amended or outcome
        if example := outcome.example:
            undone = "Back to" if self._is_review else "Undone"
            verb = undone if outcome.reply is Reply.UNDO else "Saved"
            say(f"{verb}: {example.describe()}.")
            if example.name and example.joined_task and outcome.reply is not Reply.UNDO:
                say_particular(self._conversation.particular([example.name]))

    def _follow_up(self, follow_up: FollowUp, step: str | None) -> Outcome | None:
        """Return the outcome of the person's reply, or None if the answer stays as it is."""
        conversation = self._conversation
        keys = (
            "name / x / Enter" if not follow_up.amend else "Y/n" if follow_up.is_likely else "y/N"
        )
        is_outdated = (lambda: conversation.last_step != step) if self._link else None
        line = read_line(f"{follow_up.text} [{keys}] > ", is_outdated)
        default = "y" if follow_up.is_likely else "n"
        answer = parse_answer("q" if line is None else tidy(line) or default, conversation.names)
        if answer.reply is Reply.UNDO:
            return conversation.undo(step)
        if answer.reply is Reply.QUIT:
            conversation.stop()
        elif answer.reply is Reply.YES and follow_up.amend:
            return conversation.amend(follow_up.amend, step)
        elif follow_up.amend and answer.reply not in (Reply.NO, Reply.NOT_NEEDED):
            raise AnswerError("Type y or n, or u to take the answer back.")
        elif answer.reply is Reply.YES:
            raise AnswerError("Type the object's name, x if it is not needed, or Enter to go on.")
        elif not follow_up.amend and answer.reply not in (Reply.NO, Reply.SKIP):
            return conversation.amend(answer, step)
        return None


class ConsoleTeacher:
    def __init__(self, teaching: Teaching, screen: Screen, link: str | None = None) -> None:
        self._teaching = teaching
        self._console = Console(teaching, screen, link)
        self._link = link

    def teach(self) -> None:
        teaching = self._teaching
        self._console.converse()
        say()
        if teaching.asked < teaching.budget and not teaching.was_stopped:
            say("Nothing that I saw is worth another question.")
            if teaching.head.examples and not teaching.asked:
                say("`robot-tral memory review` goes over the earlier answers.")
        report = teaching.report()
        for heading, names in (
            ("I know", report.known),
            ("I still confuse", [f"{first} with {second}" for first, second in report.confused]),
            ("I think I saw, but was not taught", report.unconfirmed),
            ("I never saw", report.never_seen),
        ):
            if names and teaching.budget:
                _say_wrapped(f"{heading}: {', '.join(names)}.")
        if report.needs and teaching.budget:
            say(
                "I need more to be sure of the rest:" if report.known else "I need more to be sure:"
            )
            for request in report.needs.values():
                _say_wrapped(f"  {request}", 4)
        if self._link and not teaching.was_stopped:
            with suppress(OutdatedError):
                read_line(
                    "The page stays open. Press Enter to finish. ", lambda: teaching.was_stopped
                )

    def finish(self) -> None:
        held = count(self._teaching.answers, "answer")
        say(f"The memory holds {held}. Next: `robot-tral find`, or run again.")


def _standing(levels: dict[str, int], width: int) -> str:
    """Return a line of bars, with the least known objects first if they do not all fit."""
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
