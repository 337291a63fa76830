"""The exact conditional likelihood of matched sets, for a batch of coefficient vectors.

statsmodels' ConditionalLogit recurses in Python over each set and has no Hessian. A test holds the two equal.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..common import Array, blocks
from .likelihood import FIRST, Evaluation
from .subset_cumulants import Cumulants, compute_cumulants, count_frequencies

BLOCK_ELEMENTS = 2**18  # of the largest temporary array


@dataclass(frozen=True, eq=False)
class _PaddedSets:
    """Matched sets of similar size, padded with rows of zeros to one size."""

    x: Array  # (sets, size, k), centered within each set
    offsets: Array  # (sets, size): 0 for a member, and -inf for padding
    case_counts: Array  # (sets,)
    case_totals: Array  # (sets, k) the sum of the cases' rows

    def take(self, sets: slice) -> _PaddedSets:
        return _PaddedSets(self.x[sets], self.offsets[sets], self.case_counts[sets], self.case_totals[sets])

    def compute_cumulants(self, beta: Array, metric: Array | None = None) -> Cumulants:
        eta = np.tensordot(beta, self.x, (1, 2)) + self.offsets
        return compute_cumulants(self.x, eta, self.case_counts, metric)


def _pad_sets(shapes: list[tuple[Array, int]]) -> _PaddedSets:
    size, parts = max(x.shape[1] for x, _ in shapes), []
    for x, case_count in shapes:
        centered, padding = x - x.mean(axis=1, keepdims=True), (0, size - x.shape[1])
        offsets = np.pad(np.zeros(x.shape[:2]), ((0, 0), padding), constant_values=-np.inf)
        padded = np.pad(centered, ((0, 0), padding, (0, 0)))
        parts.append((padded, offsets, np.full(len(x), case_count), centered[:, :case_count].sum(axis=1)))
    return _PaddedSets(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Conditional:
    shapes: list[tuple[Array, int]]  # members' columns (sets, size, k) with the cases first, and how many are cases
    firth: bool = False  # adds half the log determinant of the conditional information
    problems: int = 1

    def differences(self) -> Array:
        """Each case minus each of its controls."""
        pairs = [x[:, :cases, None] - x[:, None, cases:] for x, cases in self.shapes]
        return np.concatenate([pair.reshape(-1, pair.shape[-1]) for pair in pairs])

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        beta = np.broadcast_to(beta, (len(which), beta.shape[1]))
        value, score, information = np.zeros(len(beta)), np.zeros(beta.shape), np.zeros((*beta.shape, beta.shape[1]))
        for problems, sets in self._iterate_blocks(len(beta)):
            cumulants, case_total = sets.compute_cumulants(beta[problems]), sets.case_totals.sum(axis=0)
            value[problems] += beta[problems] @ case_total - cumulants.log_total.sum(axis=1)
            score[problems] += case_total - cumulants.mean.sum(axis=1)
            information[problems] += cumulants.covariance.sum(axis=1)
        if not self.firth:
            return Evaluation(value, score, information)
        penalty, gradient, curvature = self._compute_penalty(beta, information)
        return Evaluation(value + penalty, score + gradient, information + curvature)

    @cached_property
    def _groups(self) -> list[_PaddedSets]:
        """The sets, grouped so that padding at most doubles one. Those with one case have a simpler formula."""
        shapes_by_group = defaultdict(list)
        for x, case_count in self.shapes:
            shapes_by_group[case_count == 1, (x.shape[1] - 1).bit_length()].append((x, case_count))
        return [_pad_sets(shapes) for shapes in shapes_by_group.values()]

    def _iterate_blocks(self, problem_count: int) -> Iterator[tuple[slice, _PaddedSets]]:
        for group in self._groups:
            set_count, size, coefficient_count = group.x.shape
            elements_per_set = max(size, coefficient_count) * max(count_frequencies(size), coefficient_count)
            capacity = max(1, BLOCK_ELEMENTS // elements_per_set)
            for problems in blocks(problem_count, max(1, capacity // set_count)):
                for sets in blocks(set_count, capacity):
                    yield problems, group.take(sets)

    def _compute_penalty(self, beta: Array, information: Array) -> tuple[Array, Array, Array]:
        """Return Firth's penalty (B,) at `beta`, its gradient (B, k), and about minus its Hessian (B, k, k).

        The Hessian weights each set's information by its leverage, which is exact for pairs. Where `information` is
        singular the penalty is -inf, so that the line search rejects the step.
        """
        is_finite, identity = np.isfinite(information).all(axis=(1, 2)), np.eye(beta.shape[1])
        eigenvalues = np.linalg.eigvalsh(np.where(is_finite[:, None, None], information, 0))
        is_regular = (eigenvalues[:, 0] > 1e-14 * eigenvalues[:, -1]) & (eigenvalues[:, -1] > 0)
        inverse = np.linalg.inv(np.where(is_regular[:, None, None], information, identity))
        gradient, curvature = np.zeros(beta.shape), np.zeros_like(information)
        for problems, sets in self._iterate_blocks(len(beta)):
            cumulants = sets.compute_cumulants(beta[problems], inverse[problems])
            leverages = np.einsum("bsij,bij->bs", cumulants.covariance, inverse[problems])
            gradient[problems] += cumulants.third.sum(axis=1) / 2
            curvature[problems] += np.einsum("bs,bsij->bij", leverages, cumulants.covariance)
        penalty = np.full(len(beta), -np.inf)
        penalty[is_regular] = np.log(eigenvalues[is_regular]).sum(axis=1) / 2
        gradient[~is_regular], curvature[~is_regular] = 0, identity
        return penalty, gradient, curvature
