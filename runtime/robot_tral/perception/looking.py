"""Look at pictures without tracking anything, which lets several cores take one each."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.parallel import batches
from robot_tral.perception.attention import Attention
from robot_tral.perception.change import Patch
from robot_tral.perception.crops import CROP
from robot_tral.perception.detector import Detector
from robot_tral.perception.features import Detection, concatenate
from robot_tral.perception.models import Models
from robot_tral.perception.motion import Thumbnail
from robot_tral.perception.tracker import new_track_id
from robot_tral.sources.frame import Frame, Source

AttentionFor: TypeAlias = Callable[[Image.Image], Attention]
"""Returns what to look for in a picture."""


class Look(NamedTuple):
    """The boxes of one picture that are kept. Each array has a row for each."""

    boxes: Array
    features: Array
    """They say whether the embedders have run."""
    is_likely: Array
    is_possible: Array
    """Both are as in `Selection`."""


@dataclass
class Ahead:
    """A frame, and the work that is done on it before its turn."""

    frame: Frame
    attention: Attention
    thumbnail: Thumbnail | None = None
    before: tuple[Image.Image, Thumbnail] | None = None
    """The frame before it, if a tracker will carry that one's objects over."""
    look: Look | None = None

    def whole_detections(self) -> list[Detection]:
        """Return the one object of a whole picture that is not tracked, or none if it is blank."""
        assert self.look is not None
        box = Box(0, 0, *self.frame.size)
        return [Detection(new_track_id(), box, row, True) for row in self.look.features[:, None]]


def glance(models: Models, detector: Detector, picture: Image.Image, attention: Attention) -> Look:
    """Return the picture's boxes, with their cheap features alone."""
    proposals = detector.detect(picture, attention.prompts)
    features = models.glance(detector, picture, proposals)
    rows, *flags = attention.select(proposals.boxes, features)
    return Look(proposals.boxes[rows], features[rows], *flags)


def separate_pictures(source: Source) -> tuple[bool, Iterator[Frame]]:
    """Return whether the frames are photos that may be read ahead, and all the frames."""
    first = list(islice(source.frames, 1)) if source.may_read_ahead and not source.is_live else []
    return any(frame.time is None for frame in first), chain(first, source.frames)


def look_ahead(
    models: Models,
    frames: Iterable[Frame],
    attention_for: AttentionFor,
    *,
    whole_frame: bool,
    is_tracked: bool,
) -> Generator[list[Ahead], None, None]:
    """Yield the frames in batches, each with its look.

    If they will be tracked, whatever has not changed since the frame before is left undone.
    """

    def waiting() -> Iterator[Ahead]:
        before = None
        for frame in frames:
            thumbnail = Thumbnail(frame.picture) if is_tracked else None
            before = before if before and before[0].size == frame.picture.size else None
            yield Ahead(frame, attention_for(frame.picture), thumbnail, before)
            before = (frame.picture, thumbnail) if thumbnail else None

    def work(own: Models, batch: list[Ahead]) -> list[Ahead]:
        detector = own.detector_for(whole_frame)
        for each in batch:
            if not (each.before and each.thumbnail and each.before[1].is_still_in(each.thumbnail)):
                each.look = glance(own, detector, each.frame.picture, each.attention)
        _embed_what_is_new(own, batch, may_skip=not is_tracked)
        return batch

    return models.on_each_core(work, batches(waiting(), CROP.batch if whole_frame else 1))


def _embed_what_is_new(models: Models, batch: list[Ahead], *, may_skip: bool) -> None:
    """Complete the looks' features in place, with one call for the whole batch."""
    new = [
        (each.frame.picture, look, row)
        for each in batch
        if (look := each.look)
        for row in each.attention.to_embed(look.is_likely)
        if not each.before
        or not Patch(each.before[0], look.boxes[row]).is_unchanged_in(each.frame.picture)
    ]
    if new:
        cheap = concatenate([look.features[[row]] for _, look, row in new])
        places = [(picture, look.boxes[row]) for picture, look, row in new]
        needs_more = batch[0].attention.needs_more if may_skip else None
        for (_, look, row), full in zip(new, models.embed(cheap, places, needs_more), strict=True):
            look.features[row] = full
