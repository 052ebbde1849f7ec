"""Compare frames by their thumbnails: has anything changed, and how far did the view move?"""

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit

_SIZE = (80, 60)
_NOISE_LEVELS = 12
_SAME_SCENE_CORRELATION = 0.5


def thumbnail(picture: Image.Image) -> Array:
    return np.asarray(picture.resize(_SIZE, Image.Resampling.BOX), np.float32)


def is_still(before: Array, after: Array) -> bool:
    return bool(np.abs(after - before).max() < _NOISE_LEVELS)


def view_shift(before: Array, after: Array) -> Array | None:
    """How far the scene moved, as shares of the width and height. None for another scene."""
    first, second = (image.mean(axis=2) - image.mean() for image in (before, after))
    window = np.outer(np.hanning(_SIZE[1]), np.hanning(_SIZE[0]))
    spectrum = np.fft.rfft2(second * window) * np.fft.rfft2(first * window).conj()
    response = np.fft.irfft2(spectrum / (np.abs(spectrum) + 1e-6), first.shape)
    peak = np.unravel_index(np.fft.fftshift(response).argmax(), response.shape)
    down, right = (
        int(place) - length // 2 for place, length in zip(peak, first.shape, strict=True)
    )

    old, new = _shared(first, -down, -right), _shared(second, down, right)
    correlation = unit((old - old.mean()).ravel()) @ unit((new - new.mean()).ravel())
    return np.array([right, down]) / _SIZE if correlation > _SAME_SCENE_CORRELATION else None


def _shared(image: Array, down: int, right: int) -> Array:
    height, width = image.shape
    return image[max(down, 0) : height + min(down, 0), max(right, 0) : width + min(right, 0)]
