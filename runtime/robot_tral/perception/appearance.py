"""An object's colour and shape as numbers, to which a person's words can be tied."""

import numpy as np

from robot_tral.arrays import Array

_LEVELS = np.linspace(0, 1, 4)
_BINS = np.stack(np.meshgrid(_LEVELS, _LEVELS, _LEVELS, indexing="ij"), axis=-1).reshape(-1, 3)
_SPREAD = 0.3
_TO_OPPONENT = np.array([[1, -0.5, -0.5], [0, 0.866, -0.866]]).T

# Each is the difference at which people begin to use another word.
_HUE_STEP = 0.4
_SATURATION_STEP = 0.4
_GREY_STEP = 0.22
_BRIGHTNESS_STEP = 0.4
_ASPECT_STEP = 0.3


def colour_points(features: Array) -> Array:
    """Each object's main colour. Two within a distance of 1 would be given the same word."""
    shares = features["colours"].astype(float) ** 2
    rgb = shares @ _BINS
    for _ in range(4):  # Toward the commonest colour, away from the background and the print.
        weights = shares * np.exp(-((rgb[:, None] - _BINS) ** 2).sum(axis=2) / (2 * _SPREAD**2) / 2)
        rgb = weights @ _BINS / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    brightness, chroma = rgb.max(axis=1, keepdims=True), rgb @ _TO_OPPONENT
    length = np.linalg.norm(chroma, axis=1, keepdims=True)
    # Light changes a colour's brightness, so that counts fully only for greys.
    colourfulness = np.clip(length / (brightness + 0.1) / _SATURATION_STEP, 0, 1)
    step = _GREY_STEP + colourfulness * (_BRIGHTNESS_STEP - _GREY_STEP)
    hue = chroma / np.maximum(length, 1e-9) * colourfulness / _HUE_STEP
    return np.hstack([hue, (brightness - 0.5) / step])


def shape_points(boxes: Array) -> Array:
    """How tall each box is for its width, on the same scale."""
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    return np.asarray(np.log(sides[:, 1:] / sides[:, :1]) / _ASPECT_STEP)
