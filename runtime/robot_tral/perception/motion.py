"""Compare frames by their thumbnails: what has changed, and how far did things move?"""

from functools import cached_property

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit

_SIZE = np.array([160, 120])
_NOISE_LEVELS = 12
_CHANGE_LEVELS = 20
_SAME_SCENE_CORRELATION = 0.5
_WINDOW = np.outer(np.hanning(_SIZE[1]), np.hanning(_SIZE[0])).astype(np.float32)

_PROBES = (np.mgrid[:8, :8].reshape(2, -1).T + 0.5) / 8
_STEPS = np.mgrid[-6:7, -6:7].reshape(2, -1).T
_LEAST_VISIBLE = 0.3
_IN_PLACE_LEVELS = 8
_LOST_LEVELS = 28
# Among equally good matches, as on a plain surface, the nearest wins.
_STEP_COSTS = 0.6 * np.abs(_STEPS).sum(axis=1)


class Thumbnail:
    """Places and motions are in shares of the picture's width and height."""

    def __init__(self, picture: Image.Image) -> None:
        self.size = picture.size
        self._small = picture.resize(tuple(_SIZE), Image.Resampling.BOX, reducing_gap=1)
        self._coarse = np.asarray(self._small.reduce(2), np.int16)

    def is_still_in(self, later: "Thumbnail") -> bool:
        return bool(np.abs(later._coarse - self._coarse).max() < _NOISE_LEVELS)

    def shift_to(self, later: "Thumbnail") -> Array | None:
        """How far the scene moved, by phase correlation. None for another scene."""
        spectrum = later._spectrum * self._spectrum.conj()
        response = np.fft.irfft2(spectrum / (np.abs(spectrum) + 1e-6), self._grey.shape)
        peak = np.unravel_index(np.fft.fftshift(response).argmax(), response.shape)
        step = np.array(peak[::-1]) - _SIZE // 2
        old, new = _shared(self._grey, -step), _shared(later._grey, step)
        correlation = unit((old - old.mean()).ravel()) @ unit((new - new.mean()).ravel())
        return step / _SIZE if correlation > _SAME_SCENE_CORRELATION else None

    def changed_share(self, later: "Thumbnail", shift: Array) -> float:
        """The share of `later` that the shift does not explain, with what has come into view."""
        step = np.round(shift * _SIZE / 2).astype(int)
        low, high = (_shared(bound, -step) for bound in self._bounds)
        new = _shared(later._coarse, step)
        is_explained = (np.maximum(low - new, new - high) < _CHANGE_LEVELS).all(axis=2)
        return 1 - float(is_explained.sum() / later._coarse[..., 0].size)

    def follow(self, later: "Thumbnail", boxes: Array, guesses: Array) -> Array:
        """How far each box's contents moved, searching near its guess. NaN where they are gone."""
        probes = (
            (boxes[:, None, :2] + _PROBES * (boxes[:, 2:] - boxes[:, :2])[:, None]) * _SIZE
        ).astype(int)
        starts, patterns = np.round(guesses * _SIZE).astype(int), self._at(probes)
        places = probes + starts[:, None]
        is_visible = ((places >= 0) & (places < _SIZE)).all(axis=2)
        weights = is_visible / (3 * np.maximum(is_visible.sum(axis=1, keepdims=True), 1))
        errors = np.einsum("bpc,bp->b", np.abs(later._at(places) - patterns), weights)

        motions = np.where(is_visible.mean(axis=1, keepdims=True) < _LEAST_VISIBLE, np.nan, guesses)
        for row in np.flatnonzero((errors >= _IN_PLACE_LEVELS) & np.isfinite(motions[:, 0])):
            gaps = np.abs(later._at(places[row] + _STEPS[:, None]) - patterns[row])
            misfit = gaps.reshape(len(_STEPS), -1) @ weights[row].repeat(3)
            best = (misfit + _STEP_COSTS).argmin()
            motions[row] = (
                (starts[row] + _STEPS[best]) / _SIZE if misfit[best] < _LOST_LEVELS else np.nan
            )
        return motions

    def _at(self, places: Array) -> Array:
        x, y = (places[..., axis].clip(0, _SIZE[axis] - 1) for axis in (0, 1))
        return np.asarray(self._pixels.take(y * _SIZE[0] + x, axis=0))

    @cached_property
    def _pixels(self) -> Array:
        return np.asarray(self._small, np.int16).reshape(-1, 3)

    @cached_property
    def _grey(self) -> Array:
        grey = np.asarray(self._small.convert("L"), np.float32)
        return np.asarray(grey - grey.mean())

    @cached_property
    def _spectrum(self) -> Array:
        return np.fft.rfft2(self._grey * _WINDOW)

    @cached_property
    def _bounds(self) -> tuple[Array, Array]:
        """The range of each pixel's neighbours, which forgives a shift that is a little off."""
        padded = np.pad(self._coarse, ((1, 1), (1, 1), (0, 0)), "edge")
        height, width = self._coarse.shape[:2]
        near = [padded[y : y + height, x : x + width] for y in range(3) for x in range(3)]
        return np.min(near, axis=0), np.max(near, axis=0)


def _shared(image: Array, step: Array) -> Array:
    (right, down), (height, width) = step, image.shape[:2]
    return image[max(down, 0) : height + min(down, 0), max(right, 0) : width + min(right, 0)]
