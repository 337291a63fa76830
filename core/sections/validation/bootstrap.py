"""Bootstrap optimism (Harrell, Lee and Mark, 1996): refit on each resample, then test on the original patients."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from ...analysis import Analysis
from ...common import Array, report_progress, tracked
from ...design.matrix import Design, independent_columns
from ...design.resampling import bootstrap_weights, resampled
from ...design.sample import Sample
from ...errors import InputError
from ...estimators.estimator import REFIT
from ...estimators.fit import Fit
from ...estimators.glm import null_solution
from ...estimators.inference import critical_value
from ...estimators.result import Result
from ...numerics.firth import refit_intercepts
from ...numerics.imputation import imputed_sets
from ...numerics.likelihood import Binomial, Recalibration, probability
from ...numerics.newton import newton, restricted_starts
from ...numerics.separation import overlap_is_proven
from ..performance.calibration import Curve, calibration_curve, curve_columns
from ..performance.discrimination import auc, discrimination
from ..performance.ranking import ranked_sets
from ..prediction.fitted import values_in
from ..pseudo_r2 import brier_score
from ..selection.adoption import candidates, search_to_repeat
from ..selection.search import Space, select_in_each
from .measures import WIDENING, Validation

# For the curves, predictions are counted on one grid, so that all resamples share their columns and are one batch.
CURVE_BINS = 48
CURVE_RESAMPLES = 200
SETS_IN_A_RESAMPLE = 3


@dataclass(frozen=True, eq=False)
class Batch:
    """Some resamples' models, on rows of which each counts in its own resample, in the original patients, or both."""

    eta: Array  # (resamples, rows)
    own: tuple[Array, Array]  # events and trials, (resamples, rows)
    original: tuple[Array, Array]  # (rows,)


def bootstrap(analysis: Analysis, resamples: int) -> Validation:
    tally, selection, link = Counter[str](), search_to_repeat(analysis), analysis.result.link
    ranking, level = ranked_sets(analysis.result), analysis.result.level
    curve, gains, slopes, curves = calibration_curve(ranking, level), list[Array](), list[Array](), list[Array]()
    for batch in (_batches if candidates(analysis).result.provides(REFIT) else _imputed_batches)(
        analysis, resamples, tally
    ):
        eta, p, counts = batch.eta, probability(link, batch.eta), (batch.own, batch.original)
        own, original = _by_rank(eta, counts)
        gain = auc(own[0], own[1] - own[0]) - auc(original[0], original[1] - original[0])
        gains.append(np.column_stack([gain, brier_score(*batch.own, p) - brier_score(*batch.original, p)]))
        slopes.append(_slopes(Recalibration(eta, *batch.original, link)))
        if curve and sum(map(len, curves)) < CURVE_RESAMPLES:
            curves.append(_curve_optimism(curve, (eta if link == "logit" else logit(p))[:CURVE_RESAMPLES], counts))
    if (used := sum(map(len, gains))) < resamples / 2:
        problem = "Most resamples had too few events to fit, so the model cannot be validated."
        raise InputError("few_events", problem, "It needs more events.")
    apparent, optimism, tested = discrimination(ranking, level), np.concatenate(gains), np.concatenate(slopes)
    corrected = np.array([apparent.auc, apparent.brier]) - optimism.mean(axis=0)
    # How far the optimism of one study strays from its mean is how far a corrected measure strays from the truth.
    margins = WIDENING * critical_value(level) * optimism.std(axis=0, ddof=1)
    ends = np.clip([corrected - margins, corrected + margins], 0, 1).T.tolist()
    limits = {name: (low, high) for name, (low, high) in zip(("auc", "brier"), ends, strict=True)}
    if has_slope := len(tested) >= used / 2:
        spread = np.quantile(tested - tested.mean(), [(1 - level) / 2, (1 + level) / 2])
        low, high = (tested.mean() + WIDENING * spread).tolist()
        limits["slope"] = low, high
    return Validation(
        auc=float(corrected[0]),
        brier=float(corrected[1]),
        slope=float(tested.mean()) if has_slope else None,
        limits=limits,
        apparent_auc=apparent.auc,
        apparent_brier=apparent.brier,
        curve=curve,
        corrected_curve=np.clip(curve.observed - np.concatenate(curves).mean(axis=0), 0, 1) if curve else None,
        selection=selection,
        resamples=used,
        separated=tally["separated"],
        lost_level=tally["lost"],
        unusable=resamples - used,
    )


def _is_always_penalized(analysis: Analysis, full: Result) -> bool:
    """Resamples of nearly separated data are nearly separated too, and are fitted as the analysis would fit them."""
    return full.is_penalised and (not full.separation or full.separation.near or analysis.model.method != "auto")


def _batches(analysis: Analysis, resamples: int, tally: Counter[str]) -> Iterator[Batch]:
    """If the model was adopted from a selection, the search is repeated."""
    full, selection, done = candidates(analysis).fit, search_to_repeat(analysis), 0
    firth = _is_always_penalized(analysis, full)
    design = resampled(full.design)
    sample, likelihood = design.sample, Binomial.of(design, full.link)
    space = Space(design, full.link, selection, full.dispersion) if selection else None
    for weights in bootstrap_weights(sample, resamples, analysis.model.seed):
        report_progress("Resampling", done / resamples)
        usable = (weights @ sample.events > 0) & (weights @ (sample.trials - sample.events) > 0)
        weights = weights if usable.all() else weights[usable]
        free = space.free(select_in_each(space, weights, done, resamples)) if space else None
        done += len(usable)
        if not len(weights):
            continue
        batch = replace(likelihood, weights=weights)
        beta, converged = _refit_resamples(full, design, batch, free, firth, tally)
        if not converged.all():
            beta, batch = beta[converged], replace(likelihood, weights=weights[converged])
        yield Batch(beta @ design.x.T, batch.weighted_counts, likelihood.weighted_counts)


def _imputed_batches(analysis: Analysis, resamples: int, tally: Counter[str]) -> Iterator[Batch]:
    """Each resample is imputed afresh, and its model is tested on one of the study's own completed sets.

    An adopted search is repeated on each resample's complete cases, as it was run on the study's.
    """
    full, selection = candidates(analysis).result, search_to_repeat(analysis)
    parts, firth, random = full.parts, _is_always_penalized(analysis, full), np.random.default_rng(analysis.model.seed)
    first, rows = parts[0], len(parts[0].sample.events)
    observed = values_in(first.coding, analysis.dataset)
    sample = replace(first.sample, values={name: own[first.sample.positions] for name, own in observed.items()})

    is_complete = ~np.any([np.isnan(values) for values in sample.values.values()], axis=0)
    space = Space(first.design, first.link, selection) if selection else None

    def columns(completed: Sample) -> Array:
        return first.coding.matrix(completed.values) @ first.design.to_units

    for number in tracked(range(resamples), "Resampling and imputing"):
        drawn = sample.take(indices := random.integers(rows, size=rows))
        if not 0 < drawn.events.sum() < rows:
            continue
        try:
            weights = (np.bincount(indices, minlength=rows) * is_complete)[None].astype(float)
            free = space.free(select_in_each(space, weights, number, resamples)) if space else None
            sets = list(islice(imputed_sets(drawn, first.coding, int(random.integers(2**32))), SETS_IN_A_RESAMPLE))
        except InputError:  # it holds too few values of some predictor, and is counted as unusable
            continue
        # One fit to the stacked sets is all but the mean of their fits.
        x, events = np.vstack(list(map(columns, sets))), np.tile(drawn.events, len(sets))
        stacked = Binomial(x, events / len(sets), np.full(len(x), 1 / len(sets)), first.link)
        beta, converged = _refit_resamples(
            first, first.design, replace(stacked, weights=np.ones((1, len(x)))), free, firth, tally
        )
        if converged[0]:
            test, unused = parts[number % len(parts)].sample, np.zeros(len(x))
            own = (np.append(each, np.zeros(rows))[None] for each in (stacked.events, stacked.trials))
            original = np.append(unused, test.events), np.append(unused, test.trials)
            yield Batch(beta @ np.vstack([x, columns(test)]).T, (next(own), next(own)), original)


def _refit_resamples(
    full: Fit, design: Design, batch: Binomial, free: Array | None, firth: bool, tally: Counter[str]
) -> tuple[Array, Array]:
    """Fit each resample as the analysis would: without the columns that it has lost, and by Firth's method if
    separated."""
    start = full.solution if free is None else restricted_starts(full.solution, full.information, free)
    first, (events, trials) = newton(batch, start, free=free, tolerance=0.02), batch.weighted_counts
    beta, converged = first.beta, first.converged
    troubled = np.flatnonzero(~overlap_is_proven(batch.x, first, 0.4, trials) | firth)
    groups: dict[bytes, list[int]] = {}
    for at in troubled.tolist():
        columns = np.ones(beta.shape[1], bool) if free is None else free[at].copy()
        x = batch.x[:, columns]
        kept = independent_columns((x.T * trials[at]) @ x / trials[at].sum())
        tally["lost"] += not kept.all()
        columns[columns] = kept
        groups.setdefault(columns.tobytes(), []).append(at)
    for key, members in groups.items():
        columns = np.frombuffer(key, bool)
        smaller = Binomial(batch.x[:, columns], events[members], trials[members], batch.link)
        null = null_solution(design, batch.link)[columns]
        plain = newton(smaller, null, tolerance=1e-10)
        separated = ~overlap_is_proven(smaller.x, plain, 0.05, smaller.trials)
        tally["separated"] += int(separated.sum())
        if (penalised := separated | firth).any():
            unpenalized = replace(smaller, events=smaller.events[penalised], trials=smaller.trials[penalised])
            again = newton(replace(unpenalized, firth=True), null, tolerance=1e-6, max_steps=1000)
            plain.beta[penalised] = refit_intercepts(unpenalized, again.beta).beta
            plain.converged[penalised] = again.converged
        beta[members], converged[members] = 0, plain.converged
        beta[np.ix_(np.array(members), columns)] = plain.beta
    return beta, converged


def _tallied(places: Array, bins: int, counts: tuple[tuple[Array, Array], ...]) -> list[list[Array]]:
    """For each (events, trials), their totals in each bin: (resamples, bins)."""
    flat, size = (places + bins * np.arange(len(places))[:, None]).ravel(), bins * len(places)
    return [
        [
            np.bincount(
                flat,
                np.broadcast_to(weights[: len(places)] if weights.ndim == 2 else weights, places.shape).ravel(),
                size,
            ).reshape(-1, bins)
            for weights in pair
        ]
        for pair in counts
    ]


def _by_rank(scores: Array, counts: tuple[tuple[Array, Array], ...]) -> list[list[Array]]:
    """For each (events, trials), their totals at each of a resample's scores, from the lowest up."""
    order = np.argsort(scores, axis=1)
    places = order + scores.shape[1] * np.arange(len(scores))[:, None]  # in the flattened array
    rises = np.diff(scores.take(places), axis=1) > 1e-12
    if rises.all():  # with no ties to pool, the counts need only be put in order
        return [[each.take(places if each.ndim == 2 else order) for each in pair] for pair in counts]
    ranks = np.zeros(scores.shape, np.intp)
    ranks.put(places[:, 1:], np.cumsum(rises, axis=1))
    return _tallied(ranks, scores.shape[1], counts)


def _slopes(recalibration: Recalibration) -> Array:
    """Each resample's calibration slope on the original patients, where it has one."""
    recalibrated = newton(recalibration, np.array([0.0, 1.0]), tolerance=0.01)
    # A model with no predictors has no slope, and one that tells every outcome has no finite one.
    known = (
        recalibrated.converged & (np.ptp(recalibration.scores, axis=1) > 1e-9) & (recalibrated.log_likelihood < -0.1)
    )
    return recalibrated.beta[known, 1]


def _curve_optimism(curve: Curve, log_odds: Array, counts: tuple[tuple[Array, Array], ...]) -> Array:
    """(resamples, points): each model's calibration curve in its own resample, less that in the original patients."""
    low, high = logit(curve.predicted[[0, -1]]) + np.array([-1.5, 1.5])
    step = (high - low) / CURVE_BINS
    places = np.clip((log_odds - low) / step, 0, CURVE_BINS - 1).astype(np.intp)
    x, grid = (
        curve_columns(low + step * (np.arange(CURVE_BINS) + 0.5), curve.knots),
        curve_columns(logit(curve.predicted), curve.knots),
    )
    steady = 1e-3 * np.eye(x.shape[1])  # keeps a curve finite in a resample that is separated
    own, original = (
        expit(
            newton(Binomial(x, events, trials, precision=steady), np.eye(x.shape[1])[1], tolerance=1e-3).beta @ grid.T
        )
        for events, trials in _tallied(places, CURVE_BINS, counts)
    )
    return own - original
