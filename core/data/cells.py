"""From a column of text to numbers, categories or dates. The work is done on distinct values."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..common import Array, blocks
from .dataset import Column, Source, Strays
from .numerals import EITHER_WAY, evidence, other_mark, parse_numbers
from .options import Reading
from .words import ERROR_CELL, MISSING_MARKS, natural_order, spelling_keys, tidy_all, yes_no

SAMPLE = 2000
FEW = 6  # up to this many distinct values can be a category's codes
# Letters are given as ranges: \p{L} takes milliseconds to compile, for every column.
NUMBER_WITH_TEXT = r"^(?:[<>≤≥~≈=$€£] ?=? ?)?[-+−]?[.,]?\d[\d.,]* ?(?:[A-Za-z\x{B5}-\x{52F}%°*€£$][^\d]*\d?)?$"
KEPT_AS_TEXT = r"""^(?:'([-\d.,]+)'?|="([-\d.,]+)")$"""  # the ways to stop Excel from changing a number
COMMAS_TO_POINTS = bytes.maketrans(b",.", b".?")
RECORD_NUMBER = r"^[A-Z]+-?\d+$"
STAGE = r"^\d[a-cA-C]\d?$"
NUMBER_WITH_UNIT = r"^(?P<number>[-+−]?[.,]?\d[\d.,]*)(?P<suffix> ?[A-Za-zµμ%°€£$][A-Za-zµμ/²³]*)$"
_DAY, _MONTH, _TIME = (
    r"\d{1,2}",
    r"[A-Za-z\x{C0}-\x{17F}]{3,10}\.?",
    r"\d{1,3}:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm]|Z|[-+]\d\d:?\d\d)?",
)
_DATES = (
    rf"\d{{4}}[-/.]{_DAY}[-/.]{_DAY}",
    rf"{_DAY}[-/.]{_DAY}[-/.](\d{{4}}|\d\d)",
    rf"{_DAY}\.?[- ]?{_MONTH}[- ]?(\d{{4}}|\d\d)",
    rf"{_MONTH} {_DAY},? \d{{4}}",
)
CALENDAR_DATE = rf"^({'|'.join(_DATES)})([ T,:]+{_TIME})?$"
DATE = rf"{CALENDAR_DATE}|^{_TIME}$"


@dataclass(frozen=True, eq=False)
class _Distinct:
    texts: pa.Array  # trimmed; null where missing
    index: Array | None  # (rows,) position in `texts`; None when `texts` is the column itself
    marks: tuple[str, ...]

    def per_row(self, values: Array) -> Array:
        return values if self.index is None else values[self.index]

    @cached_property
    def weights(self) -> Array:
        counts = np.full(len(self.texts), float(self.index is None))
        if self.index is not None:  # in blocks, since bincount first copies its input
            for rows in blocks(len(self.index), max(2**15, len(counts))):
                counts += np.bincount(self.index[rows], minlength=len(counts))
        return counts * self.texts.is_valid().to_numpy(zero_copy_only=False)

    def matching(self, pattern: str) -> Array:
        return pc.match_substring_regex(self.texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def type_column(name: str, cells: pa.ChunkedArray, position: int, decimal: str | None, reading: Reading) -> Column:
    """`decimal` is the file's mark, or None if the file does not settle it."""
    source = Source(position, padded_to=_padded_to(cells[:SAMPLE]))
    if decimal and (numbers := _plain_numbers(cells, decimal)) is not None:
        return Column(name, "number", numbers, source=replace(source, decimal=decimal))
    if records := _record_numbers(name, cells, source):
        return records
    distinct = _distinct(cells, reading)
    source = replace(source, marks=distinct.marks)
    if decimal and (numbers := _plain_numbers(distinct.texts, decimal)) is not None:
        return Column(name, "number", distinct.per_row(numbers), source=replace(source, decimal=decimal))
    weights = distinct.weights
    if weights[distinct.matching(DATE)].sum() > 0.8 * weights.sum():
        return replace(_category(name, distinct, source, exact=True), kind="date")
    return _numbers(name, distinct, source, decimal, reading) or _category(
        name, distinct, source, name in reading.exact_spelling
    )


def _record_numbers(name: str, cells: pa.ChunkedArray, source: Source) -> Column | None:
    """IDs such as P0017 may be a million values, which need no tidying and no comparing with each other."""
    if not _is_varied(cells) or not all(
        pc.all(pc.match_substring_regex(part, RECORD_NUMBER)).as_py() for part in (cells[:SAMPLE], cells)
    ):
        return None
    encoded = cells.combine_chunks().dictionary_encode()
    positions = encoded.indices.to_numpy(zero_copy_only=False).astype(np.float32)
    return Column(name, "category", positions, tuple(encoded.dictionary.to_numpy(zero_copy_only=False)), source=source)


def _is_varied(cells: pa.ChunkedArray) -> bool:
    """Whether it is long, and its values seldom repeat."""
    return len(cells) > SAMPLE and len(cells[:SAMPLE].unique()) > 0.9 * SAMPLE


def _padded_to(cells: pa.ChunkedArray) -> int:
    """3 for a column of IDs such as 007, which reading them as numbers would forget."""
    padded = cells.filter(pc.match_substring_regex(cells, r"^0\d+$"))
    return len(padded[0].as_py()) if len(padded) else 0


def _plain_numbers(texts: pa.Array | pa.ChunkedArray, decimal: str) -> Array | None:
    """The quick way, for a column of nothing but numbers without thousands marks."""
    try:
        for part in (texts[:SAMPLE], texts):  # a cast that fails is slow, so most fail first on a few cells
            numbers = (_with_points(part) if decimal == "," else part).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    values = np.asarray(numbers.to_numpy(zero_copy_only=False))
    return values if is_exact(values) else None


def _with_points(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Commas become points, and points something that no number has. On the bytes, it is several times as fast."""

    def translated(chunk: pa.Array) -> pa.Array:
        *others, content = chunk.buffers()
        content = content and pa.py_buffer(content.to_pybytes().translate(COMMAS_TO_POINTS))
        return pa.Array.from_buffers(chunk.type, len(chunk), [*others, content], offset=chunk.offset)

    return pa.chunked_array(list(map(translated, getattr(texts, "chunks", [texts]))), texts.type)


def is_exact(numbers: Array) -> bool:
    """Past 2^53, distinct record numbers become equal. Those, and infinities, are judged as text."""
    return bool(max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) < 2.0**53)


def _distinct(cells: pa.ChunkedArray, reading: Reading) -> _Distinct:
    if _is_varied(cells):
        texts, index = cells.combine_chunks(), None
    else:
        encoded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
        texts, index = encoded.dictionary, encoded.indices.to_numpy()
    texts = pc.utf8_trim(pc.utf8_trim_whitespace(texts), "\x00\u200b\ufeff ")
    if pc.any(pc.or_(pc.starts_with(texts, "'"), pc.starts_with(texts, '="'))).as_py():
        texts = pc.replace_substring_regex(texts, KEPT_AS_TEXT, r"\1\2")
    lowered = pc.utf8_lower(texts)
    kept = {mark.lower() for mark in reading.not_missing}
    if pc.any(pc.is_in(texts, pa.array(["+", "++", "+++", "1+", "±", "+/-"]))).as_py():
        kept.add("-")  # beside plus signs, a minus is a negative result
    marked = pc.is_in(lowered, pa.array([mark for mark in MISSING_MARKS if mark not in kept]))
    if pc.any(pc.or_(pc.starts_with(texts, "#"), pc.starts_with(texts, "Err:"))).as_py():
        marked = pc.or_kleene(marked, pc.match_substring_regex(texts, ERROR_CELL))
    marks = tuple(sorted(set(texts.filter(marked).unique().to_pylist()) - {"", None}))
    return _Distinct(pc.if_else(marked, None, texts), index, marks)


def _numbers(name: str, distinct: _Distinct, source: Source, decimal: str | None, reading: Reading) -> Column | None:
    distinct, suffix = _without_common_unit(distinct)
    point, comma = evidence(distinct.texts)
    mark = reading.decimal or ("." if point > comma else "," if comma > point else decimal)
    numbers = parse_numbers(distinct.texts, mark or ".")
    either_way = distinct.matching(EITHER_WAY)
    unsettled = mark is None and _is_doubtful(distinct, numbers, either_way, reading.separator)
    if unsettled:
        numbers[either_way] = np.nan
    elif not reading.decimal:
        # Among values near 1, a lone 1,204 is a slip of the finger and not a thousand.
        grouped = either_way & distinct.matching(f"[{other_mark(mark or '.')}]")
        rest = np.abs(numbers[~grouped & ~np.isnan(numbers)])
        if len(rest) and rest.max() < 100:
            numbers[grouped] = np.nan
        elif grouped.any() and point == comma:
            source = replace(source, thousand=distinct.texts[grouped.argmax()].as_py())
    weights = distinct.weights
    stray = np.isnan(numbers) & (weights > 0)
    if not _is_numeric(distinct, numbers, stray, weights) and not unsettled:
        return None
    strays = None
    if stray.any():
        found, texts = pd.factorize(np.array(tidy_all(distinct.texts.filter(stray).to_pylist()), object))
        index = np.full(len(numbers), -1, np.int32)
        index[stray] = found
        strays = Strays(tuple(texts), distinct.per_row(index), ambiguous=bool(unsettled))
    source = replace(source, decimal=mark or ".", suffix=suffix)
    return Column(name, "number", distinct.per_row(numbers), strays=strays, unit=suffix.strip(), source=source)


def _is_doubtful(distinct: _Distinct, numbers: Array, either_way: Array, separator: str | None) -> bool:
    """Whether numbers such as 1,204 must be asked about, when nothing in the file shows its decimal mark."""
    if not either_way.any():
        return False
    sizes, commas = np.abs(numbers), distinct.matching(",")[either_way].any()
    whole = sizes[~either_way & ~np.isnan(sizes)]
    if separator == ",":  # it has decimal points, unless every value is like a specific gravity of 1,015
        return bool(commas and (whole.max() < 100 if len(whole) else sizes[either_way].max() < 2000))
    # Outside continental CSV 1.204 is a decimal, unless it stands beside the likes of 850.
    return bool(commas or separator == ";" or (len(whole) and whole.min() >= max(100, 2 * sizes[either_way].max())))


def _without_common_unit(distinct: _Distinct) -> tuple[_Distinct, str]:
    """A unit typed beside every one of many numbers is the column's unit."""
    written = distinct.texts.drop_null()
    if len(written) <= FEW or not pc.all(pc.match_substring_regex(written[:SAMPLE], NUMBER_WITH_UNIT)).as_py():
        return distinct, ""
    parts = pc.extract_regex(distinct.texts, NUMBER_WITH_UNIT)
    suffixes = pc.struct_field(parts, "suffix").drop_null().unique().to_pylist()
    if parts.null_count > distinct.texts.null_count or len({suffix.strip() for suffix in suffixes}) > 1:
        return distinct, ""
    return replace(distinct, texts=pc.struct_field(parts, "number")), suffixes[0]


def _is_numeric(distinct: _Distinct, numbers: Array, stray: Array, weights: Array) -> bool:
    read = ~np.isnan(numbers)
    if not stray.any():
        long_digits = np.abs(numbers[read]).max(initial=0) >= 2.0**53 and not distinct.matching("[.eE]").any()
        return not long_digits or len(np.unique(numbers[read])) == len(distinct.texts.drop_null().unique())
    written = weights > 0
    if written.sum() <= 12 and yes_no(distinct.texts.filter(written).to_pylist()):
        return False
    nearly = read | (distinct.matching(NUMBER_WITH_TEXT) & ~distinct.matching(STAGE))
    if nearly.sum() > FEW + 2:
        return bool(weights[nearly].sum() > 0.5 * weights.sum() or read.sum() > max(20, 3 * stray.sum()))
    # Codes with a common word among them, such as 0, 1, 2, 3+, are categories. A rare word is more likely a slip.
    return bool(weights[stray].sum() < 0.05 * weights.sum() or (np.any(numbers[read] % 1) and read.sum() > stray.sum()))


def _category(name: str, distinct: _Distinct, source: Source, exact: bool) -> Column:
    weights = distinct.weights
    written = np.flatnonzero(weights)
    spellings = np.array(tidy_all(distinct.texts.take(written).to_pylist()), object)
    spelling, spellings = pd.factorize(spellings)
    uses = np.bincount(spelling, weights[written])
    group = np.arange(len(spellings)) if exact else _groups(list(spellings))
    by_use = np.lexsort((-uses, group))
    names = spellings[by_use[np.flatnonzero(np.diff(group[by_use], prepend=-1))]]  # the commonest spelling of each
    order = sorted(range(len(names)), key=lambda at: natural_order(names[at])) if len(names) <= SAMPLE else None
    rank = np.arange(len(names)) if order is None else np.argsort(order)
    positions = np.full(len(weights), np.nan, np.float32)
    positions[written] = rank[group[spelling]]
    changed = np.flatnonzero(spellings != names[group])
    respelled = dict(zip(spellings[changed], names[group[changed]], strict=True))
    levels = tuple(names if order is None else names[order])
    return Column(name, "category", distinct.per_row(positions), levels, source=replace(source, respelled=respelled))


def _groups(spellings: list[str]) -> Array:
    """Which spellings are one level."""
    group, keys = pd.factorize(np.array([key.removesuffix(".") or key for key in spelling_keys(spellings)], object))
    if len(keys) == 1 and set(spellings) >= {spellings[0].upper(), spellings[0].lower()} and len(keys[0]) <= 2:
        return pd.factorize(np.array([sum(map(str.isupper, text)) for text in spellings]))[0]  # AA, Aa, aa: genotypes
    return _same_answers(list(keys))[group] if 2 < len(keys) <= 12 else group


def _same_answers(keys: list[str]) -> Array:
    """Y is Yes and N is No. Among other levels, such as Unknown, only a letter joins its own word."""
    letters = {key for key in keys if len(key) == 1 and key.isalpha()} - {"u"}
    words = {
        key[0]: key
        for key in keys
        if len(key) > 1 and key[0] in letters and (found := yes_no([*letters, key[0], key])) and found[-1] == found[-2]
    }
    meanings = yes_no(keys) if letters <= {"y", "n", *words} else None
    return pd.factorize(np.array(meanings) if meanings else np.array([words.get(key, key) for key in keys]))[0]
