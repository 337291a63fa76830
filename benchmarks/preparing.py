"""Computed columns, a join and one row for each patient, on a million rows that have been read."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from core.data.dataset import Dataset
from core.data.read import read_bytes
from core.design.plan import Plan
from tests.cohort import BMI, STAY, cohort

from .peers import Result
from .tools import seconds

ROWS = 1_000_000


def _read(frame: pd.DataFrame) -> Dataset:
    return read_bytes(frame.to_csv(index=False).encode(), "cohort.csv")


def _taking(read: Dataset, *steps: dict[str, object]) -> float:
    def take() -> None:
        # Copies, which have none of the results that the first run remembered.
        fresh = replace(read, columns={name: replace(column) for name, column in read.columns.items()})
        Plan().changed(steps=list(steps)).data.apply(fresh)

    return seconds(take, 3)


def preparing() -> Iterator[Result]:
    typed, labs, _ = cohort(ROWS, seed=5)
    read = _read(typed)
    for title, step in (("BMI", BMI), ("Days between two dates", STAY)):
        yield Result(f"{title}, 1,000,000 rows", _taking(read, step), "the 1 s budget", 1, 1)
    join = {"step": "join", "file": "labs.csv", "by": "id"}
    for kind, as_id in (("a number", int), ("text", "P{:07}".format)):
        first, second = (frame.assign(id=frame.id.map(as_id)) for frame in (typed, labs))
        other = _read(second)
        ours = _taking(
            replace(
                _read(first),
                open_table=lambda *_, other=other: replace(
                    other, columns={name: replace(each) for name, each in other.columns.items()}
                ),
            ),
            join,
        )
        theirs = seconds(lambda first=first, second=second: first.merge(second, "left", "id", validate="m:1"), 3)
        yield Result(f"A join by {kind}, 1,000,000 rows", ours, "pandas.merge", theirs, 1)
    patient = np.random.default_rng(5).integers(ROWS // 4, size=ROWS)
    long = typed.iloc[patient].assign(age=typed.age.to_numpy())
    summaries = {**dict.fromkeys(long.columns.drop("id"), "first"), "age": "max"}
    ours = _taking(_read(long), {"step": "collapse", "by": "id", "summaries": {"age": "max"}})
    theirs = seconds(lambda: long.groupby("id", sort=False).agg(summaries), 3)
    yield Result("One row for each patient, 1,000,000 × 9", ours, "pandas.groupby", theirs, 1)
