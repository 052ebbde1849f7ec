"""Find the object that a photo is of, so that the photo can teach finding it in scenes."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from robot_tral.arrays import sigmoid
from robot_tral.boxes import Box, areas, intersections
from robot_tral.perception.detector import Detector, Prompts, Proposals

_CANVAS = np.array([1024, 768])  # Shaped like a camera's frame, and ample for a sharp crop.
_FILLED = 0.6  # Of the canvas's width or height. Chosen on crops from the pool splits.
_WITHIN = 0.8  # The share of a box that has to lie on the photo.


class MainObject(NamedTuple):
    canvas: Image.Image
    """The photo on a plain margin. The detector describes a picture-filling object poorly."""
    found: Proposals
    """One box, in the canvas."""
    box: Box
    """The same box, in the photo."""


def main_object(detector: Detector, photo: Image.Image, box: Box | None = None) -> MainObject:
    """Return the photo's most prominent object, or the one in `box` if that is known already."""
    scale = _FILLED * min(_CANVAS / photo.size)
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
    prominence = sigmoid(found.objectness) * shared * np.exp(-(offsets**2).sum(axis=1))
    prominence *= shared > _WITHIN * areas(found.boxes)
    if not prominence.any():
        return MainObject(canvas, detector.describe(canvas, region), Box(0, 0, *photo.size))
    found = found.take([int(prominence.argmax())])
    corners = ((found.boxes[0] - origin) / scale).clip(0, photo.size * 2)
    whole = np.r_[np.floor(corners[:2]), np.ceil(corners[2:])]
    return MainObject(canvas, found, Box(*map(int, whole)))
