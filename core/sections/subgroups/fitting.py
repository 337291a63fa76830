"""An exposure's effect within the levels of another factor, from one model with their interaction."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ...analysis import Analysis, with_rows
from ...common import remembered, tracked
from ...errors import InputError
from ...estimators.effects import Effect, effects
from ...estimators.inference import TermTest
from ...estimators.result import Result
from ..exposure.comparisons import Comparison, Scale, comparisons
from ..marginal.standardising import linearize_effect_risks, take_logarithm
from ..models.fitting import too_sparse

MIN_EVENTS_PER_COEFFICIENT = 5  # in each subgroup, for covariate effects of its own


@dataclass(frozen=True)
class Subgroup:
    factor: str
    crossed: Analysis  # whose estimates are shown
    effects: tuple[Effect, ...]
    comparisons: list[Comparison]
    interaction: TermTest | None
    patients: int
    why_none: str = ""  # if it has no estimates

    @property
    def adjustment(self) -> Literal["separate", "shared"] | None:
        """Whether each subgroup has its own covariate effects; None if there are no covariates or no estimates."""
        coding = self.crossed.result.coding
        if self.why_none or len(coding.variables) <= 2:
            return None
        return "separate" if len(coding.partners(self.factor)) == len(coding.variables) - 1 else "shared"

    @property
    def p(self) -> float | None:
        return self.interaction.p if self.interaction else None


@remembered
def subgroups(
    analysis: Analysis, exposure: str, factors: tuple[str, ...], scale: Scale
) -> tuple[list[Comparison], list[Subgroup]]:
    """The overall effect, and each factor's. The exposure's other interactions are set aside in all of them."""
    kept = [pair for pair in analysis.model.interactions if exposure not in pair]
    overall = analysis if len(kept) == len(analysis.model.interactions) else analysis.changed(interactions=kept)
    by_factor = [_within(overall, exposure, factor, scale) for factor in tracked(factors, "Fitting the subgroups")]
    return comparisons(overall.result, exposure, scale != "odds_ratio"), by_factor


def is_randomized(analysis: Analysis, exposure: str) -> bool:
    """Whether `exposure` was assigned at random, so that no covariate confounds it in any subgroup."""
    return analysis.question.is_trial and exposure == analysis.question.exposure


def _can_adjust_separately(overall: Analysis, factor: str) -> bool:
    """Whether every subgroup has enough of the rarer outcome for coefficients of its own."""
    sample, coding = overall.result.sample, overall.result.coding
    levels = overall.dataset.column(factor).values[sample.positions]
    is_known = ~np.isnan(levels)
    events, patients = (
        np.bincount(levels[is_known].astype(int), own[is_known]) for own in (sample.events, sample.trials)
    )
    slope_count = sum(len(indices) for term, indices in coding.terms.items() if factor not in term)
    return bool((np.minimum(events, patients - events)[patients > 0] >= MIN_EVENTS_PER_COEFFICIENT * slope_count).all())


def _fit_interaction(overall: Analysis, exposure: str, factor: str) -> Analysis:
    """Fit the interaction of `exposure` with `factor` and, unless it was randomized, that of each covariate too."""
    model, column = overall.model, overall.dataset.column(factor)
    keys: dict[str, Any] = {
        "predictors": list(dict.fromkeys([*model.predictors, factor])),
        **overall.fitted.missing_value_keys,
    }
    if factor == overall.question.centres:
        keys["centres"] = None

    def fit_with(names: list[str]) -> Analysis:
        interactions = [*model.interactions, *((name, factor) for name in names)]
        if overall.question.is_trial and column.missing:  # a level of missing values would be no subgroup
            return with_rows(overall, column.present, interactions=interactions, **keys)
        return overall.changed(interactions=interactions, **keys)

    paired = {name for pair in model.interactions if factor in pair for name in pair}
    covariates = [name for name in overall.result.coding.by_name if name not in (exposure, factor, *paired)]
    if covariates and not is_randomized(overall, exposure) and _can_adjust_separately(overall, factor):
        with suppress(InputError):  # a sparse level within one subgroup leaves the covariates shared
            return fit_with([exposure, *covariates])
    return fit_with([exposure])


@remembered
def _crossed(overall: Analysis, exposure: str, factor: str) -> tuple[Analysis, Analysis]:
    """In all the subgroups, and in those that have an estimate. One with no events would bring on Firth's method for
    the others, and add a degree of freedom to the test."""
    column = overall.dataset.column(factor)
    if factor == exposure or column.kind != "category":
        problem = f"“{factor}” cannot define subgroups."
        raise InputError("wrong_kind", problem, "Choose another category, or cut a number into groups.")
    crossed = _fit_interaction(overall, exposure, factor)
    result = crossed.result
    if exposure not in result.coding.by_name or factor not in result.coding.by_name:
        raise InputError("aliased", f"“{factor}” is constant or repeats another predictor.", "Choose another factor.")
    if _baseline(result, exposure) != _baseline(overall.result, exposure):
        raise InputError(
            "no_such_level",
            f"No patient with a value for “{factor}” has the reference level of “{exposure}”.",
            "Choose another factor, or another reference level.",
        )
    telling = _telling_levels(result, exposure)
    if not result.separation or not 1 < len(telling) < len(result.coding.by_name[factor].levels):
        return crossed, crossed
    kept = np.isin(column.values, [column.position(level) for level in telling])
    return crossed, with_rows(crossed, kept, columns={factor: {"reference": min(telling)}})


def _telling_levels(result: Result, exposure: str) -> set[str]:
    estimated = (effect.where[0] for effect in effects(result, exposure) if effect.estimate)
    return {factor.levels[int(at)] for factor, at in estimated}


def _baseline(result: Result, name: str) -> str | None:
    variable = result.coding.by_name[name]
    return variable.levels[variable.reference] if variable.levels else None


def _within(overall: Analysis, exposure: str, factor: str, scale: Scale) -> Subgroup:
    try:
        (whole, telling), with_risks = _crossed(overall, exposure, factor), scale != "odds_ratio"
    except InputError as error:
        if error.code != "separation":
            raise
        return Subgroup(factor, overall, (), [], None, overall.result.sample.patients, too_sparse(overall, error))
    estimated = {each.label: each for each in comparisons(telling.result, exposure, with_risks, False)}
    own = [
        estimated.get(each.label) or replace(each, effect=replace(each.effect, estimate=None))
        for each in comparisons(whole.result, exposure, False)
    ]
    better = iter(own)
    rows = (each if each.is_reference else next(better).effect for each in effects(whole.result, exposure))
    test = _interaction(telling.result, exposure, factor, scale, own)
    return Subgroup(factor, telling, tuple(rows), own, test, whole.result.sample.patients)


def _interaction(result: Result, exposure: str, factor: str, scale: Scale, own: list[Comparison]) -> TermTest | None:
    """On the scale that is shown: subgroups with one odds ratio differ in their risk differences."""
    if len(_telling_levels(result, exposure)) < 2:
        return None
    if scale == "odds_ratio":
        columns = result.coding.terms.get((exposure, factor))
        return result.joint_tests([columns])[0] if columns else None
    estimated = [comparison.effect for comparison in own if comparison.risks]
    differences = np.kron(np.eye(len(estimated)), [1, -1])  # each effect's risk less its baseline
    first_index, contrasts = dict[float, int](), []
    for index, effect in enumerate(estimated):
        if (first := first_index.setdefault(effect.value, index)) != index:
            contrasts.append(differences[index] - differences[first])
    if not contrasts or not (parts := linearize_effect_risks(result, estimated)):
        return None
    parts = parts if scale == "risk_difference" else list(map(take_logarithm, parts))
    return result.risk_result.wald_test([part.combine(np.array(contrasts)) for part in parts])
