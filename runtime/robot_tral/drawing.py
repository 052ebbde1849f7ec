"""Pictures for people: a question, and what was found."""

import math
from collections.abc import Mapping
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps, ImageStat

from robot_tral.boxes import Box, intersections
from robot_tral.finding.results import Result
from robot_tral.lettering import draw_text, text_width
from robot_tral.questions.question import Question

OUTLINE = "#00ff40"
_REJECTED = "#b0b0b0"
_MASK_TINTS = ("#ff2bd6", "#00c8ff", "#ffd400", "#8f5bff", "#00ff95")  # Neighbours must differ.
_MASK_OPACITY = 130  # Of 255.
_QUESTION_SIZE = (640, 480)  # In pixels: about what a terminal with graphics shows.
_CLOSE_UP_WIDTH = 400  # In pixels, so that scene and close-up together suit 80x24 cells.
_FILLED = 0.75  # The share of a close-up's width or height that its object takes.
_LEGIBLE_LEVEL = 0.33  # The mean brightness that a darker picture is raised to. By eye.
_LEAST_GAMMA = 0.4  # A stronger correction shows only noise.


def draw_question(question: Question) -> Image.Image:
    """Return the scene, dimmed around the outlined object, beside a close-up of that object."""
    picture = question.picture
    scene = ImageOps.contain(picture, _QUESTION_SIZE, Image.Resampling.LANCZOS)
    if question.box == (0, 0, *picture.size):
        return scene
    canvas = Image.new("RGB", (scene.width + _CLOSE_UP_WIDTH + 16, scene.height))
    canvas.paste(_marked(scene, question, brightness=0.6, thickness=8))
    close_up = brightened(picture.crop(question.box))
    close_up = ImageOps.pad(close_up, (_CLOSE_UP_WIDTH, scene.height))
    canvas.paste(close_up, (canvas.width - _CLOSE_UP_WIDTH, 0))
    return canvas


def draw_with_rulers(question: Question) -> Image.Image:
    """Return the question's frame at its own size, with pixel positions along two edges."""
    scale = _line_scale(question.picture)
    canvas = _marked(brightened(question.picture), question, brightness=1, thickness=3 * scale)
    pen = ImageDraw.Draw(canvas)
    font = ImageFont.load_default(14 * scale)
    for at in range(100 * scale, max(canvas.size), 100 * scale):
        for tick, anchor in (((at, 0, at, 8 * scale), "ma"), ((0, at, 8 * scale, at), "lm")):
            pen.line(tick, "black", 4 * scale)
            pen.line(tick, "yellow", 2 * scale)
            pen.text(tick[2:], str(at), "yellow", font, anchor, stroke_width=2, stroke_fill="black")
    return canvas


def surroundings(box: Box, size: tuple[int, int], aspect: float) -> Box:
    """Return the region for a close-up of `box`. `aspect` is its wanted width over height."""
    width = max(box.x2 - box.x1, aspect * (box.y2 - box.y1)) / _FILLED
    span = np.minimum(np.ceil([width, width / aspect]), size)
    corner = ((np.add(box[:2], box[2:]) - span) // 2).clip(0, size - span)
    return Box(*map(int, (*corner, *(corner + span))))


def brightened(picture: Image.Image, subject: Image.Image | None = None) -> Image.Image:
    """Return the picture with its shadows raised if it, or else its `subject`, is dark."""
    level = max(ImageStat.Stat((subject or picture).convert("L")).mean[0] / 255, 0.01)
    if level >= _LEGIBLE_LEVEL:
        return picture
    gamma = max(math.log(_LEGIBLE_LEVEL) / math.log(level), _LEAST_GAMMA)
    return picture.point(lambda value: round(255 * (value / 255) ** gamma))


def fitting_numbers(
    places: Mapping[int, Box], outline: Box, size: tuple[int, int], gap: int
) -> list[int]:
    """Return the numbers whose places are in the picture, off the outline, and `gap` apart."""
    taken = [np.array(outline)]
    kept = []
    for number, place in places.items():
        is_inside = min(place) >= 0 and place.x2 <= size[0] and place.y2 <= size[1]
        if is_inside and not intersections(np.array([place]), np.array(taken)).any():
            taken.append(np.add(place, (-gap, -gap, gap, gap)))
            kept.append(number)
    return kept


def _marked(
    scene: Image.Image, question: Question, brightness: float, thickness: int
) -> Image.Image:
    """Return the frame at any size, with the object outlined and the others numbered."""
    scale = scene.width / question.picture.width
    box = Box(*(round(scale * value) for value in question.box))
    outline = Box(box.x1 - thickness, box.y1 - thickness, box.x2 + thickness, box.y2 + thickness)
    canvas = scene.point(lambda level: round(level * brightness))
    pen = ImageDraw.Draw(canvas)
    pen.rectangle((*outline[:2], outline.x2 - 1, outline.y2 - 1), OUTLINE)
    canvas.paste(scene.crop(box), box[:2])
    font = ImageFont.load_default(24 * _line_scale(scene))
    centres = {
        n: (scale * (b.x1 + b.x2) / 2, scale * (b.y1 + b.y2) / 2) for n, b in question.others
    }
    places = {
        number: Box(*map(int, pen.textbbox(at, str(number), font, "mm", stroke_width=3)))
        for number, at in centres.items()
    }
    for number in fitting_numbers(places, outline, scene.size, gap=int(font.getlength("0"))):
        pen.text(
            centres[number], str(number), "white", font, "mm", stroke_width=3, stroke_fill="black"
        )
    return canvas


def _line_scale(picture: Image.Image) -> int:
    """Return how many times thicker lines and letters should be than in a usual frame."""
    return max(round(max(picture.size) / 640), 1)


def draw_result(result: Result) -> Image.Image:
    """Return the frame at its own size, with each object's box, name, confidence and mask."""
    canvas = result.picture.copy()
    pen = ImageDraw.Draw(canvas)
    scale = _line_scale(canvas)
    for found, tint in zip(result.objects, cycle(_MASK_TINTS)):
        if found.mask is not None:
            canvas.paste(tint, mask=Image.fromarray(found.mask * np.uint8(_MASK_OPACITY)))
    for found in reversed(result.objects):
        colour = OUTLINE if found.name else _REJECTED
        label = (found.name, f" {found.confidence:.2f}") if found.name else ("other",)
        pen.rectangle(found.box, None, colour, 2 * scale)
        width, height = text_width(label, 14 * scale) + 6 * scale, 18 * scale
        left, top = max(min(found.box.x1, canvas.width - width), 0), max(found.box.y1 - height, 0)
        pen.rectangle((left, top, left + width, top + height), colour)
        draw_text(pen, (left + 3 * scale, top), label, 14 * scale, "black")
    return canvas
