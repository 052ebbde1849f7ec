"""Teach an object from photos, with no camera and no questions."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from robot_tral.boxes import Box, Place
from robot_tral.errors import AnswerError, SourceError
from robot_tral.folders import PathLike
from robot_tral.imaging import (
    PictureLike,
    as_picture,
    jpeg_size,
    read_picture,
    reduced_photo,
    to_jpeg,
)
from robot_tral.learning.fitter import Fitter
from robot_tral.memory import edits
from robot_tral.perception.still import Stills
from robot_tral.progress import Progress
from robot_tral.questions.answers import Answer, Reply
from robot_tral.questions.question import Question
from robot_tral.records import Example, Run, Shot, Task
from robot_tral.sources.pictures import list_pictures
from robot_tral.teaching.commands import Outcome, Point
from robot_tral.teaching.pointing import checked_place
from robot_tral.teaching.session import QuestionSource, Session

PhotoLike: TypeAlias = PathLike | PictureLike | bytes | Shot
"""A picture's path, its pixels, or its file's content."""
MAX_PHOTOS = 500  # At once. By judgement: each takes about a second, and class folders take more.


@dataclass(frozen=True)
class Added:
    example: Example
    box: Box
    """The box that was taken, in pixels of the upright photo. The stored photo may be smaller."""
    shown: Question
    """The stored photo and box, for `draw_question`."""


def to_shot(photo: PhotoLike, *, reduced: bool = False) -> tuple[Shot, tuple[int, int]]:
    """Return the photo as the memory would store it, and its own upright (width, height)."""
    name = "photo"
    if isinstance(photo, Shot):
        return photo, jpeg_size(photo.jpeg)
    if isinstance(photo, bytes):
        picture = read_picture(photo, "That file")
    elif isinstance(photo, str | os.PathLike):
        picture = read_picture(Path(name := str(photo)).expanduser())
    else:
        picture = as_picture(photo)
    return Shot(name, to_jpeg(reduced_photo(picture) if reduced else picture)), picture.size


def add_photos(
    fitter: Fitter,
    stills: Stills,
    task: Task,
    name: str,
    photos: Sequence[PhotoLike],
    place: Place | None,
) -> list[Added]:
    """Save the object at `place` in each photo as `name`. A faulty photo stops it before any is."""
    progress = fitter.progress
    listed = [photo for each in photos for photo in _expanded(each, progress)]
    if not 0 < len(listed) <= MAX_PHOTOS:
        raise SourceError(
            f"That is {len(listed):,} photos. Give 1 to {MAX_PHOTOS}, or use `memory import`."
        )
    shots = [to_shot(photo, reduced=place is None) for photo in listed]
    if place:
        for shot, size in shots:
            with _naming(shot):
                checked_place(place, size)

    run = Run(uuid.uuid4().hex, replace(task, objects=task.objects or (name,)), time.time())
    edits.edit_objects(fitter.store, run, lambda objects: objects)
    session = Session(fitter, QuestionSource(), run, stills)
    added = {}
    for done, (shot, size) in enumerate(shots, 1):
        with _naming(shot):
            (outcome,) = session.handle(Point(place, Answer(Reply.NEEDED, name), shot))
        assert isinstance(outcome, Outcome) and outcome.example and outcome.shown
        scale = size[0] / jpeg_size(shot.jpeg)[0]
        box = Box(
            *(
                min(round(scale * v), most)
                for v, most in zip(outcome.shown.box, size * 2, strict=True)
            )
        )
        added[outcome.example.id] = Added(outcome.example, box, outcome.shown)
        progress.step("Adding", done, len(shots))
    return list(added.values())


@contextmanager
def _naming(shot: Shot) -> Iterator[None]:
    try:
        yield
    except AnswerError as error:
        raise AnswerError(f"{shot.frame}: {error}") from error


def _expanded(photo: PhotoLike, progress: Progress) -> Sequence[PhotoLike]:
    if isinstance(photo, str | os.PathLike) and (path := Path(photo).expanduser()).is_dir():
        return list_pictures(path, progress)
    return [photo]
