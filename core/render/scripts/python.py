"""reproduce.py"""

from collections.abc import Iterable, Iterator, Sequence

from ...data.dataset import Dataset, Joined
from ...data.steps.writer import Argument, Constant
from ...data.typed_file import READERS
from .models import analyses
from .replay import dropped_rows
from .work import Work

HELPERS = r"""
def text(cells, missing=()):
    cells = cells.astype("string").str.normalize("NFC").str.replace("[\\s\u00a0]+", " ", regex=True).str.strip()
    return cells.mask(cells.isin(["", *missing]) | cells.isna()).astype(object)


def number(cells, decimal=".", unit=""):
    cells = cells.astype("string").str.removesuffix(unit).str.replace("\u2212", "-")
    cells = cells.str.replace("[" + ("," if decimal == "." else ".") + " '=\"\u2019\u202f]", "", regex=True)
    cells = cells.str.replace(",", ".")
    return cells.where(pd.to_numeric(cells, errors="coerce").notna()).astype(float)

"""
SPLINE = '''
def spline(x, knots, j):
    """Term j of Harrell's restricted cubic spline."""
    own, before_last, last = (np.maximum(x - knot, 0) ** 3 for knot in (knots[j - 1], knots[-2], knots[-1]))
    share = (knots[-1] - knots[j - 1]) / (knots[-1] - knots[-2])
    return (own - share * before_last + (share - 1) * last) / (knots[-1] - knots[0]) ** 2

'''


def literal(value: Constant) -> str:
    if isinstance(value, Argument):
        return f"float(sys.argv[{value.number + 1}])" if value.is_number else f"sys.argv[{value.number + 1}]"
    return (
        "np.nan" if value is None else repr(value) if isinstance(value, str) else repr(float(value)).removesuffix(".0")
    )


def vector(values: Iterable[Constant]) -> str:
    return f"[{', '.join(map(literal, values))}]"


class Python:
    is_r, literal, vector = False, staticmethod(literal), staticmethod(vector)

    def column(self, name: str) -> str:
        return f"d[{name!r}]"

    def assign(self, name: str, value: str) -> str:
        return f"d[{name!r}] = {value}"

    def text(self, position: int, marks: Sequence[str]) -> str:
        return f"text(cells.iloc[:, {position}]{f', {vector(marks)}' if marks else ''})"

    def number(self, text: str, decimal: str, suffix: str) -> str:
        return (
            f"number({text}{f', {decimal!r}' if decimal != '.' else ''}"
            f"{f', unit={suffix.strip()!r}' if suffix else ''})"
        )

    def as_text(self, value: str) -> str:
        return f"{value}.map(lambda x: format(x, '.12g' if x % 1 else '.0f'), na_action='ignore').astype(object)"

    def to_seven_digits(self, value: str) -> str:
        return f"{value}.map('{{:.7g}}'.format).astype(float)"

    def recode(self, value: str, pairs: dict[Constant, Constant], keep_others: bool) -> str:
        table = ", ".join(f"{literal(old)}: {literal(new)}" for old, new in pairs.items())
        return f"{value}.{'replace' if keep_others else 'map'}({{{table}}})"

    def set_where(self, name: str, condition: str, value: Constant) -> str:
        return f"d.loc[{condition}, {name!r}] = {literal(value)}"

    def condition(self, value: str, when: str, values: Sequence[Constant]) -> str:
        if "missing" in when:
            return f"{value}.{'notna' if 'not' in when else 'isna'}()"
        if when.startswith("is"):
            return f"{value}.isin({vector(values)})" if when == "is" else f"~{value}.isin({vector([*values, None])})"
        return f"{value} {when} {literal(values[0])}"


def python_script(work: Work) -> str:
    formats = {work.read.format, *(join.table.format for join in work.read.joins)}
    has_splines = any(each.knots for _, jobs in work.stages for job in jobs for each in job.fit.coding.variables)
    lines = [
        '"""Redoes the analysis without Oddsboard. Usage: python reproduce.py DATA_FILE"""\n',
        *(["import csv", "import itertools"] if "text" in formats else []),
        "import sys",
        *(["from pathlib import Path"] if any(join.file for join in work.read.joins) else []),
        "",
        "import numpy as np",
        "import pandas as pd",
        *(["import pyreadstat"] if formats & set(READERS) else []),
        "import statsmodels.api as sm",
        "from scipy import stats\n",
        HELPERS + SPLINE * has_splines,
        *work.helpers(".py.txt"),
        "sys.stdout.reconfigure(errors='replace')",
        "if len(sys.argv) < 2:\n    sys.exit(__doc__)",
        *([f"if len(sys.argv) != {len(work.withheld) + 2}:\n    sys.exit({work.usage!r})"] if work.withheld else []),
        *(f"print({caveat!r})" for caveat in work.caveats),
        "\n# Read",
        "path = sys.argv[1]",
        *_reading(work.read),
        *(line for join in work.read.joins for line in _joining(join)),
        *analyses(work, Python()),
    ]
    return "\n".join(lines) + "\n"


def _joining(join: Joined) -> Iterator[str]:
    yield f"first = cells.iloc[:, :{join.start}]"
    yield f"path = Path(sys.argv[1]).with_name({join.file!r})" if join.file else "path = sys.argv[1]"
    yield from _reading(join.table)
    as_text = "text({}).astype('string').str.upper().str.removesuffix('.0')"
    key = {"number": "number(text({}))", "text": as_text, "unpadded": f"{as_text}.str.lstrip('0')"}[join.match_by]
    yield f"cells = cells.set_axis({key.format(f'cells.iloc[:, {join.ids[1]}]')})"
    yield f"cells = cells[cells.index.notna()].reindex({key.format(f'first.iloc[:, {join.ids[0]}]')})"
    yield "cells = pd.concat([first, cells.set_axis(first.index)], axis=1)"


def _reading(read: Dataset) -> Iterator[str]:
    reading = read.reading
    if read.format == "text":
        yield (
            "with open(path, "
            f"encoding={'utf-8-sig' if reading.encoding == 'utf_8' else reading.encoding!r}, newline='') as file:"
        )
        yield (
            f"    lines = [line{'.strip()' * (reading.separator == ' ')} for at, line in enumerate(file) if at or "
            "not line.lstrip('\"').startswith('sep=')]"
        )
        yield f"rows = csv.reader(lines, delimiter={reading.separator!r}, skipinitialspace=True)"
        yield "cells = pd.DataFrame(dict(enumerate(itertools.zip_longest(*rows))))"
    elif read.format == "workbook":
        yield (
            f"cells = pd.read_excel(path, {reading.sheet!r}, header=None, dtype=object, na_filter=False, "
            "engine='calamine')"
        )
    else:
        yield (
            f"cells = pyreadstat.{READERS[read.format]}(path)[0]"
            if read.format in READERS
            else "cells = pd.read_parquet(path)"
        )
    if read.format == "parquet":
        yield "cells = cells.assign(**{name: cells.index.get_level_values(name) for name in cells.index.names if name})"
        yield "cells = cells.reset_index(drop=True)"
    if read.format != "text":
        yield "cells = cells.map(lambda cell: str(cell).upper() if isinstance(cell, bool) else cell)"
    if reading.first_row:
        dropped = f".drop({[row - 1 for row in dropped_rows(read)]})" if dropped_rows(read) else ""
        yield f"cells = cells.iloc[{reading.first_row - 1} : {reading.last_row}]{dropped}"
