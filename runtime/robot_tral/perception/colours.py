"""An object's colours as a histogram. The models barely mind colour, and people do."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit


@dataclass(frozen=True)
class ColourSettings:
    """The bins were chosen on the pool splits, and the rest by judgement."""

    hues: int = 16
    levels: int = 4  # Of saturation, and of brightness.
    samples: int = 16  # Pixels taken across a box, and down it.
    centre_sigma: float = 0.5  # Of the weight that favours the middle, as a share of half the box.
    border: float = 0.8  # Beyond this share of the way to the edge, pixels are likely background.
    dark: float = 0.1  # Saturation is discounted near this brightness, where it is mostly noise.
    grey_levels: int = 6  # A picture whose channels never differ by more has no colour.


COLOUR = ColourSettings()
BINS = (1 + (COLOUR.levels - 1) * COLOUR.hues) * COLOUR.levels
# For each word, the ranges of hue in degrees, saturation and brightness that people may mean.
_WORDS = {
    "red": ((330, 15), (0.3, 1), (0.3, 1)),
    "orange": ((15, 50), (0.3, 1), (0.6, 1)),
    "yellow": ((40, 75), (0.3, 1), (0.3, 1)),
    "green": ((65, 185), (0.3, 1), (0.3, 1)),
    "blue": ((175, 250), (0.3, 1), (0.3, 1)),
    "purple": ((245, 320), (0.3, 1), (0.3, 1)),
    "pink": ((290, 5), (0.3, 0.7), (0.6, 1)),
    "brown": ((355, 50), (0.3, 1), (0.3, 0.7)),
    "black": ((0, 360), (0, 1), (0, 0.1)),
    "white": ((0, 360), (0, 0.1), (0.6, 1)),
    **dict.fromkeys(("grey", "gray", "silver"), ((0, 360), (0, 0.1), (0.3, 0.7))),
}


def is_grey(picture: Image.Image) -> bool:
    """Return whether the picture has no colour, as from a night camera."""
    red, green, blue = np.asarray(picture.resize((64, 64), Image.Resampling.NEAREST), np.int16).T
    return bool(max(abs(red - green).max(), abs(blue - green).max()) <= COLOUR.grey_levels)


def colour_histograms(picture: Image.Image, boxes: Array) -> Array:
    """Return (n, BINS) unit vectors, whose squares are the share of each colour in the object.

    They are zero for a grey picture.
    """
    if not len(boxes) or is_grey(picture):
        return np.zeros((len(boxes), BINS), np.float32)
    size = (COLOUR.samples, COLOUR.samples)
    patches = (picture.resize(size, Image.Resampling.NEAREST, tuple(box)) for box in boxes)
    strip = b"".join(patch.tobytes() for patch in patches)
    hsv = Image.frombytes("RGB", (COLOUR.samples**2, len(boxes)), strip).convert("HSV")
    hue, saturation, value = (np.asarray(band) for band in hsv.split())
    saturation = (saturation * _DARK_DISCOUNT[value]).astype(np.uint8)
    shades = np.einsum("nps,npv->npsv", _LEVEL_SHARES[saturation], _LEVEL_SHARES[value])
    hues = _HUE_SHARES[hue].swapaxes(1, 2)
    centre, border = (
        _merge_greys((hues * weights) @ shades.reshape(*hue.shape, -1)) for weights in _WEIGHTS
    )
    # A colour that is as common at the border is as likely to be the background's.
    return unit(centre / np.sqrt(centre + border + 1e-9))


def colour_share(histograms: Array, word: str) -> Array:
    """Return the (n,) share of each object that the basic colour `word` fits."""
    (first, last), *ranges = _WORDS[word]
    hue, *shade = BIN_HSV.T
    fits = (hue - first) % 360 <= (last - first - 1) % 360 + 1
    for values, (low, high) in zip(shade, ranges, strict=True):
        fits &= (low <= values) & (values <= high)
    return np.asarray(histograms**2 @ fits.astype(np.float32))


def _merge_greys(counts: Array) -> Array:
    """Return (n, BINS) for (n, hues, levels²) counts. Without saturation, hue means nothing."""
    greys, colours = np.split(counts, [COLOUR.levels], axis=2)
    return np.hstack([greys.sum(axis=1), colours.reshape(len(counts), -1)])


def _shares(distances: Array) -> Array:
    """Share each value between its two nearest bins, so that a change of light moves it gently."""
    return np.asarray(np.clip(1 - abs(distances), 0, 1), np.float32)


def _bin_centres() -> Array:
    levels = np.linspace(0, 1, COLOUR.levels)
    hues = np.arange(COLOUR.hues) * 360 / COLOUR.hues
    colours = [(h, s, v) for h in hues for s in levels[1:] for v in levels]
    return np.array([*((0, 0, v) for v in levels), *colours])


def _pixel_weights() -> Array:
    across = abs((np.arange(COLOUR.samples) + 0.5) * 2 / COLOUR.samples - 1)
    centre = np.exp(-(across[:, None] ** 2 + across**2) / (2 * COLOUR.centre_sigma**2))
    border = np.maximum(across[:, None], across) > COLOUR.border
    return np.array([(each / each.sum()).ravel() for each in (centre, border)], np.float32)


BIN_HSV = _bin_centres()
"""(BINS, 3): each bin's hue in degrees, and its saturation and brightness from 0 to 1."""
_BYTES = np.arange(256)[:, None] / 255
_DARK_DISCOUNT = (_BYTES / (_BYTES + COLOUR.dark)).ravel().astype(np.float32)
_LEVEL_SHARES = _shares(_BYTES * (COLOUR.levels - 1) - np.arange(COLOUR.levels))
_HUE_SHARES = _shares(
    ((_BYTES - np.arange(COLOUR.hues) / COLOUR.hues + 0.5) % 1 - 0.5) * COLOUR.hues
)
_WEIGHTS = _pixel_weights()
