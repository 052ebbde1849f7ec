"""An object's colour and shape as coordinates, to which a person's words can be tied."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from dataclasses import dataclass

import numpy as np

from robot_tral.arrays import Array
from robot_tral.boxes import Box
from robot_tral.perception.colours import BIN_HSV
from robot_tral.records import Kind


@dataclass(frozen=True)
class AppearanceSettings:
    """Each step is the difference at which people begin to use another word, by judgement."""

    hue_step: float = 0.4  # In radians.
    saturation_step: float = 0.4  # Of saturation, from 0 to 1.
    grey_step: float = 0.22  # Of brightness, from 0 to 1, for a grey.
    brightness_step: float = 0.4  # The same for a full colour, which light changes more.
    aspect_step: float = 0.3  # Of the logarithm of height over width.
    bandwidth: float = 0.3  # In RGB, of the mean shift that finds the main colour.


APPEARANCE = AppearanceSettings()
_BINS = np.array([hsv_to_rgb(hue / 360, *shade) for hue, *shade in BIN_HSV])
_TO_OPPONENT = np.array([[1, -0.5, -0.5], [0, 0.866, -0.866]]).T


def appearance(kind: Kind, features: Array, boxes: Sequence[Box]) -> Array:
    """Return (n, 3) colours or (n, 1) shapes. Two within a distance of 1 would share a word."""
    if kind == "colour":
        return _main_colours(features)
    corners = np.array(boxes, float).reshape(-1, 4)
    sides = np.maximum(corners[:, 2:] - corners[:, :2], 1)
    return np.asarray(np.log(sides[:, 1:] / sides[:, :1]) / APPEARANCE.aspect_step)


def _main_colours(features: Array) -> Array:
    fractions = features["colours"].astype(float) ** 2
    rgb = fractions @ _BINS
    for _ in range(4):  # Toward the commonest colour, away from the background and the print.
        distances = ((rgb[:, None] - _BINS) ** 2).sum(axis=2)
        weights = fractions * np.exp(-distances / (2 * APPEARANCE.bandwidth) ** 2)
        rgb = weights @ _BINS / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    brightness = rgb.max(axis=1, keepdims=True)
    chroma = rgb @ _TO_OPPONENT
    length = np.linalg.norm(chroma, axis=1, keepdims=True)
    saturation = np.clip(length / (brightness + 0.1) / APPEARANCE.saturation_step, 0, 1)
    step = np.interp(saturation, (0, 1), (APPEARANCE.grey_step, APPEARANCE.brightness_step))
    hue = chroma / np.maximum(length, 1e-9) * saturation / APPEARANCE.hue_step
    return np.hstack([hue, (brightness - 0.5) / step])
