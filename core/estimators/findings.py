"""What the reader of any fitted model must be told."""

from collections.abc import Iterator

import numpy as np

from ..design.coding import Coding
from ..design.defaults import EVENTS_PER_COEFFICIENT
from ..design.model import Model
from ..design.sample import was_matched_on
from ..errors import Finding, Fix, counted, quoted
from ..numerics.separation import Separation
from .estimator import LIKELIHOOD, ROW_FIT
from .fit import Fit
from .inference import chi_squared_p
from .near_separation import near_separation
from .quasi import needs_dispersion
from .result import Result

OVERDISPERSION_P = 0.01
FIRTH = Fix("Use Firth's method", {"method": "firth", "intervals": None})


def aliasing_findings(asked: Coding, result: Result) -> Iterator[Finding]:
    why = "is constant or repeats what earlier predictors say"
    if not result.coding.intercept:
        why += " within the sets that have a case and a control"
    matched_on = [name for name in asked.by_name if was_matched_on(result.sample, name)]
    for name in asked.by_name:
        others = [other for other in asked.by_name if other != name]
        fixes = () if name in result.coding.by_name else (Fix(f"Remove “{name}”", {"predictors": others}),)
        if name in matched_on:
            message = (
                f"“{name}” is the same within each matched set. The matching allows for it, so it has no odds ratio."
            )
            yield Finding("aliased", "note", (name,), message, fixes=fixes)
        elif fixes:
            yield Finding("aliased", "caution", (name,), f"“{name}” {why}, so it is left out.", fixes=fixes)
    if dropped := [each for each in result.coding.aliased_coefficients if not set(each.term) <= set(matched_on)]:
        yield Finding(
            "aliased",
            "caution",
            tuple(dict.fromkeys(name for each in dropped for name in each.term)),
            f"{quoted(each.name for each in dropped)} cannot be estimated and is left out: no patient has that "
            f"combination, or it {why}.",
        )


def model_findings(model: Model, result: Result) -> Iterator[Finding]:
    sample, slopes = result.sample, len(result.estimates) - result.coding.intercept
    yield from _separation_findings(result)
    rarer = sample.rarer_outcome
    if rarer < EVENTS_PER_COEFFICIENT * slopes:
        kind = "event" if rarer == sample.event_count else "non-event"
        yield Finding(
            "few_events",
            "caution",
            (),
            f"{counted(rarer, kind)} for {counted(slopes, 'coefficient')} is fewer than the {EVENTS_PER_COEFFICIENT} "
            "each that reviewers expect. Estimates may be exaggerated.",
            "Keep the predictors that matter most clinically.",
            facts={"events": rarer, "coefficients": slopes},
        )
    yield from result.findings()
    if (
        model.dispersion != "quasi"
        and isinstance(result, Fit)
        and (is_overdispersed(result) or needs_dispersion(result))
    ):
        yield Finding(
            "overdispersion",
            "caution",
            (),
            "The groups vary more than the model allows, so its intervals are too narrow.",
            "Look for a missing term first. If there is none, widen the intervals.",
            (Fix("Use quasi-binomial intervals", {"dispersion": None if needs_dispersion(result) else "quasi"}),),
        )
    if search := model.selected_from:
        message = (
            f"A search kept {len(model.predictors)} of {counted(len(search.predictors), 'candidate')}. Odds ratios are "
            "reported from the model of all candidates; the selected model stands beside it, and serves for prediction."
        )
        yield Finding("after_selection", "note", (), message, fixes=(undo_selection(model),))


def _separation_findings(result: Result) -> Iterator[Finding]:
    if not (separation := any_separation(result)):
        return
    remedy, fixes = (
        "Few patients decide such an estimate, so go by its interval. Merge a sparse level if you can.",
        list[Fix](),
    )
    if not separation.near:
        consequence = "Maximum likelihood has no finite answer, so Firth's method is used."
    elif result.is_penalised:
        consequence = "Maximum likelihood would exaggerate, so Firth's method is used."
    elif result.intervals == "profile":
        consequence = "The estimate is exaggerated, but its profile interval is sound."
        fixes = [Fix("Use Firth's method", {"method": None, "near_separation": None, "intervals": None})]
    else:
        consequence = "The estimate is exaggerated, and its interval and p-value are not to be trusted."
        remedy = "Merge a sparse level with another, or remove the term."
        fixes = [Fix("Use profile intervals", {"intervals": "profile"}), FIRTH]
        if clusters := result.estimator.question.cluster:
            fixes.append(Fix("Use a random intercept instead", {"cluster": None, "random_intercept": clusters}))
    code, message = (
        "near_separation" if separation.near else "separation",
        f"The data are {separation.word}: {separation.cause}.",
    )
    if separation.columns == (result.estimator.question.centres,):  # no reported estimate rests on few patients
        yield Finding(code, "note", separation.columns, f"{message} {consequence}")
        return
    yield Finding(code, "caution", separation.columns, f"{message} {consequence}", remedy, tuple(fixes))


def any_separation(result: Result) -> Separation | None:
    """What led to Firth's method, or would have, had the analysis allowed it."""
    return result.separation or (None if result.is_penalised else near_separation(result.parts[0]))


def is_overdispersed(fit: Fit) -> bool:
    """Pearson's χ² follows its law only where groups expect a few of each outcome, so the others are set aside."""
    if fit.sample.layout != "groups" or not fit.provides(ROW_FIT, LIKELIHOOD) or fit.residual_df < 1:
        return False
    filled = fit.sample.trials * np.minimum(fit.p, 1 - fit.p) >= 0.5
    filled &= fit.sample.trials > 1
    df = filled.sum() * fit.residual_df / len(filled)
    return bool(df > 0 and chi_squared_p((fit.pearson_residuals[filled] ** 2).sum(), df) < OVERDISPERSION_P)


def undo_selection(model: Model) -> Fix:
    """Back to every term that the selection chose from, and any added since."""
    return Fix("Go back to all the candidates", model.restore_candidates())
