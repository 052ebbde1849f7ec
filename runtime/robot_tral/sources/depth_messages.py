"""Decode ROS depth images, raw or compressed, and the camera info that goes with them."""

import io
import re
import struct
from itertools import takewhile
from typing import Any

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.errors import SourceError
from robot_tral.imaging import check_size
from robot_tral.sources.messages import encoding_of, planes_of

_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4", "64fc1": "f8"}
_COMPRESSION_HEADER = struct.Struct("<iff")  # A format number, and two quantisation constants.


def is_depth(topic: str, message: Any) -> bool:
    """Drivers give 16-bit depth and infrared the same encodings, so the topic's name decides."""
    encoding, name = encoding_of(message), topic.lower()
    if re.search("32fc1|64fc1|depth", encoding):
        return True
    if re.search(r"infra|(?<![a-z])ir(?![a-z])|thermal|amplitude", name):
        return False
    return "16uc1" in encoding or ("mono16" in encoding and "depth" in name)


def is_aligned(topic: str, frame_id: str, camera: str, camera_frame_id: str) -> bool:
    """Return whether depth on `topic` is seen from the viewpoint of the images on `camera`."""
    # RealSense's SDK puts a version number there, in every stream.
    is_same = frame_id.strip("/") == camera_frame_id.strip("/") and not frame_id.isdecimal()
    return is_same or depth_rank(topic, camera)[0]


def depth_rank(topic: str, camera: str) -> tuple[bool, int, int]:
    """Return whether its name says that it is aligned with `camera`, and then other likelihoods."""
    aligned = re.search("aligned_depth_to_color|depth_registered|depth_to_rgb", topic)
    is_cameras = bool(aligned and camera.startswith(topic[: aligned.start()]))
    shared = takewhile(bool, map(str.__eq__, topic.split("/"), camera.split("/")))
    return is_cameras, len(list(shared)), -len(topic)


def depth_of(message: Any) -> Array:
    """Return (height, width) uint16 millimetres or float metres."""
    if not hasattr(message, "encoding"):
        try:
            return _decompressed(bytes(message.data), encoding_of(message))
        except (OSError, ValueError, IndexError, SyntaxError, struct.error) as error:
            raise SourceError(
                f'Depth in the format "{message.format}" cannot be read. Record it raw, or as PNG.'
            ) from error
    if (kind := _TYPES.get(encoding_of(message))) is None:
        raise SourceError(f'"{message.encoding}" is not depth. Give a topic in 16UC1 or 32FC1.')
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    (rows,) = planes_of(message, [(message.height, message.width * dtype.itemsize)])
    return np.ascontiguousarray(rows).view(dtype)


def intrinsics_of(info: Any, topic: str, size: tuple[int, int]) -> tuple[float, ...]:
    """Return fx, fy, cx and cy in the pixels of an image of `size` (width, height) on `topic`.

    CameraInfo describes the whole sensor, with K for raw images and P for rectified ones. Only the
    topic's name tells them apart. An image shows the window `roi`, reduced by binning or resizing.
    """
    k, p = (info.k, info.p) if hasattr(info, "k") else (info.K, info.P)  # ROS 2, and ROS 1.
    is_rectified = re.search("(?<![a-z])rect", topic.lower()) and p[0] > 0
    fx, _, cx, _, fy, cy = map(float, [*p[:3], *p[4:7]] if is_rectified else k[:6])
    across = size[0] / (info.roi.width or info.width or size[0] * max(info.binning_x, 1))
    down = size[1] / (info.roi.height or info.height or size[1] * max(info.binning_y, 1))
    cx, cy = cx - info.roi.x_offset, cy - info.roi.y_offset
    return fx * across, fy * down, cx * across, cy * down


def _decompressed(content: bytes, encoding: str) -> Array:
    if content.startswith(b"\x89PNG"):
        return _png(content)
    _, scale, offset = _COMPRESSION_HEADER.unpack_from(content)
    levels = (_rvl if "rvl" in encoding else _png)(content[_COMPRESSION_HEADER.size :])
    if "32fc1" not in encoding:
        return levels
    with np.errstate(all="ignore"):  # Float depth is stored as its inverse.
        return np.asarray(np.where(levels > 0, scale / (levels - np.float32(offset)), 0))


def _png(content: bytes) -> Array:
    with Image.open(io.BytesIO(content), formats=["PNG"]) as picture:
        check_size(picture.size, "The depth image")
        if not picture.mode.startswith("I"):
            raise ValueError("Eight bits are no depth.")
        return np.asarray(picture, np.uint16)


def _rvl(content: bytes) -> Array:
    """Decode Wilson's run-length format: counts of zeros and of readings, then their steps."""
    width, height = struct.unpack_from("<II", content)
    check_size((width, height), "The depth image")
    # Each number has three bits in each nibble, the lowest first. The fourth says that more follow.
    words = np.frombuffer(content, "<u4", (len(content) - 8) // 4, 8)
    nibbles = (words[:, None] >> np.arange(28, -1, -4) & 15).ravel()
    is_first = np.r_[True, nibbles[:-1] < 8]
    starts = np.flatnonzero(is_first)
    places = np.arange(len(nibbles)) - starts[np.cumsum(is_first) - 1]
    numbers = np.add.reduceat((nibbles & 7) << 3 * places, starts)

    is_step, is_reading = np.zeros(len(numbers), bool), np.zeros(width * height, bool)
    at = pixel = 0
    while pixel < len(is_reading):
        zeros, readings = numbers[at : at + 2].tolist()
        is_step[at + 2 : at + 2 + readings] = True
        is_reading[pixel + zeros : pixel + zeros + readings] = True
        at, pixel = at + 2 + max(readings, 0), pixel + zeros + readings
    steps = numbers[is_step]
    levels = np.zeros(width * height, np.uint16)
    levels[is_reading] = np.cumsum(steps >> 1 ^ -(steps & 1))
    return levels.reshape(height, width)
