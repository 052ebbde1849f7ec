"""Choose a camera among Linux's video devices."""

import fcntl
import itertools
import os
import struct
from collections.abc import Collection
from pathlib import Path

from robot_tral.engines.hardware import is_jetson
from robot_tral.errors import SourceError

# From linux/videodev2.h: VIDIOC_ENUM_FMT and its struct v4l2_fmtdesc.
_ENUMERATE_FORMATS = 0xC0405602
_FORMAT_DESCRIPTION = struct.Struct("II36x4s16x")
_VIDEO_CAPTURE = 1

_COLOUR = {"YUYV", "UYVY", "MJPG", "JPEG", "NV12", "YU12", "RGB3", "BGR3", "H264"}
# A RealSense's infrared node also offers UYVY, so its other formats must give it away.
_DEPTH_OR_INFRARED = {"Z16 ", "Y8I ", "Y12I", "INZI"}
_RAW_BAYER = {"RG10", "RG12", "BG10", "BG12", "BA10", "BA12", "GB10", "GB12"}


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
        "video or demo."
    )


def is_colour(formats: Collection[str]) -> bool:
    return not _COLOUR.isdisjoint(formats) and _DEPTH_OR_INFRARED.isdisjoint(formats)


def _pixel_formats(device: Path) -> list[str]:
    formats = []
    try:
        with device.open("rb", buffering=0) as file:
            for index in itertools.count():
                request = _FORMAT_DESCRIPTION.pack(index, _VIDEO_CAPTURE, b"")
                reply = fcntl.ioctl(file, _ENUMERATE_FORMATS, request)
                formats.append(_FORMAT_DESCRIPTION.unpack(reply)[2].decode("latin-1"))
    except OSError:  # This is also how the list ends.
        pass
    return formats
