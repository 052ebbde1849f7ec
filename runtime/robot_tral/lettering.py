"""Write labels in any script. Pillow's own font has little more than ASCII."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from anyascii import anyascii
from PIL import ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
_own_font = lru_cache(maxsize=64)(ImageFont.load_default)


def text_width(parts: Sequence[str], size: int) -> float:
    return sum(font.getlength(text) for text, font in (_lettered(part, size) for part in parts))


def draw_text(
    pen: ImageDraw.ImageDraw, corner: tuple[float, float], parts: Sequence[str], size: int, ink: str
) -> None:
    """Write a line from its top left corner. Each part has its own font, as some lack digits."""
    left, top = corner
    for text, font in (_lettered(part, size) for part in parts):
        pen.text((left, top + size), text, ink, font, "ls")
        left += font.getlength(text)


def _lettered(text: str, size: int) -> tuple[str, Font]:
    """Return the text with a system font that has its letters, or else in Latin letters."""
    if not text.isascii() and (font := _system_font(text, size)):
        return text, font
    return anyascii(text), _own_font(size)


@lru_cache(maxsize=256)
def _system_font(letters: str, size: int) -> Font | None:
    pattern = ":charset=" + " ".join(f"{ord(letter):x}" for letter in letters)
    with suppress(OSError):  # There may be no fontconfig, or only a font of fixed sizes.
        if _fontconfig("fc-list", pattern):
            index, _, path = _fontconfig("fc-match", f"sans{pattern}").partition(" ")
            return ImageFont.truetype(path, size, int(index))
    return None


def _fontconfig(program: str, pattern: str) -> str:
    command = [program, "--format=%{index} %{file}", pattern]
    return subprocess.run(command, capture_output=True, errors="replace", check=False).stdout
