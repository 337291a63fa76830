"""The posterior under independent normal priors. ArviZ judges the chains."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from ...common import Array, remembered, report_progress
from ...design.matrix import Design
from ...errors import Fix, InputError
from ...estimators.fit import Fit
from ...numerics.likelihood import Binomial
from ...numerics.newton import newton
from ...numerics.samplers import HamiltonianSampler, IndependenceSampler, tuned_proposal

BOOK_PRIOR_SD = 316.2278  # a precision of 0.00001
DEFAULT_SD, DEFAULT_INTERCEPT_SD = 2.5, 10.0
WANTED_DRAWS, FEWEST_DRAWS, HIGHEST_RHAT = 10_000, 1_000, 1.01
SMALL_MODEL = 500_000  # rows times coefficients
LOWEST_EFFICIENCY = 0.1
NARROWEST_PRIOR = 1e-5  # for one SD of a column


@dataclass(frozen=True)
class Summary:
    mean: float
    sd: float
    mcse: float
    low: float
    median: float
    high: float
    ess: float
    rhat: float
    above_zero: float


@dataclass(frozen=True, eq=False)
class Posterior:
    draws: Array  # (chains, steps, k) in the predictors' own units
    coefficients: dict[str, Summary]
    deviance: Summary
    sampler: str


@remembered
def posterior(fit: Fit, prior_sd: float | None, seed: int) -> Posterior:
    design, random = fit.design.compact, np.random.default_rng(seed)
    precision = _prior_precision(design, prior_sd)
    target = replace(Binomial.of(design, fit.link), precision=precision)
    if fit.dispersion > 1:  # the quasi-likelihood
        target = replace(target, weights=design.sample.weighted(np.full(len(design.x), 1 / fit.dispersion)))
    mode = newton(target, fit.solution)
    proposal, efficiency = tuned_proposal(target, mode.beta[0], mode.information[0], random)
    wanted = WANTED_DRAWS if design.x.size <= SMALL_MODEL else 1.3 * FEWEST_DRAWS
    # BUGS counts the binomial coefficients in its deviance.
    events, trials = fit.sample.events, fit.sample.trials
    constant = (gammaln(trials + 1) - gammaln(events + 1) - gammaln(trials - events + 1)).sum()
    for kind in (IndependenceSampler, HamiltonianSampler)[efficiency < LOWEST_EFFICIENCY :]:
        sampler = kind(target, proposal, random)
        # An independence chain repeats each draw about as often as its importance weight is above the average.
        steps = int(
            wanted * (2.4 / max(efficiency, 0.3) - 0.6 if kind is IndependenceSampler else 1.5) / sampler.chains
        )
        kept: list[Array] = []
        for _ in range(4):
            for piece in range(pieces := 1 + design.x.size * steps // 10**8):
                report_progress("Sampling the posterior", piece / pieces)
                beta, values = sampler.advance(steps // pieces + 1)
                deviance = -2 * ((values + np.vecdot(beta @ precision, beta) / 2) * fit.dispersion + constant)
                kept.append(np.concatenate([beta @ design.to_units.T, deviance[:, :, None]], axis=2))
            draws = np.concatenate(kept, axis=1)
            *summaries, of_deviance = summarise(draws, fit.level)
            ess, rhat = min(each.ess for each in summaries), max(each.rhat for each in summaries)
            if ess >= wanted and rhat <= HIGHEST_RHAT:
                break
            steps = int(
                draws.shape[1] * np.clip(1.25 * wanted / max(ess, 1) - 1, 0.3 if rhat <= HIGHEST_RHAT else 1, 2)
            )
        # An independence chain that falls short is sticking in a tail, and its numbers are not to be trusted.
        if ess >= (wanted if kind is IndependenceSampler else FEWEST_DRAWS) and rhat <= HIGHEST_RHAT:
            return Posterior(
                draws[:, :, :-1], dict(zip(fit.coding.names, summaries, strict=True)), of_deviance, sampler.name
            )
    raise InputError(
        "not_converged",
        f"The chains did not converge ({ess:,.0f} effective draws, R-hat {rhat:.3f}), so there is no result to show.",
        "Use a narrower prior or a simpler model.",
        [Fix("Use the weakly informative prior", {"sections": {"bayes": {"prior_sd": None}}})],
    )


def summarise(draws: Array, level: float, diagnose: bool = True) -> list[Summary]:
    """Of (chains, steps, quantities)."""
    from arviz_stats.base import array_stats  # slow to import, so not before it is needed

    chains = np.ascontiguousarray(np.moveaxis(draws, 2, 0))
    ordered = np.sort(chains.reshape(len(chains), -1))
    sd = ordered.std(axis=1, ddof=1)
    shares = np.array([(1 - level) / 2, 0.5, (1 + level) / 2])
    low, median, high = ordered[:, np.round(shares * (ordered.shape[1] - 1)).astype(int)].T
    ess, rhat = np.full((2, len(sd)), np.nan)
    if diagnose:
        scaled = (chains - median[:, None, None]) / sd[:, None, None]  # ArviZ takes a tiny range for a constant
        ess, rhat = array_stats.ess(scaled, method="mean"), array_stats.rhat(scaled, method="split")
        rhat = np.maximum(rhat, array_stats.rhat(np.abs(scaled), method="split"))  # chains must agree in spread too
    columns = (ordered.mean(axis=1), sd, sd / np.sqrt(ess), low, median, high, ess, rhat, (ordered > 0).mean(axis=1))
    return [Summary(*row) for row in np.column_stack(columns).tolist()]


def _prior_precision(design: Design, prior_sd: float | None) -> Array:
    """On the standardised scale."""
    if prior_sd is not None:
        # The intercept is the log odds where every number is 0, so a prior on it would bend the effects.
        if (spreads := prior_sd * design.scale[1:]).min(initial=1) < NARROWEST_PRIOR:
            raise InputError(
                "narrow_prior",
                f"A prior SD of {prior_sd:g} is so narrow that it fixes an effect at 0, whatever the data say.",
                "Choose a wider prior, or a larger step for the numbers.",
                [Fix("Use the weakly informative prior", {"sections": {"bayes": {"prior_sd": None}}})],
            )
        return np.diag([0, *(1 / spreads) ** 2])
    coding, weights = design.coding, design.sample.trials / design.sample.patients
    means = weights @ design.x
    covariance = (design.x.T * weights) @ design.x - np.outer(means, means)
    alone = np.sqrt(1 / np.diag(np.linalg.inv(covariance[1:, 1:])))  # each column's SD given the others
    precision = np.outer(means, means) / DEFAULT_INTERCEPT_SD**2  # on the average patient's linear predictor
    for position, coefficient in enumerate(coding.coefficients[1:], start=1):
        if not coefficient.term:  # a centre's level, or a missing indicator
            precision[position, position] += (1 / design.scale[position] / DEFAULT_SD) ** 2
            continue
        variables = [coding.by_name[name] for name in coefficient.term]
        spread = np.sqrt(covariance[position, position])
        step = 1 / design.scale[position] if all(variable.levels for variable in variables) else spread
        # Spline terms, and products with a number, overlap by construction and need larger coefficients.
        first = variables[0]
        if first.knots or any(not (first.levels and other.levels) for other in coding.partners(first.name)):
            step *= alone[position - 1] / spread
        precision[position, position] += (step / DEFAULT_SD) ** 2
    return precision
