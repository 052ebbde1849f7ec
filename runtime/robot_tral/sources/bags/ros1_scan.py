"""Read a ROS 1 bag from its start, for one that has no index. rosbags refuses those."""

import bz2
import io
import struct
from collections.abc import Iterator
from typing import IO

import lz4.frame

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_DECOMPRESSORS = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}
_MOST_BYTES = 1 << 30  # A longer record is damage. An 8K frame takes a tenth of this.


def scan_ros1(file: IO[bytes]) -> Iterator[tuple[str, str, float, bytes]]:
    """Yield each message's topic, type, time in seconds and content. A cut raises `EOFError`."""
    if file.read(len(_MAGIC)) != _MAGIC:
        raise ValueError("it does not begin as a ROS 1 bag does")
    yield from _messages(file, {})


def _messages(
    file: IO[bytes], connections: dict[bytes, tuple[str, str]]
) -> Iterator[tuple[str, str, float, bytes]]:
    while prefix := file.read(4):
        header = _fields(_sized(file, prefix))
        if header["op"] == _CHUNK:
            length = int.from_bytes(file.read(4), "little")
            # The records of a plain chunk simply follow. An unfinished one has a length of 0.
            if kind := _DECOMPRESSORS.get(header["compression"]):
                decompressor, packed = kind(), file.read(min(length or _MOST_BYTES, _MOST_BYTES))
                yield from _messages(io.BytesIO(decompressor.decompress(packed)), connections)
                if not decompressor.eof:
                    raise EOFError("it ends within a chunk")
            continue
        content = _sized(file, file.read(4))
        if header["op"] == _CONNECTION:
            message_type = _fields(content)["type"]
            connections[header["conn"]] = header["topic"].decode(), message_type.decode()
        elif header["op"] == _MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header["time"])
            yield *connections[header["conn"]], seconds + nanoseconds / 1e9, content


def _sized(file: IO[bytes], prefix: bytes) -> bytes:
    """Return as many bytes as the four of `prefix` say."""
    length = int.from_bytes(prefix, "little")
    if len(prefix) < 4 or length > _MOST_BYTES or len(content := file.read(length)) < length:
        raise EOFError("it ends within a record")
    return content


def _fields(header: bytes) -> dict[str, bytes]:
    stream, fields = io.BytesIO(header), {}
    while prefix := stream.read(4):
        name, _, value = _sized(stream, prefix).partition(b"=")
        fields[name.decode()] = value
    return fields
