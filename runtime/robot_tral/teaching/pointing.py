"""Turn a place that a person points at into an object that they can name."""

from robot_tral.boxes import Box, Place
from robot_tral.errors import AnswerError
from robot_tral.imaging import jpeg_size
from robot_tral.memory.store import digest
from robot_tral.perception.detector import Prompts
from robot_tral.perception.still import Stills
from robot_tral.questions.question import Question
from robot_tral.records import Shot, Task
from robot_tral.teaching.turn import Turn, blank_example

_LEAST_SIDE = 4  # Pixels. By judgement, a smaller box is a slip of the finger.


def pointed_turn(
    stills: Stills, task: Task, prompts: Prompts, shot: Shot, place: Place | None
) -> Turn:
    """Return the object at `place`, or with None, the one that the picture is a photo of."""
    still = stills(shot.jpeg, task.whole_frame)
    size = jpeg_size(shot.jpeg)
    box = checked_place(place, size) if place else None
    if task.whole_frame:
        features = still.features_of(box := Box(0, 0, *size))
    elif box is None:
        box, features = still.main_object
    else:
        if not isinstance(box, Box) and (box := still.box_at(*box, prompts)) is None:
            raise AnswerError("I can make out no object there. Give a box around it instead.")
        features = still.features_of(box)
    question = Question(0, 0, "", shot.frame, box, "", 0, shot.jpeg)
    is_whole = task.whole_frame or place is None
    return Turn(
        question, blank_example(question, task, digest(shot.jpeg), whole_frame=is_whole), features
    )


def checked_place(place: Place, size: tuple[int, int]) -> tuple[int, int] | Box:
    """Return a pixel of the picture, or a box with its corners in order and cut to the picture."""
    width, height = size
    limits = f"The picture is {width}x{height}, counted in pixels from its top left corner."
    if len(place) not in (2, 4):
        raise AnswerError(f"A place is x,y or x1,y1,x2,y2. {limits}")
    xs, ys = (sorted(round(value) for value in place[axis::2]) for axis in (0, 1))
    if not (0 <= sum(xs) / len(xs) < width and 0 <= sum(ys) / len(ys) < height):
        raise AnswerError(f"That place is outside the picture. {limits}")
    if len(place) == 2:
        return xs[0], ys[0]
    box = Box(max(xs[0], 0), max(ys[0], 0), min(xs[1], width), min(ys[1], height))
    if min(box.x2 - box.x1, box.y2 - box.y1) < _LEAST_SIDE:
        raise AnswerError(f"That box is under {_LEAST_SIDE} pixels across. {limits}")
    return box
