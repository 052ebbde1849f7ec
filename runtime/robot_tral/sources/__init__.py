"""Where frames come from."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.folders import PathLike
from robot_tral.progress import Progress
from robot_tral.sources import demo, pictures
from robot_tral.sources.cameras import first_colour_camera
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.pictures import PictureLike

SourceLike: TypeAlias = Source | PathLike | int | PictureLike | Iterable[PictureLike] | None
"""A camera's number or device, a picture, a folder, a video, `"demo"`, or pictures in memory.

`None` is the first colour camera.
"""


def open_source(source: SourceLike, progress: Progress, *, sampled: bool = False) -> Source:
    """With `sampled`, a recording yields only as many frames as teaching can use."""
    if isinstance(source, Source):
        return source
    if source is None:
        return _open_path(first_colour_camera(), progress, sampled)
    if isinstance(source, Image.Image | np.ndarray):
        return pictures.from_memory([source])
    if not isinstance(source, str | int | os.PathLike):
        return pictures.from_memory(source)
    if source == "demo":
        progress.note("The demo is a simulated breakfast table, not a camera.")
        frames = (Frame(f"demo#{i}", picture) for i, picture in enumerate(demo.demo_pictures()))
        return Source(frames, demo.FRAME_COUNT)
    if isinstance(source, int) or (str(source).isdecimal() and not Path(source).exists()):
        return _open_path(Path(f"/dev/video{source}"), progress, sampled)
    if "://" in str(source):
        raise SourceError(
            "Network streams are not supported. Give a camera, picture, folder or video file."
        )
    if source == "":
        raise SourceError("The source is empty. Give a camera, picture, folder, video or demo.")
    return _open_path(Path(source).expanduser(), progress, sampled)


def _open_path(path: Path, progress: Progress, sampled: bool) -> Source:
    if path.is_dir():
        return pictures.from_folder(path, progress)
    if not path.exists():
        if str(path).startswith(("/dev/video", "/dev/v4l/")):
            raise SourceError(f"There is no camera at {path}. Plug it in, or try --source demo.")
        raise SourceError(f"{path} does not exist. Give a camera, picture, folder, video or demo.")
    if path.is_file() and pictures.is_picture(path):
        return pictures.from_file(path)

    # FFmpeg is slow to load, and pictures do not need it.
    from robot_tral.sources import live, video

    if path.is_file():
        return video.from_video(path, progress, sampled=sampled)
    return live.from_device(path)
