"""Find the object that a photo is of, so that the photo can teach finding it in scenes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from robot_tral.arrays import sigmoid
from robot_tral.boxes import Box, areas, intersections
from robot_tral.perception.detector import Detector, Prompts, Proposals

_CANVAS = np.array([1024, 768])  # Shaped like a camera's frame, and ample for a sharp crop.


@dataclass(frozen=True)
class PhotoSettings:
    """Chosen on tight and loose crops from the pool splits. The weights are in logits."""

    filled: float = 0.6  # The photo's share of the canvas's width or height.
    within: float = 0.8  # The share of a box that has to lie on the photo.
    log_area: float = 0.5
    off_centre: float = 8  # For the squared distance from the centre, where the edge is at 1.
    whole: float = 2  # Against a box that fills the photo, since that looks like an object too.
    whole_share: float = 0.85  # Of the photo, for a box to fill it.


PHOTO = PhotoSettings()


class MainObject(NamedTuple):
    canvas: Image.Image
    """The photo on a plain margin. The detector describes a picture-filling object poorly."""
    found: Proposals
    """One box, in the canvas."""
    box: Box
    """The same box, in the photo."""


def main_object(detector: Detector, photo: Image.Image, box: Box | None = None) -> MainObject:
    """Return the photo's most prominent object, or the one in `box` if that is known already."""
    scale = PHOTO.filled * min(_CANVAS / photo.size)
    size = np.ceil(scale * np.array(photo.size)).astype(int)
    pixels = np.asarray(small := photo.resize(tuple(size), reducing_gap=2))
    edges = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    margin = tuple(np.median(edges, axis=0).astype(int).tolist())
    canvas = Image.new("RGB", _CANVAS.tolist(), margin)
    corner = (_CANVAS - size) // 2
    canvas.paste(small, tuple(corner.tolist()))
    origin = np.tile(corner, 2)
    if box:
        described = detector.describe(canvas, np.round(scale * np.array([box]) + origin))
        return MainObject(canvas, described, box)

    region = np.array([[*corner, *(corner + size)]], float)
    found = detector.detect(canvas, Prompts(("object",)))
    shared = intersections(found.boxes, region)[:, 0]
    offsets = ((found.boxes[:, :2] + found.boxes[:, 2:]) - _CANVAS) / size
    share = shared / areas(region)
    against = PHOTO.off_centre * (offsets**2).sum(axis=1) + PHOTO.whole * (
        share > PHOTO.whole_share
    )
    prominence = sigmoid(found.objectness) * share**PHOTO.log_area * np.exp(-against)
    prominence *= shared > PHOTO.within * areas(found.boxes)
    if not prominence.any():
        return MainObject(canvas, detector.describe(canvas, region), Box(0, 0, *photo.size))
    found = found.take([int(prominence.argmax())])
    corners = ((found.boxes[0] - origin) / scale).clip(0, photo.size * 2)
    whole = np.r_[np.floor(corners[:2]), np.ceil(corners[2:])]
    return MainObject(canvas, found, Box(*map(int, whole)))
