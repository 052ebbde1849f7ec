"""A font for a label in any script. Pillow's own has little more than ASCII."""

import string
import subprocess
from contextlib import suppress
from functools import lru_cache

from anyascii import anyascii
from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def lettering(text: str, size: int) -> tuple[str, Font]:
    """Return the text with a system font that has its letters, or else in Latin letters."""
    letters = frozenset(text) | frozenset(string.digits)  # So that each name is looked up once.
    if not text.isascii() and (font := _system_font(letters, size)):
        return text, font
    return anyascii(text), ImageFont.load_default(size)


@lru_cache(maxsize=256)
def _system_font(letters: frozenset[str], size: int) -> Font | None:
    pattern = ":charset=" + " ".join(f"{ord(letter):x}" for letter in letters)
    with suppress(OSError):  # There may be no fontconfig, or only a font of fixed sizes.
        if _fontconfig("fc-list", pattern):
            index, _, path = _fontconfig("fc-match", f"sans{pattern}").partition(" ")
            return ImageFont.truetype(path, size, int(index))
    return None


def _fontconfig(program: str, pattern: str) -> str:
    command = [program, "--format=%{index} %{file}", pattern]
    return subprocess.run(command, capture_output=True, errors="replace", check=False).stdout
