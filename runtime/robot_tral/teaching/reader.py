"""Read a source's frames for teaching. A camera is read even while a question waits."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing

from robot_tral.progress import Progress
from robot_tral.sources.frame import Frame, Source

_FRAME_SECONDS = 0.1  # Between a camera's frames, since questions do not need every one.
_CATCH_UP_SECONDS = 2  # Enough for the pipeline's longest delay, and a detection.


class FrameReader:
    def __init__(
        self,
        source: Source,
        observe: Callable[[Frame], None],
        ahead: Callable[[], Generator[Frame, None, None]],
    ) -> None:
        """`ahead` yields a finite source's frames, while it works on those to come."""
        self._ahead = ahead
        self._source = source
        self._observe = observe
        self._thread = threading.Thread(target=self._read_camera, name="teach", daemon=True)
        self._error: Exception | None = None

    def read_all(self, progress: Progress, is_stopped: Callable[[], bool]) -> None:
        """Observe every frame of a finite source, unless it is stopped first."""
        count = 0
        progress.step("Looking", 0, self._source.count)
        with closing(self._ahead()) as frames:
            for count, frame in enumerate(frames, 1):
                self._observe(frame)
                progress.step("Looking", count, self._source.count)
                if is_stopped():
                    break
        if count != self._source.count:
            progress.step("Looking", count, count)

    def start(self) -> None:
        """Begin to observe a camera's frames in the background, unless that has begun."""
        if self._source.is_camera and self._thread.ident is None:
            self._thread.start()

    def advance(self) -> bool:
        """Observe a live source's next frame, or wait a moment. Return False once it has ended."""
        if not self._source.is_camera:
            if frame := next(self._source.frames, None):
                self._observe(frame)
            return frame is not None
        self.start()
        self._thread.join(_FRAME_SECONDS)
        if self._error:
            raise self._error
        return self._thread.is_alive()

    def catch_up(self) -> None:
        """Wait until what is in front of a live source now has been detected."""
        until = time.monotonic() + (_CATCH_UP_SECONDS if self._source.is_camera else 0)
        while self.advance() and time.monotonic() < until:
            pass

    def close(self) -> None:
        self._source.close()
        if self._thread.is_alive():
            self._thread.join()

    def _read_camera(self) -> None:
        try:
            for frame in self._source.frames:
                self._observe(frame)
                time.sleep(_FRAME_SECONDS)
        except Exception as error:  # Raised again in the thread that teaches.
            self._error = error
