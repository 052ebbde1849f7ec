"""Decide whether pixels have changed. Every reuse of a model's output rests on this one test."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import iou


@dataclass(frozen=True)
class ChangeSettings:
    """Set on still video with sensor and codec noise, and on dim, faint and relabelled objects."""

    noise_sigmas: float = 6  # A difference within this many deviations of the noise is none.
    contrast_fraction: float = 0.12  # Nor is one within this fraction of the picture's deviation.
    block: int = 4  # Blocks of this side are tested too, so that a wide, faint change shows.
    max_block_levels: float = 12  # A block that differs by more has changed, whatever the noise.
    exposure_drift: float = 0.04  # The flicker in overall brightness that is ignored.
    patch_side: int = 32  # An object is compared at no more than this many pixels each way.
    alignment_steps: int = 3  # Lucas-Kanade steps that undo the jitter of a box.
    same_crop_iou: float = 0.85  # Below it, a box frames the object differently.


CHANGE = ChangeSettings()


def has_changed(before: Array, after: Array) -> bool:
    """Return whether two (height, width, 3) float images differ by more than noise.

    The tolerance follows the image's own contrast and noise, so it holds at any brightness.
    """
    drift = CHANGE.exposure_drift
    gain = np.clip(after.sum() / max(before.sum(), 1), 1 - drift, 1 + drift)
    residual = after - np.float32(gain) * before
    # Neighbouring residuals share a change but not their noise. For Gaussian noise, the median of
    # their absolute difference is 0.954 deviations. One level allows for rounding.
    noise = CHANGE.noise_sigmas * np.median(np.abs(np.diff(residual[::3], axis=1))) / 0.954
    slack = 1 + CHANGE.contrast_fraction * before[::2, ::2].std(axis=(0, 1)).mean()
    side = CHANGE.block
    rows = residual.reshape(-1, side, *residual.shape[1:]).sum(axis=1)
    blocks = sum(rows[:, offset::side] for offset in range(side)) / side**2
    block_tolerance = min(noise / side + slack, CHANGE.max_block_levels)
    return bool(
        np.abs(residual).max() > noise + 2 * slack or np.abs(blocks).max() > block_tolerance
    )


class Patch:
    """A small copy of an object's pixels, to tell later whether it still looks the same."""

    def __init__(self, picture: Image.Image, box: Array) -> None:
        self._box = box
        blocks = np.clip(box[2:] - box[:2], CHANGE.block, CHANGE.patch_side) // CHANGE.block
        self._size = (int(blocks[0]) * CHANGE.block, int(blocks[1]) * CHANGE.block)
        self._pixels = self._sample(picture, box)

    def is_unchanged_in(self, picture: Image.Image) -> bool:
        """Return whether the very same place of a later frame shows the same pixels."""
        return not has_changed(self._pixels, self._sample(picture, self._box))

    def is_found_at(self, picture: Image.Image, box: Array) -> bool:
        """Return whether `box` in a later frame shows the same pixels, once they are aligned."""
        aligned = self._box + np.tile((box - self._box).reshape(2, 2).mean(axis=0), 2)
        down, across = np.gradient(self._pixels, axis=(0, 1))
        inverse = np.linalg.pinv(np.column_stack([across.ravel(), down.ravel()]))
        pixel_size = (self._box[2:] - self._box[:2]) / self._size
        for _ in range(CHANGE.alignment_steps):
            residual = self._sample(picture, aligned) - self._pixels
            aligned = aligned - np.tile(inverse @ residual.ravel() * pixel_size, 2)
        is_framed_alike = iou(aligned[None], box[None]).item() > CHANGE.same_crop_iou
        return is_framed_alike and not has_changed(self._pixels, self._sample(picture, aligned))

    def _sample(self, picture: Image.Image, box: Array) -> Array:
        x1, y1, x2, y2 = box.clip(0, np.tile(picture.size, 2))
        patch = picture.resize(self._size, Image.Resampling.BILINEAR, (x1, y1, x2, y2))
        return np.asarray(patch, np.float32)
