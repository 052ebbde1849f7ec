"""The Python face of a session, which `Teaching` and `Review` share."""

import threading
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from robot_tral.memory.store import Store
from robot_tral.questions.answers import Answer, Reply, parse_answer
from robot_tral.questions.question import Question
from robot_tral.tasks.scope import particular_among
from robot_tral.teaching import commands
from robot_tral.teaching.commands import Event, Outcome
from robot_tral.teaching.session import Session


class Conversation:
    """Iterate over it for the questions, and call `answer` for each."""

    def __init__(self, session: Session, store: Store) -> None:
        self.while_waiting: Callable[[], None] = lambda: None
        """Called again and again while a live source shows nothing to ask about."""
        self._session = session
        self._store = store
        self._lock = threading.RLock()  # A camera's thread adds candidates between commands.

    @property
    def question(self) -> Question | None:
        """The open question, if there is one."""
        return turn.question if (turn := self._session.turn) else None

    @property
    def asked(self) -> int:
        return self._session.asked

    @property
    def was_stopped(self) -> bool:
        return self._session.is_stopped

    @property
    def answers(self) -> int:
        """How many answers the memory holds, from all runs and tasks."""
        return self._store.answer_count()

    @property
    def names(self) -> tuple[str, ...]:
        """The task's objects, and then the memory's other classes."""
        return self._session.names()

    @property
    def revision(self) -> object:
        """A value that changes whenever any process changes the memory."""
        return self._store.revision()

    @property
    def last_step(self) -> str | None:
        """The id of what `undo` would take back, if there is anything."""
        with self._lock:
            return self._session.last_step()

    def particular(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return those of `names` for which only what looks like their examples counts."""
        return particular_among(names, self._store.scopes())

    def __iter__(self) -> Iterator[Question]:
        """Yield each question. One that is left unanswered is skipped."""
        while question := self._next_question():
            yield question
            if self.question and not self.was_stopped:
                self.answer(Answer(Reply.SKIP))

    def send(self, command: commands.Command) -> list[Event]:
        """Carry out one command. On return, any change is on disk and has been learned."""
        with self._lock:
            return self._session.handle(command)

    def say(self, line: str, question: str | None = None) -> list[Event]:
        """Carry out any line that a person could type. `question` is the id that it answers."""
        others = len(self.question.others) if self.question else 0
        return self.send(replace(commands.parse_line(line, self.names, others), question=question))

    def answer(self, line: str | Answer, question: str | None = None) -> Outcome:
        """Answer the open question, or with `question`, only the one that has that id."""
        return self._outcome_of(commands.Respond(self._parsed(line), question=question))

    def amend(self, line: str | Answer, step: str | None = None) -> Outcome:
        """Replace the answer just given, such as `n`, with a fuller one. It costs no question."""
        return self._outcome_of(commands.Amend(self._parsed(line), step=step))

    def undo(self, step: str | None = None) -> Outcome:
        """Take back the last answer, or with an outcome's `step`, only if that is the last."""
        return self._outcome_of(commands.Respond(Answer(Reply.UNDO), step=step))

    def seal(self) -> None:
        """Let `undo` take back only the answers from now on."""
        with self._lock:
            self._session.seal()

    def stop(self) -> None:
        """Ask no more, as the answer `q` does. Any thread may call it."""
        self._session.is_stopped = True

    def _next_question(self) -> Question | None:
        self.send(commands.Ask())
        return None if self.was_stopped else self.question

    def _outcome_of(self, command: commands.Command) -> Outcome:
        return next(event for event in self.send(command) if isinstance(event, Outcome))

    def _parsed(self, line: str | Answer) -> Answer:
        return parse_answer(line, self.names) if isinstance(line, str) else line
