"""Decode a topic whose messages are the packets of a video, such as H.264."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

import av
from PIL import Image

from robot_tral.sources.messages import encoding_of
from robot_tral.sources.video import upright_picture

# An encoder's name may stand for its codec, as in "libx264" and "hevc_nvenc".
_CODECS = {
    "264|avc": "h264",
    "265|hevc": "hevc",
    "vp9": "vp9",
    "vp8|libvpx": "vp8",
    "av1": "libdav1d",
    "mjpeg": "mjpeg",
}
_MOST_DELAYED = 32  # Packets whose frame may be yet to come. H.264 reorders at most 16.
_Label = TypeVar("_Label", bound=tuple[Any, ...])


def codec_of(message: Any) -> str | None:
    """Return FFmpeg's name for the message's decoder, or None if it is a picture by itself."""
    encoding = encoding_of(message)
    return next((codec for names, codec in _CODECS.items() if re.search(names, encoding)), None)


class PacketDecoder(Generic[_Label]):
    """Frames can come later than their packets, so each carries a label that begins with a time."""

    def __init__(self, codec: str) -> None:
        self._decoder: Any = av.CodecContext.create(codec, "r")
        self._labels: dict[int, _Label] = {}
        self._packets = self._frames_given = 0
        self._first: int | None = None

    @property
    def lost(self) -> int:
        """After `flush`, how many packets since the first frame have given none."""
        return 0 if self._first is None else self._packets - self._first - self._frames_given

    def decode(
        self, content: bytes, label: _Label
    ) -> Iterator[tuple[_Label, Callable[[], Image.Image]]]:
        """Yield the frames that are ready. A recording may begin with packets that give none."""
        packet = av.Packet(content)
        packet.pts, self._labels[self._packets] = self._packets, label
        self._labels.pop(self._packets - _MOST_DELAYED, None)
        self._packets += 1
        return self._frames(packet) if content else iter(())  # An empty one would end the stream.

    def flush(self) -> Iterator[tuple[_Label, Callable[[], Image.Image]]]:
        return self._frames(None)

    def _frames(self, packet: object) -> Iterator[tuple[_Label, Callable[[], Image.Image]]]:
        with suppress(av.FFmpegError):
            for frame in self._decoder.decode(packet):
                if self._first is None and (start := self._labels.get(frame.pts)):
                    self._first = frame.pts
                    self._labels = {n: label for n, label in self._labels.items() if label >= start}
                number = frame.pts
                # Stamps may be in the packets' order or in the frames', so they are sorted.
                if self._decoder.has_b_frames:
                    number = min(self._labels, key=self._labels.__getitem__, default=None)
                if number in self._labels:
                    self._frames_given += 1
                    yield self._labels.pop(number), partial(upright_picture, frame)
