"""From a text file's bytes to UTF-8."""

import codecs
import re
from itertools import islice

import chardet

from ..errors import Fix, InputError

# Left to choose among all encodings, a detector takes Spanish for Thai.
ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "cp1252": "Western (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp874": "Thai (Windows-874)",
    "gb18030": "Simplified Chinese (GBK)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
}
WESTERN_ODDS = 3  # a word or two, such as “Fièvre”, would pass for Czech too, and Western files are the commoner
PIECE_BYTES, MOST_PIECES = 2**16, 4


def as_utf8(data: bytes, name: str, named: str | None) -> tuple[bytes, str]:
    """With the encoding that it was in."""
    encoding = named or _likeliest(_telling(data))
    if "16" not in encoding and data[:4096].count(0) > 8:
        raise InputError(
            "encoding",
            f"{name} is not a table in text, nor another kind that can be read.",
            "Save it as xlsx or CSV, or name its encoding in the reading options.",
        )
    try:
        data = data if encoding == "utf_8" and data.isascii() else data.decode(encoding).encode()
    except LookupError, ValueError:
        raise wrong_encoding(f"{name} cannot be read as “{ENCODINGS.get(encoding, encoding)}” throughout.") from None
    return data.removeprefix(codecs.BOM_UTF8), encoding


def _likeliest(text: bytes) -> str:
    guesses = chardet.detect_all(text, ignore_threshold=True, include_encodings=ENCODINGS, compat_names=False)
    best = max(guesses, key=lambda each: each["confidence"] * (WESTERN_ODDS if each["encoding"] == "cp1252" else 1))
    return (best["encoding"] or "cp1252").replace("-", "_")


def _telling(data: bytes) -> bytes:
    """The cells that are not plain ASCII. Among a table's digits they would count for nothing."""
    if b"\x00" in data[:200]:  # UTF-16, or no text at all
        return data[:PIECE_BYTES]
    pieces = (data[max(at - 200, 0) : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES))
    cells: list[bytes] = []
    for at, piece in islice(((at, piece) for at, piece in enumerate(pieces) if not piece.isascii()), MOST_PIECES):
        # A cell at the edge of a piece may be cut inside a letter.
        cells += re.split(rb'[\r\n\t,;"]', piece)[at > 0 : None if len(piece) < PIECE_BYTES else -1]
    return b" ".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))


def wrong_encoding(problem: str) -> InputError:
    western = Fix("Read it as Western text (Windows-1252)", {"reading": {"encoding": "cp1252"}})
    remedy = "Name its encoding. Numbers are the same in any, but check the letters with accents."
    return InputError("encoding", problem, remedy, [western], keys=["reading.encoding"])
