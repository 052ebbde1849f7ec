"""Read video files through FFmpeg."""

import math
from collections.abc import Generator, Iterator
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.imaging import check_size
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.sampling import sampling_stride

# Samples this far apart are reached by seeking. By judgement: key frames are usually closer.
_SEEK_SECONDS = 10


def from_video(path: Path, progress: Progress, *, sampled: bool) -> Source:
    try:
        # A playlist inside the file must not make FFmpeg open anything but files.
        container = av.open(f"file:{path}", options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise _unreadable(str(path), error.strerror) from error
    return from_container(str(path), container, progress, sampled=sampled)


def from_container(
    name: str, container: InputContainer, progress: Progress, *, sampled: bool
) -> Source:
    # FFmpeg would draw a text file as a video of a terminal.
    if not container.streams.video or container.format.name == "tty":
        container.close()
        raise _unreadable(name, "it holds no video")
    stream = container.streams.video[0]
    rate = float(stream.average_rate or stream.guessed_rate or 25)
    total = stream.frames or round((container.duration or 0) / av.time_base * rate)
    stride = sampling_stride(Path(name).name, total, rate, progress) if sampled else 1
    if sampled:  # Otherwise the models need the cores more.
        stream.codec_context.thread_type = "AUTO"

    def frames() -> Generator[Frame, None, None]:
        number = -1
        with container:
            try:
                for number, frame in _decode(container, stride, rate, total):
                    time = number / rate if frame.pts is None else frame.time
                    yield Frame(f"{name}#{number}", upright_picture(frame), time=time)
            except av.FFmpegError as error:
                # Not chained, since FFmpeg's error holds the address and any password in it.
                raise _unreadable(name, f"{error.strerror}, after frame {number}") from None
        if number < 0:
            raise _unreadable(name, "it holds no frames")

    return Source(frames(), math.ceil(total / stride) or None)


def upright_picture(frame: av.VideoFrame) -> Image.Image:
    check_size((frame.width, frame.height), "The frame")
    picture = Image.fromarray(frame.to_ndarray(format="rgb24"))
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


def _decode(
    container: InputContainer, stride: int, rate: float, total: int
) -> Iterator[tuple[int, av.VideoFrame]]:
    if stride < rate * _SEEK_SECONDS:
        numbered = enumerate(container.decode(video=0))
        yield from ((number, frame) for number, frame in numbered if number % stride == 0)
        return
    start = container.start_time or 0
    for number in range(0, total, stride):
        target = start + round(number / rate * av.time_base)
        container.seek(target)
        earliest = target / av.time_base - 0.5 / rate
        frames = container.decode(video=0)
        due = (frame for frame in frames if frame.time is None or frame.time >= earliest)
        if frame := next(due, None):
            yield number, frame


def _unreadable(name: str, cause: str | None) -> SourceError:
    return SourceError(
        f"{name} cannot be read as a picture or video ({cause}). "
        "Copy it again, or save it as JPEG, PNG or MP4."
    )
