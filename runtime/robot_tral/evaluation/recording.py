"""Detect the objects in a set of pictures once, and replay the detections to each trial."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from PIL import Image

from robot_tral.datasets import Item
from robot_tral.errors import EvaluationError, SourceError
from robot_tral.evaluation.dataset import Dataset
from robot_tral.imaging import read_picture
from robot_tral.perception.attention import ATTENTION, Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.features import Detection
from robot_tral.perception.models import Models
from robot_tral.perception.pipeline import Pipeline
from robot_tral.perception.still import Still
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source


@dataclass(frozen=True)
class Recorded:
    item: Item
    size: tuple[int, int]
    detections: list[Detection]


class Recorder:
    """A data set as the models see it."""

    def __init__(self, dataset: Dataset, models: Models, progress: Progress) -> None:
        self.dataset = dataset
        self.models = models
        self._progress = progress
        self._detector = models.detector_for(not dataset.has_boxes)
        self._pool: list[Recorded] = []
        self._stills = lru_cache(maxsize=4)(self._search)

    def pool(self, objects: tuple[str, ...]) -> list[Recorded]:
        """Return the pool as teaching sees it. Only boxes depend on the objects."""
        if self.dataset.has_boxes or not self._pool:
            pipeline = Pipeline(self.models, self._detector)
            attention = Attention(Prompts(objects), explored=ATTENTION.explored)
            self._pool = [
                Recorded(item, picture.size, pipeline.process(Frame("", picture), attention))
                for item, picture in self._read(self.dataset.pool)
            ]
        return self._pool

    def test(self, attention: Attention, *, elsewhere: bool = False) -> list[Recorded]:
        """Return the test split, or the pictures from elsewhere, as `find` sees each one alone."""
        prompts = attention.prompts if self.dataset.has_boxes else Prompts(())
        stills = self._stills(prompts, elsewhere)
        return [Recorded(item, size, still.detections(attention)) for item, size, still in stills]

    def _search(
        self, prompts: Prompts, elsewhere: bool
    ) -> list[tuple[Item, tuple[int, int], Still]]:
        stills = []
        for item, picture in self._read(self.dataset.elsewhere if elsewhere else self.dataset.test):
            still = Still(self.models, self._detector, partial(read_picture, item.picture))
            still.detections(Attention(prompts))
            stills.append((item, picture.size, still))
        return stills

    def _read(self, items: Sequence[Item]) -> Iterator[tuple[Item, Image.Image]]:
        count = 0
        for done, item in enumerate(items, 1):
            try:
                yield item, read_picture(item.picture)
                count += 1
            except SourceError as error:
                self._progress.note(f"Skipped: {error}")
            self._progress.step("Looking", done, len(items))
        if not count:
            raise EvaluationError("No picture in one of the splits can be read. Copy them again.")


class Replay:
    """Stands in for both the source and the pipeline. It passes on no label."""

    def __init__(self, pictures: Sequence[Recorded]) -> None:
        self._pictures = pictures
        self.source = Source(self._frames(), len(pictures))

    def process(self, frame: Frame, attention: Attention, reader: object) -> list[Detection]:
        return self._pictures[int(frame.name)].detections

    def has_new_view(self, reader: object) -> bool:
        return True

    def leave(self, reader: object) -> None:
        """A replay was detected beforehand."""

    def _frames(self) -> Generator[Frame, None, None]:
        """Yield frames that are named by number, since a file's path would give its class away."""
        for number, recorded in enumerate(self._pictures):
            yield Frame(str(number), _blank(recorded.size), recorded.item.picture)


@lru_cache(maxsize=4)
def _blank(size: tuple[int, int]) -> Image.Image:
    return Image.new("1", size)
