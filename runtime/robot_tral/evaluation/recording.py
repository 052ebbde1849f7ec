"""Look at a set of pictures once, and replay that to each lesson."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from PIL import Image

from robot_tral.arrays import Array
from robot_tral.errors import EvaluationError, SourceError
from robot_tral.evaluation.datasets import Item
from robot_tral.imaging import read_picture
from robot_tral.perception.perceiver import Perceiver, Sighting
from robot_tral.perception.texts import TaskTexts
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source


@dataclass(frozen=True)
class Shot:
    item: Item
    size: tuple[int, int]
    sightings: list[Sighting]


def record(
    items: Sequence[Item], perceiver: Perceiver, task: TaskTexts, taught: Array, progress: Progress
) -> list[Shot]:
    shots = []
    for done, item in enumerate(items, 1):
        try:
            picture = read_picture(item.picture)
        except SourceError as error:
            progress.note(f"Skipped: {error}")
        else:
            shots.append(
                Shot(item, picture.size, perceiver.see(Frame(item.name, picture), task, taught))
            )
        progress.step("Looking", done, len(items))
    if not shots:
        raise EvaluationError("No picture in one of the splits can be read. Copy them again.")
    return shots


class Replay:
    """Stands in for both the source and the perceiver. It passes on no label."""

    def __init__(self, shots: Sequence[Shot], *, whole_frame: bool) -> None:
        self.whole_frame = whole_frame
        self.source = Source(self._frames(shots), len(shots))
        self._sightings: list[Sighting] = []

    def see(self, frame: Frame, task: TaskTexts, taught: Array) -> list[Sighting]:
        return self._sightings

    def _frames(self, shots: Sequence[Shot]) -> Generator[Frame, None, None]:
        """Frames are named by number, since a file's path would give its class away."""
        for number, shot in enumerate(shots):
            self._sightings = shot.sightings
            yield Frame(str(number), _blank(shot.size), shot.item.picture)


@lru_cache(maxsize=4)
def _blank(size: tuple[int, int]) -> Image.Image:
    return Image.new("1", size)
