"""Read ROS 1 and ROS 2 bags and MCAP files, with no ROS installed."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources import messages
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.sampling import sampling_stride

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


@dataclass(frozen=True)
class _Topic:
    count: int  # The number of its messages.
    seconds: float  # The length of the whole recording.
    read: Callable[[], Iterator[Callable[[], Any]]]  # Yields a function that parses each message.


def from_bag(path: Path, topic: str | None, progress: Progress, *, sampled: bool) -> Source:
    with ExitStack() as resources, _as_source_error(path):
        topics = (_mcap_topics if path.suffix.lower() == ".mcap" else _bag_topics)(path, resources)
        chosen = topics[_choose_topic(path, topics, topic)]
        held = resources.pop_all()
    rate = chosen.count / max(chosen.seconds, 0.001)
    stride = sampling_stride(path.name, chosen.count, rate, progress) if sampled else 1

    def frames() -> Generator[Frame, None, None]:
        with held, _as_source_error(path):
            for number, parse in enumerate(chosen.read()):
                if number % stride == 0:
                    try:
                        picture = messages.picture_of(message := parse())
                    except SourceError as error:
                        if number == 0:
                            raise
                        progress.note(f"Skipped: {error}")
                    else:
                        yield Frame(f"{path}#{number}", picture, time=messages.seconds(message))

    return Source(frames(), math.ceil(chosen.count / stride))


def _choose_topic(path: Path, topics: dict[str, _Topic], typed: str | None) -> str:
    if not topics:
        raise SourceError(
            f"{path} holds no sensor_msgs Image or CompressedImage. Record a camera's topic."
        )
    if typed is not None:
        names = [name for name in topics if name.strip("/") == typed.strip("/ ")]
        if not names:
            raise SourceError(f"{path} has no images on {typed}. Choose from: {', '.join(topics)}")
        return names[0]
    names = [
        name
        for name, topic in topics.items()
        if name.removesuffix("/compressed") not in topics.keys() - {name}
        if not messages.is_depth(next(topic.read())())
    ]
    if len(names) != 1:
        raise SourceError(
            f"{path} holds {len(names)} colour cameras. "
            f"Give --topic with one of: {', '.join(names or topics)}"
        )
    return names[0]


def _bag_topics(path: Path, resources: ExitStack) -> dict[str, _Topic]:
    # Bags from Humble and earlier hold no message definitions.
    reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
    resources.enter_context(reader)

    def read(connections: Any) -> Iterator[Callable[[], Any]]:
        for connection, _, content in reader.messages(connections):
            yield partial(reader.deserialize, content, connection.msgtype)

    return {
        name: _Topic(topic.msgcount, reader.duration / 1e9, partial(read, topic.connections))
        for name, topic in sorted(reader.topics.items())
        if topic.msgtype in _IMAGE_TYPES and topic.msgcount
    }


def _mcap_topics(path: Path, resources: ExitStack) -> dict[str, _Topic]:
    """Return an MCAP file's image topics. rosbags cannot, if Foxglove wrote it for ROS 1."""
    reader = make_reader(resources.enter_context(path.open("rb")))
    summary = reader.get_summary()
    if summary is None or summary.statistics is None:
        raise ValueError("it has no index")
    statistics = summary.statistics

    def read(name: str, encoding: str, kind: str) -> Iterator[Callable[[], Any]]:
        types = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)
        parse = types.deserialize_ros1 if encoding == "ros1" else types.deserialize_cdr
        # Putting them in order of time would hold every message in memory.
        for *_, message in reader.iter_messages([name], log_time_order=False):
            yield partial(parse, message.data, kind)

    topics: dict[str, _Topic] = {}
    for number, channel in sorted(summary.channels.items(), key=lambda pair: pair[1].topic):
        schema = summary.schemas.get(channel.schema_id)
        kind = schema.name.replace("/msg/", "/").replace("/", "/msg/") if schema else ""
        if kind in _IMAGE_TYPES and (count := statistics.channel_message_counts.get(number)):
            topics[channel.topic] = _Topic(
                count + (topics[channel.topic].count if channel.topic in topics else 0),
                (statistics.message_end_time - statistics.message_start_time) / 1e9,
                partial(read, channel.topic, channel.message_encoding, kind),
            )
    return topics


@contextmanager
def _as_source_error(path: Path) -> Iterator[None]:
    try:
        yield
    except SourceError:
        raise
    except Exception as error:  # Three containers and two codecs each raise their own kinds.
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise SourceError(
            f"{path} cannot be read as a bag ({cause}). "
            "If its recording was cut off, reindex it, or run `mcap recover`."
        ) from error
