"""Cameras and named pipes. A slow reader gets the newest frame, never a backlog."""

import threading
from collections.abc import Generator
from pathlib import Path

import av

from robot_tral.errors import SourceError
from robot_tral.sources.frame import Frame, Source
from robot_tral.sources.video import upright_picture

_STALL_SECONDS = 10


def from_device(path: Path) -> Source:
    def frames() -> Generator[Frame, None, None]:
        reader = _Reader(path)
        reader.start()
        try:
            while newest := reader.take():
                number, frame = newest
                yield Frame(f"{path}#{number}", upright_picture(frame))
        finally:
            reader.stop()

    return Source(frames(), is_live=True)


class _Reader(threading.Thread):
    def __init__(self, path: Path) -> None:
        super().__init__(name=f"read {path}", daemon=True)
        self._path = path
        self._changed = threading.Condition()
        self._newest: tuple[int, av.VideoFrame] | None = None
        self._fault: str | None = "it ended before its first frame"
        self._has_ended = False
        self._is_wanted = True

    def run(self) -> None:
        is_camera = self._path.is_char_device()
        try:
            with av.open(
                str(self._path.absolute()),
                format="v4l2" if is_camera else None,
                options={"protocol_whitelist": "file", "analyzeduration": "200000"},
            ) as container:
                for newest in enumerate(container.decode(video=0)):
                    if not self._is_wanted:
                        break
                    with self._changed:
                        self._newest, self._fault = newest, None
                        self._changed.notify()
        except (av.FFmpegError, ValueError, IndexError) as error:
            self._fault = getattr(error, "strerror", None) or str(error)
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify()

    def take(self) -> tuple[int, av.VideoFrame] | None:
        """Wait for a frame that has not been taken yet. None means that the stream has ended."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._newest or self._has_ended, _STALL_SECONDS):
                raise self._error(f"no frame came for {_STALL_SECONDS} s")
            newest, self._newest = self._newest, None
        if newest is None and self._fault:
            raise self._error(self._fault)
        return newest

    def stop(self) -> None:
        self._is_wanted = False
        self.join(timeout=1)

    def _error(self, cause: str) -> SourceError:
        return SourceError(
            f"The camera {self._path} cannot be read ({cause}). "
            "Check its cable, that you are in the video group, and that no other program has it."
        )
