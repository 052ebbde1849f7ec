"""Choose a camera among Linux's video devices."""

import fcntl
import itertools
import os
import struct
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from robot_tral.engines.hardware import is_jetson
from robot_tral.errors import SourceError

# From linux/videodev2.h: VIDIOC_ENUM_FMT with v4l2_fmtdesc, and VIDIOC_G_FMT with v4l2_format.
_ENUMERATE_FORMATS = 0xC0405602
_FORMAT_DESCRIPTION = struct.Struct("II36x4s16x")
_GET_FORMAT = 0xC0D05604
_FORMAT = struct.Struct("I12x4s188x")
_VIDEO_CAPTURE = 1

# V4L2's colour formats, with FFmpeg's name for each.
_COLOUR = {
    **{"MJPG": "mjpeg", "JPEG": "mjpeg", "H264": "h264", "RGB3": "rgb24", "BGR3": "bgr24"},
    **{"YUYV": "yuyv422", "UYVY": "uyvy422", "NV12": "nv12", "YU12": "yuv420p"},
}
# A RealSense's infrared node also offers UYVY, so it is recognised by these other formats.
_DEPTH_OR_INFRARED = {"Z16 ", "Y8I ", "Y12I", "INZI"}
_RAW_BAYER = {"RG10", "RG12", "BG10", "BG12", "BA10", "BA12", "GB10", "GB12"}
JETSON_IO_FIX = "On JetPack 6, enable a CSI camera with `sudo /opt/nvidia/jetson-io/jetson-io.py`."


def first_colour_camera() -> str:
    devices = sorted(Path("/dev").glob("video[0-9]*"), key=lambda path: (len(path.name), path))
    for device in devices:
        if is_colour(_pixel_formats(device)):
            return str(device)
    if is_jetson() and any(not _RAW_BAYER.isdisjoint(_pixel_formats(path)) for path in devices):
        return "csi:0"
    if locked := [device for device in devices if not os.access(device, os.R_OK | os.W_OK)]:
        raise SourceError(
            f"You may not open {locked[0]}. Run `sudo usermod -aG video $USER` and log in again."
        )
    raise SourceError(
        "No colour camera was found. Plug in a camera, or give --source a picture, folder, "
        f"video or demo.{f' {JETSON_IO_FIX}' if is_jetson() else ''}"
    )


def is_colour(formats: Collection[str]) -> bool:
    return not _COLOUR.keys().isdisjoint(formats) and _DEPTH_OR_INFRARED.isdisjoint(formats)


def format_options(device: Path) -> dict[str, str]:
    """Return FFmpeg's options that keep a camera's format. Otherwise it picks a raw, slower one."""
    with suppress(OSError, KeyError), device.open("rb", buffering=0) as file:
        reply = fcntl.ioctl(file, _GET_FORMAT, _FORMAT.pack(_VIDEO_CAPTURE, b""))
        return {"input_format": _COLOUR[_FORMAT.unpack(reply)[1].decode("latin-1")]}
    return {}


def _pixel_formats(device: Path) -> list[str]:
    formats = []
    with suppress(OSError), device.open("rb", buffering=0) as file:
        for index in itertools.count():  # The driver ends the list with an error.
            request = _FORMAT_DESCRIPTION.pack(index, _VIDEO_CAPTURE, b"")
            reply = fcntl.ioctl(file, _ENUMERATE_FORMATS, request)
            formats.append(_FORMAT_DESCRIPTION.unpack(reply)[2].decode("latin-1"))
    return formats
