"""Each model of each outcome, on the rows of that outcome's main model."""

from dataclasses import dataclass

import numpy as np

from ...analysis import Analysis, with_rows
from ...common import remembered, tracked
from ...design.further import MAIN, NamedModel
from ...design.question import Outcome
from ...errors import Fix, InputError, corrects_data, listed
from ...estimators.effects import effects
from ...estimators.estimator import RISK
from ...estimators.result import Result
from ...present.prose import memoize_labeled, mid
from ..exposure.allocation import all_events, arms
from ..terms import overall_test

CRUDE = ""  # no named model can have it


@dataclass(frozen=True, eq=False)
class Fitted:
    key: str  # in the JSON
    title: str
    analysis: Analysis  # whose outcome and rows it has
    result: Result


@dataclass(frozen=True, eq=False)
class OutcomeModels:
    column: str
    title: str
    analysis: Analysis | None  # None if it has no estimate
    models: list[Fitted]  # the main one last
    why_none: str = ""  # after its title


@remembered
def of_outcome(analysis: Analysis, with_named: bool = True) -> OutcomeModels:
    """An exposure's crude model comes first, unless another model is that one."""
    main, exposure = analysis.result, analysis.question.exposure
    named = analysis.plan.further.models if with_named else ()
    models = [Fitted(each.name, each.name, *_fitted(analysis, each)) for each in named]
    is_crude = bool(exposure) and len(main.coding.variables) == 1
    models.append(
        Fitted(
            MAIN,
            main.crude_label if is_crude else "Main model" if named or not exposure else "Adjusted",
            analysis,
            main,
        )
    )
    if exposure and all(len(each.result.coding.variables) > 1 for each in models):
        models.insert(0, Fitted(CRUDE, main.crude_label, analysis, crude_model(main, exposure)))
    column = analysis.question.outcome_columns[0]
    return OutcomeModels(column, analysis.event_noun, analysis, models)


@remembered
def crude_model(result: Result, name: str) -> Result:
    return result.refitted(result.coding.keeping([name]))


def _fitted(analysis: Analysis, model: NamedModel) -> tuple[Analysis, Result]:
    result, exposure = analysis.result, analysis.question.exposure
    others = [each for each in analysis.plan.further.models if each is not model]
    remove = Fix(f"Remove {model.name}", {"models": others})
    if exposure and exposure not in model.predictors:
        models = [
            each.model_copy(update={"predictors": tuple(dict.fromkeys([exposure, *each.predictors]))})
            for each in analysis.plan.further.models
        ]
        fixes = [Fix(f"Put “{exposure}” in every model", {"models": models}), remove]
        raise InputError("no_exposure", f"{model.name} does not hold the exposure.", "Add it there.", fixes)
    try:
        model = model.drop_predictor(centres) if (centres := analysis.question.centres) else model
        pairs = model.pairs(analysis.model)
        if set(model.predictors) <= set(result.coding.by_name):  # which also keeps any imputed sets
            coding = result.coding.keeping(model.predictors).with_interactions(pairs)
            return analysis, result if coding == result.coding else result.refitted(coding)
        keys = {"predictors": model.predictors, "interactions": pairs}
        larger = with_rows(analysis, analysis.analysed_rows(), **keys, **analysis.fitted.missing_value_keys)
        return larger, larger.result
    except InputError as error:
        raise _of_part(error, f"In {model.name}: ", remove) from None


@memoize_labeled
def all_models(analysis: Analysis) -> list[OutcomeModels]:
    """The primary outcome first."""
    outcomes = tracked(analysis.plan.further.outcomes, "Fitting each outcome")
    return [of_outcome(analysis), *(_secondary(analysis, each) for each in outcomes)]


def _secondary(analysis: Analysis, outcome: Outcome) -> OutcomeModels:
    name, outcomes = outcome.columns[0], analysis.plan.further.outcomes
    title = analysis.dataset.column(name).title
    remove = Fix(f"Remove the outcome {title}", {"outcomes": [each for each in outcomes if each != outcome]})
    if name == analysis.question.outcome_columns[0]:
        raise InputError("invalid", f"“{name}” is both the primary and a further outcome.", "Keep one.", [remove])
    if RISK not in analysis.result.estimator.provided:
        problem = "Cases and controls were chosen by the primary outcome, which would bias the estimates for any other."
        raise InputError(
            "combination", problem, "Remove the further outcomes.", [Fix("Remove them", {"outcomes": None})]
        )
    try:
        return of_outcome(analysis.with_outcome(outcome))
    except InputError as error:
        if error.code == "one_outcome":
            return OutcomeModels(name, title, None, [], f"was the same in all {analysis.result.subjects}")
        if error.code == "separation":  # one rare outcome must not cost the user the others
            counts = f"occurred in {all_events(groups)}, but " if (groups := arms(analysis, name)) else ""
            why = f"{counts}had no finite estimate, as {too_sparse(analysis, error)}"
            return OutcomeModels(name, title, None, [], why)
        refused = _of_part(error, f"For the outcome {title}: ", remove)
        if error.code == "which_event":
            answers = (fix for fix in error.fixes if set(fix.changes["outcome"]) == {"event"})
            refused.fixes = (*(_answer(fix, outcome, outcomes) for fix in answers), remove)
        raise refused from None


def too_sparse(analysis: Analysis, separated: InputError) -> str:
    by = listed(mid(analysis.dataset.column(name).title) for name in separated.facts.get("columns", ()))
    reason = f"Firth's method is not valid with {analysis.result.parts[0].estimator.name}"
    if analysis.allows(method="firth"):
        reason = "maximum likelihood was asked for" if by else "the variance between clusters was infinite"
    return f"the data were separated{f' by {by}' * bool(by)}, and {reason}"


def _answer(fix: Fix, outcome: Outcome, outcomes: tuple[Outcome, ...]) -> Fix:
    chosen = outcome.model_copy(update=fix.changes["outcome"])
    return Fix(fix.label, {"outcomes": [chosen if each == outcome else each for each in outcomes]})


def _of_part(error: InputError, lead: str, remove: Fix) -> InputError:
    refused = error.again(lead)
    refused.fixes = (*filter(corrects_data, error.fixes), remove)
    return refused


def holm(analysis: Analysis) -> dict[str, float]:
    """Holm's (1979) adjusted p-value of the exposure in each further outcome's main model, if that is asked for."""
    exposure = analysis.question.exposure
    if not exposure or not analysis.plan.further.holm:
        return {}
    own = {each.column: each.analysis and _p(each.analysis.result, exposure) for each in all_models(analysis)[1:]}
    # An outcome with no test still counts among those that were looked at.
    tested = sorted((p, name) for name, p in own.items() if isinstance(p, float))
    adjusted = np.maximum.accumulate([(len(own) - rank) * p for rank, (p, _) in enumerate(tested)]).clip(max=1)
    return {name: float(p) for (_, name), p in zip(tested, adjusted, strict=True)}


def _p(result: Result, exposure: str) -> float | None:
    """That of its one estimate, so that the two cannot differ in method; or else of the exposure as a whole."""
    columns = result.coding.involving([exposure])
    if len(columns) > 1:
        return overall_test(result, (exposure,)).p
    estimate = effects(result, exposure)[-1].estimate
    return estimate.p if estimate else None
