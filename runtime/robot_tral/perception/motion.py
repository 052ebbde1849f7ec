"""Estimate motion between frames from their thumbnails."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit
from robot_tral.perception.change import has_changed


@dataclass(frozen=True)
class MotionSettings:
    """Set by trial on fixed and panning video. A level is one step of 8-bit brightness."""

    size: tuple[int, int] = (160, 120)  # Of a thumbnail.
    same_scene_correlation: float = 0.5  # Below it, once aligned, two frames show other scenes.
    changed_contrast: float = 0.4  # A pixel that is this many deviations off is unexplained.
    least_changed_levels: float = 4  # But no fewer levels than this, in a flat picture.
    probes: int = 8  # A box is followed by a grid of this many pixels each way.
    search_radius: int = 6  # In thumbnail pixels, around the guess.
    step_cost: float = 0.6  # Levels for each pixel from the guess, so that the nearest match wins.
    least_visible: float = 0.3  # The fraction of a box that must remain in the frame.
    in_place_levels: float = 8  # Below this mean error, the guess is taken without a search.
    lost_levels: float = 28  # Above this mean error, the object is gone.
    lost_contrast: float = 0.6  # So it is above this share of its contrast to its surroundings,
    least_lost_levels: float = 16  # unless the error is below this, which blur alone can cause.


MOTION = MotionSettings()
_SIZE = np.array(MOTION.size)
_WINDOW = np.outer(np.hanning(_SIZE[1]), np.hanning(_SIZE[0])).astype(np.float32)
_PROBES = (np.indices((MOTION.probes,) * 2).reshape(2, -1).T + 0.5) / MOTION.probes
_STEPS = np.indices((2 * MOTION.search_radius + 1,) * 2).reshape(2, -1).T - MOTION.search_radius
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_STEP_COSTS = MOTION.step_cost * np.abs(_STEPS).sum(axis=1)


class Thumbnail:
    """A small copy of a frame. Boxes and motions are in fractions of its width and height."""

    def __init__(self, picture: Image.Image) -> None:
        self.size = picture.size
        self._small = shrink(picture)
        self._levels = np.asarray(self._small, np.float32)

    def is_still_in(self, later: "Thumbnail") -> bool:
        return not has_changed(self._levels, later._levels)

    def shift_to(self, later: "Thumbnail") -> Array | None:
        """Return the scene's (x, y) motion by phase correlation, or None for another scene."""
        spectrum = later._spectrum * self._spectrum.conj()
        response = np.fft.irfft2(spectrum / (np.abs(spectrum) + 1e-6), self._grey.shape)
        peak = np.unravel_index(np.fft.fftshift(response).argmax(), response.shape)
        step = np.array(peak[::-1]) - _SIZE // 2
        old, new = _overlap(self._grey, -step), _overlap(later._grey, step)
        correlation = unit((old - old.mean()).ravel()) @ unit((new - new.mean()).ravel())
        return step / _SIZE if correlation > MOTION.same_scene_correlation else None

    def unexplained(self, later: "Thumbnail", shift: Array, *, beyond_edge: bool = True) -> Array:
        """Return a coarse (height, width) mask of what in `later` is not this frame, shifted.

        What the shift has brought into view gets the value `beyond_edge`.
        """
        step = np.round(shift * _SIZE / 2).astype(int)
        low, high = (_overlap(bound, -step) for bound in self._bounds)
        new = _overlap(later._coarse, step)
        mask = np.full(later._coarse.shape[:2], beyond_edge)
        _overlap(mask, step)[:] = (np.maximum(low - new, new - high) >= 0).any(axis=2)
        return mask

    def follow(self, later: "Thumbnail", boxes: Array, guesses: Array) -> Array:
        """Return the (n, 2) motion of each box's pixels, searching near its guess. NaN if gone."""
        sides = boxes[:, 2:] - boxes[:, :2]
        probes = ((boxes[:, None, :2] + _PROBES * sides[:, None]) * _SIZE).astype(int)
        patterns = self._at(probes)
        starts = np.round(guesses * _SIZE).astype(int)
        points = probes + starts[:, None]
        is_visible = ((points >= 0) & (points < _SIZE)).all(axis=2)
        weights = is_visible / (3 * np.maximum(is_visible.sum(axis=1, keepdims=True), 1))
        errors = np.einsum("bpc,bp->b", np.abs(later._at(points) - patterns), weights)

        has_left = is_visible.mean(axis=1) < MOTION.least_visible
        motions = np.where(has_left[:, None], np.nan, guesses)
        for row in np.flatnonzero((errors >= MOTION.in_place_levels) & ~has_left):
            gaps = np.abs(later._at(points[row] + _STEPS[:, None]) - patterns[row])
            misfit = gaps.reshape(len(_STEPS), -1) @ weights[row].repeat(3)
            best = (misfit + _STEP_COSTS).argmin()
            # A pale object on a pale table would otherwise be found in the bare table.
            beside = probes[row] + np.round(_SIDES * sides[row] * _SIZE).astype(int)[:, None]
            contrast = np.median(np.abs(self._at(beside) - patterns[row]).mean(axis=(1, 2)))
            limit = max(MOTION.lost_contrast * contrast, MOTION.least_lost_levels)
            is_lost = misfit[best] >= min(limit, MOTION.lost_levels)
            motions[row] = np.nan if is_lost else (starts[row] + _STEPS[best]) / _SIZE
        return motions

    def _at(self, points: Array) -> Array:
        x, y = (points[..., axis].clip(0, _SIZE[axis] - 1) for axis in (0, 1))
        return np.asarray(self._levels.reshape(-1, 3).take(y * _SIZE[0] + x, axis=0))

    @cached_property
    def _coarse(self) -> Array:
        return np.asarray(self._small.reduce(2), np.int16)

    @cached_property
    def _grey(self) -> Array:
        grey = np.asarray(self._small.convert("L"), np.float32)
        return np.asarray(grey - grey.mean())

    @cached_property
    def _spectrum(self) -> Array:
        return np.fft.rfft2(self._grey * _WINDOW)

    @cached_property
    def _bounds(self) -> tuple[Array, Array]:
        """The lowest and highest levels that each pixel explains, allowing for a rough shift."""
        padded = np.pad(self._coarse, ((1, 1), (1, 1), (0, 0)), "edge")
        height, width = self._coarse.shape[:2]
        near = [padded[y : y + height, x : x + width] for y in range(3) for x in range(3)]
        slack = round(max(MOTION.changed_contrast * self._grey.std(), MOTION.least_changed_levels))
        return np.min(near, axis=0) - slack, np.max(near, axis=0) + slack


def shrink(picture: Image.Image) -> Image.Image:
    """Return the picture at a thumbnail's size."""
    return picture.resize(MOTION.size, Image.Resampling.BOX, reducing_gap=1)


def _overlap(image: Array, step: Array) -> Array:
    """Return a view of the part of `image` that was also in view `step` (x, y) pixels ago."""
    right, down = step
    height, width = image.shape[:2]
    return image[max(down, 0) : height + min(down, 0), max(right, 0) : width + min(right, 0)]
