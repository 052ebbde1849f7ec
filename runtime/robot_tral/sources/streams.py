"""Read live video through FFmpeg: V4L2 cameras, named pipes, and RTSP and HTTP streams."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.cameras import format_options
from robot_tral.sources.feed import STALL_SECONDS
from robot_tral.sources.frame import Source
from robot_tral.sources.live import TIMEOUTS, BrokenStreamError, Pictures, keep_open
from robot_tral.sources.passwords import escaped_url, public_url
from robot_tral.sources.tls import verified_options
from robot_tral.sources.video import from_container, pixel_shape, upright_picture

_SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")
# AVFMT_FLAG_NONBLOCK, which has no name as an option. No timeout interrupts a blocking V4L2 read.
_NON_BLOCKING = {"fflags": "+4"}
_QUICK_START = {"analyzeduration": "200000"}  # Microseconds, by judgement. FFmpeg's default is 5 s.
_LOCAL = {"protocol_whitelist": "file", **_QUICK_START}
_NETWORK = {"protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls,http,https,httpproxy", **_QUICK_START}
_NETWORK_FIX = "Check the address, user and password, and that the camera is on."


def from_device(path: Path, progress: Progress) -> Source:
    """Open a V4L2 camera, in the format that it is set to, or a named pipe."""
    is_camera = path.is_char_device()
    # A camera that is plugged in again may get another number, but keeps this name.
    links = (link for link in Path("/dev/v4l/by-id").glob("*") if link.resolve() == path.resolve())
    device = next(links, path.absolute())

    def connect() -> InputContainer:
        if not is_camera:
            return av.open(str(device), options=_LOCAL)
        options = _LOCAL | _NON_BLOCKING | format_options(device)
        return av.open(str(device), "r", "v4l2", options, timeout=(TIMEOUTS.connect, None))

    fix = "Check its cable, that you are in the video group, and that no other program has it."
    pictures = partial(_pictures, connect, may_end=not is_camera, may_pause=True)
    return keep_open(str(path), pictures, fix, progress)


def from_url(url: str, progress: Progress, *, sampled: bool) -> Source:
    """Open a network camera, or a video file on a web server."""
    if not url.lower().startswith(_SCHEMES):
        raise SourceError(
            "The source is not an RTSP or HTTP address. Give one, a path, or a GStreamer pipeline."
        )
    name = public_url(url)
    address = escaped_url(url)
    options = _NETWORK | ({"rtsp_transport": "tcp"} if address.startswith("rtsp") else {})

    def connect(read_timeout: float = STALL_SECONDS) -> InputContainer:
        # Dropping a stalled connection also drops the old frames that it would deliver later.
        timeout = (TIMEOUTS.connect, read_timeout)
        return av.open(address, options=options | verified_options(address), timeout=timeout)

    if address.startswith("http"):
        try:
            with _as_broken_stream():
                container = connect(TIMEOUTS.connect)
        except BrokenStreamError as error:
            raise error.for_user(name, _NETWORK_FIX) from None
        if container.duration and (container.size or 0) > 0:  # A file, not a camera.
            return from_container(name, container, progress, sampled=sampled)
        container.close()
    return keep_open(name, partial(_pictures, connect), _NETWORK_FIX, progress)


def _pictures(
    connect: Callable[[], InputContainer], *, may_end: bool = False, may_pause: bool = False
) -> Pictures:
    """Decode one connection. Only a source that `may_end` can close without a fault."""
    with _as_broken_stream(), connect() as container:
        if not container.streams.video:
            raise BrokenStreamError("it holds no video")
        stream = container.streams.video[0]
        shape, decoded_at = pixel_shape(stream), time.monotonic()
        with closing(_packets(container, may_pause=may_pause)) as packets:
            for packet in packets:
                frames = []
                with suppress(av.InvalidDataError):  # One spoiled packet.
                    frames = stream.decode(packet)
                if frames:
                    decoded_at = time.monotonic()
                elif time.monotonic() - decoded_at > TIMEOUTS.key_frame:
                    cause = f"no key frame came for {TIMEOUTS.key_frame} s"
                    raise BrokenStreamError(cause, "Shorten the camera's key frame interval.")
                yield partial(upright_picture, frames[-1], shape) if frames else None
        if not may_end:
            raise BrokenStreamError("the connection closed")
        yield from (partial(upright_picture, frame, shape) for frame in stream.decode(None))


def _packets(container: InputContainer, *, may_pause: bool) -> Generator[Any, None, None]:
    """Yield the video packets, except empty ones, which would end the decoder.

    A camera's buffer that its driver flagged as bad arrives as an empty packet.
    """
    deadline = time.monotonic() + TIMEOUTS.first_packet
    while time.monotonic() < deadline:
        try:
            packets = container.demux(video=0)
            for packet in (
                map(_copy, packets) if container.format.name.endswith("v4l2") else packets
            ):
                # A timeout flushes the parser, and out comes the packet from before the stall.
                if time.monotonic() > deadline and not may_pause:
                    raise BrokenStreamError("no frame came")
                if packet.size:
                    yield packet
                    deadline = time.monotonic() + STALL_SECONDS
        except (BlockingIOError, av.InvalidDataError):  # Nothing yet, or one spoiled packet.
            time.sleep(0.004)
        else:
            return
    raise BrokenStreamError("no frame came")


def _copy(packet: Any) -> Any:
    """Copy a packet out of the driver's buffer, which is unmapped when the camera closes.

    A raw frame shares its packet's memory, and may be converted after that.
    """
    copy = av.Packet(packet.size)
    copy.update(packet)
    return copy


@contextmanager
def _as_broken_stream() -> Iterator[None]:
    """Replace FFmpeg's errors, which hold the address and any password in it."""
    try:
        yield
    except av.ExitError:
        raise BrokenStreamError("it does not answer") from None
    except (av.FFmpegError, ValueError) as error:
        raise BrokenStreamError(getattr(error, "strerror", None) or type(error).__name__) from None
