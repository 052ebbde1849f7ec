"""What the models make of one view of one object: a row of a NumPy structured array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from robot_tral.arrays import Array, unit

_RESNET_WIDTH = 512
_BOX_WIDTH = 512
_COLOUR_LEVELS = 4

_SAME_OBJECT = 0.85
_SAME_WHOLE_FRAME = 0.96
_SAME_COLOURS = 0.8


def feature_type(clip_width: int) -> np.dtype[Any]:
    """For a whole frame, which never meets the detector, `box` and `scaling` are zero."""
    return np.dtype(
        [
            ("clip", "<f4", clip_width),
            ("resnet", "<f4", _RESNET_WIDTH),
            ("box", "<f4", _BOX_WIDTH),
            ("scaling", "<f4", 2),
            ("colours", "<f4", _COLOUR_LEVELS**3),
        ]
    )


def is_boxed(features: Array) -> Array:
    return np.asarray(features["scaling"][:, 0] > 0)


def joined(rows: Sequence[Array]) -> Array:
    """Many times quicker than `np.concatenate`, which compares the fields of each part."""
    return np.frombuffer(b"".join(row.tobytes() for row in rows), rows[0].dtype)


def colours(picture: Image.Image, box: Sequence[float] | Array) -> Array:
    """A colour histogram of the box's middle, as a unit vector. The models barely mind colour."""
    x1, y1, x2, y2 = box
    across, down = 0.15 * (x2 - x1), 0.15 * (y2 - y1)
    middle = (x1 + across, y1 + down, x2 - across, y2 - down)
    pixels = np.asarray(picture.resize((16, 16), Image.Resampling.NEAREST, box=middle)) / 255
    # Each pixel is shared between neighbouring bins, so that a change of light moves it gently.
    places = pixels.reshape(-1, 3, 1) * (_COLOUR_LEVELS - 1)
    red, green, blue = np.clip(1 - abs(places - np.arange(_COLOUR_LEVELS)), 0, 1).swapaxes(0, 1)
    return unit(np.sqrt(np.einsum("pr,pg,pb->rgb", red, green, blue).ravel()))


def sameness(first: Array, second: Array) -> Array:
    """For each pair, above 0 when both views seem to show one physical object."""

    def cosines(field: str) -> Array:
        return np.asarray(first[field] @ second[field].T)

    encoders = cosines("clip") + cosines("resnet")
    margin = np.where(
        is_boxed(first)[:, None] & is_boxed(second),
        (encoders + cosines("box")) / 3 - _SAME_OBJECT,
        encoders / 2 - _SAME_WHOLE_FRAME,
    )
    return np.asarray(np.minimum(margin, cosines("colours") - _SAME_COLOURS))
