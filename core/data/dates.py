"""A column of dates as days since 1970. The time of day is left aside, as a spreadsheet's DAYS leaves it."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..common import Array, remembered
from ..errors import Fix, InputError, quoted
from .cells import CALENDAR_DATE
from .dataset import Column, Dataset, looked_up
from .options import ColumnOptions

PARTS = r"^(?P<first>\d+|[^\d ./-]+)[ ./-]*(?P<second>\d+|[^\d ./-]+)[ ,./-]*(?P<third>\d+)"
# How each month's name begins in English, French, German, Spanish, Italian, Portuguese and Dutch, without accents.
MONTHS = (
    ("jan", "ene", "gen"),
    ("feb", "fev"),
    ("mar", "mrz", "maa", "mrt"),
    ("apr", "avr", "abr"),
    ("may", "mai", "mag", "mei"),
    ("jun", "juin", "giu"),
    ("jul", "juil", "lug"),
    ("aug", "aou", "ago"),
    ("sep", "set"),
    ("oct", "okt", "ott", "out"),
    ("nov",),
    ("dec", "dez", "dic"),
)
LAST_YEAR = 2039  # that two digits can stand for
MOST_FIXES = 200


@dataclass(frozen=True, eq=False)
class Dates:
    """With what was decided, so that a script can do the same."""

    by_level: Array  # days; NaN for a level that is no date
    month_first: bool
    latest: int  # the year that two digits mean is this one or one of the 99 before
    months: dict[str, int]  # each name that the column has, in lower case
    unclear: str = ""  # a date that could be read either way, where the column does not settle it
    mixed: bool = False


def days_from(year: Array, month: Array, day: Array) -> Array:
    """NaN where there is no such date."""
    exists = (year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    exists &= (year % 1 == 0) & (month % 1 == 0) & (day % 1 == 0)
    months = np.where(exists, 12 * (year - 1970) + month - 1, 0).astype(np.int64)
    start, end = ((months + more).astype("datetime64[M]").astype("datetime64[D]").astype(float) for more in (0, 1))
    return np.where(exists & (day <= end - start), start + day - 1, np.nan)


def date_column(name: str, days: Array) -> Column:
    found, distinct = pd.factorize(np.floor(days), sort=True)
    levels = tuple(distinct.astype(np.int64).astype("datetime64[D]").astype(str).tolist())
    return Column(name, "date", np.where(found < 0, np.nan, found).astype(np.float32), levels)


def days_in(dataset: Dataset, column: Column, options: ColumnOptions) -> Array:
    """(rows,) Asks if the order of day and month cannot be told, or if a cell is no date."""
    dates, name = read_dates(column, options.dates), column.name
    if dates.unclear or dates.mixed:
        evidence = f"has dates such as “{dates.unclear}”, and none shows whether the day or the month comes first"
        if dates.mixed:
            evidence = (
                "has its day and month in two orders. A spreadsheet of another country turns round the dates that it "
                "can, and leaves the rest as text"
            )
        raise InputError(
            "unsettled",
            f"In {dataset.name}, “{name}” {evidence}.",
            "Say how its typed dates are written, or write them in the file like 2024-12-31.",
            [
                Fix(f"The {part} comes first", {"columns": {name: {"dates": f"{part} first"}}})
                for part in ("day", "month")
            ],
            keys=[f"columns.{name}.dates"],
            column=name,
        )
    days = looked_up(dates.by_level, column.values)
    if (unread := np.isnan(days) & column.present).any():
        texts = [column.levels[int(at)] for at in pd.unique(column.values[unread])]
        step = {"step": "replace", "column": name, "values": dict.fromkeys(texts)}
        raise InputError(
            "unsettled",
            f"In {dataset.name}, “{name}” holds {quoted(texts, 4)} in {dataset.where(unread)}, which is no date.",
            "Replace it with a date, such as 2024-12-31, or declare it missing.",
            [Fix("Treat it as missing", step=step)] * (len(texts) <= MOST_FIXES),
            keys=["steps"],
            column=name,
        )
    return days


@remembered
def read_dates(column: Column, order: str | None) -> Dates:
    texts = pa.array(column.levels, pa.string())
    starts = pc.utf8_slice_codeunits(texts, 0, 11)  # a million times of day are a few thousand days
    is_iso = pc.match_substring_regex(starts, r"^\d{4}-\d\d-\d\d[ T]$")
    distinct = pc.if_else(is_iso, pc.utf8_slice_codeunits(texts, 0, 10), texts).dictionary_encode()
    texts = distinct.dictionary
    parts = pc.extract_regex(
        pc.if_else(pc.match_substring_regex(texts, CALENDAR_DATE), pc.utf8_lower(texts), None), PARTS
    )
    months: dict[str, int] = {}
    (first, first_is_word), (second, second_is_word), (third, _) = (_part(each, months) for each in parts.flatten())
    year_first = first > 999
    either = ~(year_first | first_is_word | second_is_word | np.isnan(third))
    shows_day, shows_month = (
        (either & (own > 12) & (other <= 12)).any() for own, other in ((first, second), (second, first))
    )
    month_first = order == "month first" if order else bool(shows_month and not shows_day)
    turned = first_is_word | (either & month_first)
    year = np.where(year_first, first, third)
    latest = _latest(year[year < 100])
    year = np.where(year < 100, latest - (latest - year) % 100, year)
    day = np.where(year_first, third, np.where(turned, second, first))
    days = days_from(year, np.where(turned, first, second), day)[distinct.indices.to_numpy()]
    if order or not (either & (first != second)).any():
        return Dates(days, month_first, latest, months)
    was_converted = year_first.sum() > 4 and (third[year_first] <= 12).all() and (day[either] > 12).all()
    unclear = "" if shows_day or shows_month else texts[int(np.argmax(either * (1 + (first != second))))].as_py()
    return Dates(days, month_first, latest, months, unclear, bool((shows_day and shows_month) or was_converted))


def middle_day(column: Column) -> float:
    """Roughly, for telling which of two columns holds the earlier dates."""
    days = read_dates(column, None).by_level
    return float(np.nansum(days) / max(np.count_nonzero(~np.isnan(days)), 1))


def _part(texts: pa.Array, months: dict[str, int]) -> tuple[Array, Array]:
    """Each as a number, and whether it is a month's name. The names that are met are added to `months`."""
    encoded = texts.fill_null("").dictionary_encode()
    words, numbers = encoded.dictionary.to_pylist(), []
    for word in words:
        plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
        if month := next((at for at, starts in enumerate(MONTHS, start=1) if plain.startswith(starts)), None):
            months[word] = month
        numbers.append(float(word) if word.isdecimal() else month or np.nan)
    at = encoded.indices.to_numpy()
    return np.array(numbers, float)[at], np.array([word in months for word in words], bool)[at]


def _latest(years: Array) -> int:
    """Years of two digits run up to their widest gap: births in 25 to 70 are all of one century, and 98 to 05 not."""
    if not len(seen := np.unique(years)):
        return LAST_YEAR
    last = int(seen[np.argmax(np.diff(seen, append=seen[0] + 100))])
    return LAST_YEAR - (LAST_YEAR - last) % 100
