"""Detect the objects in a set of pictures once, and replay the detections to each trial."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import chain

from PIL import Image

from robot_tral.datasets import Item
from robot_tral.errors import EvaluationError
from robot_tral.evaluation.dataset import Dataset
from robot_tral.imaging import read_picture
from robot_tral.perception.attention import ATTENTION, Attention
from robot_tral.perception.detector import Prompts
from robot_tral.perception.features import Detection
from robot_tral.perception.looking import AttentionFor, look_ahead
from robot_tral.perception.models import Models
from robot_tral.perception.pipeline import Pipeline
from robot_tral.perception.still import Still
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.pictures import read_frames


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
        self._whole_pictures = cache(self._embed_whole)

    def pool(self, objects: tuple[str, ...]) -> list[Recorded]:
        """Return the pool as teaching sees it. Only boxes depend on the objects."""
        if self.dataset.has_boxes or not self._pool:
            items, pipeline = self.dataset.pool, Pipeline(self.models, self._detector)
            attention = Attention(Prompts(objects), explored=ATTENTION.explored)
            self._pool = [
                Recorded(items[int(frame.name)], frame.size, pipeline.process(frame, attention))
                for frame in pipeline.ahead(Source(self._read(items)), lambda _: attention)
            ]
        return self._pool

    def test(self, attention: Attention, *, elsewhere: bool = False) -> list[Recorded]:
        """Return the test split, or the pictures from elsewhere, as `find` sees each one alone."""
        if not self.dataset.has_boxes:
            return self._whole_pictures(elsewhere)
        stills = self._stills(attention.prompts, elsewhere)
        return [Recorded(item, size, still.detections(attention)) for item, size, still in stills]

    def _embed_whole(self, elsewhere: bool) -> list[Recorded]:
        items = self.dataset.elsewhere if elsewhere else self.dataset.test
        everything = Attention(Prompts(()))
        looks = look_ahead(
            self.models, self._read(items), lambda _: everything, whole_frame=True, is_tracked=False
        )
        return [
            Recorded(items[int(each.frame.name)], each.frame.size, each.whole_detections())
            for each in chain.from_iterable(looks)
        ]

    def _search(
        self, prompts: Prompts, elsewhere: bool
    ) -> list[tuple[Item, tuple[int, int], Still]]:
        items = self.dataset.elsewhere if elsewhere else self.dataset.test
        stills = []
        for frame in self._read(items):
            item = items[int(frame.name)]
            still = Still(self.models, self._detector, partial(read_picture, item.picture))
            still.detections(Attention(prompts))
            stills.append((item, frame.size, still))
        return stills

    def _read(self, items: Sequence[Item]) -> Generator[Frame, None, None]:
        """Yield a frame for each item that can be read, named by its index."""
        decoding = self.models.decoding(not self.dataset.has_boxes)
        frames = read_frames([item.picture for item in items], *decoding)
        count = 0
        for index, frame in enumerate(frames):
            if isinstance(frame, Frame):
                yield replace(frame, name=str(index))
                count += 1
            else:
                self._progress.note(f"Skipped: {frame}")
            self._progress.step("Looking", index + 1, len(items))
        if not count:
            raise EvaluationError("No picture in one of the splits can be read. Copy them again.")


class Replay:
    """Stands in for both the source and the pipeline. It passes on no label."""

    def __init__(self, pictures: Sequence[Recorded]) -> None:
        self._pictures = pictures
        self.source = Source(self._frames(), len(pictures))

    def process(self, frame: Frame, attention: Attention, reader: object) -> list[Detection]:
        return self._pictures[int(frame.name)].detections

    def ahead(self, source: Source, attention_for: AttentionFor) -> Generator[Frame, None, None]:
        return source.frames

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
