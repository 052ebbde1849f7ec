"""A contact sheet of examples."""

import math
from collections.abc import Sequence
from contextlib import suppress

from PIL import Image, ImageDraw, ImageFont, ImageOps

from robot_tral.imaging import read_picture
from robot_tral.memory.store import ForgottenError, Store
from robot_tral.records import SHORT_ID, Example

# The layout, by judgement: tiles in a row, a tile's side and its caption's height in pixels.
SHEET_COLUMNS = 6
_TILE = 160
_CAPTION = 22


def contact_sheet(store: Store, examples: Sequence[Example]) -> Image.Image:
    """Draw each example's crop above its id. One that has been forgotten leaves a gap."""
    rows = math.ceil(len(examples) / SHEET_COLUMNS)
    sheet = Image.new("RGB", (SHEET_COLUMNS * _TILE, rows * (_TILE + _CAPTION)))
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(16)
    for index, example in enumerate(examples):
        left, top = index % SHEET_COLUMNS * _TILE, index // SHEET_COLUMNS * (_TILE + _CAPTION)
        with suppress(ForgottenError):
            crop = read_picture(store.jpeg(example)).crop(example.box)
            sheet.paste(ImageOps.pad(crop, (_TILE - 4, _TILE - 4)), (left + 2, top + 2))
            pen.text((left + 4, top + _TILE), example.id[:SHORT_ID], "white", font)
    return sheet
