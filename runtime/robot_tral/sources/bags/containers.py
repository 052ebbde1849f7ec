"""The three file formats of bags. Each is read through its index, or else from its start."""

import shutil
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import zstandard
from mcap import records as mcap
from mcap.reader import NonSeekingReader, SeekingReader
from rosbags import rosbag1

from robot_tral.sources.bags.ros1_scan import scan_ros1


@dataclass(frozen=True)
class Channel:
    topic: str
    kind: str
    """The message type, as in "sensor_msgs/msg/Image"."""
    encoding: str
    """How the messages are serialised: "ros1", "cdr" or something that is not ROS's."""

    @classmethod
    def of(cls, topic: str, kind: str, encoding: str) -> "Channel":
        return cls(topic, kind.replace("/msg/", "/").replace("/", "/msg/"), encoding)


class Record(NamedTuple):
    channel: Channel
    time: float
    """When the recorder received it, in seconds."""
    content: bytes


class Contents(NamedTuple):
    counts: Counter[Channel]
    seconds: float


class Container(ABC):
    """One file. A fault in it raises whatever its library does."""

    def __init__(self, path: Path, resources: ExitStack) -> None:
        self.path = path
        self._is_indexed = False

    @abstractmethod
    def records(self, topic: str | None) -> Iterator[Record]:
        """Yield the messages of `topic`, or of all. Several readers may take turns."""

    @abstractmethod
    def indexed_contents(self) -> Contents | None:
        """Return what the index says, or None if the recorder did not get to write one."""

    def _open(self) -> IO[bytes]:
        is_compressed = self.path.suffix.lower().startswith(".zst")
        return zstandard.open(self.path, "rb") if is_compressed else self.path.open("rb")


class Ros1(Container):
    def indexed_contents(self) -> Contents | None:
        with suppress(Exception), rosbag1.Reader(self.path) as reader:
            counts = Counter[Channel]()
            for each in reader.connections:
                counts[Channel.of(each.topic, each.msgtype, "ros1")] += each.msgcount
            self._is_indexed = True
            return Contents(counts, reader.duration / 1e9)
        return None

    def records(self, topic: str | None) -> Iterator[Record]:
        if not self._is_indexed:
            with self._open() as file:
                for own, kind, time, content in scan_ros1(file):
                    if topic in (None, own):
                        yield Record(Channel.of(own, kind, "ros1"), time, content)
            return
        with rosbag1.Reader(self.path) as reader:
            wanted = [each for each in reader.connections if topic in (None, each.topic)]
            for each, time, content in reader.messages(wanted) if wanted else ():
                yield Record(Channel.of(each.topic, each.msgtype, "ros1"), time / 1e9, content)


class Mcap(Container):
    """rosbags cannot read it without an index, nor as Foxglove writes it for ROS 1."""

    def indexed_contents(self) -> Contents | None:
        with suppress(Exception), self.path.open("rb") as file:
            summary = SeekingReader(file).get_summary()
            if summary and (statistics := summary.statistics) and summary.channels:
                counts = Counter[Channel]()
                for number, count in statistics.channel_message_counts.items():
                    own = summary.channels[number]
                    counts[self._channel(summary.schemas.get(own.schema_id), own)] += count
                self._is_indexed = True
                nanoseconds = statistics.message_end_time - statistics.message_start_time
                return Contents(counts, nanoseconds / 1e9)
        return None

    def records(self, topic: str | None) -> Iterator[Record]:
        with self._open() as file:
            reader = SeekingReader(file) if self._is_indexed else NonSeekingReader(file)
            # Putting them in order of time would hold every message in memory.
            topics = None if topic is None else [topic]
            for schema, channel, message in reader.iter_messages(topics, log_time_order=False):
                yield Record(self._channel(schema, channel), message.log_time / 1e9, message.data)

    @staticmethod
    def _channel(schema: mcap.Schema | None, channel: mcap.Channel) -> Channel:
        return Channel.of(channel.topic, schema.name if schema else "", channel.message_encoding)


class Sqlite(Container):
    def __init__(self, path: Path, resources: ExitStack) -> None:
        super().__init__(path, resources)
        if path.suffix.lower() != ".db3":  # SQLite can only read a plain file.
            path = Path(resources.enter_context(tempfile.TemporaryDirectory()), "bag.db3")
            with self._open() as packed, path.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
        # What a crash left in a write-ahead log is read too. Otherwise nothing needs a lock.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        address = f"{path.absolute().as_uri()}?{mode}"
        self._database = resources.enter_context(
            closing(sqlite3.connect(address, uri=True, check_same_thread=False))
        )
        self._database.execute("PRAGMA writable_schema = ON")  # It lets a cut-off file be read.
        topics = self._database.execute("SELECT id, name, type, serialization_format FROM topics")
        self._channels = {number: Channel.of(*fields) for number, *fields in topics}

    def indexed_contents(self) -> Contents | None:
        query = "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY 1"
        with suppress(sqlite3.DatabaseError, ValueError):
            numbers, counts, starts, ends = zip(*self._database.execute(query), strict=True)
            channels = (self._channels[number] for number in numbers)
            seconds = (max(ends) - min(starts)) / 1e9
            return Contents(Counter(dict(zip(channels, counts, strict=True))), seconds)
        return None

    def records(self, topic: str | None) -> Iterator[Record]:
        wanted = (str(key) for key, own in self._channels.items() if topic in (None, own.topic))
        query = (
            "SELECT topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({','.join(wanted)}) ORDER BY id"
        )
        for number, time, content in self._database.execute(query):
            yield Record(self._channels[number], time / 1e9, content)


CONTAINERS: dict[str | None, type[Container]] = {"bag": Ros1, "mcap": Mcap, "db3": Sqlite}
