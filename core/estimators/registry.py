"""Every estimator, and which one a plan asks for."""

from collections.abc import Iterable

from ..common import registered
from ..design.outcome import Layout
from ..design.plan import Plan
from ..errors import Fix, InputError, listed, quoted
from .estimator import Estimator

# The first that is asked for is used.
ESTIMATORS: tuple[type[Estimator], ...] = registered(
    __package__,
    "imputed:Imputed",
    "matched:Matched",
    "survey:Weighted",
    "mixed:Mixed",
    "clustered:Clustered",
    "quasi:Quasi",
    "firth:Automatic",
    "glm:MaximumLikelihood",
    "firth:Firth",
)
METHODS = {kind.method: kind for kind in ESTIMATORS if kind.key == "method"}
LAYOUT_NAMES = {"patients": "a row for each patient", "groups": "grouped counts", "frequencies": "a frequency table"}


def asked_for(plan: Plan) -> list[type[Estimator]]:
    if plan.model.method not in METHODS:
        problem = f"No method is called “{plan.model.method}”."
        raise InputError("invalid", problem, f"Choose among {quoted(METHODS)}.", keys=["method"])
    return [kind for kind in ESTIMATORS if kind.is_asked(plan)]


def estimator_for(plan: Plan, layout: Layout) -> Estimator:
    """A combination that the estimator does not accept is refused by name, never approximated."""
    kind, *others = asked_for(plan)
    choices = _choices(plan, others)
    clashes = [((kind.key, kind.name), choice) for choice in choices.items() if choice[0] not in kind.accepts]
    if {"link", "design"} <= set(choices):  # only an odds ratio survives sampling by the outcome
        clashes.append((("link", choices["link"]), ("design", choices["design"])))
    for (own_key, own), (key, other) in clashes:
        fixes = [_turning_off(key, other), _turning_off(own_key, own)]
        problem = f"The combination of {own} and {other} is not valid here."
        raise InputError("combination", problem, "Turn one of them off.", fixes, keys=(own_key, key))
    if layout not in kind.layouts:
        problem = (
            f"{kind.name.capitalize()} can only be used with {listed(LAYOUT_NAMES[each] for each in kind.layouts)}."
        )
        raise InputError("combination", problem, "Turn it off.", [kind.turning_off()], keys=[kind.key])
    if plan.model.missing == "indicator" and not plan.question.is_trial:
        problem = "Missing indicators are valid only for the baseline covariates of a randomised trial."
        fixes = [Fix("Treat missing values by the default", {"missing": None})]
        raise InputError("combination", problem, "Use imputation or complete cases.", fixes, keys=["missing", "design"])
    inner = estimator_for(plan.changed(**kind.turning_off().changes), layout) if kind.wraps else None
    return kind(plan.question, plan.model, inner)


def _turning_off(key: str, words: str) -> Fix:
    return next(
        (kind.turning_off() for kind in ESTIMATORS if kind.key == key != "method"),
        Fix(f"Turn off {words}", {key: None}),
    )


def has_estimator(plan: Plan, layout: Layout) -> bool:
    try:
        return bool(estimator_for(plan, layout))
    except InputError:
        return False


def departures(plan: Plan) -> dict[str, str]:
    """By key, the words for each choice that departs from a plain fit."""
    choices = _choices(plan, (kind for kind in ESTIMATORS if kind.is_asked(plan)))
    if plan.model.missing == "indicator":
        choices["missing"] = "missing indicators"
    if plan.question.centres:
        choices["centres"] = "centres as a category"
    if plan.model.selected_from:
        choices["selected_from"] = "an adopted selection"
    return {key: words for key, words in choices.items() if key != "cluster" or "weights" not in choices}


def _choices(plan: Plan, others: Iterable[type[Estimator]]) -> dict[str, str]:
    model = plan.model
    options = (
        ("intervals", "profile intervals", model.intervals == "profile"),
        ("link", f"the {model.link} link", model.link != "logit"),
        ("design", "a case-control design", plan.question.design == "case_control"),
    )
    named = {kind.key: kind.name for kind in others if kind.key != "method" or kind.method not in ("auto", "ml")}
    return named | {key: words for key, words, is_chosen in options if is_chosen}
