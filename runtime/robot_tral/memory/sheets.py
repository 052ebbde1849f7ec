"""Contact sheets: small pictures in rows, each with a caption."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps

from robot_tral.imaging import read_picture
from robot_tral.lettering import draw_text
from robot_tral.memory.store import ForgottenError, Store
from robot_tral.records import SHORT_ID, Example

# The layout, by judgement: tiles in a row, a tile's side and its caption's height in pixels.
SHEET_COLUMNS = 6
_TILE = 160
_CAPTION = 22

Tile = tuple[Image.Image, Sequence[str]]
"""A picture, and the parts of its caption."""


def contact_sheet(store: Store, examples: Sequence[Example]) -> Image.Image:
    """Draw each example's crop above its id. One that has been forgotten leaves a gap."""

    def tile(example: Example) -> Tile:
        try:
            crop = read_picture(store.jpeg(example)).crop(example.box)
        except ForgottenError:
            return Image.new("RGB", (1, 1)), []
        return ImageOps.contain(crop, (_TILE, _TILE)), [example.id[:SHORT_ID]]

    return tiled(list(map(tile, examples)))


def tiled(tiles: Sequence[Tile], columns: int = SHEET_COLUMNS) -> Image.Image:
    sheet = Image.new(
        "RGB", (columns * _TILE, math.ceil(len(tiles) / columns) * (_TILE + _CAPTION))
    )
    for index, (picture, caption) in enumerate(tiles):
        tile = Image.new("RGB", (_TILE, _TILE + _CAPTION))
        tile.paste(ImageOps.pad(picture, (_TILE - 4, _TILE - 4)), (2, 2))
        draw_text(ImageDraw.Draw(tile), (4, _TILE), caption, 16, "white")
        sheet.paste(tile, (index % columns * _TILE, index // columns * (_TILE + _CAPTION)))
    return sheet
