"""The band of the half-normal plot of rows: Atkinson's (1981) refitted simulations, as a global envelope."""

from dataclasses import dataclass, replace

import numpy as np

from ...common import Array, blocks, remembered, tracked
from ...estimators.fit import Fit
from ...numerics.firth import refit_intercepts
from ...numerics.global_envelope import GlobalEnvelope, global_envelope, half_normal_quantiles, telling_ranks
from ...numerics.likelihood import SMALLEST_P, Binomial, probability
from ...numerics.newton import newton
from ..fit.goodness import deviance_shares

SIMULATIONS = 99
MOST_ROWS = 20_000  # past this the envelope is that of a random sample of rows


@dataclass(frozen=True, eq=False)
class Envelope:
    quantile: Array  # (points,) at which the band is known
    band: GlobalEnvelope
    sampled: bool


@remembered
def envelope(fit: Fit, seed: int) -> Envelope:
    random, rows = np.random.default_rng(seed), np.arange(len(fit.p))
    sampled = len(rows) > MOST_ROWS
    if sampled:
        rows = np.sort(random.choice(rows, MOST_ROWS, replace=False))
    x, trials = np.asfortranarray(fit.design.x[rows]), fit.sample.trials[rows]
    likelihood = Binomial(x, fit.sample.events[rows], trials, fit.link, fit.is_penalised)
    if sampled:  # a rare level may be missing from the sample, which Firth's penalty cannot bear
        likelihood = replace(likelihood, firth=False)
    solution = newton(likelihood, fit.solution).beta if sampled else fit.risk_result.solution[None]
    p = probability(fit.link, x @ solution[0])
    shape = (SIMULATIONS, len(rows))
    outcomes = (
        random.random(shape, np.float32) < p if trials.max() == 1 else random.binomial(trials.astype(int), p, shape)
    )
    curves = np.empty((SIMULATIONS + 1, len(rows)), np.float32)
    curves[0] = _sizes(likelihood, solution)[0]
    for batch in tracked(blocks(SIMULATIONS, max(10, 10**8 // (x.size * x.shape[1]) * 10)), "Simulating the envelope"):
        simulated = replace(likelihood, events=outcomes[batch].astype(float))
        # With many rows, the last and unchecked Newton step leaves an error far too small to see.
        refitted = newton(simulated, solution, tolerance=0.2 if len(rows) > 100 * x.shape[1] else 1e-4)
        if simulated.firth:
            refitted = refit_intercepts(replace(simulated, firth=False), refitted.beta)
        curves[1:][batch] = _sizes(simulated, refitted.beta)
    curves.sort(axis=1)
    ranks = telling_ranks(len(rows), 60, 120)
    band = global_envelope(curves[0, ranks].astype(float), curves[1:, ranks].astype(float))
    return Envelope(half_normal_quantiles(len(rows))[ranks], band, sampled)


def _sizes(likelihood: Binomial, beta: Array) -> Array:
    """(problems, rows) absolute deviance residuals."""
    sizes, events = beta @ likelihood.x.T, np.atleast_2d(likelihood.events)
    for row, own in zip(sizes, events, strict=True):  # a row at a time stays in the processor's cache
        p = np.clip(probability(likelihood.link, row), SMALLEST_P, 1 - SMALLEST_P)
        row[:] = np.sqrt(deviance_shares(own, likelihood.trials, p))
    return sizes
