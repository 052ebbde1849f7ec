"""Choose a bag's camera, and the depth and camera info that go with it."""

import re
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from robot_tral.errors import SourceError
from robot_tral.sources.bags.bag import Bag, parse
from robot_tral.sources.depth_messages import depth_rank, is_aligned, is_depth
from robot_tral.sources.messages import encoding_of
from robot_tral.sources.placing import info_topic_of, raw_topic_of

_IMAGES = ("Image", "CompressedImage", "CompressedVideo", "FFMPEGPacket")
_PACKAGES = ("sensor_msgs", "foxglove_msgs", "ffmpeg_image_transport_msgs")


class Topics:
    def __init__(self, name: str, bag: Bag) -> None:
        self._name = name
        self._bag = bag
        self._images = self._first_messages(_IMAGES)

    def camera(self, typed: str | None) -> str:
        """Return the typed topic, or the only colour camera's, or else the only grey one's."""
        name, images = self._name, self._images
        if not images:
            kinds = ", ".join(sorted({channel.kind for channel in self._bag.counts})) or "nothing"
            raise SourceError(
                f"{name} holds no sensor_msgs Image or CompressedImage, but {kinds[:300]}. "
                "Record a camera's topic."
            )
        cameras = [topic for topic, first in images.items() if not is_depth(topic, first)]
        if typed is not None or not cameras:  # A thermal camera may use depth's encoding.
            cameras += (
                t
                for t in self.depths()
                if "depth" not in t.lower() and encoding_of(images[t]) == "16uc1"
            )
        if typed is not None:
            if named := [topic for topic in cameras if topic.strip("/") == typed.strip("/ ")]:
                return named[0]
            choices = (
                f"Choose from: {', '.join(cameras)}" if cameras else "Record a camera's topic."
            )
            raise SourceError(f"{name} has no colour or grey images on {typed}. {choices}")
        if not cameras:
            raise SourceError(f"{name} holds only depth. Record a camera's topic too.")
        # One camera may be there both raw and compressed. The raw topic is sorted first.
        cameras = sorted({raw_topic_of(topic): topic for topic in reversed(cameras)}.values())
        in_colour = [topic for topic in cameras if not _is_infrared(topic, images[topic])]
        if len(in_colour or cameras) > 1:
            raise SourceError(
                f"{name} holds {len(in_colour or cameras)} cameras. "
                f"Give --topic with one of: {', '.join(cameras)}"
            )
        return (in_colour or cameras)[0]

    def depths(self) -> list[str]:
        return [topic for topic, first in self._images.items() if is_depth(topic, first)]

    def depth_for(self, camera: str) -> str | None:
        frame = header_of(self._images[camera]).frame_id
        aligned = (
            t
            for t in self.depths()
            if t != camera and is_aligned(t, self._images[t].header.frame_id, camera, frame)
        )
        return max(aligned, key=lambda topic: depth_rank(topic, camera), default=None)

    def info_for(self, camera: str) -> str:
        infos = self._first_messages(("CameraInfo",))
        frame = header_of(self._images[camera]).frame_id
        alike = (topic for topic, info in infos.items() if info.header.frame_id == frame)
        usual = info_topic_of(camera)
        return usual if usual in infos else next(alike, usual)

    def _first_messages(self, kinds: tuple[str, ...]) -> dict[str, Any]:
        """Return the first readable message of each topic of these types, sorted by topic."""
        firsts = {}
        for channel in sorted(self._bag.counts, key=lambda each: each.topic):
            package, _, kind = channel.kind.partition("/msg/")
            if package in _PACKAGES and kind in kinds and channel.encoding in ("ros1", "cdr"):
                for record in self._bag.records(channel.topic):
                    with suppress(SourceError):
                        firsts[channel.topic] = parse(record)
                        break
        return firsts


def header_of(message: Any) -> Any:
    """Return the message's header. Foxglove's have its fields loose."""
    if hasattr(message, "header"):
        return message.header
    return SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)


def _is_infrared(topic: str, message: Any) -> bool:
    """A grey camera counts as infrared too."""
    is_grey = re.match("mono|8uc1|16uc1", encoding_of(message))
    return bool(is_grey or re.search(r"infra|(?<![a-z])ir(?![a-z])", topic.lower()))
