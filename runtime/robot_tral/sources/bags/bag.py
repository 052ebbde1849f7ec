"""A bag's topics and parsed messages, across all its files."""

from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.bag_files import container_of
from robot_tral.sources.bags.containers import CONTAINERS, Channel, Container, Contents, Record

# Bags from Humble and earlier hold no message definitions.
_DEFINITIONS = {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "tf/msg/tfMessage": "geometry_msgs/TransformStamped[] transforms",
    "foxglove_msgs/msg/CompressedVideo": (
        "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; string format"
    ),
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header; int32 width; int32 height; string encoding; uint64 pts; "
        "uint8 flags; bool is_bigendian; uint8[] data"
    ),
}


class Bag:
    def __init__(self, files: list[Path], resources: ExitStack, progress: Progress) -> None:
        self.counts = Counter[Channel]()
        self.seconds = 0.0
        self._progress = progress
        self._containers: list[Container] = []
        self._faults: dict[Path, str] = {}
        for file in files:
            try:
                container = CONTAINERS[container_of(file)](file, resources)
            except OSError:
                raise
            except Exception as error:  # Each library raises its own kinds.
                self._faults[file] = _cause(error)
                continue
            contents = container.indexed_contents() or self._counted(container)
            self._containers.append(container)
            self.counts += contents.counts
            self.seconds += contents.seconds
        for file, cause in self._faults.items():
            if not self.counts:
                raise SourceError(f"{file} cannot be read as a bag ({cause}). Copy it again.")
            self._note_fault(file, cause)

    def records(self, topic: str) -> Generator[Record, None, None]:
        """Yield a topic's messages. Each file is read as far as it can be."""
        for container in self._containers:
            try:
                yield from container.records(topic)
            except Exception as error:
                if container.path not in self._faults:
                    self._faults[container.path] = _cause(error)
                    self._note_fault(container.path, _cause(error))

    def _counted(self, container: Container) -> Contents:
        counts, first, last = Counter[Channel](), 0.0, 0.0
        try:
            for record in container.records(None):
                first, last = first if counts else record.time, record.time
                counts[record.channel] += 1
        except OSError:
            raise
        except Exception as error:
            self._faults[container.path] = _cause(error)
        if container.path.suffix.lower() == ".active":
            self._faults.setdefault(container.path, "its recorder did not close it")
        return Contents(counts, last - first)

    def _note_fault(self, file: Path, cause: str) -> None:
        self._progress.note(f"{file} is cut off or damaged ({cause}). It is read up to there.")


def parse(record: Record) -> Any:
    """Return the message, or raise `SourceError`."""
    channel, content = record.channel, record.content
    try:
        if content[:4] == zstandard.FRAME_HEADER:
            content = zstandard.ZstdDecompressor().decompressobj().decompress(content)
        types = _types(channel.encoding)
        if channel.encoding == "cdr":
            return types.deserialize_cdr(content, channel.kind)
        # Unlike the store's own method, this allows the float that RealSense's SDK appends.
        definition = types.get_msgdef(channel.kind)
        return definition.deserialize_ros1(content, 0, definition.cls, types)[0]
    except Exception as error:
        raise SourceError(
            f"A message on {channel.topic} cannot be read ({_cause(error)}). Copy the bag again."
        ) from error


@cache
def _types(encoding: str) -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_HUMBLE)
    for kind in _DEFINITIONS.keys() - types.types.keys():
        types.register(get_types_from_msg(_DEFINITIONS[kind].replace("; ", "\n"), kind))
    return types


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:200].rstrip(".") or "it ends early"
