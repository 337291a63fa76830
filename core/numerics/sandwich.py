"""Bell and McCaffrey's (2002) CR2 covariance, with the degrees of freedom of Imbens and Kolesár (2016).

Z is the design, weighted and then whitened so that ZᵀZ = I. M is one cluster's part of that sum, and its eigenvalues
are the cluster's leverages. CR2 multiplies the cluster's score by (I − M)^(−1/2), which undoes the pull of the fit
towards that cluster.

The estimated variance of a contrast u is |Gᵀe|², for errors e and a (rows, clusters) matrix G. If the errors have the
exchangeable covariance Ω with correlation ρ, its degrees of freedom are tr(A)² / tr(A²), where A = GᵀΩG. A is never
formed, because it is a diagonal matrix plus one of rank 2k:

    A[g, h] = δ(g, h) Δ[g] + b[g]·w[h] + w[g]·b[h]

Here s is the sum of Z over a cluster's patients, S has every cluster's s as a row, and for each cluster

    b = M (I − M)^(−1/2) u      w = Kb/2 − ρds, with K = ρSᵀS − (1 − ρ)I
    d = sᵀ(I − M)^(−1/2) u      Δ = (1 − ρ) uᵀM(I − M)⁻¹u + ρd²

A row of n trials counts as n patients, so grouped counts give the same result as their patient rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.sparse import csr_array

from ..common import Array, blocks
from ..values import Value

FULL_LEVERAGE = 1 - 1e-8
MAX_CORRELATION = 0.999  # the moment estimate can exceed 1, and Ω is positive definite only below 1


def estimate_correlation(events: Array, trials: Array, p: Array, clusters: Array) -> float:
    """Return the moment estimate of ρ from the patients' Pearson residuals, clipped to [0, MAX_CORRELATION].

    All arguments are (rows,), and `p` holds the fitted probabilities.
    """
    sizes = np.bincount(clusters, trials)
    pair_count = sizes @ (sizes - 1)
    if pair_count <= 0:
        return 0.0
    residual_sums = np.bincount(clusters, (events - trials * p) / np.sqrt(p * (1 - p)))
    sum_of_squares = np.sum(events * (1 - p) / p + (trials - events) * p / (1 - p))
    return float(np.clip((residual_sums @ residual_sums - sum_of_squares) / pair_count, 0, MAX_CORRELATION))


@dataclass(frozen=True, eq=False)
class Sandwich:
    whitening: Array  # (k, k) takes a contrast of the standardised coefficients to Z's coordinates
    axes: Array  # (axes, k) each cluster's M is the sum of the outer products of its axes, which are orthogonal
    leverages: Array  # (axes,) each axis's squared length
    starts: Array  # (clusters,) each cluster's first axis
    scores: Array  # (clusters, k) in Z's coordinates
    design_sums: Array  # (clusters, k) S
    correlation: float  # ρ

    @classmethod
    def of(
        cls, x: Array, weights: Array, pearson_residuals: Array, trials: Array, clusters: Array, correlation: float
    ) -> Sandwich:
        """`x` is (rows, k), the other arrays are (rows,), and the clusters are numbered from 0."""
        weighted = x * np.sqrt(weights)[:, None]
        whitening = np.linalg.inv(np.linalg.cholesky(weighted.T @ weighted)).T
        sizes, width = np.bincount(clusters), x.shape[1]
        order = np.lexsort((clusters, sizes[clusters]))  # clusters of one size are then one batch
        z, multipliers = weighted[order] @ whitening, np.column_stack([pearson_residuals, np.sqrt(trials)])[order]
        axes, sums, first = [], [], 0
        for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
            rows, first = slice(first, first + size * count), first + int(size * count)
            batch = z[rows].reshape(count, size, width)
            axes.append(_principal_axes(batch).reshape(-1, width))
            sums.append(multipliers[rows].reshape(count, size, 2).mT @ batch)
        stacked, counts = np.concatenate(axes), np.minimum(np.sort(sizes), width)
        scores, design_sums = np.concatenate(sums).transpose(1, 0, 2).copy()
        leverages, starts = np.vecdot(stacked, stacked), np.cumsum(counts) - counts
        return cls(whitening, stacked, leverages, starts, scores, design_sums, correlation)

    def lone_direction(self) -> Array | None:
        """(k,) a combination of the standardised columns that is 0 outside one cluster, if there is one.

        The fit then leaves that cluster no residual along it, so its variance cannot be estimated.
        """
        highest = int(self.leverages.argmax())
        return self.whitening @ self.axes[highest] if self.leverages[highest] > FULL_LEVERAGE else None

    def covariance(self) -> Array:
        """(k, k) of the standardised coefficients."""
        adjusted = self._adjust_for_leverage(self.scores) @ self.whitening.T
        return adjusted.T @ adjusted

    def degrees_of_freedom(self, contrasts: Array) -> Array:
        """(contrasts,) Imbens and Kolesár's, for each row of (contrasts, k). A row of zeros has infinitely many."""
        return np.array([self.wishart_df(row[None]) if row.any() else np.inf for row in contrasts])

    def wishart_df(self, contrasts: Array) -> float:
        """Of the Wishart law with the mean and total variance under Ω of the CR2 covariance of (q, k) contrasts.

        This is Pustejovsky and Tipton's (2018) approximation. For q = 1 it equals tr(A)² / tr(A²).
        """
        rho, width = self.correlation, self.axes.shape[1]
        basis = np.linalg.qr((contrasts @ self.whitening).T).Q
        root = np.linalg.cholesky(basis.T @ self._expected_covariance @ basis)
        basis = np.linalg.solve(root, basis.T)  # (q, k), in which that mean is I
        projections, d = basis @ self._scaled_axes.T, basis @ self._adjusted_sums.T
        b = [self._sum_axes(row) for row in projections]
        w = [b[i] @ (self._coupling / 2) - (rho * d[i])[:, None] * self.design_sums for i in range(len(basis))]
        factors = [np.hstack(pair) for pair in zip(b, w, strict=True)]

        def compute_diagonals(i: int, j: int) -> tuple[Array, Array]:
            """Return the diagonals (clusters,) of A and of its low-rank part, between contrasts i and j."""
            low_rank = np.vecdot(b[i], w[j]) + np.vecdot(w[i], b[j])
            delta = (1 - rho) * self._by_cluster(projections[i] * projections[j]) + rho * d[i] * d[j]
            return delta + low_rank, low_rank

        diagonals = [compute_diagonals(i, i) for i in range(len(basis))]
        variance = 0.0
        for i, j in combinations_with_replacement(range(len(basis)), 2):
            # Sum over all pairs of clusters with the low-rank part, then replace its diagonal with that of A.
            cross = factors[i].T @ factors[j]
            swapped = np.roll(cross, width, axis=0)
            all_pairs = np.sum(swapped * np.roll(cross, width, axis=1)) + np.sum(swapped * swapped.T)
            mixed = diagonals[i] if i == j else compute_diagonals(i, j)
            exact, low_rank = map(_product_moment, diagonals[i], diagonals[j], mixed, strict=True)
            variance += (1 if i == j else 2) * (all_pairs - low_rank + exact)
        return len(basis) * (len(basis) + 1) / variance

    def compute_quartic_form(self) -> tuple[Array, Array]:
        """Return a whitening (k, k) and a matrix Q (pairs, pairs), for a saved model.

        The whitening takes a contrast of the standardised coefficients to coordinates u in which tr(A) = |u|². With v
        the `pair_products` of a unit u, the degrees of freedom are 1 / vᵀQv. Q holds only sums over all clusters.
        """
        rho, width = self.correlation, self.axes.shape[1]
        root = np.linalg.cholesky(self._expected_covariance)
        to_z = np.linalg.inv(root).T
        pair_count = width * (width + 1) // 2
        quartic, (bb, bw, ww) = np.zeros((pair_count, pair_count)), np.zeros((3, width**2, width**2))
        for clusters, rows in self._iterate_batches():
            # Each cluster's b, w and d as linear maps of u, and its Δ as a quadratic form.
            projections, d = self._scaled_axes[rows] @ to_z, (self._adjusted_sums[clusters] @ to_z)[:, None]
            b = self.axes[rows].mT @ projections
            w = self._coupling / 2 @ b - rho * self.design_sums[clusters, :, None] * d
            low_rank = _to_pair_coefficients(2 * b.mT @ w)
            exact = low_rank + _to_pair_coefficients((1 - rho) * projections.mT @ projections + rho * d.mT * d)
            quartic += exact.T @ exact - low_rank.T @ low_rank
            b, w = b.reshape(len(b), -1), w.reshape(len(w), -1)
            bb += b.T @ b
            bw += b.T @ w
            ww += w.T @ w
        # The sums of bbᵀ, bwᵀ and wwᵀ over clusters are linear in the pair products: (k, k, pairs) each.
        bb, bw, ww = (_to_pair_coefficients(sums.reshape((width,) * 4).transpose(0, 2, 1, 3)) for sums in (bb, bw, ww))
        all_pairs = np.tensordot(bb, ww, ((0, 1), (0, 1))) + np.tensordot(bw, bw, ((0, 1), (1, 0)))
        return self.whitening @ root, quartic + all_pairs + all_pairs.T

    @cached_property
    def _scaled_axes(self) -> Array:
        """(axes, k) each axis times (I − M)^(−1/2)."""
        return self.axes / np.sqrt(1 - self.leverages)[:, None]

    @cached_property
    def _adjusted_sums(self) -> Array:
        """(clusters, k) (I − M)^(−1/2) s, whose product with u is d."""
        return self._adjust_for_leverage(self.design_sums)

    @cached_property
    def _coupling(self) -> Array:
        """(k, k) K."""
        rho, sums = self.correlation, self.design_sums
        return rho * sums.T @ sums - (1 - rho) * np.eye(sums.shape[1])

    @cached_property
    def _expected_covariance(self) -> Array:
        """(k, k) the mean of the CR2 covariance under Ω, in Z's coordinates. Its quadratic form in u is tr(A)."""
        sums, adjusted = self.design_sums, self._adjusted_sums
        gram = sums.T @ sums
        cross = adjusted.T @ self._sum_axes(np.vecdot(self._scaled_axes, self._repeat_by_axis(sums)))
        shared = adjusted.T @ adjusted - cross - cross.T
        for _, rows in self._iterate_batches():
            axes, scaled = self.axes[rows], self._scaled_axes[rows]
            shared += np.tensordot(axes, scaled @ gram @ scaled.mT @ axes, ((0, 1), (0, 1)))
        return (1 - self.correlation) * np.eye(len(gram)) + self.correlation * shared

    @cached_property
    def _axis_counts(self) -> Array:
        return np.diff(self.starts, append=len(self.axes))

    def _iterate_batches(self) -> Iterator[tuple[Array, Array]]:
        """Yield the indices of clusters with equal axis counts (batch,), and of their axes (batch, count)."""
        for count in np.unique(self._axis_counts):
            clusters = np.flatnonzero(self._axis_counts == count)
            for batch in blocks(len(clusters), max(2**20 // self.axes.shape[1] ** 2, 1)):
                yield clusters[batch], self.starts[clusters[batch], None] + np.arange(count)

    def _adjust_for_leverage(self, vectors: Array) -> Array:
        """Return each cluster's row of `vectors` (clusters, k) times its (I − M)^(−1/2)."""
        root = np.sqrt(1 - self.leverages)
        # ((1 − h)^(−1/2) − 1) / h along each axis, in a form that holds for a leverage of 0 too.
        return vectors + self._sum_axes(np.vecdot(self.axes, self._repeat_by_axis(vectors)) / (root * (1 + root)))

    def _repeat_by_axis(self, vectors: Array) -> Array:
        return np.repeat(vectors, self._axis_counts, axis=0)

    def _sum_axes(self, weights: Array) -> Array:
        """Return (clusters, k), the sum of each cluster's axes times `weights` (axes,)."""
        row_pointers = np.concatenate([self.starts, [len(weights)]])
        return csr_array((weights, np.arange(len(weights)), row_pointers)) @ self.axes

    def _by_cluster(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)


def _to_pair_coefficients(forms: Array) -> Array:
    """Return the coefficients (..., k(k + 1)/2) on `pair_products` of the quadratic forms (..., k, k)."""
    first, second = np.triu_indices(forms.shape[-1])
    return (forms[..., first, second] + forms[..., second, first]) / (1 + (first == second))


def pair_products(vectors: Array) -> Array:
    """(rows, k(k + 1)/2) from (rows, k)."""
    first, second = np.triu_indices(vectors.shape[1])
    return vectors[:, first] * vectors[:, second]


def _principal_axes(batch: Array) -> Array:
    """(clusters, min(size, k), k) from (clusters, size, k), by the smaller of the two eigenproblems."""
    if batch.shape[1] < batch.shape[2]:
        return np.linalg.eigh(batch @ batch.mT).eigenvectors.mT @ batch
    leverages, directions = np.linalg.eigh(batch.mT @ batch)
    return np.sqrt(np.maximum(leverages, 0))[:, :, None] * directions.mT


def _product_moment(variance_s: Array, variance_t: Array, covariance: Array) -> float:
    """The variance of a product of two normal variables, summed over clusters."""
    return float(variance_s @ variance_t + covariance @ covariance)


class Satterthwaite(Value):
    """What a patient's degrees of freedom need under clustering; see `Sandwich.compute_quartic_form`."""

    whitening: tuple[tuple[float, ...], ...]  # (k, k) from the predictors' own units
    quartic: tuple[tuple[float, ...], ...]

    def degrees_of_freedom(self, x: Array) -> Array:
        whitened = x @ np.array(self.whitening)
        products = pair_products(whitened / np.linalg.norm(whitened, axis=1, keepdims=True))
        return 1 / np.clip(np.vecdot(products @ np.array(self.quartic), products), 1e-12, 1)


def nested(matrix: Array) -> tuple[tuple[float, ...], ...]:
    """A matrix as a saved model holds it."""
    return tuple(map(tuple, matrix.tolist()))
