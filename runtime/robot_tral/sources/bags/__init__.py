"""Read ROS 1 and ROS 2 bags and MCAP files, with no ROS installed."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.bags.bag import Bag, parse
from robot_tral.sources.bags.packets import PacketDecoder, codec_of
from robot_tral.sources.bags.topics import Topics, header_of
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.messages import picture_of, seconds
from robot_tral.sources.placing import Placer
from robot_tral.sources.sampling import sampling_stride

_TRANSFORM_LAG = 1  # Seconds by which a pose may be recorded after its image. By judgement.


class _Capture(NamedTuple):
    time: float
    """Its stamp, or else when it was recorded."""
    recorded: float
    frame_id: str


def from_bag(
    path: Path,
    files: list[Path],
    topic: str | None,
    map_frame: str | None,
    progress: Progress,
    *,
    sampled: bool,
) -> Source:
    with ExitStack() as resources:
        bag = Bag(files, resources, progress)
        topics = Topics(str(path), bag)
        camera = topics.camera(topic)
        held = resources.pop_all()
    count = sum(count for channel, count in bag.counts.items() if channel.topic == camera)
    rate = count / max(bag.seconds, 0.001)
    stride = sampling_stride(path.name, count, rate, progress) if sampled else 1

    def frames() -> Generator[Frame, None, None]:
        is_empty, fault = True, "Record for longer, so that it has a key frame."
        with held:
            place = _placing(bag, topics, camera, Placer(camera, map_frame, progress), held)
            for number, (capture, convert) in enumerate(_pictures(bag, camera, progress)):
                if number % stride == 0:
                    try:
                        frame = Frame(f"{path}#{number}", convert(), time=capture.time)
                    except SourceError as error:
                        if str(error) != fault:
                            progress.note(f"Skipped: {error}")
                        fault = str(error)
                    else:
                        is_empty = False
                        yield place(frame, capture)
        if is_empty:
            raise SourceError(f"{path} has no frame that can be read on {camera}. {fault}")

    return Source(frames(), math.ceil(count / stride))


def _messages(bag: Bag, topic: str, progress: Progress) -> Iterator[tuple[float, Any]]:
    """Yield each readable message of `topic`, after the time at which it was recorded."""
    for record in bag.records(topic):
        try:
            yield record.time, parse(record)
        except SourceError as error:
            progress.note(f"Skipped: {error}")


def _pictures(
    bag: Bag, topic: str, progress: Progress
) -> Iterator[tuple[_Capture, Callable[[], Image.Image]]]:
    """Yield each frame as a function that converts it, since sampling passes over most."""
    decoder: PacketDecoder[_Capture] | None = None
    for recorded, message in _messages(bag, topic, progress):
        header = header_of(message)
        capture = _Capture(seconds(header) or recorded, recorded, header.frame_id)
        if codec := codec_of(message):
            decoder = decoder or PacketDecoder(codec)
            yield from decoder.decode(bytes(message.data), capture)
        else:
            yield capture, partial(picture_of, message)
    if decoder:
        yield from decoder.flush()
        if decoder.lost > 0:
            progress.note(
                f"Skipped: {decoder.lost} of the packets on {topic}, which gave no frame."
            )


class _Cursor:
    """Reads one topic only as far as the camera has got, so that memory stays flat."""

    def __init__(self, bag: Bag, topic: str, take: Callable[[Any, float], object]) -> None:
        self._records = bag.records(topic)
        self._take = take
        self._recorded = -math.inf

    def read_until(self, is_far_enough: Callable[[float], bool]) -> None:
        """`is_far_enough` is given the time at which the last message was recorded."""
        while not is_far_enough(self._recorded) and (record := next(self._records, None)):
            self._recorded = record.time
            with suppress(SourceError):
                self._take(parse(record), record.time)

    def close(self) -> None:
        self._records.close()


def _placing(
    bag: Bag, topics: Topics, camera: str, placer: Placer, resources: ExitStack
) -> Callable[[Frame, _Capture], Frame]:
    """Return a function that adds depth and pose to the camera's frames, given in order."""
    if (depth_topic := topics.depth_for(camera)) is None:
        if others := [topic for topic in topics.depths() if topic != camera]:
            placer.note_unaligned(others[0])
        return lambda frame, _: frame

    def cursor(topic: str, take: Callable[[Any, float], object]) -> _Cursor:
        return resources.enter_context(closing(_Cursor(bag, topic, take)))

    depths = cursor(depth_topic, placer.keep_depth)
    infos = cursor(topics.info_for(camera), placer.keep_info)
    transforms = [
        cursor(topic, partial(placer.transforms.add, is_static=topic.endswith("static")))
        for topic in sorted({channel.topic for channel in bag.counts})
        if topic.rpartition("/")[2] in ("tf", "tf_static")
    ]

    def place(frame: Frame, capture: _Capture) -> Frame:
        depths.read_until(lambda _: placer.has_depth_for(capture.time))
        infos.read_until(lambda recorded: recorded >= capture.recorded)
        for each in transforms:
            each.read_until(lambda recorded: recorded > capture.recorded + _TRANSFORM_LAG)
        return placer.placed(frame, capture.frame_id)

    return place
