"""Firth's (1993) penalised likelihood, when asked for or when maximum likelihood has no sound answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..data.steps.writer import Writer
from ..design.matrix import Design
from ..numerics.firth import firth_maximum
from ..numerics.likelihood import Binomial
from ..numerics.newton import Optimum
from ..numerics.separation import Separation
from .estimator import MAXIMUM, Capability, Estimator
from .fit import Fit
from .glm import (
    PYTHON_NO_LIMITS,
    R_NO_PROFILE,
    R_PATIENT_ROWS,
    GlmFit,
    MaximumLikelihood,
    by_statsmodels,
    maximum_likelihood,
    null_solution,
    tolerance,
)
from .near_separation import near_separation
from .result import Result

PYTHON_FIRTH = """\
# Firth's estimates: add half of each row's leverage to its events and to its non-events, until nothing moves.
import warnings

warnings.simplefilter("ignore")  # statsmodels warns of any saturated model
leverage = np.full(len(X), X.shape[1] / len(X))
for _ in range(1000):
    fit = sm.GLM(np.c_[events, trials - events] + leverage[:, None] / 2, X, sm.families.Binomial()).fit(tol=1e-12)
    root = np.sqrt(trials * fit.mu * (1 - fit.mu))
    before, leverage = leverage, (np.linalg.qr(X.to_numpy() * root[:, None]).Q ** 2).sum(axis=1)
    if np.abs(leverage - before).max() < 1e-11:
        break"""


def write_firth_script(fit: GlmFit, writer: Writer, terms: str, intervals: str) -> Iterator[str]:
    """Yield the lines that reproduce Firth's estimates of `fit`, with `intervals` (“wald” or “profile”) if R can."""
    if not writer.language.is_r:
        other_link = 'print("Not reproduced: the penalty, with this link. These estimates are without it.")'
        yield from [PYTHON_FIRTH] if fit.link == "logit" else [other_link, fit.glm_call(writer, terms)]
        yield PYTHON_NO_LIMITS
    elif intervals == "wald" or fit.link != "logit":
        yield fit.glm_call(writer, terms, 'method = brglm2::brglmFit, type = "MPL_Jeffreys", slowit = 0.25, ')
        if intervals != "wald":
            yield R_NO_PROFILE
        yield from fit.wald_limits(writer)
    else:
        yield R_PATIENT_ROWS
        yield f"fit <- logistf::logistf(y ~ {terms}, patients,"
        yield f"  alpha = 1 - {fit.level},"
        yield "  control = logistf::logistf.control(maxit = 1000, xconv = 1e-9, gconv = 1e-9),"
        yield "  plcontrol = logistf::logistpl.control(maxit = 1000))"
        yield "found <- cbind(coef(fit), fit$ci.lower, fit$ci.upper)"


class FirthFit(GlmFit):
    def script(self, writer: Writer, terms: str) -> Iterator[str]:
        return write_firth_script(self, writer, terms, self.intervals)


class Firth(Estimator):
    method, name = "firth", "Firth's method"
    provides = frozenset(Capability) - {MAXIMUM}
    accepts = MaximumLikelihood.accepts

    def fit(self, design: Design, near: Result | None = None) -> Fit:
        return self.penalised(design, maximum_likelihood(design, self.model.link, near))

    def penalised(self, design: Design, mle: Optimum | Separation) -> Fit:
        link, compact = self.model.link, design.compact
        start = null_solution(compact, link) if isinstance(mle, Separation) else mle.beta[0]
        optimum = firth_maximum(Binomial.of(compact, link, firth=True), start, tolerance(design))
        # Standard errors come from the information without the penalty.
        fit = FirthFit.of(self, design, optimum, Binomial.of(compact, link).evaluate(optimum.beta).information[0])
        return replace(fit, separation=mle) if isinstance(mle, Separation) else fit

    def fits_worth(self, width: int, missing_shares: Sequence[float]) -> float:
        return 3 * super().fits_worth(width, missing_shares)


class Automatic(MaximumLikelihood):
    """Maximum likelihood, unless the data are separated or nearly so."""

    method, name = "auto", "automatic (Firth if needed)"

    def fit(self, design: Design, near: Result | None = None) -> Fit:
        mle = maximum_likelihood(design, self.model.link, near)
        if isinstance(mle, Optimum):
            fit = GlmFit.of(self.with_method("ml"), design, mle)
            if not (separation := near_separation(fit)):
                return replace(fit if near else by_statsmodels(fit), chosen_by=self, is_separation_ruled_out=True)
            mle = separation
        firth = Firth(self.question, self.model).changed(method="firth")
        return replace(firth.penalised(design, mle), chosen_by=self)

    def with_method(self, method: str) -> Estimator:
        return BINOMIAL_ESTIMATORS[method](self.question, self.model).changed(method=method)


BINOMIAL_ESTIMATORS: dict[str, type[Estimator]] = {"auto": Automatic, "ml": MaximumLikelihood, "firth": Firth}
