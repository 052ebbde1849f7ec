"""A person who answers from the labels, and who can be told to err."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from PIL import Image

from robot_tral.boxes import Box, iou
from robot_tral.datasets import Item
from robot_tral.errors import AnswerError
from robot_tral.evaluation.metrics import MATCH_IOU
from robot_tral.imaging import read_picture
from robot_tral.questions.answers import Answer, Reply
from robot_tral.tasks.names import find_name
from robot_tral.teaching.teaching import Teaching

_GOOD_FIT = 0.6  # The IoU at which a person would accept an outline. By judgement.


class SimulatedTeacher:
    def __init__(self, objects: Sequence[str], error_rate: float = 0, seed: int = 0) -> None:
        self.classes = len(objects)
        self._objects = objects
        self.column_of = cache(self._column_of)
        self._error_rate = error_rate
        self._seed = seed

    def _column_of(self, name: str) -> int:
        """Return the class number of a label, which is one past the task's for any other name."""
        return [*self._objects, None].index(find_name(name, self._objects))

    def truth(self, item: Item, box: Box) -> int:
        """Return the class number of the task's label that best overlaps `box`."""
        best = MATCH_IOU
        column = len(self._objects)
        for label in item.labels:
            if self.column_of(label.name) < len(self._objects):
                fit = iou(np.array([box]), np.array([label.box or box])).item()
                if fit >= best:
                    best = fit
                    column = self.column_of(label.name)
        return column

    def answer(self, item: Item, box: Box) -> Answer:
        column = self.truth(item, box)
        choices = len(self._objects) + 1
        # Seeded by the object, so that every strategy meets the same mistakes.
        random = np.random.default_rng([self._seed, zlib.crc32(ascii((item.name, box)).encode())])
        errs = random.random() < self._error_rate
        if errs:
            column = (column + int(random.integers(1, choices))) % choices
        if column < len(self._objects):
            return Answer(Reply.NAME, self._objects[column])
        whole = [label.name for label in item.labels if label.box is None and not errs]
        return Answer(Reply.NOT_NEEDED, whole[0] if whole else None)

    def point(self, teaching: Teaching, items: Sequence[Item], count: int) -> None:
        """Point at `count` random examples of each class, as a person does on the page.

        It taps an object's centre, and if that takes the wrong box, draws the box instead.
        """
        random = np.random.default_rng(self._seed)
        labelled = [(item, label) for item in items for label in item.labels]
        for column in range(self.classes if count else 0):
            own = [pair for pair in labelled if self.column_of(pair[1].name) == column]
            for item, label in (own[row] for row in random.permutation(len(own))[:count]):
                picture = read_picture(item.picture)
                box = Box(*map(round, label.box)) if label.box else None
                answer = self.answer(item, box or Box(0, 0, *picture.size))
                if box is None or not _taps(teaching, picture, box, answer):
                    with suppress(AnswerError):  # The label is too small to draw.
                        teaching.point(box, answer, picture)


def _taps(teaching: Teaching, picture: Image.Image, box: Box, answer: Answer) -> bool:
    """Tap the centre of `box`, and return whether the robot took that object."""
    try:
        shown = teaching.point(
            ((box.x1 + box.x2) // 2, (box.y1 + box.y2) // 2), answer, picture
        ).shown
    except AnswerError:
        return False
    if shown and iou(np.array([shown.box]), np.array([box])).item() >= _GOOD_FIT:
        return True
    teaching.answer(Answer(Reply.UNDO))
    return False
