"""The pictures that clients have been shown, so that an answer lands on the one that they saw."""

import io
import threading

from PIL import Image

from robot_tral.boxes import Box
from robot_tral.drawing import brightened, surroundings
from robot_tral.errors import OutdatedAnswerError
from robot_tral.imaging import read_picture
from robot_tral.memory.store import digest
from robot_tral.records import Shot

_PASSING_BYTES = 50_000_000  # Of a camera's frames: about 20 s at 640x480, and 2 s at 4K.
_HELD_BYTES = 100_000_000  # Of questions, uploads, and frames that were pointed at.
_SHOWN_QUALITY = 85
_READY_FRAMES = 4  # Viewers are at most a few frames apart.
USUAL_SIDE = 1280  # Pixels across a picture on the page.


class Shots:
    """Any thread may use it. A camera's frames pass quickly, and never push out a held picture."""

    def __init__(self) -> None:
        self._passing: dict[str, Shot] = {}
        self._held: dict[str, Shot] = {}
        self._lock = threading.Lock()
        self._ready: dict[str, bytes] = {}

    def add(self, shot: Shot, *, hold: bool) -> str:
        """Keep `shot` for a while, and return its id."""
        key = digest(shot.jpeg)
        shots, limit = (self._held, _HELD_BYTES) if hold else (self._passing, _PASSING_BYTES)
        with self._lock:
            shots.pop(key, None)
            size = len(shot.jpeg) + sum(len(each.jpeg) for each in shots.values())
            while shots and size > limit:
                size -= len(shots.pop(next(iter(shots))).jpeg)
            shots[key] = shot
        return key

    def get(self, key: str, *, hold: bool = False) -> Shot:
        with self._lock:
            shot = self._held.get(key) or self._passing.get(key)
        if shot is None:
            raise OutdatedAnswerError("That picture is no longer kept. Use a newer one.")
        if hold:
            self.add(shot, hold=True)
        return shot

    def make_ready(self, key: str, picture: Image.Image) -> None:
        """Encode a camera's frame for the screen once, since every viewer is about to fetch it."""
        earlier = list(self._ready.items())[1 - _READY_FRAMES :]
        self._ready = dict([*earlier, (key, _encoded(picture.copy(), USUAL_SIDE))])

    def ready(self, key: str) -> bytes | None:
        """Return `for_screen` of that frame at the usual side, if it was made ready lately."""
        return self._ready.get(key)


def for_screen(jpeg: bytes, side: int, box: Box | None = None) -> bytes:
    """Return a JPEG of at most `side` pixels: the picture, or a square close-up of `box`."""
    picture = read_picture(jpeg)
    if box:
        picture = brightened(picture.crop(surroundings(box, picture.size, 1)), picture.crop(box))
    return _encoded(picture, side)


def _encoded(picture: Image.Image, side: int) -> bytes:
    """Return the JPEG of `picture`, which is shrunk in place."""
    picture.thumbnail((side, side))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=_SHOWN_QUALITY)
    return buffer.getvalue()
