"""Report the task's objects in each frame."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box, containment
from robot_tral.depth import Position
from robot_tral.imaging import read_picture
from robot_tral.learning.heads import Head, HeadMaker, best_guess
from robot_tral.learning.knowledge import Knowledge
from robot_tral.perception.features import joined
from robot_tral.perception.perceiver import Perceiver, Sighting
from robot_tral.perception.tracker import new_track_id
from robot_tral.records import FEATURE_KINDS, Kind, Task
from robot_tral.sources.frame import Frame, Source
from robot_tral.tasks.names import checked_names, name_key
from robot_tral.tasks.vocabulary import vocabulary

_NESTED_SHARE = 0.7
_PICTURES_AT_ONCE = 8


@dataclass(frozen=True)
class Found:
    name: str | None
    """None when the object was judged to be none of the task's."""
    best: str
    """The likeliest of the task's objects."""
    confidence: float
    """The probability that `best` is right."""
    box: Box
    track: int = 0
    """The same for one physical object for as long as it is followed."""
    position: Position | None = None
    colour: str | None = None
    shape: str | None = None
    """In the person's own words, where one that was taught fits."""


@dataclass(frozen=True)
class Result:
    frame: str
    objects: tuple[Found, ...]
    """The most confident comes first."""
    time: float | None
    """When the frame was captured."""
    dropped: int
    """How many frames of a live source have been passed over so far."""
    origin: Frame = field(repr=False, compare=False)

    @cached_property
    def picture(self) -> Image.Image:
        origin = self.origin
        return read_picture(origin.stored) if origin.full_size and origin.stored else origin.picture


@dataclass(frozen=True)
class Search:
    task: Task
    names: tuple[str, ...]
    """What to report, such as "bowl" or "red mug". Empty for all of the task's objects."""
    include_rejected: bool
    whole_frame: bool
    head: HeadMaker


class Finder:
    """It follows the memory, so what any thread or process teaches counts from the next frame."""

    def __init__(self, knowledge: Knowledge, search: Search) -> None:
        self._knowledge, self._search = knowledge, search
        self._revision: object = None
        self._basis: object = None
        self._head: Head
        self._judged: dict[int, tuple[Array, Array, list[str | None]]] = {}
        self._refresh()

    def results(self, source: Source) -> Generator[Result, None, None]:
        models, whole_frame = self._knowledge.models, self._search.whole_frame
        with ThreadPoolExecutor(1) as helper, closing(source):
            if source.is_live:
                models.load(whole_frame=whole_frame)  # Or the first frame would wait for them.
            frames: Iterator[Frame] = source.frames
            if whole_frame and not source.is_live:
                first = list(islice(frames, 1))
                frames = chain(first, frames)
                if all(frame.time is None for frame in first):
                    yield from self._in_batches(frames)
                    return
            background = helper if source.interrupt else None
            perceiver = Perceiver(models, whole_frame=whole_frame, background=background)
            yield from (self.look(frame, perceiver) for frame in frames)

    def look(self, frame: Frame, perceiver: Perceiver) -> Result:
        self._refresh()
        sightings = perceiver.see(frame, self._head.texts, self._head.taught_boxes)
        self._judge(sightings)
        return self._result(frame, sightings)

    def _in_batches(self, frames: Iterator[Frame]) -> Iterator[Result]:
        """Unrelated pictures go through the models together."""
        while batch := list(islice(frames, _PICTURES_AT_ONCE)):
            self._refresh()
            features = self._knowledge.models.embed_whole([frame.picture for frame in batch])
            sightings = [
                Sighting(new_track_id(), Box(0, 0, *frame.size), features[[row]], True)
                for row, frame in enumerate(batch)
            ]
            self._judge(sightings)
            yield from (self._result(f, [s]) for f, s in zip(batch, sightings, strict=True))

    def _refresh(self) -> None:
        knowledge, search = self._knowledge, self._search
        if self._revision == (revision := knowledge.store.revision()):
            return
        self._revision, self._judged, self._lexicon = revision, {}, knowledge.lexicon()
        task = knowledge.store.task(search.task.text) or search.task
        phrases = [self._understand(name, task) for name in search.names]
        self._wanted = [(words, name_key(name)) for words, name in phrases]
        self.task = Task(task.text, checked_names([*task.objects, *(name for _, name in phrases)]))
        seen = knowledge.seen(self.task)
        if self._basis == (basis := (self.task, seen[:1].tobytes(), len(seen))):
            knowledge.refit(self._head)
        else:
            self._basis, self._head = basis, knowledge.head(self.task, search.head, seen)

    def _understand(self, phrase: str, task: Task) -> tuple[dict[Kind, str], str]:
        """A synonym stands for the task's object, since as a rival class it would always lose."""
        own = set(map(name_key, task.objects))
        words, name = ({}, phrase) if name_key(phrase) in own else self._lexicon.split(phrase)
        if name_key(name) in own:
            return words, name
        synonyms = vocabulary().synonyms_among(task.objects, name)
        return words, synonyms[0] if synonyms else name

    def _judge(self, sightings: Sequence[Sighting]) -> None:
        """Beliefs and words are kept for as long as an object's features stay the same."""
        kept = self._judged
        if new := [
            s for s in sightings if s.track not in kept or kept[s.track][0] is not s.features
        ]:
            features, boxes = joined([s.features for s in new]), [s.box for s in new]
            beliefs = self._head.probabilities(self._head.place(features))
            words = (self._lexicon.words_for(kind, features, boxes) for kind in FEATURE_KINDS)
            for sighting, belief, *own in zip(new, beliefs, *words, strict=True):
                kept[sighting.track] = sighting.features, belief, own
            self._judged = {sighting.track: kept[sighting.track] for sighting in sightings}

    def _result(self, frame: Frame, sightings: Sequence[Sighting]) -> Result:
        judged, objects = [self._judged[sighting.track] for sighting in sightings], []
        beliefs = np.reshape([belief for _, belief, _ in judged], (-1, len(self.task.objects) + 1))
        guesses = (part.tolist() for part in best_guess(settle_rivals(sightings, beliefs)))
        for sighting, (*_, words), column, confidence, is_accepted in zip(
            sightings, judged, *guesses, strict=True
        ):
            best = self.task.objects[column]
            if self._is_wanted(best, words) if is_accepted else self._search.include_rejected:
                name, box, position = best if is_accepted else None, sighting.box, None
                if frame.depth:
                    size = frame.size[::-1] if frame.rotation % 180 else frame.size
                    position = frame.depth.locate(frame.camera_box(box), size)
                objects.append(Found(name, best, confidence, box, sighting.track, position, *words))
        objects.sort(key=lambda found: -found.confidence)
        return Result(frame.name, tuple(objects), frame.time, frame.dropped, frame)

    def _is_wanted(self, name: str, words: list[str | None]) -> bool:
        own = dict(zip(FEATURE_KINDS, words, strict=True))
        return not self._wanted or any(
            key == name_key(name) and asked.items() <= own.items() for asked, key in self._wanted
        )


def settle_rivals(sightings: Sequence[Sighting], probabilities: Array) -> Array:
    """Of two nested boxes in a frame only one can be the bowl, so the less likely one yields."""
    if len(sightings) < 2:
        return probabilities
    inside = containment(np.array([sighting.box for sighting in sightings]))
    rows, others = np.nonzero(np.maximum(inside, inside.T) > _NESTED_SHARE)
    beliefs = probabilities[:, :-1]
    rival = np.zeros_like(beliefs)
    np.maximum.at(rival, rows, beliefs[others] * (beliefs[others] > beliefs[rows]))
    yielded = beliefs * rival
    return np.column_stack([beliefs - yielded, probabilities[:, -1] + yielded.sum(axis=1)])
