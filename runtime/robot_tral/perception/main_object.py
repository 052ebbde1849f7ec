"""Find the object that a photo is of, so that the photo can teach finding it in scenes."""

import numpy as np
from PIL import Image

from robot_tral.arrays import sigmoid
from robot_tral.boxes import areas, intersections
from robot_tral.perception.detector import Detector, Prompts, Proposals

_CANVAS = (640, 480)  # A usual camera frame.
_FILLED = 0.6  # Of the canvas's width or height. Chosen on crops from the pool splits.
_WITHIN = 0.8  # The share of a box that has to lie on the photo.


def main_object(detector: Detector, photo: Image.Image) -> tuple[Image.Image, Proposals]:
    """Return a picture that holds the photo, and one box in it.

    The detector describes a picture-filling object poorly, so the photo gets a plain margin.
    """
    scale = _FILLED * min(np.divide(_CANVAS, photo.size))
    size = np.ceil(scale * np.array(photo.size)).astype(int)
    pixels = np.asarray(small := photo.resize(tuple(size), reducing_gap=2))
    edges = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    canvas = Image.new("RGB", _CANVAS, tuple(np.median(edges, axis=0).astype(int).tolist()))
    corner = (_CANVAS - size) // 2
    canvas.paste(small, tuple(corner.tolist()))
    region = np.array([[*corner, *(corner + size)]], float)

    found = detector.detect(canvas, Prompts(("object",)))
    shared = intersections(found.boxes, region)[:, 0]
    offsets = ((found.boxes[:, :2] + found.boxes[:, 2:]) - _CANVAS) / size
    prominence = sigmoid(found.objectness) * shared * np.exp(-(offsets**2).sum(axis=1))
    prominence *= shared > _WITHIN * areas(found.boxes)
    if not prominence.any():
        return canvas, detector.describe(canvas, region)
    return canvas, found.take([int(prominence.argmax())])
