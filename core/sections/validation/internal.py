"""Internal validation of all that was done to build the model."""

from ...analysis import Analysis
from ...common import remembered
from ...estimators.estimator import REFIT, RISK, UNWEIGHTED
from ...estimators.imputed import FEWEST_SETS
from ..cost import fitting, refits
from ..selection.adoption import candidates
from ..selection.search import search_seconds
from .bootstrap import bootstrap
from .in_turn import by_clusters, fold_count
from .measures import Validation

VALIDATING = frozenset({RISK, UNWEIGHTED})
RESAMPLED_ROWS = 5_000_000  # optimism varies less in a larger study, so fewer resamples give the same precision
REPLICATE_SECONDS_PER_ROW = 4e-7  # to measure one jackknife replicate, of which each fold has two


def usual_resamples(analysis: Analysis) -> int:
    most, budget = (500, RESAMPLED_ROWS) if analysis.result.provides(REFIT) else (200, RESAMPLED_ROWS // 10)
    return analysis.model.resamples or max(20, min(most, 10 * (budget // analysis.result.sample.patients // 10)))


def validate(analysis: Analysis, resamples: int) -> Validation:
    return _validated(analysis, 0 if analysis.result.is_clustered else resamples)


@remembered
def _validated(analysis: Analysis, resamples: int) -> Validation:
    return bootstrap(analysis, resamples) if resamples else by_clusters(analysis)


def fold_seconds(analysis: Analysis) -> float:
    return 0.005 + fitting(analysis.dataset, analysis.plan.changed(imputations=FEWEST_SETS))


def validation_seconds(analysis: Analysis, resamples: int) -> float:
    if analysis.result.is_clustered:
        replicate_seconds = 1.5e-3 + REPLICATE_SECONDS_PER_ROW * len(analysis.result.sample.events)
        return fold_count(analysis) * (fold_seconds(analysis) + 2 * replicate_seconds)
    if not analysis.result.provides(REFIT):  # the whole analysis is then run again
        return resamples * fold_seconds(analysis) / 2
    repeated = analysis.model.selected_from
    return refits(analysis, 2 * resamples) + (
        search_seconds(candidates(analysis), repeated, resamples) if repeated else 0
    )
