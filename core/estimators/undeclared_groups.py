"""The question about a column that looks like centres or matched sets, asked where ignoring it would mislead."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset
from ..data.kinds import as_category
from ..design.case_control import find_matched_sets, make_matching_fix
from ..design.centres import CENTRE_NAME, centre_fix, count_centres, ignored_centres
from ..design.coding import Variable
from ..design.outcome import Counts, outcome_counts
from ..design.plan import Plan
from ..design.variables import readable_step
from ..errors import Fix, InputError
from .effects import Effect, effects
from .fit import Fit
from .fitting import FittedPlan, fit_plan
from .inference import Estimate, likelihood_ratio_test

# An estimate or a confidence limit has moved materially if it moves by more than both of these.
MIN_SHIFT_IN_SE, MIN_SHIFT = 0.5, float(np.log(1.05))
MAX_CENTRE_P = 0.05  # above it, a shift is put down to chance
MAX_ROWS = 20_000  # of a larger study, a random sample decides about centres
MAX_COLUMNS = 3


@dataclass(frozen=True)
class _Suspect:
    name: str
    evidence: str
    fix: Fix
    is_centre: bool  # centres may be sampled by row, and may not differ; matched sets are a fact of the design


def check_undeclared_groups(dataset: Dataset, plan: Plan, counts: Counts, fitted: FittedPlan) -> None:
    """Raise the question if allowing for such a column would move a reported estimate or its interval materially."""
    question = plan.question
    is_declared = question.grouping or question.centres or question.survey_columns
    if is_declared or question.undeclared_groups == "ignore" or question.kind == "prediction":
        return
    for suspect in _list_suspects(dataset, plan, counts):
        if shift := _find_largest_shift(dataset, plan, fitted, suspect):
            raise _make_question(fitted, suspect, *shift)


def _list_suspects(dataset: Dataset, plan: Plan, counts: Counts) -> Iterator[_Suspect]:
    sets = find_matched_sets(dataset, counts)
    if sets and sets not in plan.required and not plan.data.options(sets).ordinary:
        evidence = f"Each value of “{sets}” has one case and some controls, as matched sets do."
        yield _Suspect(sets, evidence, make_matching_fix(sets), False)
    if not any(map(CENTRE_NAME.fullmatch, plan.required)):
        for name in list(ignored_centres(dataset, plan))[:MAX_COLUMNS]:
            evidence = f"“{name}” seems to name {count_centres(dataset, name):,} centres."
            yield _Suspect(name, evidence, centre_fix(dataset, plan, name), True)


def _find_largest_shift(
    dataset: Dataset, plan: Plan, fitted: FittedPlan, suspect: _Suspect
) -> tuple[Effect, Estimate, Estimate] | None:
    """Return the effect that moves most, with its estimates without and with the groups; None if none is material.

    Both models are fitted to the same complete cases with Wald intervals, so that only the groups differ.
    """
    column = dataset.column(suspect.name)
    kept = fitted.used & column.present
    if suspect.is_centre and kept.sum() > MAX_ROWS:
        kept &= np.random.default_rng(0).random(len(kept)) < MAX_ROWS / kept.sum()
    columns = {name: dataset.column(name).take(kept) for name in (*plan.required, suspect.name)}
    subset = replace(dataset, columns=columns, rows=dataset.rows[kept])
    ignoring = plan.changed(missing="complete", intervals="wald")
    allowing = ignoring.changed(**suspect.fix.changes)
    try:
        grouped = subset.with_column(as_category(subset.column(suspect.name))) if allowing.question.centres else subset
        counts = outcome_counts(subset, plan)
        ungrouped_fit, grouped_fit = (
            fit_plan(data, variant, counts, fitted.default_knots)
            for data, variant in ((subset, ignoring), (grouped, allowing))
        )
    except InputError:  # the review still names the column
        return None
    if suspect.is_centre and not _do_centres_differ(ungrouped_fit.result.parts[0], grouped_fit.result.parts[0]):
        return None
    before, after = _index_effects(ungrouped_fit), _index_effects(grouped_fit)
    largest, largest_size = None, 1.0
    for key in (key for key in before if key in after):
        (effect, old), (_, new) = before[key], after[key]
        step = _get_display_step(effect.variable)
        shift = max(abs(new.estimate - old.estimate), abs(new.low - old.low), abs(new.high - old.high))
        if (size := min(shift / (MIN_SHIFT_IN_SE * old.se), shift * step / MIN_SHIFT)) > largest_size:
            largest, largest_size = (effect, old, new), size
    return largest


def _get_display_step(variable: Variable) -> float:
    """Return the multiple of an effect of `variable` that corresponds to a step of readable size."""
    return 1 if variable.levels or variable.knots else readable_step(variable) / variable.per


def _do_centres_differ(ungrouped: Fit, grouped: Fit) -> bool:
    """Return whether allowing for the centres improves the likelihood by more than chance would."""
    df = len(grouped.maximum.information[0]) - len(ungrouped.solution)
    p = likelihood_ratio_test(grouped.log_likelihood, ungrouped.log_likelihood, max(df, 1)).p
    return p is not None and p < MAX_CENTRE_P


def _index_effects(fitted: FittedPlan) -> dict[tuple[object, ...], tuple[Effect, Estimate]]:
    return {
        (effect.variable.name, effect.value, effect.baseline, *(value for _, value in effect.where)): (
            effect,
            effect.estimate,
        )
        for effect in effects(fitted.result, fitted.plan.question.exposure)
        if effect.estimate
    }


def _make_question(
    fitted: FittedPlan, suspect: _Suspect, effect: Effect, before: Estimate, after: Estimate
) -> InputError:
    is_logit, variable = fitted.plan.model.link == "logit", effect.variable

    def format_estimate(estimate: Estimate) -> str:
        scale = _get_display_step(variable)
        values = scale * np.array([estimate.estimate, estimate.low, estimate.high])
        values = np.exp(np.minimum(values, 700)) if is_logit else values
        return "{} ({} to {})".format(
            *(f"{value:.2f}" if 0.1 <= abs(value) < 100 else f"{value:.2g}" for value in values)
        )

    subject = f"{variable.title} = {variable.levels[int(effect.value)]}" if variable.levels else variable.title
    if not variable.levels and not variable.knots:
        subject += f" (per {readable_step(variable):g})"
    basis = ", in the complete cases" if fitted.missing_value_keys else ""
    problem = (
        f"{suspect.evidence} Allowing for that would move the {'odds ratio' if is_logit else 'coefficient'} of "
        f"{subject} from about {format_estimate(before)} to {format_estimate(after)}{basis}."
    )
    # Ignored centres stay in the review and the paper. A column that only resembles matched sets needs no mention.
    ignoring = {"undeclared_groups": "ignore"} if suspect.is_centre else {"columns": {suspect.name: {"ordinary": True}}}
    ignore = Fix(f"Ignore “{suspect.name}”", ignoring)
    key = next(key for key, value in suspect.fix.changes.items() if value == suspect.name)
    return InputError(
        "undeclared_groups",
        problem,
        "Allow for it, so that patients are compared within their own group, unless it does not group them.",
        [suspect.fix, ignore],
        keys=[key, f"columns.{suspect.name}.ordinary"],
        column=suspect.name,
    )
