"""An object's features: one row of a NumPy structured array, with a field for each embedding.

The detector's embedding, the colours and the proportions are cheap, and every box has them. The
embedders' vectors are costly, and stay zero for a box that cannot matter.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robot_tral.arrays import Array, unit
from robot_tral.boxes import Box
from robot_tral.perception.colours import BINS

_LOG_ASPECTS = np.linspace(-2.4, 2.4, 13)  # From eleven times as tall as wide, to the reverse.
_LOG_ASPECT_SIGMA = 0.35  # By judgement, about what a change of viewpoint does.


@dataclass(frozen=True)
class Detection:
    track: int
    """The same for one physical object for as long as it is followed."""
    box: Box
    features: Array
    """One row. It is the same array for as long as nothing in it changes."""
    is_new_view: bool
    """False when the embedders did not run on it in this frame."""


def feature_type(embedders: Mapping[str, int], width: int, state_width: int) -> np.dtype[Any]:
    """Return the type of a row, given the width of each embedder and the detector's two widths."""
    return np.dtype(
        [
            *((name, "<f4", (length,)) for name, length in embedders.items()),
            (("box", "detector"), "<f4", (width,)),  # Strategies may use either name.
            ("detector_state", "<f4", (state_width,)),
            ("colours", "<f4", (BINS,)),
            ("proportions", "<f4", (len(_LOG_ASPECTS),)),
            ("objectness", "<f4"),
            ("size", "<f4"),  # The root of its area, as a share of the frame's longer side.
            ("has_box", "?"),  # If not, it is a whole frame, and the detector's fields are zero.
            ("is_embedded", "?"),  # If not, the embedders' fields are zero.
            ("padding", "u1", (2,)),  # BLAS needs every row's floats to be aligned.
        ]
    )


def embedder_names(features: Array) -> tuple[str, ...]:
    names = features.dtype.names or ()
    return names[: names.index("detector")]


def concatenate(rows: Sequence[Array]) -> Array:
    """Join feature arrays. `np.concatenate` is many times slower, as it compares their fields."""
    return np.frombuffer(b"".join(row.tobytes() for row in rows), rows[0].dtype)


def proportions(boxes: Array) -> Array:
    """Return a unit vector for each box, whose cosines fall as the aspect ratios part."""
    width, height = np.maximum(boxes[:, 2:] - boxes[:, :2], 1).T
    aspects = np.log(width / height).clip(_LOG_ASPECTS[0], _LOG_ASPECTS[-1])
    return unit(np.exp(-(((aspects[:, None] - _LOG_ASPECTS) / _LOG_ASPECT_SIGMA) ** 2) / 2))
