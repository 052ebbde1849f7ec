"""Decode `sensor_msgs` Image and CompressedImage messages, of ROS 1 or 2."""

import re
from typing import Any

import av
import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.errors import SourceError
from robot_tral.imaging import check_size, in_eight_bits, read_picture

# FFmpeg's name for each encoding. In ROS, yuv422 is UYVY.
_FORMATS = {
    **{"rgb8": "rgb24", "bgr8": "bgr24", "rgba8": "rgba", "bgra8": "bgra", "mono8": "gray"},
    **{"8uc1": "gray", "8uc3": "bgr24", "8uc4": "bgra"},
    **{"rgb16": "rgb48", "bgr16": "bgr48", "rgba16": "rgba64", "bgra16": "bgra64"},
    **{"mono16": "gray16", "16uc1": "gray16", "nv12": "nv12", "nv21": "nv21", "nv24": "nv24"},
    **{"yuv422": "uyvy422", "uyvy": "uyvy422", "yuv422_yuy2": "yuyv422", "yuyv": "yuyv422"},
    **{
        f"bayer_{order}{bits}": f"bayer_{order}{bits}"
        for order in ("rggb", "bggr", "gbrg", "grbg")
        for bits in (8, 16)
    },
}
_PLAIN_ORDERS = {"rgb24": "RGB", "bgr24": "BGR", "rgba": "RGBX", "bgra": "BGRX"}  # Pillow's names.


def seconds(header: Any) -> float:
    """Return the stamp, which is 0 if the driver did not set it."""
    return float(header.stamp.sec + header.stamp.nanosec / 1e9)


def encoding_of(message: Any) -> str:
    """Return a raw image's encoding or a compressed one's format, in lower case."""
    return str(message.encoding if hasattr(message, "encoding") else message.format).lower()


def picture_of(message: Any) -> Image.Image:
    if not hasattr(message, "encoding"):
        return read_picture(bytes(message.data), f'A "{message.format}" image')
    if (name := _FORMATS.get(message.encoding.lower())) is None:
        raise SourceError(
            f'Images encoded as "{message.encoding}" are not colour pictures that can be read. '
            "Give a topic in rgb8, bgr8, mono8, YUV or Bayer."
        )
    width, height = message.width, message.height
    check_size((width, height), "The image")
    if order := _PLAIN_ORDERS.get(name):  # One copy, where FFmpeg takes five.
        (rows,) = planes_of(message, [(height, width * len(order))])
        return Image.frombytes("RGB", (width, height), message.data, "raw", order, rows.strides[0])
    if is_deep := bool(re.search("(16|48|64)$", name)):
        name += "be" if message.is_bigendian else "le"
    layout = av.VideoFormat(name)
    # The NV formats follow a plane of brightness with one of colour, whose step is in proportion.
    shapes = {
        "nv12": [(height, width), (height // 2, width)],
        "nv21": [(height, width), (height // 2, width)],
        "nv24": [(height, width), (height, 2 * width)],
    }.get(name, [(height, width * layout.padded_bits_per_pixel // 8)])
    frame = av.VideoFrame(width, height, name)
    for plane, rows in zip(frame.planes, planes_of(message, shapes), strict=True):
        padded = np.zeros((plane.buffer_size // plane.line_size, plane.line_size), np.uint8)
        padded[: len(rows), : rows.shape[1]] = rows
        plane.update(padded.tobytes())
    if is_deep:
        levels = frame.to_ndarray(format="gray16le" if name.startswith("gray") else "rgb48le")
        return Image.fromarray(in_eight_bits(levels)).convert("RGB")
    return Image.fromarray(frame.to_ndarray(format="rgb24"))


def planes_of(message: Any, shapes: list[tuple[int, int]]) -> list[Array]:
    """Return a uint8 array for each (rows, bytes) in `shapes`, without the rows' padding."""
    data = np.frombuffer(message.data, np.uint8)
    planes = []
    for rows, length in shapes:  # Some drivers send a step of 0, or surplus data.
        step = max(message.step, shapes[0][1]) * length // max(shapes[0][1], 1)
        if len(data) < rows * step:
            raise SourceError(
                f"A {message.width}x{message.height} {message.encoding} image is cut short. "
                "Check the camera's driver."
            )
        planes.append(data[: rows * step].reshape(rows, step)[:, :length])
        data = data[rows * step :]
    return planes
