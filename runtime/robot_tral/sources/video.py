"""Read video files through FFmpeg."""

import math
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream
from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.imaging import check_size
from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.sampling import sampling_stride

# Samples this far apart are reached by seeking. By judgement: key frames are usually closer.
_SEEK_SECONDS = 10
_JUMP = 10  # Seconds. A longer step of a transport stream's clock is a reset, as for FFmpeg.
_EARLY = 0.5  # Seconds by which a whole video may end before its stated length. By judgement.


def from_video(path: Path, progress: Progress, *, sampled: bool) -> Source:
    # A playlist inside the file must not make FFmpeg open anything but files.
    opened = partial(av.open, f"file:{path}", "r", options={"protocol_whitelist": "file"})

    def count_packets() -> int:
        with opened() as again:
            return sum(packet.size > 0 for packet in again.demux(video=0))

    try:
        return from_container(str(path), opened(), progress, count_packets, sampled=sampled)
    except av.FFmpegError as error:
        if path.suffix.lower() in (".mp4", ".mov") and isinstance(error, av.InvalidDataError):
            raise SourceError(
                f"{path} cannot be read as a video ({error.strerror}). Copy it again. If its "
                "recording was cut off, it lacks its index, which a tool such as untrunc rebuilds."
            ) from error
        raise _unreadable(str(path), error.strerror) from error


def from_container(
    name: str,
    container: InputContainer,
    progress: Progress,
    count_packets: Callable[[], int] = int,
    *,
    sampled: bool,
) -> Source:
    """`count_packets` gives the length of a video that does not state it."""
    # FFmpeg would draw a text file as a video of a terminal.
    if not container.streams.video or container.format.name == "tty":
        container.close()
        raise _unreadable(name, "it holds no video")
    stream = container.streams.video[0]
    # Without timestamps, as in a bare H.264 file, FFmpeg's average is a made-up 25.
    is_timed = stream.start_time is not None
    rate = float((stream.average_rate if is_timed else None) or stream.guessed_rate or 25)
    total = stream.frames or round((container.duration or 0) / av.time_base * rate)
    if not is_timed and not stream.codec_context.framerate:
        progress.note(f"{name} does not state its frame rate. Its times assume {rate:g} a second.")
    # A transport stream's clock may jump, and its stated length is then wrong.
    may_jump = container.format.name == "mpegts"
    may_seek = is_timed and total > 0
    if sampled and (may_jump or not may_seek) and (counted := count_packets()):
        may_seek, total = may_seek and math.isclose(counted, total, rel_tol=0.1), counted
    stride = sampling_stride(Path(name).name, total, rate, progress) if sampled else 1
    if sampled:  # Otherwise the models need the cores more.
        stream.codec_context.thread_type = "AUTO"

    def frames() -> Generator[Frame, None, None]:
        decoder, start, last = _Decoder(name, container, progress), 0.0, None
        seeks = may_seek and stride >= rate * _SEEK_SECONDS
        numbered = decoder.seek(stride, rate, total) if seeks else decoder.every(stride)
        step, stated = stride / rate, _stated_seconds(container)
        with container:
            try:
                for number, frame in numbered:
                    time = frame.time if is_timed and frame.time is not None else number / rate
                    if last is None or (may_jump and not 0 <= time - start - last < step + _JUMP):
                        start = time - (0 if last is None else last + step)
                    picture = upright_picture(frame, pixel_shape(stream))
                    yield Frame(f"{name}#{number}", picture, time=(last := round(time - start, 9)))
            except av.FFmpegError as error:
                # Not chained, since FFmpeg's error holds the address and any password in it.
                raise _unreadable(name, f"{error.strerror}, after frame {decoder.count}") from None
        if last is None:
            raise _unreadable(name, "it holds no frames")
        if not may_jump and last + step + _EARLY < stated:
            progress.note(f"{name} ends after {last:.1f} of its {stated:.1f} s. It may be damaged.")

    return Source(frames(), math.ceil(total / stride) or None)


def _stated_seconds(container: InputContainer) -> float:
    """Return the video's length, or 0 if only that of its sound or of nothing is known."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska and FLV count their length from 0, wherever the video starts.
    length = (container.duration or 0) - max(container.start_time or 0, 0)
    return length / av.time_base if len(container.streams) == 1 else 0


def pixel_shape(stream: VideoStream) -> float:
    """Return a pixel's width over its height, which is not 1 in anamorphic video."""
    return float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)


def upright_picture(frame: av.VideoFrame, pixel_shape: float = 1) -> Image.Image:
    """Return the frame as a player would show it."""
    width = max(round(frame.width * pixel_shape), 1)
    check_size((width, frame.height), "The frame")
    picture = Image.fromarray(frame.to_ndarray(format="rgb24", width=width, height=frame.height))
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


class _Decoder:
    """Yields numbered frames, and passes over packets that cannot be decoded."""

    def __init__(self, name: str, container: InputContainer, progress: Progress) -> None:
        self.count = 0
        self._name = name
        self._container = container
        self._progress = progress
        self._has_noted = False

    def every(self, stride: int) -> Iterator[tuple[int, av.VideoFrame]]:
        for frame in self._frames():
            if (self.count - 1) % stride == 0:
                yield self.count - 1, frame

    def seek(self, stride: int, rate: float, total: int) -> Iterator[tuple[int, av.VideoFrame]]:
        start = self._container.start_time or 0
        for number in range(0, total, stride):
            target = start + round(number / rate * av.time_base)
            self._container.seek(target)
            self.count = number
            earliest = target / av.time_base - 0.5 / rate
            due = (each for each in self._frames() if each.time is None or each.time >= earliest)
            if frame := next(due, None):
                yield number, frame

    def _frames(self) -> Iterator[av.VideoFrame]:
        stream = self._container.streams.video[0]
        for packet in self._container.demux(stream):
            try:
                decoded = stream.decode(packet)
            except MemoryError:
                raise
            except av.FFmpegError:
                self._note_damage()
                continue
            for frame in decoded:
                if packet.is_corrupt or frame.is_corrupt:
                    self._note_damage()
                self.count += 1
                yield frame

    def _note_damage(self) -> None:
        if not self._has_noted:
            self._progress.note(
                f"Skipped: {self._name} is damaged near frame {self.count}. "
                "Frames that cannot be decoded are left out."
            )
        self._has_noted = True


def _unreadable(name: str, cause: str | None) -> SourceError:
    return SourceError(
        f"{name} cannot be read as a picture or video ({cause}). "
        "Copy it again, or save it as JPEG, PNG or MP4."
    )
