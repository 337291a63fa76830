"""The system's fonts for the scripts that Matplotlib's own lacks, such as Chinese, Japanese and Hindi."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

OWN_FAMILY = "DejaVu Sans"


def families_for(text: str) -> list[str]:
    """Matplotlib takes each character from the first of these that has it."""
    families, lacking = [OWN_FAMILY], set(map(ord, text)) - _characters(font_manager.findfont(OWN_FAMILY))
    for path in _system_fonts() if lacking else ():
        if covered := lacking & _characters(path):
            families.append(_family(path))
            if not (lacking := lacking - covered):
                break
    return families


@cache
def _system_fonts() -> list[str]:
    """Plain sans-serif faces first. Matplotlib's own list would miss a font that was installed after it."""

    def rank(path: str) -> tuple[bool, bool, str]:
        name = Path(path).stem.lower()
        return any(style in name for style in ("bold", "italic", "oblique", "light")), "serif" in name, name

    return sorted((path for path in font_manager.findSystemFonts() if "lastresort" not in path.lower()), key=rank)


@cache
def _characters(path: str) -> frozenset[int]:
    with suppress(RuntimeError, OSError):  # a font that FreeType cannot read
        if (font := FT2Font(path)).scalable:
            return frozenset(font.get_charmap())
    return frozenset()


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
