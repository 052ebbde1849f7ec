"""Decide whether pixels have changed. Every reuse of a model's output rests on this one test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.boxes import iou


@dataclass(frozen=True)
class ChangeSettings:
    """Searched on still scenes from the pool splits, with sensor noise, MJPEG and H.264, against
    dim, faint and relabelled objects. A level is one step of 8-bit brightness.
    """

    pixel_sigmas: float = 4  # A pixel may differ by this many deviations of the noise.
    block: int = 4  # Blocks of this side are tested too, so that a wide, faint change shows.
    block_sigmas: float = 3  # The same for a block. Compression noise barely averages out.
    max_block_levels: float = 12  # A block that differs by more has changed, whatever the noise.
    slack: tuple[float, float] = (2, 0.08)  # Also allowed: levels, plus a fraction of the contrast.
    max_compression: tuple[float, float] = (1.5, 0.02)  # The same for compression's deviation.
    chroma_weight: float = 0.35  # Of colour against brightness, since codecs keep it coarsely.
    exposure_drift: float = 0.04  # The flicker in overall brightness that is ignored.
    patch_side: int = 32  # An object is compared at half its size, and at most this many pixels.
    alignment_steps: int = 3  # Lucas-Kanade steps that undo the jitter of a box.
    aligned_pixels: float = 0.05  # A smaller step than this is not worth taking.
    same_crop_iou: float = 0.85  # Below it, a box frames the object differently.


CHANGE = ChangeSettings()
_WEIGHTING = (CHANGE.chroma_weight * np.eye(3) + (1 - CHANGE.chroma_weight) / 3).astype("f4")
_XY = [0, 1, 0, 1]  # Spreads a shift over a box's corners.


def has_changed(before: Array, after: Array) -> bool:
    """Return whether two (height, width, 3) float images differ by more than noise.

    The tolerance follows the image's own contrast and noise. Both sides are multiples of 4.
    """
    drift = CHANGE.exposure_drift
    gain = np.clip(after.sum() / max(before.sum(), 1), 1 - drift, 1 + drift)
    residual = (after - np.float32(gain) * before) @ _WEIGHTING
    contrast = before[::2, ::2].reshape(-1, 3).T.copy().std(axis=1).mean()
    slack = np.dot(CHANGE.slack, (1, contrast))
    side = CHANGE.block
    rows = residual.reshape(-1, side, *residual.shape[1:]).sum(axis=1)
    block = np.abs(sum(rows[:, offset::side] for offset in range(side))).max() / side**2
    if block > CHANGE.max_block_levels:
        return True
    least_noise = max(  # That would explain the change.
        (block - slack) / CHANGE.block_sigmas,
        (np.abs(residual).max() - 2 * slack) / CHANGE.pixel_sigmas,
    )
    return bool(least_noise > 0 and least_noise > _noise(residual, contrast))


def _noise(residual: Array, contrast: float) -> float:
    """Return the noise's standard deviation in levels, in a way that a real change barely moves."""
    # Neighbouring pixels share a change but not a sensor's noise. For Gaussian noise, the median of
    # their absolute difference is 0.954 deviations.
    sensor = np.median(np.abs(np.diff(residual[::5], axis=1))) / 0.954
    # Compression noise is shared by neighbours, but is in most of 4 x 4 tiles, and is bounded.
    tiles = (residual**2).reshape(4, len(residual) // 4, 4, -1).mean(axis=(1, 3))
    compression = min(np.sqrt(np.median(tiles)), np.dot(CHANGE.max_compression, (1, contrast)))
    return float(max(sensor, compression))


class Patch:
    """A small copy of an object's pixels, to tell later whether it still looks the same."""

    def __init__(self, picture: Image.Image, box: Array) -> None:
        self._box = box
        blocks = np.clip((box[2:] - box[:2]) / 2, CHANGE.block, CHANGE.patch_side) // CHANGE.block
        self._size = (int(blocks[0]) * CHANGE.block, int(blocks[1]) * CHANGE.block)
        self._pixels = self._sample(picture, box)

    def is_unchanged_in(self, picture: Image.Image) -> bool:
        """Return whether the very same place of a later frame shows the same pixels."""
        return not has_changed(self._pixels, self._sample(picture, self._box))

    def is_found_at(self, picture: Image.Image, box: Array) -> bool:
        """Return whether `box` in a later frame shows the same pixels, once they are aligned."""
        aligned = self._box + ((box - self._box)[:2] + (box - self._box)[2:])[_XY] / 2
        pixels = self._sample(picture, aligned)
        for _ in range(CHANGE.alignment_steps):
            offset = self._offset_of @ (pixels - self._pixels).ravel()
            if abs(offset).max() < CHANGE.aligned_pixels:
                break
            aligned = aligned - offset[_XY]
            pixels = self._sample(picture, aligned)
        is_framed_alike = iou(aligned[None], box[None]).item() > CHANGE.same_crop_iou
        return is_framed_alike and not has_changed(self._pixels, pixels)

    @cached_property
    def _offset_of(self) -> Array:
        """The (2, levels) matrix that turns a residual into the shift behind it, in pixels."""
        down, across = np.gradient(self._pixels, axis=(0, 1))
        slopes = np.array([across.ravel(), down.ravel()])
        pixel_size = (self._box[2:] - self._box[:2]) / self._size
        inverse = np.linalg.inv(slopes @ slopes.T + np.eye(2))  # The ridge is for a flat patch.
        return np.asarray((pixel_size[:, None] * inverse).astype(np.float32) @ slopes)

    def _sample(self, picture: Image.Image, box: Array) -> Array:
        x1, y1, x2, y2 = np.minimum(np.maximum(box, 0), picture.size * 2).tolist()
        patch = picture.resize(self._size, Image.Resampling.BILINEAR, (x1, y1, x2, y2))
        return np.asarray(patch, np.float32)
