"""What FFmpeg reads live: V4L2 cameras, named pipes, and RTSP and HTTP streams."""

import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

import av
from av.container import InputContainer

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.feed import STALL_SECONDS
from robot_tral.sources.frame import Source
from robot_tral.sources.live import BrokenStreamError, Pictures, keep_open
from robot_tral.sources.passwords import without_passwords
from robot_tral.sources.video import from_container, upright_picture

_SCHEMES = ("rtsp", "rtsps", "http", "https")
# AVFMT_FLAG_NONBLOCK, which has no name as an option. No timeout interrupts a blocking V4L2 read.
_NON_BLOCKING = {"fflags": "+4"}
_USER_AND_PASSWORD = re.compile(r"[^/:]*:(?!\d+/)")  # As against a host and port.
_OPEN_SECONDS = 5
_START_SECONDS = 5
_QUICK_START = {"analyzeduration": "200000"}
_NETWORK = {"protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls,http,https,httpproxy", **_QUICK_START}
_NETWORK_FIX = "Check the address, user and password, and that the camera is on."


def from_device(path: Path, progress: Progress) -> Source:
    is_camera = path.is_char_device()
    # A camera that is plugged in again may get another number, but keeps this name.
    links = (link for link in Path("/dev/v4l/by-id").glob("*") if link.resolve() == path.resolve())
    connect = partial(
        av.open,
        str(next(links, path.absolute())),
        format="v4l2" if is_camera else None,
        options={
            "protocol_whitelist": "file",
            **_QUICK_START,
            **(_NON_BLOCKING if is_camera else {}),
        },
        timeout=(_OPEN_SECONDS, None) if is_camera else None,
    )
    fix = "Check its cable, that you are in the video group, and that no other program has it."
    pictures = partial(_pictures, connect, may_end=not is_camera, may_pause=True)
    return keep_open(str(path), pictures, fix, progress)


def from_url(url: str, progress: Progress, *, sampled: bool) -> Source:
    name, (scheme, _, rest) = without_passwords(url), url.partition("://")
    if (scheme := scheme.lower()) not in _SCHEMES:
        raise SourceError(
            f"{name} is not an RTSP or HTTP address. Give one, a path, or a GStreamer pipeline."
        )
    login, at, place = rest.rpartition("@")
    if _USER_AND_PASSWORD.match(login):  # People type passwords as they are, @ and # included.
        login = quote(login, safe=":%")
    options = _NETWORK | ({"rtsp_transport": "tcp"} if scheme.startswith("rtsp") else {})
    address = f"{scheme}://{login}{at}{place}"

    def connect(patience: float = STALL_SECONDS) -> InputContainer:
        # Dropping a stalled connection also drops the old frames that it would deliver later.
        return av.open(address, options=options, timeout=(_OPEN_SECONDS, patience))

    if scheme.startswith("http"):
        try:
            container = connect(_OPEN_SECONDS)
        except (av.FFmpegError, ValueError) as error:
            raise SourceError(f"{name} cannot be read ({_cause(error)}). {_NETWORK_FIX}") from None
        if (
            container.duration and (container.size or 0) > 0
        ):  # A file on a web server, not a camera.
            return from_container(name, container, progress, sampled=sampled)
        container.close()
    return keep_open(name, partial(_pictures, connect), _NETWORK_FIX, progress)


def _pictures(
    connect: Callable[[], InputContainer], *, may_end: bool = False, may_pause: bool = False
) -> Pictures:
    try:
        with connect() as container:
            if not container.streams.video:
                raise BrokenStreamError("it holds no video")
            yield from _decode(container, may_pause=may_pause)
    except (av.FFmpegError, ValueError) as error:
        raise BrokenStreamError(_cause(error)) from None  # FFmpeg's own error holds the address.
    if not may_end:
        raise BrokenStreamError("the connection closed")


def _decode(container: InputContainer, *, may_pause: bool) -> Pictures:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        try:
            for frame in container.decode(video=0):
                # A timeout flushes the decoder, and out comes the frame from before the stall.
                if time.monotonic() > deadline and not may_pause:
                    raise BrokenStreamError("no frame came")
                yield partial(upright_picture, frame)
                deadline = time.monotonic() + STALL_SECONDS
        except (BlockingIOError, av.InvalidDataError):  # Nothing yet, or one spoiled packet.
            time.sleep(0.004)
        else:
            return
    raise BrokenStreamError("no frame came")


def _cause(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return "it does not answer"
    return str(getattr(error, "strerror", None) or type(error).__name__)
