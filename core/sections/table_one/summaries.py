"""The patients described, overall and in groups. Standardised differences follow Yang and Dalton (2012)."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from ... import limits
from ...analysis import Analysis
from ...common import Array, remembered, tracked
from ...data.checks.problems import require_settled
from ...data.dataset import Column
from ...data.options import Name
from ...data.private import tells_patients_apart
from ...data.steps.cut import Cut
from ...data.steps.log import Log
from ...design.coding import Variable
from ...design.outcome import outcome_counts
from ...design.plan import Plan
from ...design.variables import quantiles
from ...errors import Fix, InputError
from ...estimators.estimator import RISK
from ...estimators.inference import chi_squared_p
from ...numerics.classical import welch_p
from ...present.prose import event_words, group_name, memoize_labeled
from ...values import Value

MOST_GROUPS = 8
Group = tuple[str, str, Array]  # its name in the JSON, its heading, and its patients in each row


class TableOneOptions(Value):
    by: Name | None = None  # by default the exposure, or else the outcome
    overall_only: bool = False
    summary: Literal["median", "mean"] = "median"
    differences: bool = False
    p_values: bool = False


@dataclass(frozen=True, eq=False)
class Described:
    """Each array has the whole first, and then each group."""

    column: Column
    missing: Array
    summary: Array  # (1 + groups, 3): median and quartiles, or mean, SD and NaN; for a category, counts by level
    difference: float | None
    p: float | None
    weighted: Array | None = None  # a category's summary under a survey's weights

    @property
    def shares(self) -> Array:
        """Of each level, among those with a value."""
        counts = self.summary if self.weighted is None else self.weighted
        return counts / np.where((totals := counts.sum(axis=1, keepdims=True)) > 0, totals, np.nan)


@dataclass(frozen=True, eq=False)
class TableOne:
    groups: list[str]
    patients: Array
    rows: list[Described]
    options: TableOneOptions
    by: str | None = None  # the column that makes the groups, if not the outcome
    headings: list[str] | None = None  # of the groups, in their own words

    def reordered(self, order: list[int]) -> TableOne:
        """With its groups in another order."""
        columns, headings = [0, *(1 + at for at in order)], self.headings or self.groups
        rows = [
            replace(
                row,
                missing=row.missing[columns],
                summary=row.summary[columns],
                weighted=None if row.weighted is None else row.weighted[columns],
            )
            for row in self.rows
        ]
        groups, headings = ([names[at] for at in order] for names in (self.groups, headings))
        return replace(self, groups=groups, headings=headings, patients=self.patients[columns], rows=rows)


@memoize_labeled
def table_one(analysis: Analysis, options: TableOneOptions) -> TableOne:
    sample, exposure = analysis.result.sample, analysis.question.exposure
    by = None if options.overall_only else options.by or exposure
    if options.overall_only:
        groups = []
    elif by is None or by in analysis.question.outcome_columns:
        by, groups = None, _by_outcome(analysis)
    else:
        groups = _by_column(analysis, by)
    columns = [each for each in columns_to_describe(analysis) if each.name != by or each.kind == "number"]
    patients = {name: own for name, _, own in groups}
    table = describe(columns, sample.positions, sample.trials, patients, options)
    if sample.survey:
        weighted = {name: sample.weighted(own) for name, own in patients.items()}
        in_population = describe(columns, sample.positions, sample.weighted(sample.trials), weighted, options).rows
        table = replace(table, rows=list(map(_weighted, table.rows, in_population, strict=False)))
    table = replace(table, by=by, headings=[heading for _, heading, _ in groups])
    if exposure or sample.survey or analysis.plan.further.describe or not (by or options.overall_only):
        return table
    return replace(table, rows=[*table.rows, _outcome_row(analysis, patients, options)])


def _weighted(counted: Described, weighted: Described) -> Described:
    if counted.column.kind == "number":
        return replace(weighted, missing=counted.missing)
    return replace(counted, difference=weighted.difference, weighted=weighted.summary)


def _by_outcome(analysis: Analysis) -> list[Group]:
    sample, event = analysis.result.sample, event_words(analysis)
    is_sampled = RISK not in analysis.result.estimator.provided
    without, with_event = ("Controls", "Cases") if is_sampled else (f"Without {event}", f"With {event}")
    return [("No event", without, sample.trials - sample.events), ("Event", with_event, sample.events)]


def _by_column(analysis: Analysis, name: str) -> list[Group]:
    """A numeric exposure is split at its quartiles."""
    by, sample = analysis.dataset.column(name), analysis.result.sample
    if by.kind == "number" and name == analysis.question.exposure:
        variable = analysis.result.coding.by_name[name]
        points = sorted({point for point in variable.quartiles if point > variable.span[0]} or {variable.span[1]})
        by = replace(Cut(step="cut", column=name, name=name, at=tuple(points)).derive(analysis.dataset), label=by.title)
    require_settled(analysis.dataset, by, analysis.plan.data.options(name))
    values = by.values[sample.positions]
    if by.kind != "category" or len(np.unique(values)) > MOST_GROUPS:
        problem = f"“{name}” is not a category with up to {MOST_GROUPS} levels."
        whole = Fix("Describe all the patients together", {"sections": {"table_one": {"overall_only": True}}})
        raise InputError("wrong_kind", problem, "Choose another column for Table 1's groups.", [whole])
    named = Variable(name=name, title=by.title, levels=by.levels)
    members = [(f"{by.title}: {level}", group_name(named, at), values == at) for at, level in enumerate(by.levels)]
    members.append((f"{by.title} missing", f"{by.title} missing", np.isnan(values)))
    return [(key, heading, sample.trials * inside) for key, heading, inside in members if inside.any()]


def usual_columns(plan: Plan) -> list[str]:
    """The predictors. Readers know a measurement, not its logarithm."""
    measured = {step.name: step.column for step in plan.data.steps if isinstance(step, Log)}
    return list(dict.fromkeys(measured.get(name, name) for name in plan.model.predictors))


def columns_to_describe(analysis: Analysis) -> list[Column]:
    dataset, plan = analysis.dataset, analysis.plan
    names = plan.further.describe or usual_columns(plan)
    for name in plan.further.describe:
        if not can_describe(column := dataset.column(name)):
            others = Fix(f"Leave “{name}” out of Table 1", {"describe": [each for each in names if each != name]})
            problem = f"“{name}” holds dates, IDs or free text, and Table 1 would list the patients."
            raise InputError("wrong_kind", problem, "Leave it out, or make groups or a number from it.", [others])
        require_settled(dataset, column, plan.data.options(name))
    return list(map(dataset.column, names))


def can_describe(column: Column) -> bool:
    return not tells_patients_apart(column) and len(column.levels) <= limits.LEVELS


def _outcome_row(analysis: Analysis, groups: dict[str, Array], options: TableOneOptions) -> Described:
    sample = analysis.result.sample
    outcome = Column(analysis.event_noun, "category", np.empty(0), ("No event", "Event"))
    rates = sample.events / sample.trials
    counts = [
        (np.arange(2), np.array([each @ (1 - rates), each @ rates]).round())
        for each in (sample.trials, *groups.values())
    ]
    return Described(outcome, np.zeros(len(counts)), *_categories(outcome, counts, options))


@remembered
def included_against_excluded(analysis: Analysis) -> TableOne | None:
    """Patients with every value, against those who lack any."""
    dataset, plan = analysis.dataset, analysis.plan
    counts = outcome_counts(dataset, plan)
    trials = np.nan_to_num(counts.trials)
    complete = np.all([dataset.column(name).present for name in plan.required], axis=0)
    if not trials[~complete].any():
        return None
    names = [
        *([plan.question.outcome.column] if plan.question.outcome and plan.question.outcome.column else []),
        *plan.model.predictors,
    ]
    groups = {"Complete": trials * complete, "Incomplete": trials * ~complete}
    return describe(
        [dataset.column(name) for name in names],
        np.arange(len(trials)),
        trials,
        groups,
        TableOneOptions(differences=True),
    )


def describe(
    columns: list[Column], rows: Array, trials: Array, groups: dict[str, Array], options: TableOneOptions
) -> TableOne:
    weights = [trials, *groups.values()]
    members = [np.flatnonzero(group) for group in weights]
    weights = [group[inside] for group, inside in zip(weights, members, strict=True)]
    described = []
    for column in tracked(columns, "Describing the patients"):
        values, samples = column.values[rows], []
        for inside, weight in zip(members, weights, strict=True):
            own = values[inside]
            known = ~np.isnan(own)
            samples.append((own, weight) if known.all() else (own[known], weight[known]))
        missing = np.array([weight.sum() - kept.sum() for weight, (_, kept) in zip(weights, samples, strict=True)])
        describe = _numbers if column.kind == "number" else _categories
        described.append(Described(column, missing, *describe(column, samples, options)))
    return TableOne(list(groups), np.array([weight.sum() for weight in weights]), described, options)


def _moments(values: Array, weights: Array) -> tuple[float, float, float]:
    """Patients, mean and variance."""
    count = float(weights.sum())
    mean = float(values @ weights / count) if count else np.nan
    return count, mean, float((values - mean) ** 2 @ weights / (count - 1)) if count > 1 else np.nan


def _numbers(
    _: Column, samples: list[tuple[Array, Array]], options: TableOneOptions
) -> tuple[Array, float | None, float | None]:
    by_mean = options.summary == "mean"
    moments = np.array([_moments(*each) for each in samples]) if by_mean or options.differences else np.zeros((0, 3))
    if by_mean:
        summary = np.column_stack([moments[:, 1], np.sqrt(moments[:, 2]), np.full(len(moments), np.nan)])
    else:
        summary = np.array([quantiles(*each, (0.5, 0.25, 0.75)) if len(each[0]) else [np.nan] * 3 for each in samples])
    difference = p = None
    if options.differences:
        gaps = [
            abs(a[1] - b[1]) / np.sqrt((a[2] + b[2]) / 2) for a, b in combinations(moments[1:], 2) if a[2] + b[2] > 0
        ]
        difference = float(np.mean(gaps)) if gaps else None
    if options.p_values and len(compared := [each for each in samples[1:] if len(each[0])]) > 1:
        p = welch_p(*moments[1:].T) if by_mean else _kruskal_wallis(compared)
    return summary, difference, p


def _kruskal_wallis(samples: list[tuple[Array, Array]]) -> float | None:
    """On counts, which SciPy's does not take. For two groups it is the Wilcoxon rank-sum test."""
    distinct, place = np.unique(np.concatenate([values for values, _ in samples]), return_inverse=True)
    weights = np.concatenate([weight for _, weight in samples])
    tied = np.bincount(place, weights)
    ranks = (np.cumsum(tied) - tied / 2 - tied.sum() / 2)[place]
    group = np.repeat(np.arange(len(samples)), [len(values) for values, _ in samples])
    between = (np.bincount(group, ranks * weights) ** 2 / np.bincount(group, weights)).sum()
    return (
        chi_squared_p((tied.sum() - 1) * between / (ranks**2 @ weights), len(samples) - 1)
        if len(distinct) > 1
        else None
    )


def _categories(
    column: Column, samples: list[tuple[Array, Array]], options: TableOneOptions
) -> tuple[Array, float | None, float | None]:
    counts = np.array(
        [np.bincount(values.astype(np.intp), weights, len(column.levels)) for values, weights in samples], float
    )
    table = counts[1:][counts[1:].any(axis=1)][:, counts[0] > 0]
    if min(table.shape) < 2:
        return counts, None, None
    difference = p = None
    if options.differences:
        gaps = []
        for a, b in combinations(table / table.sum(axis=1, keepdims=True), 2):
            covariance = (np.diag(a + b) - np.outer(a, a) - np.outer(b, b)) / 2
            gaps.append(np.sqrt((a - b) @ np.linalg.pinv(covariance, rcond=1e-10) @ (a - b)) if a @ b else np.nan)
        difference = float(np.mean(gaps)) if np.isfinite(gaps).all() else None
    if options.p_values:
        from scipy import stats  # slow to import, so not before it is needed

        test = stats.chi2_contingency(table, correction=False)
        p = float(test.pvalue)
        if test.expected_freq.min() < 5 and (table.shape == (2, 2) or table.sum() < 10**5):
            simulated = None if table.shape == (2, 2) else stats.MonteCarloMethod(20_000, rng=np.random.default_rng(0))
            p = float(stats.fisher_exact(table.astype(int), method=simulated).pvalue)
    return counts, difference, p
