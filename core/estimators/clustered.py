"""Maximum likelihood with cluster-robust (CR2) standard errors."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..common import Array
from ..data.steps.writer import Writer
from ..design.matrix import Design
from ..design.plan import Plan
from ..errors import InputError, counted, quoted
from ..numerics.sandwich import MAX_CORRELATION, Sandwich, Satterthwaite, estimate_correlation, nested
from .estimator import DEVIANCE, ONE_FIT, REFIT, RISK, ROW_FIT, UNWEIGHTED
from .fit import Fit
from .glm import GlmFit, MaximumLikelihood
from .result import Result

MOST_QUARTIC_COEFFICIENTS = 30  # the saved model would grow with their fourth power
PYTHON_CR2 = f"""\
# Bell and McCaffrey's CR2 errors, on columns whitened by the information. Imbens and Kolesar's degrees of freedom are
# tr(A)^2 / tr(A^2), where A is diagonal plus BW' + WB', and rho is the correlation of two patients in one cluster.
import scipy.stats

Z, R = np.linalg.qr(X.to_numpy() * np.sqrt(trials * model.family.weights(fit.mu))[:, None])
U, residuals, p = np.linalg.inv(R).T, np.asarray(fit.resid_pearson), np.asarray(fit.mu)
sizes, residual_sums = np.bincount(clusters, trials), np.bincount(clusters, np.sqrt(trials) * residuals)
squares = np.sum(events * (1 - p) / p + (trials - events) * p / (1 - p))
rho = np.clip((residual_sums @ residual_sums - squares) / max(sizes @ (sizes - 1), 1), 0, {MAX_CORRELATION})
cluster_rows = list(pd.Series(clusters).groupby(clusters).indices.values())
S = np.array([np.sqrt(trials[rows]) @ Z[rows] for rows in cluster_rows])
K = rho * S.T @ S - (1 - rho) * np.eye(len(U))
variance = trace = diagonal_squares = BB = BW = WW = 0
for rows, s in zip(cluster_rows, S):
    M = Z[rows].T @ Z[rows]
    leverages, axes = np.linalg.eigh(M)
    adjusted = (axes / np.sqrt(1 - leverages)) @ axes.T @ U
    variance = variance + (residuals[rows] @ Z[rows] @ adjusted) ** 2
    B = M @ adjusted
    W = K @ B / 2 - rho * np.outer(s, s @ adjusted)
    low_rank = 2 * (B * W).sum(axis=0)
    diagonal = (1 - rho) * (adjusted * B).sum(axis=0) + rho * (s @ adjusted) ** 2 + low_rank
    trace, diagonal_squares = trace + diagonal, diagonal_squares + diagonal**2 - low_rank**2
    BB, BW, WW = BB + B[:, None] * B, BW + B[:, None] * W, WW + W[:, None] * W
df = trace**2 / (diagonal_squares + 2 * (BB * WW + BW * BW.swapaxes(0, 1)).sum(axis=(0, 1)))
margin = np.sqrt(variance) * scipy.stats.t.ppf((1 + level) / 2, df)
found = pd.concat([fit.params, fit.params - margin, fit.params + margin], axis=1).div(scale, axis=0)"""
R_CR2 = f"""\
# CR2 errors of the weighted least-squares step that ends the fit.
x <- sqrt(fit$weights) * model.matrix(fit)[, names(b), drop = FALSE]
pearson <- resid(fit, "pearson")
robust_se <- sqrt(diag(as.matrix(clubSandwich::vcovCR(lm(pearson ~ 0 + x), clusters, "CR2"))))
# Imbens and Kolesar's degrees of freedom are tr(A)^2 / tr(A^2), where A is diagonal plus BW' + WB', and rho is the
# correlation of two patients in one cluster.
p <- fitted(fit)
sizes <- rowsum(as.numeric(d$trials), clusters)
squares <- sum(d$events * (1 - p) / p + (d$trials - d$events) * p / (1 - p))
rho <- (sum(rowsum(sqrt(d$trials) * pearson, clusters)^2) - squares) / max(sum(sizes * (sizes - 1)), 1)
rho <- min(max(rho, 0), {MAX_CORRELATION})
decomposition <- qr(x, tol = 0)
Z <- qr.Q(decomposition)
U <- t(backsolve(qr.R(decomposition), diag(ncol(Z))))
adjusted <- matrix(0, nrow(Z), ncol(Z))
for (rows in split(seq_along(clusters), clusters)) {{
  M <- eigen(crossprod(Z[rows, , drop = FALSE]), symmetric = TRUE)
  adjusted[rows, ] <- Z[rows, , drop = FALSE] %*% M$vectors %*% (crossprod(M$vectors, U) / sqrt(1 - M$values))
}}
S <- rowsum(sqrt(d$trials) * Z, clusters)
K <- rho * crossprod(S) - (1 - rho) * diag(ncol(Z))
robust_df <- apply(adjusted, 2, function(a) {{
  B <- rowsum(a * Z, clusters)
  totals <- c(rowsum(sqrt(d$trials) * a, clusters))
  W <- B %*% K / 2 - rho * totals * S
  low_rank <- 2 * rowSums(B * W)
  diagonal <- (1 - rho) * c(rowsum(a^2, clusters)) + rho * totals^2 + low_rank
  all_pairs <- 2 * sum(crossprod(B) * crossprod(W) + crossprod(B, W) * crossprod(W, B))
  sum(diagonal)^2 / (sum(diagonal^2 - low_rank^2) + all_pairs)
}})"""


class ClusteredFit(GlmFit):
    design_sources = ("bell", "imbens", "pustejovsky")

    @cached_property
    def sandwich(self) -> Sandwich:
        trials, clusters = self.sample.trials, self.sample.clusters
        assert clusters is not None
        correlation = estimate_correlation(self.sample.events, trials, self.p, clusters)
        return Sandwich.of(self.design.x, self.working_weights, self.pearson_residuals, trials, clusters, correlation)

    @cached_property
    def solution_covariance(self) -> Array:
        return self.sandwich.covariance()

    def degrees_of_freedom(self, contrasts: Array) -> Array:
        return self.sandwich.degrees_of_freedom(contrasts)

    def saved_degrees_of_freedom(self) -> float | Satterthwaite:
        if len(self.solution) > MOST_QUARTIC_COEFFICIENTS:  # the fewest of any coefficient then serves every patient
            return float(self.degrees_of_freedom(np.eye(len(self.solution))).min())
        whitening, quartic = self.sandwich.compute_quartic_form()
        return Satterthwaite(whitening=nested(self.design.to_units @ whitening), quartic=nested(quartic))

    def compute_f_reference(self, gradients: Array) -> tuple[float, float]:
        """Hotelling's T² as an F test, which is clubSandwich's "HTZ" under the exchangeable working covariance."""
        wishart_df = self.sandwich.wishart_df(gradients)
        df = wishart_df - len(gradients) + 1
        return df, df / wishart_df

    @property
    def clusters(self) -> int:
        return len(self.sandwich.scores)

    def intervals_by(self) -> str:
        errors = f"cluster-robust standard errors (CR2, {self.clusters:,} clusters)"
        return f"intervals and p-values from {errors} with Imbens and Kolesár's degrees of freedom"

    def on_design(self) -> list[str]:
        return [f"Clusters were defined by {self.estimator.question.cluster}."]

    def included(self) -> str:
        return f"{super().included()} in {counted(self.clusters, 'cluster')}"

    def script(self, writer: Writer, terms: str) -> Iterator[str]:
        yield self.glm_call(writer, terms)
        clusters = writer.column(self.estimator.question.grouping[0])
        if not writer.language.is_r:
            yield from (f"clusters, level = pd.factorize({clusters})[0], {self.level}", PYTHON_CR2)
            return
        yield from (f"clusters <- match({clusters}, unique({clusters}))", R_CR2)
        yield from self.wald_limits(writer, "robust_df", "robust_se")


class Clustered(MaximumLikelihood):
    key, name, result = "cluster", "clustered rows", ClusteredFit
    provides = frozenset({ONE_FIT, ROW_FIT, REFIT, RISK, UNWEIGHTED, DEVIANCE})
    accepts = frozenset({"link", "design"})

    @classmethod
    def is_asked(cls, plan: Plan) -> bool:
        return plan.question.cluster is not None

    def fit(self, design: Design, near: Result | None = None) -> Fit:
        name, clusters, off = self.question.cluster, design.sample.clusters, [self.turning_off()]
        assert clusters is not None
        if clusters.max() < 2:
            problem = f"“{name}” has {counted(clusters.max() + 1, 'cluster')}, too few for robust standard errors."
            raise InputError("few_clusters", problem, "Use it as a predictor instead.", off, column=name)
        if any(variable.levels and variable.name == name for variable in design.coding.variables):
            problem = f"“{name}” is both a predictor and the clusters, which leaves its standard errors meaningless."
            raise InputError("combination", problem, "Use it in one role only.", off, column=name)
        fit = super().fit(design, near)
        assert isinstance(fit, ClusteredFit)
        if (direction := fit.sandwich.lone_direction()) is not None:
            raise _one_cluster_refused(design, direction)
        return fit


def _one_cluster_refused(design: Design, direction: Array) -> InputError:
    """`direction` is a combination of the columns that only one cluster informs."""
    sample, coding = design.sample, design.coding
    assert sample.clusters is not None
    terms = [term for term, at in coding.terms.items() if np.abs(direction[at]).max() > 1e-4 * np.abs(direction).max()]
    names = list(dict.fromkeys(name for term in terms for name in term))
    lone_levels = [
        f"{name} = {level}"
        for name in names
        for at, level in enumerate(coding.by_name[name].levels)
        if np.ptp(sample.clusters[sample.values[name] == at]) == 0
    ]
    cause = (
        f"{quoted(lone_levels)} {'is' if len(lone_levels) == 1 else 'are each'} found in a single cluster"
        if lone_levels
        else f"An estimate for {quoted(names)} rests on a single cluster"
    )
    return InputError(
        "lone_cluster",
        f"{cause}, so it cannot be told from that cluster's other differences, and has no cluster-robust interval.",
        "Merge the level with another, or remove the predictor or its interaction.",
        [Clustered.turning_off()],
        columns=names,
    )
