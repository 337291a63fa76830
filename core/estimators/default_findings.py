"""What each default did, in one line with the change that turns it off; and what one that is off would do."""

from collections.abc import Iterable, Iterator, Mapping

from ..data.dataset import Dataset
from ..design.defaults import choose_cluster_means, choose_confounder_splines
from ..design.outcome import Counts
from ..design.plan import Plan
from ..errors import Finding, Fix, listed
from .fitting import OFF_VALUES, DefaultKey, FittedPlan

APPLIED_CODE = "default_applied"
OFF_LABELS: dict[DefaultKey, str] = {
    "missing": "Use complete cases",
    "confounder_shape": "Use straight lines",
    "cluster_means": "Leave the means out",
    "dispersion": "Use binomial intervals",
}
FAILURES: dict[DefaultKey, str] = {
    "missing": "patients with a missing predictor are left out",
    "confounder_shape": "numeric confounders enter as straight lines",
    "cluster_means": "the model has no cluster means",
    "dispersion": "the intervals do not allow for overdispersion",
}


def list_default_findings(dataset: Dataset, fitted: FittedPlan) -> Iterator[Finding]:
    """Yield a note for each default that changed the model, and a caution for any that could not be applied."""
    for key in fitted.applied:
        columns, message, facts = _describe_default(dataset, fitted, key)
        if columns or key == "dispersion":  # else its predictors were aliased, and have left the model
            fix = Fix(OFF_LABELS[key], {key: OFF_VALUES[key]})
            yield Finding(APPLIED_CODE, "note", columns, message, fixes=(fix,), facts={"key": key, **facts})
    if fitted.failure:
        keys, reason = fitted.failure
        message = f"The default model could not be fitted, so {listed(FAILURES[key] for key in keys)}. {reason}"
        yield Finding("default_failed", "caution", (), message, facts={"keys": keys})


def _describe_default(
    dataset: Dataset, fitted: FittedPlan, key: DefaultKey
) -> tuple[tuple[str, ...], str, Mapping[str, object]]:
    """Return the columns that the default `key` concerns, what it did, and the numbers in that message."""
    result = fitted.result
    if key == "missing":
        missing = fitted.missing_values
        assert missing
        titles = _format_titles(dataset, missing.by_column, "or")
        action = "imputed" if missing.method == "impute" else "marked as missing, so that nobody is left out"
        message = f"{result.counted(missing.lost_patients)} lacked {titles}; those values were {action}."
        return tuple(missing.by_column), message, {"patients": missing.lost_patients, "method": missing.method}
    if key == "confounder_shape":
        knots = {name: count for name, count in fitted.default_knots.items() if count and name in result.coding.by_name}
        shape = "curves (splines)" if len(knots) > 1 else "a curve (spline)"
        return tuple(knots), f"The model adjusts for {_format_titles(dataset, knots)} as {shape}.", {"knots": knots}
    if key == "cluster_means":
        names = result.coding.cluster_means
        cluster = dataset.column(fitted.plan.question.grouping[0]).title
        means = f"{'mean' if len(names) == 1 else 'means'} of {_format_titles(dataset, names)}"
        message = f"Comparisons are within each {cluster}, since the model adjusts for its {means}."
        return names, message, {}
    dispersion = result.parts[0].dispersion
    message = (
        f"The groups vary {dispersion:,.1f} times as much as chance allows, so the intervals are widened to match."
    )
    return (), message, {"dispersion": dispersion}


def _format_titles(dataset: Dataset, names: Iterable[str], conjunction: str = "and") -> str:
    titles = listed((dataset.column(name).title for name in names), 4)
    return f" {conjunction} ".join(titles.rsplit(" and ", 1)) if len(tuple(names)) > 1 else titles


def make_missing_values_fix(plan: Plan, fitted: FittedPlan) -> Fix | None:
    """Return the remedy that keeps the patients who lack a predictor: the default, wherever that would keep them."""
    if not (missing := fitted.missing_values) or fitted.plan.model.missing != "complete" or fitted.failure:
        return None
    label = "Impute the missing values" if missing.method == "impute" else "Keep them, with a missing indicator"
    is_default = missing.is_material and not missing.mostly_missing and plan.model.missing != "auto"
    return Fix(label, {"missing": None if is_default else missing.method})


def list_disabled_defaults(dataset: Dataset, plan: Plan, counts: Counts, fitted: FittedPlan) -> Iterator[Finding]:
    """Yield, with the change that restores it, each default that `plan` turns off and that would add terms."""
    sample, coding = fitted.result.sample, fitted.result.coding
    if plan.model.confounder_shape == "linear":
        confounders = choose_confounder_splines(dataset, plan, counts, sample, coding, {})
        if names := tuple(name for name, variable in confounders.items() if variable.knots):
            message = (
                f"By default the model would adjust for a curve in {_format_titles(dataset, names)}, since a straight "
                "line can leave confounding."
            )
            fix = Fix("Use splines for the confounders", {"confounder_shape": None})
            yield Finding("confounder_shape", "note", names, message, fixes=(fix,))
    if not plan.model.cluster_means and (names := choose_cluster_means(plan, sample, coding)):
        message = (
            f"By default the model would hold the cluster mean of {_format_titles(dataset, names)}, since differences "
            "between clusters can confound it."
        )
        fix = Fix("Add the cluster means", {"cluster_means": None})
        yield Finding("cluster_means", "note", names, message, fixes=(fix,))
