"""Keep a camera or stream open: read it without pause, and open it again when it fails."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from PIL import Image

from robot_tral.errors import SourceError
from robot_tral.progress import Progress
from robot_tral.sources.feed import STALL_SECONDS, WatchedFeed
from robot_tral.sources.frame import Frame, Source

Pictures: TypeAlias = Generator[Callable[[], Image.Image] | None, None, None]
"""One connection's frames, each as a function that converts it, or None for a packet that gave no
frame. The generator returns only if the stream is over, and otherwise raises BrokenStreamError."""


@dataclass(frozen=True)
class Timeouts:
    """How many seconds a live source may take. All were chosen by judgement."""

    connect: float = 5  # To open a camera or a network connection.
    first_packet: float = 5  # From then until FFmpeg's first packet.
    first_data: float = 15  # For any source, from its start until its first packet or frame.
    key_frame: float = 60  # For packets to give a frame. Some cameras send few key frames.
    pipeline_start: float = 10  # For GStreamer's first frame.
    pipeline_stop: float = 2  # For GStreamer to release the camera, before it is killed.
    retry: float = 0.5  # The pause before a failed source is opened again.


TIMEOUTS = Timeouts()


class BrokenStreamError(Exception):
    """One connection failed. The message is the cause, and holds no password."""

    def __init__(self, cause: str, fix: str | None = None) -> None:
        super().__init__(cause)
        self._fix = fix

    def for_user(self, name: str, usual_fix: str) -> SourceError:
        return SourceError(f"{name} cannot be read ({self}). {self._fix or usual_fix}")


def keep_open(name: str, connect: Callable[[], Pictures], fix: str, progress: Progress) -> Source:
    """Read `connect()` on a thread. After the first frame, a fault makes it connect again."""
    feed = WatchedFeed(name, progress)
    newest = feed.source()
    has_data = threading.Event()

    def give_up_unless_started(error: BrokenStreamError) -> None:
        if not feed.has_started:
            feed.close(error.for_user(name, fix))

    def check_start() -> None:
        if not has_data.is_set():
            give_up_unless_started(BrokenStreamError(f"no frame came for {TIMEOUTS.first_data} s"))
        elif not feed.has_started:
            progress.note(f"{name} is sending video. Waiting for its next key frame.")

    def read() -> None:
        try:
            while not feed.has_ended:
                try:
                    _drain(connect(), feed, has_data)
                    give_up_unless_started(BrokenStreamError("it ended before its first frame"))
                    break
                except BrokenStreamError as error:
                    give_up_unless_started(error)
                    feed.report_down(str(error))
                    time.sleep(0 if feed.has_ended else TIMEOUTS.retry)
        except SourceError as error:
            feed.close(error)
        except Exception as error:  # Otherwise a crash would look like the end of the stream.
            feed.close(BrokenStreamError(type(error).__name__).for_user(name, fix))
        feed.close()

    def frames() -> Generator[Frame, None, None]:
        reader = threading.Thread(target=read, name=f"read {name}", daemon=True)
        deadline = threading.Timer(TIMEOUTS.first_data, check_start)
        deadline.daemon = True
        try:
            reader.start()
            deadline.start()
            yield from newest.frames
        finally:
            deadline.cancel()
            feed.close()
            reader.join(STALL_SECONDS + TIMEOUTS.pipeline_stop)

    return Source(frames(), is_live=True, interrupt=newest.interrupt)


def _drain(pictures: Pictures, feed: WatchedFeed, has_data: threading.Event) -> None:
    with closing(pictures):
        for convert in pictures:
            if feed.has_ended:
                break
            has_data.set()
            if convert:
                feed.offer(partial(_frame, convert, time.time()))


def _frame(convert: Callable[[], Image.Image], captured: float, name: str) -> Frame:
    return Frame(name, convert(), time=captured)
