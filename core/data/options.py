"""The user's say in how a file is read and prepared. All of it is saved in the analysis file."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from ..values import Value
from .words import tidy


def _spelled(name: str, info: ValidationInfo) -> str:
    """The context, if any, gives a file's own spelling of a name."""
    return info.context(tidy(name)) if info.context else tidy(name)


Name = Annotated[str, AfterValidator(_spelled), Field(min_length=1)]
Cell = str | float | bool
RESCALINGS = {"times_100_below": 100, "times_10_below": 10, "tenth_above": 0.1}  # each key's factor
WITHHELD = re.compile(r"\[withheld \d+\]")  # stands in a report for a value that could identify a patient


class Reading(Value):
    """Each key overrides a decision that the reader otherwise makes from the file."""

    sheet: str | None = None
    encoding: str | None = None
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Literal[".", ","] | None = None
    header_row: int | None = Field(default=None, ge=0)  # 0: there is none
    first_row: int | None = Field(default=None, ge=1)
    last_row: int | None = Field(default=None, ge=1)
    hidden_rows: Literal["keep", "drop"] | None = None
    unfilled_forms: Literal["missing", "no"] | None = None  # what the unticked boxes of REDCap's incomplete forms mean
    pad_short_rows: bool = False
    totals: tuple[str, ...] = ()  # labels of doubtful rows that are summaries,
    not_totals: tuple[str, ...] = ()  # and of rows that are data
    not_missing: tuple[str, ...] = ()
    exact_spelling: tuple[Name, ...] = ()


class ColumnOptions(Value):
    """How a column is cleaned and named."""

    type: Literal["number", "category"] | None = None
    label: str | None = None
    unit: str | None = None
    missing: tuple[Cell, ...] | None = None
    real: tuple[float | str, ...] = ()
    dates: Literal["day first", "month first"] | None = None
    times_100_below: float | None = Field(default=None, gt=0)  # where fractions stand among per cents
    times_10_below: float | None = Field(default=None, gt=0)  # as for g/dL among g/L,
    tenth_above: float | None = Field(default=None, gt=0)  # and for g/L among g/dL
    blank: Cell | None = None  # what an empty cell means
    ordinary: bool = False  # it is no patient's ID, count of patients or number of a copy, whatever it looks like

    @property
    def cleaning(self) -> dict[str, Any]:
        """What holds for the same column of another file. That a 99 was real in this one does not."""
        return {
            "type": self.type,
            "missing": self.missing or None,
            "blank": self.blank,
            **{key: getattr(self, key) for key in RESCALINGS},
        }

    @property
    def rescalings(self) -> dict[str, float]:
        """The limit of each that is asked for."""
        return {key: limit for key in RESCALINGS if (limit := getattr(self, key))}
