"""Conditional logistic regression, for matched sets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import limits
from ..data.steps.writer import Writer
from ..design.matrix import Design
from ..design.plan import Plan
from ..errors import Finding, InputError, counted
from ..numerics.conditional import Conditional
from ..numerics.likelihood import Likelihood
from ..numerics.newton import newton
from ..numerics.separation import Separation, overlap_is_proven, separation_by_programme
from .estimator import COMPARABLE, DEVIANCE, LIKELIHOOD, MAXIMUM, ONE_FIT, RISK, ROW_FIT, UNWEIGHTED
from .fit import Fit
from .glm import PYTHON_NO_LIMITS, R_NO_PROFILE, R_PATIENT_ROWS, python_limits, tolerance
from .penalty import PenalizableEstimator
from .result import Result

R_FIRTH = """\
# The conditional likelihood with Firth's penalty, by enumerating the choices of cases in each set.
x <- d$design_columns
sums <- lapply(split(seq_len(nrow(d)), {sets}, drop = TRUE), function(i) {{
  members <- x[c(rep(i, d$events[i]), rep(i, d$trials[i] - d$events[i])), , drop = FALSE]
  choices <- combn(nrow(members), sum(d$events[i]), function(j) colSums(members[j, , drop = FALSE]), simplify = FALSE)
  do.call(rbind, choices)
}})
penalised <- function(b) {{
  total <- information <- 0
  for (s in sums) {{
    eta <- drop(sweep(s, 2, s[1, ]) %*% b)
    total <- total - log(sum(exp(eta)))
    if (nrow(s) > 1) information <- information + cov.wt(s, exp(eta), method = "ML")$cov
  }}
  total + c(determinant(information)$modulus) / 2
}}
control <- list(fnscale = -1, parscale = 1 / apply(x, 2, sd), reltol = 1e-14, ndeps = rep(1e-5, ncol(x)))
found <- cbind(optim({start}, penalised, method = "BFGS", control = control)$par, NA, NA)
message("Not reproduced: the profile intervals.")"""
PYTHON_FIRTH = """\
# The conditional likelihood with Firth's penalty, by enumerating the choices of cases in each set.
from itertools import combinations

import scipy.optimize
import scipy.special

sums = []
for i in d.groupby({sets}).indices.values():
    members = X.to_numpy()[np.repeat(np.r_[i, i], np.r_[events[i], trials[i] - events[i]].astype(int))]
    choices = combinations(range(len(members)), int(events[i].sum()))
    sums.append(np.array([members[list(j)].sum(axis=0) for j in choices]))


def penalised(b):
    total = sum(s[0] @ b - scipy.special.logsumexp(s @ b) for s in sums)
    information = sum(np.cov(s.T, aweights=scipy.special.softmax(s @ b), ddof=0) for s in sums if len(s) > 1)
    return -total - np.linalg.slogdet(np.atleast_2d(information))[1] / 2


best = scipy.optimize.minimize(penalised, np.array({start}) * scale, method="BFGS", jac="3-point", tol=1e-8).x
found = (best / scale).to_frame()
print("Not reproduced: the profile intervals.")"""


class MatchedFit(Fit):
    likelihood_name = "conditional maximum likelihood"
    penalized_likelihood_name = "the conditional likelihood with Firth's penalty"
    design_sources = ("breslow",)
    footnotes = {"fit": "For matched sets these rest on the conditional likelihood."}

    def plain_likelihood(self, design: Design) -> Likelihood:
        return conditional_likelihood(design)

    def build_likelihood(self, firth: bool) -> Likelihood:
        return replace(conditional_likelihood(self.design), firth=firth)

    def regression(self) -> str:
        return f"conditional logistic regression, within sets defined by {self.estimator.question.strata}"

    def included(self) -> str:
        return f"{super().included()} in {counted(len(self.sample.telling_sets), 'matched set')}"

    def on_sample(self) -> Iterator[str]:
        if not (telling := self.sample.telling_sets).all():
            sets, patients = counted(telling.sum(), "set"), self.sample.trials[telling[self.sample.strata]].sum()
            yield f"Only the {sets} with a case and a control ({counted(patients, 'patient')}) informed the estimates."

    def findings(self) -> Iterator[Finding]:
        if idle := int((~(telling := self.sample.telling_sets)).sum()):
            message = f"{idle:,} of {len(telling):,} matched sets lack a case or a control, and add nothing."
            yield Finding(
                "uninformative_sets", "caution", (*self.estimator.question.grouping,), message, facts={"sets": idle}
            )

    def script(self, writer: Writer, terms: str) -> Iterator[str]:
        sets, is_wald = writer.names[self.estimator.question.grouping[0]], self.estimator.intervals == "wald"
        if self.is_penalised:
            yield from self._write_penalized_script(writer, writer.column(self.estimator.question.grouping[0]))
            return
        if writer.language.is_r:
            yield from (R_PATIENT_ROWS, "library(survival)", f"fit <- clogit(y ~ {terms} + strata({sets}), patients)")
            yield f"found <- cbind(coef(fit), confint(fit, level = {self.level}))"
            yield from [R_NO_PROFILE] * (not is_wald)
            return
        yield "rows = np.repeat(np.tile(np.arange(len(d)), 2), np.r_[events, trials - events].astype(int))"
        yield f"y, sets = 1 * (np.arange(len(rows)) < events.sum()), pd.factorize(d[{sets!r}])[0][rows]"
        yield "fit = sm.ConditionalLogit(y, X.iloc[rows], groups=sets).fit(method='newton', maxiter=200)"
        yield python_limits(self.level) if is_wald else PYTHON_NO_LIMITS

    def _write_penalized_script(self, writer: Writer, sets: str) -> Iterator[str]:
        start = writer.language.vector(self.estimates.round(2).tolist())
        yield writer.either(
            r=R_FIRTH.format(sets=sets, start=start), python=PYTHON_FIRTH.format(sets=sets, start=start)
        )


class Matched(PenalizableEstimator):
    key, name = "strata", "matched sets"
    unpenalized_capabilities = frozenset({ONE_FIT, LIKELIHOOD, COMPARABLE, MAXIMUM, UNWEIGHTED, DEVIANCE})
    reasons = {
        ROW_FIT: "it needs a fitted probability for each patient, and patients are compared only within their sets",
        RISK: "the share of cases was set by the design, not by the risk",
    }
    accepts = frozenset({"design", "intervals", "method"})

    @classmethod
    def is_asked(cls, plan: Plan) -> bool:
        return plan.question.strata is not None

    def fit_unpenalized(self, design: Design, warm_start: Result | None) -> Fit | Separation:
        likelihood = conditional_likelihood(design)
        mle = newton(likelihood, np.zeros(design.x.shape[1]), tolerance=tolerance(design))
        if not overlap_is_proven(design.x, mle)[0] and (
            separation := separation_by_programme(design, likelihood.differences(), " within the matched sets")
        ):
            return separation
        return MatchedFit.of(self, design, mle)

    def fit_penalized(self, design: Design) -> Fit:
        likelihood = conditional_likelihood(design)
        start = np.zeros(design.x.shape[1])
        optimum = newton(replace(likelihood, firth=True), start, tolerance=tolerance(design), max_steps=2000)
        # Standard errors come from the information without the penalty.
        return MatchedFit.of(self, design, optimum, likelihood.evaluate(optimum.beta).information[0])


def conditional_likelihood(design: Design) -> Conditional:
    """Of the sets that hold both a case and a control, gathered by their size and number of cases."""
    sample = design.sample
    assert sample.strata is not None
    sizes = np.bincount(sample.strata, sample.trials).astype(int)
    cases = np.bincount(sample.strata, sample.events).astype(int)
    if sizes.max() > limits.MATCHED_SET:
        raise InputError(
            "limit",
            f"A matched set holds {sizes.max():,} patients, and the limit is {limits.MATCHED_SET:,}.",
            "With sets this large, use the column as an ordinary predictor.",
        )
    repeats = np.concatenate([sample.events, sample.trials - sample.events]).astype(int)
    rows = np.repeat(np.tile(np.arange(len(design.x)), 2), repeats)
    rows = rows[np.argsort(sample.strata[rows], kind="stable")]
    starts = np.cumsum(sizes) - sizes
    shapes = []
    for size, count in sorted(set(zip(sizes.tolist(), cases.tolist(), strict=True))):
        if 0 < count < size:
            x = design.x[rows[starts[(sizes == size) & (cases == count)][:, None] + np.arange(size)]]
            # Choosing the controls is the same problem with the signs turned, and may be the shorter one.
            shapes.append((x, count) if 2 * count <= size else (-x[:, ::-1], size - count))
    if not shapes:
        raise InputError(
            "no_matched_sets",
            "No matched set holds both a case and a control.",
            "Check the column that names the sets.",
        )
    return Conditional(shapes)
