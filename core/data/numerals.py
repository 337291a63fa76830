"""Numbers as people write them, with either decimal mark and with thousands marks."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..common import Array

LOOKS_NUMERIC = re.compile(r"[-+−]?[.,]?[0-9][0-9.,' ’]*([eE][-+]?[0-9]+)?")
# 1,204 or 1.204: a thousand under one convention and about one under the other.
EITHER_WAY = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
_SPACES = " '’\u00a0\u202f"


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def _valid(texts: pa.Array, decimal: str) -> pa.Array:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other_mark(decimal)}{_SPACES}]\d{{3}})+)"
    pattern = rf"^[-+−]?({whole}(\{decimal}\d*)?|\{decimal}\d+)([eE][-+]?\d+)?$"
    return pc.match_substring_regex(texts, pattern).fill_null(False)


def parse_numbers(texts: pa.Array, decimal: str) -> Array:
    """Each text as a number, or NaN."""
    plain = pc.if_else(_valid(texts, decimal), texts, None)
    plain = pc.replace_substring_regex(plain, f"[{other_mark(decimal)}{_SPACES}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    numbers = plain.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def evidence(texts: pa.Array) -> tuple[int, int]:
    """How many texts are numbers only with a decimal point, and how many only with a decimal comma."""
    point, comma = _valid(texts, "."), _valid(texts, ",")
    return pc.and_not(point, comma).true_count, pc.and_not(comma, point).true_count


def _any_is(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def file_decimal(samples: Iterable[pa.Array], separator: str | None) -> str | None:
    """The file's decimal mark, or None if its columns disagree or show nothing."""
    samples = list(samples)
    votes = {"." if point > comma else "," for point, comma in map(evidence, samples) if point != comma}
    doubts = (_any_is(texts, EITHER_WAY) and _any_is(texts, r",|^\d{3}$") for texts in samples)
    if not votes and separator != ";" and not any(doubts):
        return "."
    return votes.pop() if len(votes) == 1 else None
