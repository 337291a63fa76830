"""Fitting a plan: its defaults are resolved on the data, and each that was applied or turned off is recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..common import Array
from ..data.dataset import Dataset
from ..design.coding import Coding
from ..design.defaults import (
    MissingValues,
    check_mostly_missing,
    choose_cluster_means,
    choose_confounder_splines,
    count_missing_values,
)
from ..design.outcome import Counts
from ..design.plan import Plan
from ..design.rows import check_columns, sample_and_coding
from ..errors import InputError
from .quasi import needs_dispersion
from .registry import estimator_for, has_estimator
from .result import Result

DefaultKey = Literal["missing", "confounder_shape", "cluster_means", "dispersion"]
OFF_VALUES: dict[DefaultKey, Any] = {
    "missing": "complete",
    "confounder_shape": "linear",
    "cluster_means": False,
    "dispersion": "binomial",
}
# The codes of the refusals that a default can cause by itself.
AVOIDABLE_ERRORS = {"limit", "imputation", "separation", "not_converged", "lone_cluster", "few_clusters"}


@dataclass(frozen=True, eq=False)
class FittedPlan:
    plan: Plan  # with no “auto” left in `missing` or `dispersion`
    coding: Coding  # before aliased columns were dropped
    result: Result
    used: Array  # (rows of the dataset,) whether each is in the model
    missing_values: MissingValues | None  # None if there are none, or if the design cannot fill them in
    default_knots: Mapping[str, int]  # of each confounder that `confounder_shape` governs; 0 for a line
    applied: tuple[DefaultKey, ...]  # the defaults that changed the model
    failure: tuple[tuple[DefaultKey, ...], str] | None = None  # defaults that had to be turned off, and the reason

    @property
    def missing_value_keys(self) -> dict[str, str]:
        """The changes that make a refit fill in missing values if this fit does, however few it has."""
        return {} if self.plan.model.missing == "complete" else {"missing": self.plan.model.missing}

    @property
    def fill_action(self) -> str:
        """What was done to the missing predictors, as a past participle."""
        return "imputed" if self.plan.model.missing == "impute" else "marked as missing"

    @property
    def complete_case_count(self) -> int | None:
        """The patients who needed no imputation; None unless the fit is imputed."""
        missing = self.missing_values
        return missing.patients - missing.lost_patients if missing and len(self.result.parts) > 1 else None

    @property
    def diagnostic_keys(self) -> dict[str, Any]:
        """The changes that give the single binomial fit, which the checks of fit describe."""
        return {"dispersion": "binomial"} if self.plan.model.dispersion == "quasi" else {}

    @property
    def prediction_keys(self) -> dict[str, Any]:
        """The changes that leave out the terms that are not known of a new patient, but for the centres."""
        if self.plan.model.missing != "indicator":
            return {"cluster_means": False} if self.result.coding.has_nuisance else {}
        can_impute = has_estimator(self.plan.changed(missing="impute"), self.result.sample.layout)
        return {"cluster_means": False, "missing": "impute" if can_impute else "complete"}


def fit_plan(
    dataset: Dataset, plan: Plan, counts: Counts, inherited_knots: Mapping[str, int] | None = None
) -> FittedPlan:
    """Fit `plan` with its defaults resolved. A default that makes the fit impossible is turned off, and recorded.

    inherited_knots: `default_knots` of the analysis that this one refits. A refit asks no question about its data.
    """
    estimator_for(plan, counts.layout)  # an invalid combination is refused before any question about the data
    check_columns(dataset, plan, counts)
    missing = count_missing_values(dataset, plan, counts)
    if missing and not has_estimator(plan.changed(missing=missing.method), counts.layout):
        missing = None
    if missing and plan.model.missing == "auto" and inherited_knots is None:
        check_mostly_missing(plan, missing)
    applied = list[DefaultKey]()
    try:
        return _fit_with_defaults(dataset, plan, counts, missing, inherited_knots or {}, applied)
    except InputError as error:
        if error.code not in AVOIDABLE_ERRORS:
            raise
        # Adjustments of the terms give way first, since leaving patients out can bias the estimates more.
        adjustments = tuple(key for key in applied if key != "missing")
        for keys in filter(None, dict.fromkeys([adjustments, tuple(applied)])):
            simpler = plan.changed(**{key: OFF_VALUES[key] for key in keys})
            try:
                fitted = _fit_with_defaults(dataset, simpler, counts, missing, inherited_knots or {}, [])
            except InputError:
                continue
            return replace(fitted, failure=(keys, error.problem))
        raise


def _fit_with_defaults(
    dataset: Dataset,
    plan: Plan,
    counts: Counts,
    missing: MissingValues | None,
    inherited_knots: Mapping[str, int],
    applied: list[DefaultKey],
) -> FittedPlan:
    """`applied` receives the key of each default as it is applied, so that the caller has them if the fit fails."""
    choices: dict[str, Any] = {}
    if plan.model.missing == "auto":
        choices["missing"] = missing.method if missing and missing.is_material else "complete"
        applied += ["missing"] if choices["missing"] != "complete" else []
    if plan.model.dispersion == "auto":
        choices["dispersion"] = "binomial"
    resolved = _replace_model(plan, choices)
    sample, coding, used = sample_and_coding(dataset, resolved, counts)
    confounders = {}
    if plan.model.confounder_shape == "spline":
        confounders = choose_confounder_splines(dataset, resolved, counts, sample, coding, inherited_knots)
    if any(variable.knots for variable in confounders.values()):
        coding = coding.with_fields(variables=tuple((coding.by_name | confounders).values()))
        applied.append("confounder_shape")
    if plan.model.cluster_means and (averaged := choose_cluster_means(plan, sample, coding)):
        coding = coding.with_fields(cluster_means=averaged)
        applied.append("cluster_means")
    result = estimator_for(resolved, counts.layout).estimate(sample, coding)
    if plan.model.dispersion == "auto" and needs_dispersion(result):
        resolved = _replace_model(resolved, {"dispersion": "quasi"})
        applied.append("dispersion")
        result = estimator_for(resolved, counts.layout).estimate(sample, coding)
    default_knots = {name: len(variable.knots) for name, variable in confounders.items()}
    return FittedPlan(resolved, coding, result, used, missing, default_knots, tuple(applied))


def _replace_model(plan: Plan, choices: Mapping[str, Any]) -> Plan:
    """Return `plan` with valid `choices` in its model, without the cost of validating the whole plan again."""
    return plan.model_copy(update={"model": plan.model.model_copy(update=choices)})
