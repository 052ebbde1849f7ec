"""Keep a camera or stream open: read it without pause, and open it again when it fails."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import TypeAlias

from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.feed import STALL_SECONDS, WatchedFeed
from robot_tral.sources.frame import Frame, Source

_FIRST_FRAME_SECONDS = 15
_RETRY_SECONDS = 0.5

Pictures: TypeAlias = Generator[Callable[[], Image.Image], None, None]
"""One connection's frames, not yet converted. It returns only if the stream is truly over."""


class BrokenStreamError(Exception):
    """One connection failed. The message is the cause, and holds no password."""


def keep_open(name: str, connect: Callable[[], Pictures], fix: str, progress: Progress) -> Source:
    """A fault before the first frame is an error. After it, the stream is opened again."""
    feed = WatchedFeed(name, progress)
    newest = feed.source()

    def give_up_unless_started(cause: str) -> None:
        if not feed.has_started:
            feed.close(SourceError(f"{name} cannot be read ({cause}). {fix}"))

    def read() -> None:
        try:
            while not feed.has_ended:
                try:
                    _drain(connect(), feed)
                    give_up_unless_started("it ended before its first frame")
                    break
                except BrokenStreamError as error:
                    give_up_unless_started(str(error))
                    feed.report_down(str(error))
                    time.sleep(0 if feed.has_ended else _RETRY_SECONDS)
        except Exception as error:  # A reader that died in silence would look like the end.
            feed.close(SourceError(f"{name} cannot be read ({type(error).__name__}). {fix}"))
        feed.close()

    def frames() -> Generator[Frame, None, None]:
        reader = threading.Thread(target=read, name=f"read {name}", daemon=True)
        cause = f"no frame came for {_FIRST_FRAME_SECONDS} s"
        deadline = threading.Timer(_FIRST_FRAME_SECONDS, give_up_unless_started, [cause])
        deadline.daemon = True
        try:
            reader.start()
            deadline.start()
            yield from newest.frames
        finally:
            deadline.cancel()
            feed.close()
            reader.join(2 * STALL_SECONDS)

    return Source(frames(), is_live=True, interrupt=newest.interrupt)


def _drain(pictures: Pictures, feed: WatchedFeed) -> None:
    with closing(pictures):
        for convert in pictures:
            if feed.has_ended:
                break
            feed.offer(partial(_frame, convert, time.time()))


def _frame(convert: Callable[[], Image.Image], captured: float, name: str) -> Frame:
    return Frame(name, convert(), time=captured)
