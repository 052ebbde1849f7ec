"""Pictures for people: a question, and what was found."""

from PIL import Image, ImageDraw, ImageFont, ImageOps

from robot_tral.finding.results import Result
from robot_tral.questions.question import Question

_QUESTION_SIZE = (640, 480)  # In pixels: about what a terminal with graphics shows.
_CLOSE_UP_WIDTH = 400  # In pixels, so that scene and close-up together suit 80x24 cells.
_OUTLINE = "#00ff40"
_REJECTED = "#b0b0b0"


def draw_question(question: Question, *, numbered: bool = True) -> Image.Image:
    """Return the scene, dimmed around the outlined object, beside a close-up of that object."""
    picture = question.picture
    scene = ImageOps.contain(picture, _QUESTION_SIZE, Image.Resampling.LANCZOS)
    if question.box == (0, 0, *picture.size):
        return scene
    x1, y1, x2, y2 = (round(value * scene.width / picture.width) for value in question.box)
    canvas = Image.new("RGB", (scene.width + _CLOSE_UP_WIDTH + 16, scene.height))
    canvas.paste(scene.point(lambda level: level * 6 // 10))
    # Thick enough to survive a terminal that has one pixel for every fourteen.
    ImageDraw.Draw(canvas).rectangle((x1 - 12, y1 - 12, x2 + 11, y2 + 11), _OUTLINE)
    canvas.paste(scene.crop((x1, y1, x2, y2)), (x1, y1))
    close_up = ImageOps.pad(picture.crop(question.box), (_CLOSE_UP_WIDTH, scene.height))
    canvas.paste(close_up, (canvas.width - _CLOSE_UP_WIDTH, 0))
    pen = ImageDraw.Draw(canvas)
    font = ImageFont.load_default(24)
    for number, place in mark_places(question).items() if numbered else ():
        pen.text(place, str(number), "white", font, "mm", stroke_width=3, stroke_fill="black")
    return canvas


def mark_places(question: Question) -> dict[int, tuple[float, float]]:
    """Return where each other object's number goes in the question's drawing."""
    width, height = question.picture.size
    half = min(_QUESTION_SIZE[0] / width, _QUESTION_SIZE[1] / height) / 2
    return {n: ((x1 + x2) * half, (y1 + y2) * half) for n, (x1, y1, x2, y2) in question.others}


def draw_result(result: Result) -> Image.Image:
    """Return the frame at its own size, with each object's box, name and confidence."""
    canvas = result.picture.copy()
    pen = ImageDraw.Draw(canvas)
    scale = max(round(max(canvas.size) / 640), 1)
    font = ImageFont.load_default(14 * scale)
    for found in reversed(result.objects):
        colour = _OUTLINE if found.name else _REJECTED
        label = f"{found.name} {found.confidence:.2f}" if found.name else "other"
        pen.rectangle(found.box, None, colour, 2 * scale)
        width, height = pen.textlength(label, font) + 6 * scale, 18 * scale
        left, top = max(min(found.box.x1, canvas.width - width), 0), max(found.box.y1 - height, 0)
        pen.rectangle((left, top, left + width, top + height), colour)
        pen.text((left + 3 * scale, top), label, "black", font)
    return canvas
