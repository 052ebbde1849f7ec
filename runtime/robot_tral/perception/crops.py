"""Cut a picture into the squares that the embedders take."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from robot_tral.arrays import Array
from robot_tral.perception.embedder import REDUCING_GAP


@dataclass(frozen=True)
class CropSettings:
    """Chosen by judgement."""

    margin: float = 1.1  # The crop's size over the box's, for a little context.
    max_aspect: float = 1.5  # The most that a crop is squashed.
    max_squares: int = 4  # Along a whole frame that is longer than that.
    batch: int = 8  # Whole pictures that are read and embedded together.


CROP = CropSettings()


def around_box(picture: Image.Image, box: Array, side: int) -> list[Image.Image]:
    """Return one square that holds the whole object. A centre crop would cut a spoon's ends off."""
    centre = (box[:2] + box[2:]) / 2
    size = (box[2:] - box[:2]) * CROP.margin
    size = np.maximum(size, size.max() / CROP.max_aspect)
    corners = np.maximum(centre - size / 2, 0), np.minimum(centre + size / 2, picture.size)
    return [_square(picture, np.concatenate(corners), side)]


def along_frame(picture: Image.Image, side: int) -> list[Image.Image]:
    """Return squares that together cover all of the picture."""
    size = np.array(picture.size)
    if size[0] == size[1]:
        return [picture]
    aspect = size.max() / size.min()
    count = 1 if aspect <= CROP.max_aspect else min(math.ceil(aspect - 0.25), CROP.max_squares)
    span = np.minimum(size, max(size.min(), size.max() / count))
    corners = np.linspace(0, size - span, count)
    return [_square(picture, np.r_[at, np.minimum(at + span, size)], side) for at in corners]


def _square(picture: Image.Image, region: Array, side: int) -> Image.Image:
    left, top, right, bottom = region.tolist()
    box = (left, top, right, bottom)
    return picture.resize((side, side), Image.Resampling.BICUBIC, box, REDUCING_GAP)
