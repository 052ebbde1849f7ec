"""Detect the objects in a set of pictures once, and replay the detections to each trial."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from PIL import Image

from robot_tral.errors import EvaluationError, SourceError
from robot_tral.evaluation.datasets import Dataset, Item
from robot_tral.imaging import read_picture
from robot_tral.perception.detector import Prompts
from robot_tral.perception.features import Detection
from robot_tral.perception.models import Models
from robot_tral.perception.pipeline import Pipeline
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source


@dataclass(frozen=True)
class Recorded:
    item: Item
    size: tuple[int, int]
    detections: list[Detection]


class Recorder:
    """A data set as the models see it. The last recording of each split is kept."""

    def __init__(self, dataset: Dataset, models: Models, progress: Progress) -> None:
        self.dataset = dataset
        self.models = models
        self._progress = progress
        self._last: dict[int, tuple[Prompts | None, list[Recorded]]] = {}

    def record(self, items: Sequence[Item], prompts: Prompts) -> list[Recorded]:
        """Return the detections in each picture of a split. Only boxes depend on the prompts."""
        key = prompts if self.dataset.has_boxes else None
        if id(items) not in self._last or self._last[id(items)][0] != key:
            self._last[id(items)] = key, self._detect(items, prompts)
        return self._last[id(items)][1]

    def _detect(self, items: Sequence[Item], prompts: Prompts) -> list[Recorded]:
        pipeline = Pipeline(self.models, self.models.detector_for(not self.dataset.has_boxes))
        progress = Progress() if prompts.examples else self._progress
        recorded = []
        for done, item in enumerate(items, 1):
            try:
                frame = Frame(item.name, read_picture(item.picture))
                recorded.append(Recorded(item, frame.size, pipeline.process(frame, prompts)))
            except SourceError as error:
                progress.note(f"Skipped: {error}")
            progress.step("Looking", done, len(items))
        if not recorded:
            raise EvaluationError("No picture in one of the splits can be read. Copy them again.")
        return recorded


class Replay:
    """Stands in for both the source and the pipeline. It passes on no label."""

    def __init__(self, pictures: Sequence[Recorded]) -> None:
        self._pictures = pictures
        self.source = Source(self._frames(), len(pictures))

    def process(self, frame: Frame, prompts: Prompts, reader: object) -> list[Detection]:
        return self._pictures[int(frame.name)].detections

    def leave(self, reader: object) -> None:
        """A replay takes no prompts."""

    def _frames(self) -> Generator[Frame, None, None]:
        """Yield frames that are named by number, since a file's path would give its class away."""
        for number, recorded in enumerate(self._pictures):
            yield Frame(str(number), _blank(recorded.size), recorded.item.picture)


@lru_cache(maxsize=4)
def _blank(size: tuple[int, int]) -> Image.Image:
    return Image.new("1", size)
