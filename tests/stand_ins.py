"""A detector and embedders that need no model. They see coloured squares on a textured table."""

import zlib

import numpy as np
from PIL import Image

from robot_tral import Box, Progress, Task
from robot_tral.arrays import unit
from robot_tral.engines.manifest import PixelSpec
from robot_tral.perception.attention import Attention
from robot_tral.perception.detector import Prompts, Proposals
from robot_tral.perception.models import Identity, Models
from robot_tral.perception.pipeline import Pipeline
from robot_tral.perception.texts import Texts
from robot_tral.sources import open_source
from robot_tral.teaching.options import TeachingOptions
from robot_tral.teaching.teaching import Teaching

COLOURS = {
    "cup": (250, 10, 10),
    "bowl": (10, 250, 10),
    "spoon": (10, 10, 250),
    "apple": (250, 250, 10),
    "hammer": (250, 10, 250),
}
EVERYDAY = (*COLOURS, "book", "shoe", "sofa")
WIDTH = 64
SIDE = 40
TABLE = Image.fromarray(np.random.default_rng(0).integers(70, 180, (30, 40), np.uint8))
TABLE = TABLE.resize((320, 240), Image.Resampling.BICUBIC).convert("RGB")


def scene(**corners):
    """A picture with a square of each name's colour, such as scene(cup=(10, 20))."""
    picture = TABLE.copy()
    for name, (x, y) in corners.items():
        picture.paste(COLOURS[name], (x, y, x + SIDE, y + SIDE))
    return picture


def name_of(picture, box):
    corner = picture.getpixel((box[0] + 5, box[1] + 5))
    return min(COLOURS, key=lambda name: np.abs(np.subtract(COLOURS[name], corner)).sum())


def vector(text):
    """The same for every text that mentions one everyday name, and random for any other."""
    word = next((name for name in EVERYDAY if name in text), text)
    return unit(np.random.default_rng(zlib.crc32(word.encode())).normal(size=WIDTH)).astype("f4")


def vectors(texts):
    return np.array([vector(text) for text in texts], "f4").reshape(-1, WIDTH)


class SquareDetector:
    width = WIDTH
    state_width = 1
    finds_boxes = True

    def __init__(self, texts):
        self.calls = []
        self._everyday = [entry.name for entry in texts.entries]

    def load(self):
        pass

    def detect(self, picture, prompts):
        self.calls.append(prompts)
        pixels, boxes = np.asarray(picture, int), []
        for colour in COLOURS.values():
            rows, columns = np.nonzero(np.abs(pixels - colour).max(axis=2) < 40)
            if len(rows):
                boxes.append(Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))
        return self.describe(picture, np.array(boxes, float).reshape(-1, 4))

    def describe(self, picture, boxes):
        names = [name_of(picture, box) for box in boxes.astype(int).tolist()]
        return Proposals(boxes, vectors(names), np.ones((len(boxes), 1)), np.zeros(len(boxes)))

    def text_scores(self, embeddings, state, names):
        return tuple(7 * embeddings @ vectors(texts).T - 7 for texts in (names, self._everyday))


class SquareEmbedder:
    """The square's name, and something of whatever is drawn on it."""

    width = WIDTH
    pixels = PixelSpec(16, "squash", "bilinear")

    def __init__(self):
        self.count = 0
        self._mix = np.random.default_rng(1).normal(size=(8 * 8 * 3, WIDTH)) / 100

    def load(self):
        pass

    def embed(self, pixels):
        self.count += len(pixels)
        names = [name_of(Image.fromarray(crop), (-2, -2)) for crop in pixels]
        marks = (pixels[:, 4:12, 4:12] - pixels[:, 3:4, 3:4].astype(float)) / 255
        return unit(vectors(names) + marks.reshape(len(pixels), -1) @ self._mix)


def stand_in_models(**more_embedders):
    texts = Texts({name: vector(name) for name in EVERYDAY}, lambda _, texts: vectors(texts))
    embedders = {"clip": SquareEmbedder(), "resnet": SquareEmbedder(), **more_embedders}
    return Models(texts, SquareDetector(texts), embedders, Identity("stand-ins", "none"))


def looking_for(*names):
    """Attention that embeds every box."""
    return Attention(Prompts(names), explored=64)


def teaching_of(fitter, source, objects=("cup", "bowl"), **options):
    frames, models = open_source(source, Progress()), fitter.models
    pipeline = Pipeline(models, models.detector)
    chosen = TeachingOptions(**{"budget": 20, **options})
    return Teaching(fitter, Task("t", objects), frames, pipeline, chosen, Progress())
