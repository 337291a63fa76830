"""Groups of patients left out in turn, each to test a model that is built on the others."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import logit

from ... import limits
from ...analysis import Analysis, with_rows
from ...common import Array, remembered, tracked
from ...data.checks.identifiers import is_identifier, names_a_group
from ...data.checks.problems import require_settled
from ...data.kinds import as_category
from ...design.centres import allowing_for
from ...errors import Fix, InputError
from ...estimators.imputed import FEWEST_SETS
from ...estimators.result import Result
from ..performance.calibration import calibration_curve
from ..performance.discrimination import discrimination
from ..performance.ranking import rank
from ..prediction.fitted import Cohort, own_patients, risks_in
from ..selection.adoption import SEARCH_KEYS, candidates, search_to_repeat
from ..selection.search import select
from .jackknife import FoldPredictions, compute_limits, compute_performance
from .measures import Tested, Validation, tested

MOST_FOLDS = 20  # more clusters than this are dealt into as many groups


def _built_on(analysis: Analysis, kept: Array) -> Result:
    """With any selection and imputation repeated. Robust errors change no estimate, and so are spared."""
    full = candidates(analysis)
    keys = {
        "cluster": None,
        "imputations": FEWEST_SETS,
        "intervals": "wald",
        "missing": "complete",
    } | full.fitted.missing_value_keys
    fold = with_rows(full, kept, **keys)
    if not (search := search_to_repeat(analysis)):
        return fold.result
    terms = select(fold.changed(**SEARCH_KEYS).fit, search, analysis.model.seed).best.terms
    chosen = fold.result.coding.keeping({name for term in terms for name in term})
    return fold.result.refitted(chosen.with_interactions([(term[0], term[1]) for term in terms if len(term) == 2]))


@remembered
def by_column(analysis: Analysis, name: str) -> dict[str, Tested]:
    """Internal-external validation (Steyerberg and Harrell, 2016)."""
    dataset, patients, groups = analysis.dataset, own_patients(analysis), {}
    require_settled(dataset, dataset.column(name), analysis.plan.data.options(name))
    column, forget = (
        as_category(dataset.column(name)),
        Fix("Leave no groups out", {"sections": {"validation": {"by": None}}}),
    )
    present = np.unique(column.values[patients.used & column.present]).astype(int).tolist()
    if not 1 < len(present) <= limits.LEVELS or (is_identifier(column) and not names_a_group(name)):
        problem = f"“{name}” does not part the patients into 2 to {limits.LEVELS} groups."
        raise InputError("wrong_kind", problem, "Choose a column such as the centre or the year.", [forget])
    if name in analysis.result.coding.by_name and analysis.result.coding.by_name[name].levels:
        problem = f"“{name}” is a predictor, so a model that is built without one of its groups has no risks for it."
        raise InputError(
            "combination",
            problem,
            "Remove it from the predictors, or choose another column.",
            [
                Fix(
                    f"Give each {column.title} a random intercept instead",
                    allowing_for(analysis.plan, name, "random_intercept"),
                ),
                forget,
            ],
        )
    for at in tracked(present, "Leaving each group out"):
        try:
            risks = risks_in(_built_on(analysis, column.values != at), dataset)[patients.used]
        except InputError as error:
            refused = error.again(f"Without {column.title} “{column.levels[at]}”: ")
            refused.fixes = (forget,)
            raise refused from None
        if (own := (column.values[patients.used] == at) & ~np.isnan(risks)).any():
            ranking = rank(risks[own], patients.events[own], patients.trials[own])
            groups[column.levels[at]] = tested(ranking, analysis.model.level)
    return groups


def fold_count(analysis: Analysis) -> int:
    return min(len(pd.unique(analysis.dataset.column(analysis.question.grouping[0]).values)), MOST_FOLDS)


def _predict_by_fold(analysis: Analysis, patients: Cohort, apparent: Array) -> FoldPredictions:
    """Fit the model without each fold. `apparent` (rows,) holds the whole model's risks for `patients`."""
    dataset = analysis.dataset
    cluster = pd.factorize(dataset.column(analysis.question.grouping[0]).values)[0]
    fold = np.random.default_rng(analysis.model.seed).permutation(cluster.max() + 1)[cluster] % MOST_FOLDS
    log_odds = {}
    for index in tracked(np.unique(fold[patients.used]).tolist(), "Leaving each cluster out"):
        with suppress(InputError):  # the fold is counted as unusable
            log_odds[index] = logit(risks_in(_built_on(analysis, fold != index), dataset)[patients.used])
    return FoldPredictions(fold[patients.used], patients.events, patients.trials, logit(apparent), log_odds)


def by_clusters(analysis: Analysis) -> Validation:
    """A resample would share its clusters with the patients who test it, and so flatter even a model of noise."""
    patients, level = own_patients(analysis), analysis.model.level
    apparent = risks_in(analysis.result, analysis.dataset)[patients.used]
    predictions = _predict_by_fold(analysis, patients, apparent)
    if predictions.is_predicted.mean() < 0.5 or len(predictions.tested_folds) < 3:
        problem = "Too few clusters could be predicted from the others, so the model cannot be validated."
        raise InputError("few_clusters", problem, "It needs more clusters, and no predictor that names them.")
    pooled, estimates = compute_performance(predictions, level)
    ranking = rank(apparent, patients.events, patients.trials)
    curve, own = calibration_curve(ranking, level), discrimination(ranking, level)
    left_out = calibration_curve(pooled.ranking, level)
    return Validation(
        auc=estimates.auc,
        brier=estimates.brier,
        slope=None if np.isnan(estimates.slope) else estimates.slope,
        limits=compute_limits(predictions, pooled, estimates, level),
        apparent_auc=own.auc,
        apparent_brier=own.brier,
        curve=curve,
        corrected_curve=np.interp(curve.predicted, left_out.predicted, left_out.observed, np.nan, np.nan)
        if curve and left_out
        else None,
        folds=len(predictions.tested_folds),
        unusable=len(np.unique(predictions.fold)) - len(predictions.fold_log_odds),
    )
