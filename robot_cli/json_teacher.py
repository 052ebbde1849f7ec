"""The dialogue with another program: events out, one answer a line in."""

import sys
from dataclasses import asdict

from robot_cli.output import emit
from robot_cli.pictures import PictureFiles
from robot_tral import AnswerError, Outcome, Question, Reply, Teaching


class JsonTeacher:
    def __init__(self, teaching: Teaching, files: PictureFiles) -> None:
        self._teaching = teaching
        self._files = files

    def teach(self) -> None:
        task = self._teaching.task
        emit(event="plan", task=task.text, objects=task.objects)
        for question in self._teaching:
            outcome = self._ask(question)
            if outcome.reply is Reply.UNDO:
                emit(event="undone", answers=outcome.answers)
            elif outcome.example:
                emit(event="saved", answers=outcome.answers)
        emit(event="report", **asdict(self._teaching.report()))

    def finish(self) -> None:
        emit(event="done", answers=self._teaching.answers, asked=self._teaching.asked)

    def _ask(self, question: Question) -> Outcome:
        picture = self._files.save(question)
        while True:
            emit(
                event="question",
                kind=question.kind,
                number=question.number,
                budget=question.budget,
                text=question.text,
                frame=question.frame,
                box=question.box,
                guess=question.guess,
                confidence=round(question.confidence, 4),
                picture=str(picture),
            )
            try:
                return self._teaching.answer(sys.stdin.readline() or "q")
            except AnswerError as error:
                emit(event="error", message=str(error))
