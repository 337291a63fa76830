"""Units of measurement, in a column's name or in a row under the names."""

import re
from dataclasses import replace

from .dataset import Column

_TIME = (
    r"(?:years?|yrs?|y|months?|mos?|mths?|weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|seconds?|secs?|s|ms"
    r"|jahre|ans|años)"
)
_PART = (
    rf"(?:{_TIME}|[kmµμunpcdf]?(?:g|l|m|mol|iu|u|eq|osm|pa|gy|v)[23²³]?|[mc]m ?h(?:g|2o)|lbs?|oz|in|inches|ft|bpm"
    r"|beats|breaths|cells|copies|kcal|units|points|percent|%|° ?[cf]|[x×]? ?10[\^*e]?[0-9⁰¹²³⁴⁵⁶⁷⁸⁹]+"
    r"|1[.,]73 ?m[2²]|24 ?h|€|\$|£)"
)
UNIT = re.compile(rf"(?:{_PART})? ?(?:/ ?{_PART} ?)*", re.IGNORECASE)
TIME_UNIT = re.compile(rf"({_TIME}|m|mon\w*|mois|mes\w*|tage?|jours?|d[ií]as?|wochen?|sem\w*)\.?", re.IGNORECASE)
IN_BRACKETS = re.compile(r"(.*?\S)[ _]*[(\[]([^()\[\]]{1,24})[)\]]")


def is_unit(text: str) -> bool:
    return 0 < len(text) <= 24 and bool(UNIT.fullmatch(text))


def unit_in(cell: str) -> str:
    """Of a cell such as “kg” or “(kg)”; empty if it holds something else."""
    bare = cell.strip("()[] ")
    return bare if is_unit(bare) else ""


def with_unit(column: Column, beneath: str = "") -> Column:
    """“Weight (kg)” keeps its name, and is shown as Weight, in kg. `beneath` is its cell in a row of units."""
    if column.kind != "number":
        return column
    if (parts := IN_BRACKETS.fullmatch(column.title)) and is_unit(parts[2].strip()):
        return replace(column, label=parts[1], unit=column.unit or parts[2].strip())
    return replace(column, unit=beneath) if beneath and not column.unit else column
