"""A simulated breakfast table, drawn here and seen by a camera that pans across it."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from robot_tral.sources import demo_objects

# The sizes are in pixels. These numbers, like the drawings, were chosen by eye.
FRAME_COUNT = 12  # Frames in one pan from left to right.
_VIEW = (640, 480)  # A frame's width and height.
_SCALE = 2  # The scene is drawn this much larger and scaled down, which smooths its edges.
_SCENE = (2000, 1040)  # The scene's width and height.
_WALL_HEIGHT = 330  # The part of the scene above the table.

# Each object with the top left corner of its drawing, from the back of the table to the front.
_LAYOUT = (
    (demo_objects.cereal_box, (190, 110)),
    (demo_objects.milk_bottle, (720, 120)),
    (demo_objects.mug, (1380, 330)),
    (demo_objects.apple, (1060, 420)),
    (demo_objects.bowl, (400, 640)),
    (demo_objects.spoon, (840, 690)),
    (demo_objects.banana, (1590, 560)),
    (demo_objects.toothbrush, (1300, 810)),
)


def demo_pictures() -> Iterator[Image.Image]:
    scene = _scene()
    width, height = (side * _SCALE for side in _VIEW)
    for index in range(FRAME_COUNT):
        along = index / (FRAME_COUNT - 1)
        left = along * (scene.width - width)
        top = 40 + 30 * math.sin(along * 2 * math.pi)
        region = (left, top, left + width, top + height)
        picture = scene.resize(_VIEW, Image.Resampling.LANCZOS, box=region)
        ImageDraw.Draw(picture).text((6, 4), "simulated", "#8a8478", ImageFont.load_default(13))
        yield picture


@cache
def _scene() -> Image.Image:
    scene = Image.new("RGB", _SCENE, "#d9d4c7")
    scene.paste(_wood(_SCENE[0], _SCENE[1] - _WALL_HEIGHT), (0, _WALL_HEIGHT))
    for draw_object, (left, top) in _LAYOUT:
        sprite = draw_object()
        shadow = Image.new("L", _SCENE)
        shadow.paste(sprite.getchannel("A").point(lambda alpha: alpha // 2), (left + 12, top + 12))
        scene.paste("#20140a", mask=shadow.filter(ImageFilter.GaussianBlur(10)))
        scene.paste(sprite, (left, top), sprite)
    return scene


def _wood(width: int, height: int) -> Image.Image:
    streaks = np.random.default_rng(0).integers(0, 256, (height // 4, 6), np.uint8)
    grain = np.asarray(Image.fromarray(streaks).resize((width, height), Image.Resampling.BICUBIC))
    light = 0.85 + 0.16 * grain / 255 + np.linspace(-0.06, 0.08, height)[:, None]
    return Image.fromarray((light[..., None] * (158, 112, 70)).astype(np.uint8))
