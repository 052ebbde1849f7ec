"""Choose which frames of a long recording are read for teaching."""

import math
from dataclasses import dataclass

from robot_tral.progress import Progress


@dataclass(frozen=True)
class _Sampling:
    """Chosen by judgement: neighbouring frames add little, and each costs a detector pass."""

    per_second: float = 2  # Frames kept for each second of the recording.
    least: int = 4  # Frames kept, however short the recording lasts.
    most: int = 200  # Frames kept, however long it lasts.
    whole: int = 20  # A recording of up to this many frames is not sampled.


def sampling_stride(name: str, total: int, rate: float, progress: Progress) -> int:
    """Return N, to read every Nth of `total` frames that were recorded at `rate` a second."""
    sampling = _Sampling()
    by_time = min(round(rate / sampling.per_second), total // sampling.least)
    stride = max(by_time, math.ceil(total / sampling.most), 1) if total > sampling.whole else 1
    if stride > 1:
        progress.note(f"{name} has {total} frames; sampling one in every {stride}.")
    return stride
