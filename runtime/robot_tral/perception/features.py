"""An object's features: one row of a NumPy structured array, with a field for each embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit
from robot_tral.boxes import Box

COLOUR_LEVELS = 4  # Bins for each of red, green and blue: the fewest that part common colours.


@dataclass(frozen=True)
class ReidSettings:
    """The least cosines at which two views show one object, set by inspecting real sequences."""

    box: float = 0.85  # The mean over the embedders and the detector.
    whole_frame: float = 0.96  # The mean over the embedders.
    colours: float = 0.8  # Between colour histograms.
    beyond_doubt: float = 0.95  # For every embedding. Below it, a look-alike could be meant.


REID = ReidSettings()


@dataclass(frozen=True)
class Detection:
    track: int
    """The same for one physical object for as long as it is followed."""
    box: Box
    features: Array
    """One row. It is the same array for as long as nothing in it changes."""
    is_new_view: bool
    """False when the embedders' vectors were carried over from an earlier frame."""


def feature_type(embedders: Mapping[str, int], width: int, state_width: int) -> np.dtype[Any]:
    """Return the type of a row, given the width of each embedder and the detector's two widths."""
    return np.dtype(
        [
            *((name, "<f4", (length,)) for name, length in embedders.items()),
            (("box", "detector"), "<f4", (width,)),  # Strategies may use either name.
            ("detector_state", "<f4", (state_width,)),
            ("colours", "<f4", (COLOUR_LEVELS**3,)),
            ("has_box", "?"),  # If not, it is a whole frame, and the detector's fields are zero.
            ("padding", "u1", (3,)),  # BLAS needs every row's floats to be aligned.
        ]
    )


def embedder_names(features: Array) -> tuple[str, ...]:
    names = features.dtype.names or ()
    return names[: names.index("detector")]


def concatenate(rows: Sequence[Array]) -> Array:
    """Join feature arrays. `np.concatenate` is many times slower, as it compares their fields."""
    return np.frombuffer(b"".join(row.tobytes() for row in rows), rows[0].dtype)


def colour_histogram(picture: Image.Image, box: Sequence[float] | Array) -> Array:
    """Return the colours of the box's middle as a unit vector. The models barely mind colour."""
    x1, y1, x2, y2 = box
    across, down = 0.15 * (x2 - x1), 0.15 * (y2 - y1)
    middle = (x1 + across, y1 + down, x2 - across, y2 - down)
    pixels = np.asarray(picture.resize((16, 16), Image.Resampling.NEAREST, box=middle)) / 255
    # Each pixel is shared between neighbouring bins, so that a change of light moves it gently.
    levels = pixels.reshape(-1, 3, 1) * (COLOUR_LEVELS - 1)
    red, green, blue = np.clip(1 - abs(levels - np.arange(COLOUR_LEVELS)), 0, 1).swapaxes(0, 1)
    return unit(np.sqrt(np.einsum("pr,pg,pb->rgb", red, green, blue).ravel()))


def reid_margin(first: Array, second: Array) -> Array:
    """Return a (first, second) array that is positive where two views seem to show one object."""
    names = embedder_names(first)
    total = sum(first[name] @ second[name].T for name in names)
    margin = np.where(
        first["has_box"][:, None] & second["has_box"],
        (total + first["detector"] @ second["detector"].T) / (len(names) + 1) - REID.box,
        total / len(names) - REID.whole_frame,
    )
    return np.asarray(np.minimum(margin, first["colours"] @ second["colours"].T - REID.colours))


def is_same_view(first: Array, second: Array) -> Array:
    """Return a (first, second) array that is true where no embedder tells two views apart."""
    cosines = [first[name] @ second[name].T for name in embedder_names(first)]
    return np.asarray(np.min(cosines, axis=0) > REID.beyond_doubt)
