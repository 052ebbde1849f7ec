"""Drawings of the demo's objects, each on a transparent background."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

_BICUBIC = Image.Resampling.BICUBIC


def cereal_box() -> Image.Image:
    sprite, pen = _canvas(350, 460)
    pen.polygon([(0, 30), (60, 0), (349, 0), (290, 30)], "#ffe58a")
    pen.polygon([(290, 30), (349, 0), (349, 420), (290, 459)], "#c08a0c")
    pen.rectangle((0, 30, 290, 459), "#f7c31c")
    _write(pen, (145, 95), "CORN", 76, "#c4161c")
    _write(pen, (145, 165), "FLAKES", 68, "#c4161c")
    _write(pen, (145, 222), "breakfast cereal", 30, "#17397a")
    random = np.random.default_rng(1)
    for x, y, shade in random.uniform((8, 270, 0.7), (246, 422, 1.0), (130, 3)):
        colour = (int(240 * shade), int(160 * shade), int(50 * shade))
        pen.ellipse((x, y, x + 36, y + 26), colour, "#8a4d10", 2)
    return sprite


def milk_bottle() -> Image.Image:
    sprite, pen = _canvas(190, 460)
    pen.rounded_rectangle((0, 170, 189, 459), 36, "#fbfaf5")
    pen.polygon([(56, 30), (133, 30), (137, 85), (187, 195), (2, 195), (52, 85)], "#fbfaf5")
    pen.rounded_rectangle((48, 0, 141, 42), 9, "#1c5fc4")
    pen.rectangle((0, 245, 189, 385), "#2a72d4")
    _write(pen, (95, 298), "MILK", 60, "white")
    _write(pen, (95, 352), "fresh whole", 26, "white")
    return _shaded(sprite, 45, 0.3)


def bowl() -> Image.Image:
    sprite, pen = _canvas(360, 235)
    pen.ellipse((110, 190, 250, 234), "#2d6f86")
    pen.chord((0, -90, 359, 222), 0, 180, "#3f97b5")
    pen.ellipse((0, 0, 359, 132), "#f4f4ef")
    for step in range(24):
        grey = 188 + 2 * step
        inside = (10 + 4 * step, 8 + 3 * step, 349 - 4 * step, 124)
        pen.ellipse(inside, (grey, grey + 3, grey + 4))
    return _shaded(sprite, 50, 0.35)


def spoon() -> Image.Image:
    sprite, pen = _canvas(380, 90)
    pen.polygon([(110, 38), (360, 30), (360, 60), (110, 52)], "#cfd3d8")
    pen.ellipse((340, 30, 379, 60), "#cfd3d8")
    pen.line((130, 43, 355, 39), "#f8fafc", 4)
    pen.ellipse((0, 4, 128, 86), "#dfe2e6")
    for step in range(16):
        grey = 110 + 9 * step
        inside = (6 + 2 * step, 9 + 2.6 * step, 121 - 3 * step, 81 - step)
        pen.ellipse(inside, (grey, grey + 2, grey + 6))
    return _shaded(sprite, 5, 0.5).rotate(-38, _BICUBIC, expand=True)


def mug() -> Image.Image:
    sprite, pen = _canvas(250, 225)
    pen.ellipse((125, 55, 249, 185), None, "#1f7a45", 22)
    pen.ellipse((0, 170, 175, 224), "#28914f")
    pen.rectangle((0, 28, 175, 197), "#28914f")
    pen.ellipse((0, 0, 175, 56), "#f2efe6")
    pen.ellipse((12, 12, 163, 51), "#3a2112")
    return _shaded(sprite, 30, 0.45)


def apple() -> Image.Image:
    sprite, pen = _canvas(170, 185)
    pen.ellipse((0, 28, 118, 184), "#d3222a")
    pen.ellipse((52, 28, 169, 184), "#d3222a")
    pen.ellipse((34, 58, 58, 92), "#f08080")
    pen.line((84, 46, 94, 2), "#4c2c12", 8)
    pen.ellipse((96, 4, 146, 28), "#3f9134")
    return _shaded(sprite, 30, 0.6)


def banana() -> Image.Image:
    sprite, pen = _canvas(370, 190)
    along = np.linspace(0, 1, 60)
    x = 20 + 320 * along
    middle = 40 + 100 * np.sin(np.pi * along)
    half = 10 + 30 * np.sin(np.pi * along) ** 0.5
    upper, lower, ridge = (list(zip(x, middle + k * half, strict=True)) for k in (-1, 1, 0.2))
    pen.polygon(upper + lower[::-1], "#f7d63a")
    pen.line(ridge, "#cfa81d", 4)
    pen.line((336, 46, 358, 6), "#6b6420", 17)
    pen.ellipse((10, 28, 30, 52), "#3d2a10")
    return _shaded(sprite, 14, 0.4)


def toothbrush() -> Image.Image:
    sprite, pen = _canvas(420, 76)
    pen.rounded_rectangle((0, 40, 200, 56), 8, "#e0489b")
    pen.rounded_rectangle((160, 34, 419, 66), 16, "#e0489b")
    pen.rounded_rectangle((215, 43, 330, 57), 7, "white")
    for tuft in range(9):
        left = 6 + 9 * tuft
        pen.rectangle((left, 4, left + 6, 40), "#58b8f0" if tuft % 3 == 1 else "white")
    return _shaded(sprite, 4, 0.3).rotate(8, _BICUBIC, expand=True)


def _canvas(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    sprite = Image.new("RGBA", (width, height))
    return sprite, ImageDraw.Draw(sprite)


def _write(pen: ImageDraw.ImageDraw, at: tuple[int, int], text: str, size: int, ink: str) -> None:
    pen.text(at, text, ink, ImageFont.load_default(size), "mm", stroke_width=size // 30)


def _shaded(sprite: Image.Image, radius: int, depth: float) -> Image.Image:
    """Darken toward the edges, so that a flat shape looks solid."""
    width, height = sprite.size
    padded = sprite.getchannel("A").crop((-100, -100, width + 100, height + 100))
    blurred = padded.filter(ImageFilter.GaussianBlur(radius))
    lit = np.asarray(blurred)[100 : 100 + height, 100 + radius // 3 :][:, :width]
    pixels = np.array(sprite)
    pixels[..., :3] = pixels[..., :3] * (1 - depth * (1 - lit[..., None] / 255))
    return Image.fromarray(pixels)
