"""Pictures and texts for checking graphs. All are drawn here, so export needs no data."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from robot_tral.engines.manifest import SEGMENTER
from robot_tral.sources.demo import demo_pictures

TEXTS = (
    "a photo of a bowl",
    "A Carton of  MILK, seen from above.",
    "Sam's 2nd mug (part 17-b)",
    "crème brûlée, Müsli and 茶",
    "a long description " * 40,
)
# Five objects of the first scene, in fractions of it: (picture, box, 4).
BOXES = np.array(
    [
        [
            (0.15, 0.07, 0.42, 0.55),
            (0.56, 0.08, 0.71, 0.56),
            (0.31, 0.62, 0.59, 0.87),
            (0.67, 0.70, 0.92, 0.96),
            (0.83, 0.40, 0.96, 0.59),
        ]
    ],
    np.float32,
)


def pictures_for(model: str) -> list[Image.Image]:
    if model == SEGMENTER:
        return scenes()[:1]
    return scenes() if model == "detector" else views()


def scenes() -> list[Image.Image]:
    first, *_, last = demo_pictures()
    return [first, last.crop((40, 0, 441, 480))]


def views() -> list[Image.Image]:
    """Wide, tall, tiny and large pictures, since each resizes differently."""
    first, last = scenes()
    crops = [(80, 30, 290, 280), (340, 30, 471, 290), (190, 290, 400, 430), (420, 330, 452, 362)]
    return [first, last, first.resize((1601, 1200)), *(first.crop(box) for box in crops)]


def textures(count: int, size: int) -> list[Image.Image]:
    """Overlapping shapes of every size, which have the edge statistics of photographs."""
    random = np.random.default_rng(0)
    pictures = []
    for _ in range(count):
        picture = Image.new("RGB", (size, size), "grey")
        pen = ImageDraw.Draw(picture)
        smallest, colourfulness = random.uniform(2, 16), random.uniform(10, 90)
        for _ in range(int(6000 / smallest**2) + 30):
            x, y = random.uniform(0, size, 2)
            wide, tall = smallest / np.sqrt(random.uniform(0.002, 1)) * random.uniform(0.3, 2, 2)
            colour = np.clip(random.uniform(0, 255) + random.normal(0, colourfulness, 3), 0, 255)
            shape = pen.ellipse if random.random() < 0.5 else pen.rectangle
            shape((x - wide, y - tall, x + wide, y + tall), tuple(map(int, colour)))
        pictures.append(picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 1.5))))
    return pictures
