"""How thinly a long recording is read for teaching."""

import math

from robot_tral.progress import Progress

_SAMPLES_PER_SECOND = 2
_MOST_SAMPLES = 200
_READ_WHOLE = 20


def sampling_stride(name: str, total: int, rate: float, progress: Progress) -> int:
    if total <= _READ_WHOLE:
        return 1
    by_time = min(round(rate / _SAMPLES_PER_SECOND), total // 4)
    stride = max(by_time, math.ceil(total / _MOST_SAMPLES), 1)
    if stride > 1:
        progress.note(f"{name} has {total} frames; sampling one in every {stride}.")
    return stride
