"""Pictures in coloured cells, for a terminal without graphics. A cell holds two pixels."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from rich.text import Text

from robot_tral import Box, Question
from robot_tral.arrays import Array
from robot_tral.drawing import OUTLINE, brightened, fitting_numbers, surroundings

_OVERVIEW_SHARE = 1 / 3  # Of the width. The rest is for the close-up.
_SHARPEN = ImageFilter.UnsharpMask(radius=1, percent=60, threshold=0)

Digits = Mapping[tuple[int, int], str]
"""By row and column."""


def picture_cells(picture: Image.Image, columns: int, rows: int) -> Text:
    return _as_text(ImageOps.contain(picture, (columns, 2 * rows), Image.Resampling.BOX), {})


def question_cells(question: Question, columns: int, rows: int) -> Text:
    """Return a close-up of the object with some of its surroundings, beside the whole scene."""
    picture = question.picture
    everything = Box(0, 0, *picture.size)
    if question.box == everything:
        return picture_cells(brightened(picture), columns, rows)
    narrow = round(_OVERVIEW_SHARE * columns)
    wide = columns - narrow - 1
    near = surroundings(question.box, picture.size, wide / (2 * rows))
    canvas = Image.new("RGB", (columns, 2 * rows))
    digits: dict[tuple[int, int], str] = {}
    waiting = dict(question.others)
    left = 0
    panels = ((near, wide, picture.crop(question.box)), (everything, narrow, None))
    for region, width, subject in panels:
        panel = ImageOps.contain(picture.crop(region), (width, 2 * rows), Image.Resampling.LANCZOS)
        scale = np.tile(np.divide(panel.size, (region.x2 - region.x1, region.y2 - region.y1)), 2)
        boxes = {n: np.subtract(box, region[:2] * 2) * scale for n, box in waiting.items()}
        x1, y1, x2, y2 = np.round(np.subtract(question.box, region[:2] * 2) * scale).astype(int)
        panel = brightened(panel, subject).filter(_SHARPEN)
        ImageDraw.Draw(panel).rectangle((x1 - 1, y1 - 1, x2, y2), outline=OUTLINE)
        canvas.paste(panel, (left, 0))
        places = {n: _place_of(str(n), box[:2] + box[2:]) for n, box in boxes.items()}
        outline = Box(x1 - 1, y1 - 1, x2 + 1, y2 + 1)
        for number in fitting_numbers(places, outline, panel.size, gap=1):
            del waiting[number]
            for column, digit in enumerate(str(number), left + places[number].x1):
                digits[places[number].y1 // 2, column] = digit
        left += panel.width + 1
    return _as_text(canvas.crop((0, 0, left - 1, canvas.height)), digits)


def _place_of(label: str, doubled_centre: Array) -> Box:
    """Return the pixels of the cells that `label` takes."""
    x, y = int((doubled_centre[0] - len(label) + 1) // 2), int(doubled_centre[1] // 4) * 2
    return Box(x, y, x + len(label), y + 2)


def _as_text(picture: Image.Image, digits: Digits) -> Text:
    rows = (picture.height + 1) // 2
    pixels = np.asarray(picture.crop((0, 0, picture.width, 2 * rows)))
    text = Text()
    for row in range(rows):
        text.append("\n" if row else "")
        for column in range(picture.width):
            upper, lower = (bytes(pixels[2 * row + half, column]).hex() for half in (0, 1))
            if digit := digits.get((row, column)):
                text.append(digit, "bold #ffffff on #000000")
            else:
                text.append("▀", f"#{upper} on #{lower}")
    return text
