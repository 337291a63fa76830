"""From a dataset's columns to the model's predictors, on the rows that are used."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import limits
from ..common import Array
from ..data.checks.codes import wild_in
from ..data.checks.identifiers import is_identifier
from ..data.checks.problems import require_settled
from ..data.dataset import Column, Dataset, looked_up
from ..data.words import as_text, number_text, spelling_key
from ..errors import Fix, InputError, listed, quoted
from .coding import Variable
from .model import Entry, Settled
from .plan import Plan

# Harrell, Regression Modeling Strategies (2nd edition), section 2.4.6.
KNOT_QUANTILES = {
    3: (0.1, 0.5, 0.9),
    4: (0.05, 0.35, 0.65, 0.95),
    5: (0.05, 0.275, 0.5, 0.725, 0.95),
    6: (0.05, 0.23, 0.41, 0.59, 0.77, 0.95),
    7: (0.025, 0.1833, 0.3417, 0.5, 0.6583, 0.8167, 0.975),
}
# What an exposure is compared with, however many patients had it.
COMPARATOR = re.compile(
    r"(?<![^\W_])(placebo|control|sham|usual|standard|(un|non-?)(exposed|treated))(?![^\W_])", re.IGNORECASE
)
TOO_WILD_TO_FIT = 1e4  # ranges of the other values, which then differ by little more than rounding


def check_predictor(dataset: Dataset, plan: Plan, name: str, patient_rows: bool) -> None:
    column, options = dataset.column(name), plan.data.options(name)
    remove = Fix(f"Remove “{name}” from the model", plan.model.without(name))
    if name in plan.question.outcome_columns:
        raise InputError(
            "outcome_as_predictor",
            f"“{name}” is both the outcome and a predictor.",
            "Remove it from the predictors.",
            [remove],
        )
    if column.kind == "date":
        raise InputError(
            "wrong_kind", f"“{name}” holds dates.", "Compute an age, a duration or a year from it.", [remove]
        )
    require_settled(dataset, column, options)
    if (wild := wild_in(column)) and wild.distance > TOO_WILD_TO_FIT:
        values = listed(map(number_text, wild.values))
        as_missing = {"missing": [*(options.missing or ()), *wild.values]}
        raise InputError(
            "wild_value",
            f"“{name}” holds {values} in {dataset.where(np.isin(column.values, wild.values))}, so far from its other "
            "values that it alone would decide the estimate.",
            "Correct it or treat it as missing. If it is real, use the column's logarithm or cut it into groups.",
            [Fix(f"Treat {values} as missing", {"columns": {name: as_missing}})],
        )
    levels = int((column.counts > 0).sum()) if column.kind == "category" else 0
    one_each = levels > max(10, column.present.sum() / 2) or (column.kind == "number" and is_identifier(column))
    if patient_rows and one_each and options.type != "number":
        keep = Fix("It is a measurement", {"columns": {name: {"type": "number"}}})
        raise InputError(
            "identifier",
            f"“{name}” looks like an ID or a name: it tells patients apart and says nothing about their risk.",
            "Remove it from the predictors or, if it is a measurement, set its type to number.",
            [remove, keep] if column.kind == "number" else [remove],
        )
    if levels > limits.LEVELS:
        raise InputError(
            "limit",
            f"“{name}” has {levels:,} levels, and the limit for a predictor is {limits.LEVELS}.",
            "Merge levels, or use the column for clusters or matched sets.",
            [remove],
        )


def make_variable(column: Column, plan: Plan, study_patients: Array, used: Array | slice) -> Variable:
    """`study_patients` is per row of the column, and `used` picks the model's rows.

    Defaults come from all the study's patients, so that they do not depend on which rows another predictor lacks.
    """
    options, settled = plan.model.entry(column.name), plan.model.settled.get(column.name) or Settled()
    in_model = _Observed.of(column.values[used], study_patients[used])
    if not len(in_model.values):
        raise InputError("no_values", f"“{column.name}” has no values.", "Remove it from the predictors.")
    same_rows = settled.on_model_rows or isinstance(used, slice)
    in_study = in_model if same_rows else _Observed.of(column.values, study_patients)
    if column.kind == "number":
        if options.reference is not None:
            raise _wrong_kind(column, "a reference level", "a number", "reference", "category")
        return _number(column, options, settled, in_study, in_model)
    if options.knots or options.per != 1:
        raise _wrong_kind(
            column,
            "a spline" if options.knots else "a step",
            "a category",
            "knots" if options.knots else "per",
            "number",
        )
    if column.name == plan.question.exposure and not settled.reference and not column.ordered:
        settled = Settled(reference=next(filter(COMPARATOR.search, column.levels), None))
    return _category(column, options, None if plan.names_reference(column.name) else settled, in_study, in_model)


class _Observed(NamedTuple):
    """A column's known values, and how many patients each stands for."""

    values: Array
    patients: Array

    @classmethod
    def of(cls, values: Array, patients: Array) -> _Observed:
        known = ~np.isnan(values) & (patients > 0)
        return cls(values, patients) if known.all() else cls(values[known], patients[known])

    def by_level(self, column: Column) -> Array:
        return np.bincount(self.values.astype(np.intp), self.patients, len(column.levels))


def _category(
    column: Column, options: Entry, settled: Settled | None, in_study: _Observed, in_model: _Observed
) -> Variable:
    patients = in_model.by_level(column)
    seen = np.flatnonzero(patients).tolist()
    if in_study is not in_model:
        patients = in_study.by_level(column) * (patients > 0)
    if options.reference is not None:
        reference = column.find(options.reference)
    else:
        earlier = spelling_key(settled.reference or "") if settled else ""
        kept = (at for at in seen if spelling_key(column.levels[at]) == earlier)
        reference = next(kept, column.default_reference(patients))
    if reference is None or reference not in seen:
        raise InputError(
            "no_such_level",
            f"No patient in the model has “{as_text(options.reference)}”, the reference level of “{column.name}”.",
            f"Choose among {quoted((column.levels[at] for at in seen), 12)}.",
            [Fix("Use the default reference", {"columns": {column.name: {"reference": None}}})],
        )
    return Variable(
        name=column.name,
        title=column.title,
        levels=tuple(column.levels[at] for at in seen),
        codes=tuple(column.codes[at] for at in seen) if column.codes else (),
        reference=seen.index(reference),
        typical=seen.index(int(patients.argmax())),
    )


def _wrong_kind(column: Column, wish: str, kind: str, key: str, other: str) -> InputError:
    return InputError(
        "wrong_kind",
        f"“{column.name}” is {kind}, so it cannot have {wish}.",
        f"Use it as {kind}, or make it a {other}.",
        [Fix(f"Use it as {kind}", {"columns": {column.name: {key: None}}})],
        keys=[f"columns.{column.name}.{key}"],
    )


def _number(column: Column, options: Entry, settled: Settled, in_study: _Observed, in_model: _Observed) -> Variable:
    low, high = float(in_model.values.min()), float(in_model.values.max())
    if high > low and not 1e-100 < (high - low) / options.per < 1e100:
        raise InputError(
            "extreme_scale",
            f"The values of “{column.name}” are too large or too small to compute with.",
            "Change its unit.",
        )
    if settled.quartiles and low <= min(settled.quartiles) and max(settled.quartiles) <= high:
        first, median, third = settled.quartiles
    else:
        quartiles = quantiles(*in_study, (0.25, 0.5, 0.75))
        spread = (quartiles[2] - quartiles[0]) or (high - low) or 1
        digits = 1 - int(np.floor(np.log10(spread * 2)))
        first, median, third = np.clip(np.round(quartiles, digits), low, high).tolist()
    variable = Variable(
        name=column.name,
        title=column.title,
        unit=column.unit,
        per=options.per,
        logarithm_of=column.logarithm_of,
        span=(low, high),
        quartiles=(first, median, third),
        typical=median,
    )
    if not options.knots:
        return variable
    if not isinstance(options.knots, int):
        return _with_knots(variable, options.knots, in_model.values)
    knots = settled.knots if len(settled.knots) == options.knots else ()
    for observed in (in_study, in_model):  # the model's own rows serve if they cover little of the study's range
        knots = knots if _within(knots, variable.span) else default_knots(*observed, options.knots)
    return _with_knots(variable, knots, in_model.values)


def default_knots(values: Array, patients: Array, count: int) -> tuple[float, ...]:
    """Harrell's quantiles. Where ties make two of them fall together, they are taken among the other values."""
    shares = KNOT_QUANTILES[count]
    knots = quantiles(values, patients, shares)
    at_low, at_high = knots[1] <= values.min(), knots[-2] >= values.max()
    others = ~(at_low & (values == values.min()) | at_high & (values == values.max()))
    if (at_low or at_high) and others.any():
        knots = quantiles(values[others], patients[others], shares)
    if len(np.unique(knots)) < count:
        knots = np.quantile(np.unique(values), shares)
    return tuple(np.unique(knots).tolist())


def _within(knots: tuple[float, ...], span: tuple[float, float]) -> bool:
    return len(knots) > 2 and span[0] < knots[1] and knots[-2] < span[1]


def _with_knots(variable: Variable, knots: tuple[float, ...], values: Array) -> Variable:
    places = tuple(sorted(set(knots)))
    straight = [Fix("Use a straight line", {"columns": {variable.name: {"knots": 0}}})]
    if len(places) < 3 or (len(pd.unique(values[:5000])) < len(places) and len(pd.unique(values)) < len(places)):
        raise InputError(
            "knots",
            f"“{variable.name}” has too few distinct values or knots for a spline.",
            "Use it as a straight line or as categories, or give three or more different knots.",
            straight,
        )
    if not _within(places, variable.span):
        raise InputError(
            "knots",
            f"The knots of “{variable.name}” lie outside its values ({variable.span[0]:g} to {variable.span[1]:g}).",
            "Give them in the column's own units.",
            straight,
        )
    return variable.model_copy(update={"knots": places})


def coded(variable: Variable, column: Column, values: Array) -> Array:
    """A column's values as the variable's: levels that no patient in the model has become NaN."""
    if not variable.levels or variable.levels == column.levels:
        return values
    places = {level: place for place, level in enumerate(variable.levels)}
    return looked_up(np.array([places.get(level, np.nan) for level in column.levels], np.float32), values)


def quantiles(values: Array, weights: Array, shares: tuple[float, ...] | Array) -> Array:
    """R's default quantiles of the patients, where each value stands for `weights` of them."""
    if weights.min() % 1 or weights.max() % 1:  # a survey's, which count nobody
        return np.quantile(values, shares, weights=weights, method="inverted_cdf")
    places = (weights.sum() - 1) * np.asarray(shares)
    below, above = np.floor(places).astype(np.int64), np.ceil(places).astype(np.int64)
    if weights.max() == 1 and weights.min() == 1:
        ordered = np.sort(values)
    else:
        order = np.argsort(values)
        ordered, reach = values[order], np.cumsum(weights[order])
        below, above = np.searchsorted(reach, below, side="right"), np.searchsorted(reach, above, side="right")
    return ordered[below] + (places % 1) * (ordered[above] - ordered[below])


def readable_step(variable: Variable) -> float:
    """A round step near the spread of the middle half of the patients: 10 for an age, 0.1 for a pH."""
    spread = 1.25 * ((variable.quartiles[2] - variable.quartiles[0]) or (variable.span[1] - variable.span[0]) / 2 or 1)
    power = 10.0 ** np.floor(np.log10(spread))
    return float(f"{power * (5 if spread >= 5 * power else 1):.1g}")
