"""Recognise a picture of nothing by its pixels. CLIP gives even a black frame some name."""

from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class BlankSettings:
    """Swept on synthetic blank frames, against the pool splits at full and a tenth brightness."""

    cells: int = 24  # The picture is averaged into this many cells each way.
    faint_levels: float = 2  # Detail below this many levels, plus the next, cannot be seen.
    faint_fraction: float = 0.02  # Of the mean level.
    noise_correlation: float = 0.1  # Between neighbouring cells. Below it, the detail is noise.
    noise_sigmas: float = 5  # Noise has no peak beyond this many deviations.
    max_noise_levels: float = 30  # Stronger detail is a fine pattern, such as rice.


BLANK = BlankSettings()
_Y, _X = np.indices((BLANK.cells,) * 2).reshape(2, -1) * 2 / (BLANK.cells - 1) - 1
_SHADING = np.linalg.qr(np.array([_X**i * _Y**j for i in range(5) for j in range(5 - i)]).T)[0]


def is_blank(picture: Image.Image) -> bool:
    """Return whether the picture is only smooth shading (a quartic) and noise."""
    cells = np.asarray(picture.resize((BLANK.cells,) * 2, Image.Resampling.BOX), float)
    detail = cells - (_SHADING @ (_SHADING.T @ cells.reshape(-1, 3))).reshape(cells.shape)
    peak = np.abs(detail).max()
    if peak <= BLANK.faint_levels + BLANK.faint_fraction * cells.mean():
        return True
    # Things span neighbouring cells both ways. Noise does not, and a sensor's bands only one way.
    covariance = min((detail[1:] * detail[:-1]).mean(), (detail[:, 1:] * detail[:, :-1]).mean())
    is_even = peak < min(BLANK.noise_sigmas * detail.std(), BLANK.max_noise_levels)
    return bool(is_even and covariance < BLANK.noise_correlation * detail.var())
