"""Quasi-binomial intervals, for groups that vary more than the binomial law allows."""

from collections.abc import Iterator

from ..common import Array
from ..data.steps.writer import Writer
from ..design.matrix import Design
from ..design.plan import Plan
from ..errors import InputError
from ..numerics.separation import Separation
from .estimator import COMPARABLE, DEVIANCE, INDEPENDENCE, ONE_FIT, REFIT, RISK, ROW_FIT, UNWEIGHTED
from .firth import Firth, write_firth_script
from .fit import Fit
from .glm import PYTHON_NO_LIMITS, R_NO_PROFILE, GlmFit, by_statsmodels, maximum_likelihood
from .inference import chi_squared_p
from .penalty import PenalizableEstimator
from .result import Result

MIN_RESIDUAL_DF, OVERDISPERSION_P = 10, 0.05


def needs_dispersion(result: Result) -> bool:
    """Whether `dispersion: auto` scales the binomial `result`: Pearson's χ² of its groups is significant."""
    fit = result.parts[0]
    if fit.sample.layout != "groups" or not result.provides(ROW_FIT, INDEPENDENCE) or fit.residual_df < MIN_RESIDUAL_DF:
        return False
    return chi_squared_p(fit.pearson_dispersion * fit.residual_df, fit.residual_df) < OVERDISPERSION_P


class QuasiFit(GlmFit):
    design_sources = ("wedderburn",)
    footnotes = {"comparison": "The log-likelihood is divided by the dispersion, to allow for overdispersion."}

    @property
    def dispersion(self) -> float:
        return max(self.pearson_dispersion, 1.0)  # an estimate under 1 is taken for chance

    def degrees_of_freedom(self, contrasts: Array) -> float:
        return self.residual_df

    def saved_degrees_of_freedom(self) -> float:
        return self.residual_df

    def intervals_by(self) -> str:
        floor = ", taken as 1" * (self.pearson_dispersion < 1)
        kind = "profile " if self.intervals == "profile" else ""
        return f"quasi-binomial {kind}intervals and p-values (dispersion {self.pearson_dispersion:,.2f}{floor})"

    def describe_beside(self, main: Result) -> str:
        description = super().describe_beside(main)
        return (
            f"The dispersion was {self.dispersion:,.2f}." if description and self.has_method_of(main) else description
        )

    def script(self, writer: Writer, terms: str) -> Iterator[str]:
        if self.is_penalised:
            yield from write_firth_script(self, writer, terms, "wald")
        else:
            yield self.glm_call(writer, terms)
        if not writer.language.is_r and (self.is_penalised or self.intervals == "profile"):
            yield from [] if self.is_penalised else [PYTHON_NO_LIMITS]
            return
        if self.intervals == "profile":
            yield R_NO_PROFILE
        yield writer.either(
            r='dispersion <- max(sum(resid(fit, "pearson")^2) / fit$df.residual, 1)',
            python="fit = model.fit(tol=1e-12, scale=max(float(fit.pearson_chi2 / fit.df_resid), 1.0), use_t=True)",
        )
        yield from self.wald_limits(writer, "fit$df.residual", "sqrt(dispersion * diag(summary(fit)$cov.unscaled))")


class Quasi(PenalizableEstimator):
    key, name, layouts, off_value = "dispersion", "quasi-binomial intervals", ("groups",), "binomial"
    unpenalized_capabilities = frozenset(
        {ONE_FIT, ROW_FIT, INDEPENDENCE, REFIT, RISK, UNWEIGHTED, DEVIANCE, COMPARABLE}
    )
    accepts = frozenset({"link", "design", "method", "intervals"})

    @classmethod
    def is_asked(cls, plan: Plan) -> bool:
        return plan.model.dispersion == "quasi"

    def fit(self, design: Design, near: Result | None = None) -> Fit:
        if len(design.x) <= design.x.shape[1]:
            problem = "The model has a coefficient for every group, so nothing is left to estimate the dispersion from."
            raise InputError("saturated", problem, "Turn quasi-binomial intervals off.", [self.turning_off()])
        return super().fit(design, near)

    def fit_unpenalized(self, design: Design, warm_start: Result | None) -> Fit | Separation:
        mle = maximum_likelihood(design, self.model.link, warm_start)
        if isinstance(mle, Separation):
            return mle
        fit = QuasiFit.of(self, design, mle)
        return fit if warm_start else by_statsmodels(fit)

    def fit_penalized(self, design: Design) -> Fit:
        fit = Firth(self.question, self.model).fit(design)
        return QuasiFit(self, design, fit.solution, fit.inverse_information, fit.log_likelihood)
