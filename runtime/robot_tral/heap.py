"""Give freed memory back to the system. glibc keeps it, in a heap for each thread that used it."""

import ctypes
import math
import time

_SECONDS_APART = 20  # By judgement: it takes some milliseconds, and the heaps fill up in minutes.
_trimmed_at = -math.inf


def trim_heaps() -> None:
    global _trimmed_at
    _trimmed_at = time.monotonic()
    ctypes.CDLL(None).malloc_trim(0)


def trim_now_and_then() -> None:
    if time.monotonic() > _trimmed_at + _SECONDS_APART:
        trim_heaps()
