"""The defaults that depend on the data but need no fit: missing values, confounders' shapes and cluster means."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..common import Array
from ..data.dataset import Dataset
from ..errors import Fix, InputError, listed, quoted
from .coding import Coding, Variable
from .outcome import Counts
from .plan import Plan
from .sample import Sample, list_fillable_columns, usable_rows
from .variables import make_variable

MAX_LOST_SHARE = 0.05  # of the patients, and of the events, that complete cases may lose
MAX_MISSING_SHARE = 0.5  # of one predictor's values; above it the user is asked
MIN_SPLINE_VALUES = 10
EVENTS_PER_COEFFICIENT = 10
KNOT_COUNTS = (4, 3)
MIN_BETWEEN_CLUSTER_DF = 2
CONSTANT_SHARE = 1e-9  # of a column's variance, below which it does not vary


@dataclass(frozen=True)
class MissingValues:
    """What a complete-case analysis would lose, of the patients whom filling in the predictors would keep."""

    method: Literal["impute", "indicator"]  # that suits the design
    patients: int
    lost_patients: int
    lost_event_share: float
    by_column: Mapping[str, int]  # the patients who lack each incomplete predictor

    @property
    def is_material(self) -> bool:
        return max(self.lost_patients / self.patients, self.lost_event_share) >= MAX_LOST_SHARE

    @property
    def mostly_missing(self) -> dict[str, int]:
        """The entries of `by_column` that exceed `MAX_MISSING_SHARE` of the patients."""
        return {name: count for name, count in self.by_column.items() if count > MAX_MISSING_SHARE * self.patients}


def count_missing_values(dataset: Dataset, plan: Plan, counts: Counts) -> MissingValues | None:
    """Return None if no patient with an outcome lacks a predictor that could be filled in."""
    if not any(dataset.column(name).missing for name in plan.model.candidate_predictors):
        return None
    method: Literal["impute", "indicator"] = "indicator" if plan.question.is_trial else "impute"
    filled = plan.changed(missing=method)
    eligible = usable_rows(dataset, filled, counts)
    trials, events = counts.trials[eligible], counts.events[eligible]
    masks = {name: ~dataset.column(name).present[eligible] for name in list_fillable_columns(filled)}
    if not (by_column := {name: int(trials @ mask) for name, mask in masks.items() if mask.any()}):
        return None
    is_lost = np.any([masks[name] for name in by_column], axis=0)
    event_share = float(events @ is_lost / max(events.sum(), 1))
    return MissingValues(method, int(trials.sum()), int(trials @ is_lost), event_share, by_column)


def is_imputation_likely(plan: Plan, missing_shares: Iterable[float]) -> bool:
    """Return whether `missing: auto` may impute, judged from each predictor's share of missing values."""
    return plan.model.missing == "auto" and not plan.question.is_trial and sum(missing_shares) >= MAX_LOST_SHARE


def check_mostly_missing(plan: Plan, missing: MissingValues) -> None:
    """Raise the question about the predictors that lack more than `MAX_MISSING_SHARE` of their values."""
    if not (sparse := missing.mostly_missing):
        return
    described = listed(f"“{name}” for {count:,}" for name, count in sparse.items())
    changes = plan.model.restore_candidates() if sparse.keys() - set(plan.model.predictors) else {}
    remaining = [name for name in changes.get("predictors", plan.model.predictors) if name not in sparse]
    pairs = [pair for pair in changes.get("interactions", plan.model.interactions) if set(pair) <= set(remaining)]
    fixes = [Fix(f"Remove {quoted(sparse)} from the model", changes | {"predictors": remaining, "interactions": pairs})]
    if max(sparse.values()) < missing.patients:
        fixes.append(Fix("Fill in the missing values", {"missing": missing.method}))
    if (complete := missing.patients - missing.lost_patients) > 0:
        fixes.append(Fix(f"Use only the {complete:,} complete cases", {"missing": "complete"}))
    raise InputError(
        "mostly_missing",
        f"Over half of the {missing.patients:,} patients lack a predictor: {described}.",
        "Remove it, or say how to treat the missing values. If a blank means “no”, declare that for the column.",
        fixes[plan.question.exposure in sparse :],
        keys=["missing", "predictors"],
        columns=list(sparse),
    )


def choose_confounder_splines(
    dataset: Dataset, plan: Plan, counts: Counts, sample: Sample, coding: Coding, inherited: Mapping[str, int]
) -> dict[str, Variable]:
    """Return each numeric confounder that has no shape of its own, with the knots that the events can support.

    inherited: knot counts from the analysis that this one refits; those confounders keep them.
    """
    if not plan.question.exposure or plan.question.is_trial:
        return {}
    linear = {
        name: variable
        for name, variable in coding.by_name.items()
        if name != plan.question.exposure
        and not variable.levels
        and plan.model.entry(name).knots is None
        and (name in inherited or _has_many_values(sample.values[name]))
    }

    def make_splines(knot_counts: Mapping[str, int]) -> dict[str, Variable]:
        splines, curved = {}, plan.changed(columns={name: {"knots": count} for name, count in knot_counts.items()})
        for name in (name for name, count in knot_counts.items() if count):
            with suppress(InputError):  # ties leave no room for the knots, so it stays a line
                splines[name] = make_variable(dataset.column(name), curved, counts.patients, sample.positions)
        return splines

    if not linear:
        return {}
    chosen = linear | make_splines({name: inherited[name] for name in linear if name in inherited})
    undecided = [name for name in linear if name not in inherited]
    for knot_count in KNOT_COUNTS if undecided else ():
        # Only the number of knots decides a variable's width, so these placeholders spare finding the quantiles.
        sized = {name: linear[name].model_copy(update={"knots": tuple(range(knot_count))}) for name in undecided}
        variables = tuple((coding.by_name | chosen | sized).values())
        slope_count = len(coding.with_fields(variables=variables).candidates) - coding.intercept
        if sample.rarer_outcome >= EVENTS_PER_COEFFICIENT * slope_count:
            return chosen | make_splines(dict.fromkeys(undecided, knot_count))
    return chosen


def _has_many_values(values: Array) -> bool:
    return any(np.isfinite(pd.unique(part)).sum() >= MIN_SPLINE_VALUES for part in (values[:2000], values))


def choose_cluster_means(plan: Plan, sample: Sample, coding: Coding) -> tuple[str, ...]:
    """Return the reported predictors that also enter as their cluster means (Neuhaus and Kalbfleisch, 1998).

    Each mean costs a degree of freedom between clusters. Where the clusters are too few for all of them, the
    predictors that differ most between clusters go first, since the clusters can confound those the most.
    """
    question = plan.question
    if not question.random_intercept or question.is_trial or question.kind == "prediction":
        return ()
    assert sample.clusters is not None
    shares = []
    for coefficient in coding.coefficients:
        is_known = np.ones(len(sample.events), bool)
        for name in coefficient.term:
            is_known &= ~np.isnan(sample.values[name])
        column = np.where(is_known, coding.column(sample.values, coefficient), np.nan)
        shares.append(_compute_between_share(sample, column))
    between_count = sum(share > 1 - CONSTANT_SHARE for share in shares)
    spare_df = sample.clusters.max() + 1 - between_count - MIN_BETWEEN_CLUSTER_DF
    varying = {
        name: [index for index in coding.involving([name]) if CONSTANT_SHARE < shares[index] < 1 - CONSTANT_SHARE]
        for name in ([question.exposure] if question.exposure else coding.by_name)
    }
    chosen, averaged = set[str](), set[int]()
    for name in sorted(varying, key=lambda name: -max((shares[index] for index in varying[name]), default=0)):
        if varying[name] and len(averaged.union(varying[name])) <= spare_df:
            chosen.add(name)
            averaged.update(varying[name])
    return tuple(name for name in coding.by_name if name in chosen)


def _compute_between_share(sample: Sample, column: Array) -> float:
    """Return the share of the variance of the known values of `column` that lies between clusters; 1 for a constant."""
    if not (is_known := ~np.isnan(column)).any():
        return 0.0
    if not is_known.all():
        sample, column = sample.take(np.flatnonzero(is_known)), column[is_known]
    centered = column - np.average(column, weights=sample.trials)
    total = float(sample.trials @ centered**2)
    return float(sample.trials @ sample.average_by_cluster(centered) ** 2) / total if np.ptp(centered) else 1.0
