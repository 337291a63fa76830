"""Whether any group of patients has more or fewer events than the model expects, beyond what chance gives.

A group's residual is its observed less expected events, less the part that the model's own columns take up, over its
standard deviation. Taking that part out does what a refit would, so simulated outcomes need none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...common import Array, remembered
from ...estimators.fit import Fit
from ...numerics.global_envelope import GlobalEnvelope, global_envelope, half_normal_quantiles, telling_ranks
from ...numerics.likelihood import SMALLEST_P, slope
from .groups import Group, crossings, groups_of, indicators

SIMULATIONS, MORE_SIMULATIONS, SMALL_JOB = 199, 999, 300_000  # the last is groups times rows
MOST_ROWS = 20_000
SMALLEST_VARIANCE = 1.0  # below this a residual is nothing like normal, or is 0 by construction
HIGHEST, OTHERS = 12, 12  # of the sorted residuals, those that are tested and drawn when there are over `ALL_DRAWN`
ALL_DRAWN = 40
NEARLY = 0.85


@dataclass(frozen=True)
class Tally:
    """Of one group, over all its rows."""

    group: Group
    patients: float
    observed: float
    expected: float
    variance: float  # of `observed`

    @property
    def gap(self) -> float:
        return (self.observed - self.expected) / self.patients


@dataclass(frozen=True, eq=False)
class Misfit:
    """Each array is (points,), by rising size of residual."""

    fit: Fit
    groups: list[Group]
    quantile: Array
    residual: Array  # absolute
    envelope: GlobalEnvelope
    checked: int  # groups, of which the points may be a part
    predictors_paired: int
    sampled: bool
    simulations: int

    @cached_property
    def highest(self) -> list[int]:
        """The points that are nearly as high as any."""
        return np.flatnonzero(self.residual >= NEARLY * self.residual[-1]).tolist()

    @cached_property
    def worst_at(self) -> int:
        """The point to name, among the highest.

        A group by one predictor goes before a pair, which may blame a bystander. The cells of two Yes/No predictors
        share one residual, and the cell with the widest gap speaks for them.
        """

        def claim(at: int) -> tuple[bool, float, float]:
            group = self.groups[at]
            is_simple = len(group.cells) == len(group.variables) == 1
            return is_simple, round(self.residual[at], 3), abs(self.tally(group).gap)

        return max(self.highest, key=claim)

    @cached_property
    def worst(self) -> Tally:
        return self.tally(self.groups[self.worst_at])

    @remembered
    def tally(self, group: Group) -> Tally:
        inside, sample = group.members(self.fit), self.fit.sample
        trials, p = sample.trials[inside], self.fit.p[inside]
        return Tally(group, trials.sum(), sample.events[inside].sum(), float(trials @ p), float(trials @ (p * (1 - p))))


@remembered
def misfit(whole: Fit, seed: int) -> Misfit | None:
    """None if no group is large enough, or if the model fits every group by construction."""
    fit, random = whole.by_pattern if whole.design.all_categories else whole, np.random.default_rng(seed)
    rows, p = _rows_and_risks(fit, random)
    trials = fit.sample.trials[rows]
    if not (crossed := crossings(fit, rows)):
        return None
    kind = np.float32 if trials.sum() < 1e5 else np.float64  # the quicker, where its seven digits are enough
    groups = groups_of(crossed)
    simulations = MORE_SIMULATIONS if max(len(groups), 200) * len(rows) <= SMALL_JOB else SIMULATIONS
    shape, sd = (simulations, len(rows)), np.sqrt(trials * p * (1 - p))
    drawn = random.random(shape, np.float32) < p if trials.max() == 1 else random.binomial(trials.astype(int), p, shape)
    raw = np.vstack([fit.sample.events[rows], drawn], dtype=kind) - (trials * p).astype(kind)
    # An orthonormal basis of the model's columns, weighted as in its last least-squares step.
    rise = slope(fit.link, fit.eta[rows]) / (fit.p[rows] * (1 - fit.p[rows]))
    columns = fit.design.x[rows] * (sd * rise)[:, None]
    sizes, axes = np.linalg.eigh(columns.T @ columns)
    basis = columns @ (axes / np.sqrt(np.maximum(sizes, 1e-300)))[:, sizes > 1e-10 * sizes[-1]]
    sums = indicators(fit, rows, crossed, kind) @ np.vstack([sd**2, basis.T * sd, raw], dtype=kind).T
    total, shared, excess = np.split(sums.astype(float), [1, 1 + basis.shape[1]], axis=1)
    variance = total[:, 0] - np.vecdot(shared, shared)
    if not len(usable := np.flatnonzero(variance >= np.maximum(SMALLEST_VARIANCE, 1e-4 * total[:, 0]))):
        return None
    excess = excess[usable] - shared[usable] @ ((basis.T / sd).astype(kind) @ raw.T)
    residuals = np.abs(excess.T) / np.sqrt(variance[usable])
    # Fitted risks are a little too extreme, and understate each patient's variance by that patient's leverage.
    residuals[0] *= np.sqrt(1 - np.average(np.vecdot(basis, basis) / trials, weights=sd**2))
    ranks = np.arange(len(usable)) if len(usable) <= ALL_DRAWN else telling_ranks(len(usable), HIGHEST, OTHERS)
    curves = np.sort(residuals, axis=1)[:, ranks]
    return Misfit(
        fit=fit,
        groups=[groups[at] for at in usable[np.argsort(residuals[0], kind="stable")[ranks]]],
        quantile=half_normal_quantiles(len(usable))[ranks],
        residual=curves[0],
        envelope=global_envelope(curves[0], curves[1:]),
        checked=len(usable),
        predictors_paired=len({split for splits in crossed if len(splits) > 1 for split in splits}),
        simulations=simulations,
        sampled=len(rows) < len(fit.p),
    )


def _rows_and_risks(fit: Fit, random: np.random.Generator) -> tuple[Array, Array]:
    """All rows, or a sample of a large study, and the fitted probability of a row that was taken."""
    # In an order of their own, so that the random draws, and the verdict, do not depend on how the file is sorted.
    sample = fit.sample
    everyone = np.argsort(fit.eta + 1e-7 * sample.events + 1e-9 * sample.trials)
    if len(everyone) <= MOST_ROWS:
        return everyone, fit.p[everyone]
    # Patients with the rarer outcome tell the most, so they are oversampled, which multiplies every row's odds alike.
    shares = np.full(2, MOST_ROWS / len(everyone))
    if sample.patients == len(everyone):
        shares = np.minimum(MOST_ROWS / 2 / np.array([sample.patients - sample.event_count, sample.event_count]), 1)
    rows = everyone[random.random(len(everyone)) < shares[(sample.events[everyone] > 0).astype(np.intp)]]
    odds = fit.p[rows] / (1 - fit.p[rows]) * shares[1] / shares[0]
    return rows, np.clip(odds / (1 + odds), SMALLEST_P, 1 - SMALLEST_P)
