"""The objections that a statistical reviewer would raise, each judged from the data.

The tests share a false-alarm budget: on a right model, about one analysis in twelve gets any “look” from them.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...analysis import Analysis
from ...common import remembered, tracked
from ...data.checks.identifiers import is_hospital_number, is_record_number
from ...design.centres import CENTRE_NAME, ignored_centres
from ...design.defaults import EVENTS_PER_COEFFICIENT
from ...design.outcome import outcome_counts
from ...design.sample import was_matched_on
from ...errors import InputError
from ...estimators.default_findings import list_disabled_defaults
from ...estimators.effects import cell_counts, effects
from ...estimators.estimator import DEVIANCE, LIKELIHOOD, ONE_FIT, ROW_FIT
from ...estimators.findings import any_separation
from ..fit.verdict import fit_verdict
from ..marginal.standardising import compared_risks, risk_ratio
from ..performance.discrimination import auc
from ..performance.ranking import rank
from ..residuals.influence import influential_rows
from ..residuals.residuals import spreadsheet_rows
from ..selection.adoption import candidates
from ..shapes import bend, bendable, nonlinearity_p, usual_knots
from ..terms import gvif

Status = Literal["ok", "look", "stop", "unchecked"]
LARGE_ODDS_RATIO, FAR_FROM_RISK_RATIO = 1.5, 1.1
SPARSE_BELOW, HIGH_VIF, GIVEAWAY_AUC, COMMON_OUTCOME, MANY_LOST = 5, 5.0, 0.97, 0.1, 0.05
SCREENED_ROWS = 50_000
MOST_SPLINES = 30


@dataclass(frozen=True)
class Check:
    status: Status
    columns: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)  # an unchecked one has its "reason"


def _unchecked(reason: str) -> Check:
    return Check("unchecked", facts={"reason": reason})


def _not_applicable(reason: str) -> Check:
    """A check that could not fail is never an all-clear."""
    return Check("unchecked", facts={"reason": reason, "applies": False})


def _events(analysis: Analysis) -> Check:
    result, counted = analysis.result, candidates(analysis).result
    rarer = result.sample.rarer_outcome
    slopes = len(counted.estimates) - counted.coding.intercept
    each = rarer / max(slopes, 1)
    status: Status = (
        "ok"
        if each >= EVENTS_PER_COEFFICIENT or not slopes
        else "look"
        if each >= EVENTS_PER_COEFFICIENT / 2
        else "stop"
    )
    return Check(status, facts={"events": rarer, "coefficients": slopes, "each": each})


def _sparse_cells(analysis: Analysis) -> Check:
    result, coding = analysis.result, analysis.result.coding
    if separation := any_separation(result):
        return Check("look", separation.columns, {"separation": separation})
    # Levels are counted apart from the estimates: beside a number, an estimate has no counts of its own.
    terms = [[coding.by_name[name] for name in term] for term in coding.terms]
    cells = [
        tuple(zip(variables, levels, strict=True))
        for variables in terms
        for levels in product(*(range(len(each.levels)) for each in variables))
    ]
    counts = {cell: cell_counts(result, cell) for cell in cells}
    sparse = {cell: (events, n) for cell, (events, n) in counts.items() if n and min(events, n - events) < SPARSE_BELOW}
    columns = tuple(dict.fromkeys(variable.name for cell in sparse for variable, _ in cell))
    return Check("look" if sparse else "ok", columns, {"cells": sparse, "has_levels": bool(cells)})


def _collinearity(analysis: Analysis) -> Check:
    result = analysis.result
    # A product overlaps its parts by construction, which harms nothing.
    plain = result.recoded(result.coding.with_interactions([])) if result.coding.interactions else result
    inflation = {term[0]: value ** (1 / len(plain.coding.terms[term])) for term, value in gvif(plain).items()}
    aliased = [
        name
        for name in analysis.model.predictors
        if name not in result.coding.by_name and not was_matched_on(result.sample, name)
    ]
    if len(inflation) < 2 and not aliased:
        return _not_applicable("It needs two or more predictors.")
    high = [name for name, value in inflation.items() if value > HIGH_VIF]
    return Check(
        "look" if high or aliased else "ok", (*high, *aliased), {"vif": inflation, "high": high, "aliased": aliased}
    )


def _nonlinearity(analysis: Analysis) -> Check:
    result, knots = analysis.result, usual_knots(analysis.result)
    names = [name for name in bendable(result) if not result.coding.by_name[name].knots]
    if not names:
        return _not_applicable("No number with many values enters as a straight line.")
    tested = {}
    for name in tracked(names[:MOST_SPLINES], "Testing each shape"):
        with suppress(InputError):  # it is then listed as untested
            if (p := nonlinearity_p(analysis, name, knots)) is not None:
                tested[name] = p
    if not tested:
        return _unchecked("No spline could be fitted to the numeric predictors.")
    curved, doubtful = (
        tuple(name for name, p in tested.items() if bend(result, p) == verdict) for verdict in ("curved", "doubtful")
    )
    untested = [name for name in names if name not in tested]
    return Check(
        "look" if curved else "ok", curved, {"p": tested, "doubtful": doubtful, "untested": untested, "knots": knots}
    )


def _of_rows(analysis: Analysis, title: str) -> Analysis:
    analysis.diagnostic_basis.require([ONE_FIT, ROW_FIT, DEVIANCE], title)
    return analysis.diagnostic_basis


def _influence(analysis: Analysis) -> Check:
    analysis = _of_rows(analysis, "Influence")
    fit = analysis.fit.checked
    if not fit.residual_df:
        return _not_applicable("The model has a coefficient for every group.")
    rows = spreadsheet_rows(analysis, influential_rows(fit))
    return Check("look" if len(rows) else "ok", facts={"rows": rows.tolist()})


def _lack_of_fit(analysis: Analysis) -> Check:
    verdict = fit_verdict(_of_rows(analysis, "A test of fit"))
    if not verdict.basis:
        return (_not_applicable if verdict.finding == "saturated" else _unchecked)(verdict.said)
    return Check("look" if verdict.finding == "poor" else "ok", facts={"verdict": verdict})


def _overdispersion(analysis: Analysis) -> Check:
    if analysis.result.sample.layout != "groups" or not analysis.result.provides(ROW_FIT, DEVIANCE):
        return _not_applicable("It can arise only with grouped counts.")
    fit = analysis.fit
    if fit.residual_df < 1:
        return _not_applicable("The model has a coefficient for every group.")
    facts = {"ratio": fit.pearson_dispersion, "allowed": not fit.provides(LIKELIHOOD)}
    return Check(
        "look" if any(finding.code == "overdispersion" for finding in analysis.findings) else "ok", facts=facts
    )


def _rows_lost(analysis: Analysis) -> Check:
    finding = next((each for each in analysis.findings if each.code == "missing_rows"), None)
    rows = len(analysis.dataset.rows)
    lost = finding.facts["lost"] if finding else 0
    missing = analysis.fitted.missing_values
    is_material = bool(missing and missing.is_material and not analysis.fitted.missing_value_keys)
    status: Status = "ok" if lost <= MANY_LOST * rows and not is_material else "look" if lost <= rows / 2 else "stop"
    return Check(
        status,
        finding.columns if finding else (),
        {"lost": lost, "rows": rows, "fixes": finding.fixes if finding else ()},
    )


def _repeated_ids(analysis: Analysis) -> Check:
    plan, positions = analysis.plan, analysis.result.sample.positions
    if grouping := plan.question.grouping:
        return Check("ok", facts={"grouped_by": grouping[0]})
    for finding in analysis.findings:
        if finding.facts.get("matched_by"):
            return Check("look", finding.columns, {"sets": finding})
    identifiers = [
        column
        for column in analysis.dataset.columns.values()
        if is_record_number(column)
        and column.name not in plan.model.predictors
        and (is_hospital_number(column) or not CENTRE_NAME.fullmatch(column.name))
        and not plan.data.options(column.name).ordinary
    ]
    if not identifiers:
        return _unchecked("No column looks like a patient's ID. Make sure that each patient is counted once.")
    repeats = {
        column.name: int(pd.Series(column.values[positions]).dropna().duplicated().sum()) for column in identifiers
    }
    repeated = tuple(name for name, count in repeats.items() if count)
    return Check("look" if repeated else "ok", repeated, {"repeats": repeats})


def _centres(analysis: Analysis) -> Check:
    plan, dataset = analysis.plan, analysis.dataset
    allowed = [name for name in plan.required if CENTRE_NAME.fullmatch(name) or name == plan.question.centres]
    if plan.question.strata or plan.question.survey_columns:
        return _not_applicable("The study's own design says how its rows are grouped.")
    for name in (name for name in allowed if name in plan.model.predictors):
        if lacking := [model.name for model in plan.further.models if name not in model.predictors]:
            return Check("look", (name,), {"models": lacking})
    if not allowed and (ignored := tuple(ignored_centres(dataset, plan))):
        return Check("look", ignored[:1])
    return (
        Check("ok", facts={"allowed": allowed[0]})
        if allowed
        else _not_applicable("No column is taken to name a centre.")
    )


def _giveaway(analysis: Analysis) -> Check:
    sample, areas = analysis.result.sample, {}
    rows = slice(None, None, 1 + len(sample.events) // SCREENED_ROWS)
    events, trials = sample.events[rows], sample.trials[rows]
    if not 0 < events.sum() < trials.sum():
        rows, events, trials = slice(None), sample.events, sample.trials
    for name, variable in analysis.result.coding.by_name.items():
        score = sample.values[name][rows].astype(float)
        if variable.levels:
            level = score.astype(np.intp)
            score = (np.bincount(level, events) / np.maximum(np.bincount(level, trials), 1))[level]
        ranking = rank(score, events, trials)
        areas[name] = 0.5 + abs(float(auc(ranking.events, ranking.trials - ranking.events)) - 0.5)
    # Dose-response tables are built to span the whole range of risk.
    telling = tuple(
        name for name, area in areas.items() if area >= (0.995 if sample.layout == "groups" else GIVEAWAY_AUC)
    )
    return Check("stop" if telling else "ok", telling, {"auc": areas})


def _selection(analysis: Analysis) -> Check:
    """The reported estimates are those of all the candidates, and validation repeats the search."""
    return Check("ok")


def _check_positivity(analysis: Analysis) -> Check:
    question, coding = analysis.question, analysis.result.coding
    categories = [variable.name for variable in (*coding.variables, coding.centres) if variable and variable.levels]
    if question.is_trial or question.exposure not in categories or len(categories) < 2 or not analysis.has_risks:
        return _not_applicable("It concerns the risks of an observed exposure, adjusted for a category.")
    findings = [finding for finding in analysis.findings if finding.code == "positivity"]
    columns = tuple(name for finding in findings for name in finding.columns)
    return Check("look" if findings else "ok", columns, {"findings": findings})


def _check_defaults(analysis: Analysis) -> Check:
    """Missing values, overdispersion and separation have checks of their own, which offer their defaults."""
    counts = outcome_counts(analysis.dataset, analysis.plan)
    findings = list(list_disabled_defaults(analysis.dataset, analysis.plan, counts, analysis.fitted))
    if not findings:
        return _not_applicable("No default that would change the model's terms is turned off.")
    return Check("look", tuple(name for finding in findings for name in finding.columns), {"findings": findings})


def _odds_as_risk(analysis: Analysis) -> Check:
    """A rare outcome is no guarantee: it may be common in the exposed. So each odds ratio meets its risk ratio."""
    result, rate = analysis.result, analysis.result.sample.event_rate
    if result.link != "logit":
        return _not_applicable("This model gives no odds ratios.")
    if not analysis.has_risks:
        return _unchecked("Without absolute risks there is no risk ratio to compare with.")
    if analysis.question.kind != "factors":
        return _not_applicable("The paper gives absolute risks.")
    logs = [
        (each, each.estimate.estimate, float(np.log(risk_ratio(result, each))))
        for each in effects(result)
        if each.estimate
    ]
    if not logs:
        return _not_applicable("The model has no odds ratio.")
    effect, log_odds_ratio, log_risk_ratio = max(logs, key=lambda each: abs(each[1] - each[2]))
    if risks := compared_risks(result, effect):  # the one that is quoted must be that of the tables
        log_risk_ratio = risks.log_ratio.estimate
    large = rate > COMMON_OUTCOME and any(abs(each[1]) > np.log(LARGE_ODDS_RATIO) for each in logs)
    far = abs(log_odds_ratio - log_risk_ratio) > np.log(FAR_FROM_RISK_RATIO)
    return Check("look" if far or large else "ok", facts={"effect": effect, "logs": (log_odds_ratio, log_risk_ratio)})


CHECKS: dict[str, Callable[[Analysis], Check]] = {
    "events": _events,
    "sparse_cells": _sparse_cells,
    "collinearity": _collinearity,
    "nonlinearity": _nonlinearity,
    "influence": _influence,
    "lack_of_fit": _lack_of_fit,
    "overdispersion": _overdispersion,
    "rows_lost": _rows_lost,
    "repeated_ids": _repeated_ids,
    "centres": _centres,
    "positivity": _check_positivity,
    "defaults": _check_defaults,
    "giveaway": _giveaway,
    "selection": _selection,
    "odds_as_risk": _odds_as_risk,
}


@remembered
def check(analysis: Analysis, code: str) -> Check:
    try:
        return CHECKS[code](analysis)
    except InputError as error:
        return _unchecked(error.problem)
