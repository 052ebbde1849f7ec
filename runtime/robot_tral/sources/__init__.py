"""Open a camera, stream, recording, folder or picture as a source of frames."""

import os
import re
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.folders import PathLike
from robot_tral.imaging import PictureLike
from robot_tral.progress import Progress
from robot_tral.sources import demo, gstreamer, pictures
from robot_tral.sources.bag_files import bag_files
from robot_tral.sources.cameras import first_colour_camera
from robot_tral.sources.feed import Feed
from robot_tral.sources.frame import Frame, Source

SourceLike: TypeAlias = Source | Feed | PathLike | int | PictureLike | Iterable[PictureLike] | None
"""What `--source` takes, a `Feed`, or pictures in memory. `None` is the first colour camera."""

_CHOICES = "Give a camera, picture, folder, video, stream, bag or demo."


@dataclass(frozen=True)
class _Request:
    progress: Progress
    topic: str | None
    sampled: bool
    least_side: int | None
    threads: int
    map_frame: str | None


def open_source(
    source: SourceLike,
    progress: Progress,
    *,
    topic: str | None = None,
    rotate: int = 0,
    sampled: bool = False,
    least_side: int | None = None,
    threads: int = 1,
    map_frame: str | None = None,
) -> Source:
    """Open `source`, with each frame turned clockwise by `rotate` degrees.

    With `sampled`, a recording yields only as many frames as teaching can use. With `least_side`,
    a folder's pictures may be decoded at a reduced size, with sides of at least that many pixels.
    They are decoded on `threads` threads. `map_frame` is the tf frame that poses are given in.
    """
    if rotate % 90:
        raise SourceError(f"Cannot rotate by {rotate} degrees. Give 90, 180 or 270.")
    if source is None:
        source = f"ros:{topic}" if topic else first_colour_camera()
    least_side = None if rotate else least_side
    request = _Request(progress, topic, sampled, least_side, threads, map_frame)
    if isinstance(source, str | int | os.PathLike):
        opened = _open_named(source, request)
    elif isinstance(source, Feed):
        opened = source.source()
    elif isinstance(source, Image.Image | np.ndarray):
        opened = pictures.from_memory([source])
    else:
        opened = source if isinstance(source, Source) else pictures.from_memory(source)
    if rotate % 360:
        return replace(opened, frames=_turned(opened, rotate % 360), files=())
    return opened


def _open_named(source: PathLike | int, request: _Request) -> Source:
    progress = request.progress
    if source == "demo":
        progress.note("The demo is a simulated breakfast table, not a camera.")
        frames = (Frame(f"demo#{i}", picture) for i, picture in enumerate(demo.demo_pictures()))
        return Source(frames, demo.FRAME_COUNT)
    if not (text := str(source)):
        raise SourceError(f"The source is empty. {_CHOICES}")
    # Unlike `Path.exists`, this accepts a name that is too long for a file.
    if isinstance(source, str | os.PathLike) and os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111
        return _open_path(Path(text).expanduser(), request)
    if text.isdecimal() or text.startswith(("/dev/video", "/dev/v4l/")):
        path = Path(f"/dev/video{text}" if text.isdecimal() else text)
        if not path.exists():
            raise SourceError(f"There is no camera at {path}. Plug it in, or try --source demo.")
        return _open_path(path, request)
    if csi := re.fullmatch(r"csi(?::/{0,2}(\d+))?", text, re.IGNORECASE):
        return gstreamer.from_csi(int(csi[1] or 0), progress)
    if text.startswith("gst:") or " ! " in text:
        return gstreamer.from_pipeline(text.removeprefix("gst:"), progress)
    if text.startswith("ros:"):
        from robot_tral.sources.ros.topic import from_topic

        topic = text.removeprefix("ros:") or request.topic or "image"
        return from_topic(topic, request.map_frame, progress)
    if "://" in text:
        from robot_tral.sources import streams

        return streams.from_url(text.strip(), progress, sampled=request.sampled)
    hint = " A ROS topic is ros:/TOPIC." if re.fullmatch(r"/[\w/]*image[\w/]*", text) else ""
    # A mistyped address may hold a password anywhere.
    shown = "That source" if re.match(r"[^/.~].*([?=#;]|:.*@)", text) else text
    raise SourceError(f"{shown} does not exist. {_CHOICES}{hint}")


def _open_path(path: Path, request: _Request) -> Source:
    progress = request.progress
    if files := bag_files(path):
        if not (find_spec("rosbags") and find_spec("mcap")):
            raise SourceError('Bags need the `bags` extra. Run: pip install ".[bags]"')
        from robot_tral.sources import bags

        return bags.from_bag(
            path, files, request.topic, request.map_frame, progress, sampled=request.sampled
        )
    if request.topic:
        raise SourceError(f"{path} is not a bag, so it has no topics. Leave out --topic.")
    if path.is_dir():
        return pictures.from_folder(path, progress, request.least_side, request.threads)
    if path.is_file() and pictures.is_picture(path):
        return pictures.from_file(path)

    # FFmpeg is slow to load, and pictures do not need it.
    from robot_tral.sources import streams, video

    if path.is_file():
        return video.from_video(path, progress, sampled=request.sampled)
    return streams.from_device(path, progress)


def _turned(source: Source, degrees: int) -> Generator[Frame, None, None]:
    with closing(source.frames) as frames:
        for frame in frames:
            picture = frame.picture.rotate(-degrees, expand=True)
            yield replace(frame, picture=picture, stored=None, rotation=degrees)
