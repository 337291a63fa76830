"""Making a selected model the analysis, and finding the way back to what it was selected from."""

from typing import Any

from ...analysis import Analysis
from ...common import remembered
from ...design.model import SelectionOptions
from ...errors import InputError
from ..compare.rivals import COMPARING
from .search import Selection, Term, select

# A search needs a likelihood, so it runs on the complete cases and without the design's clusters or weights.
SEARCH_KEYS: dict[str, Any] = {"missing": "complete"} | dict.fromkeys(
    ("method", "cluster", "random_intercept", "weights", "sampling_strata")
)


def adoption(analysis: Analysis, options: SelectionOptions, selection: Selection) -> dict[str, Any]:
    """The changes to the plan that make the selected model the analysis."""
    plan = analysis.plan
    terms = selection.best.terms
    return {
        "predictors": [name for name in plan.model.predictors if any(name in term for term in terms)],
        "interactions": [term for term in terms if len(term) == 2],
        "selected_from": {
            **options.model_dump(),
            "predictors": plan.model.predictors,
            "interactions": plan.model.interactions,
        },
    }


@remembered
def selected_now(analysis: Analysis) -> tuple[Term, ...] | None:
    """What the adopted search chooses today, if it can still be run. The data or the model may have changed since."""
    used = analysis.model.selected_from
    assert used
    options = SelectionOptions(method=used.method, criterion=used.criterion, forced=used.forced)
    try:
        full = analysis.changed(predictors=used.predictors, interactions=used.interactions, **SEARCH_KEYS)
        full.require(COMPARING, "Selection")
        return select(full.fit, options, analysis.model.seed).best.terms
    except InputError:
        return None


def candidates(analysis: Analysis) -> Analysis:
    """The model with every term that a selection chose from, and any added since."""
    return analysis.all_candidates


def search_to_repeat(analysis: Analysis) -> SelectionOptions | None:
    """The adopted search, with any predictor that was added since forced in."""
    if not (used := analysis.model.selected_from):
        return None
    added = [name for name in analysis.model.predictors if name not in used.predictors]
    return SelectionOptions(method=used.method, criterion=used.criterion, forced=(*used.forced, *added))
