"""Maximum likelihood for independent binomial rows: statsmodels' fit, from a start that our own kernel finds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ..common import Array
from ..data.steps.writer import Writer
from ..design.matrix import Design
from ..design.model import Link
from ..errors import Finding, Fix, InputError, quoted
from ..numerics.likelihood import Binomial, linear
from ..numerics.newton import Optimum, newton
from ..numerics.separation import Separation, overlap_is_proven, plain_separation, separation_by_programme
from ..quiet import quietly
from .estimator import Capability, Estimator
from .fit import Fit
from .near_separation import use_profile_if_near_separated
from .result import Result

STATSMODELS_ROWS = 50_000  # past this it is too slow, and the kernel's own solution is reported
SAMPLED_ROWS = 1500  # the fewest that are worth fitting for a start
CERTAIN_ETA = 30
AGREEMENT = 1e-3  # in standard errors, between statsmodels' solution and the kernel's
PYTHON_NO_LIMITS = """print('Not reproduced: the intervals, which statsmodels cannot give.')
found = (fit.params / scale).to_frame()"""
R_PATIENT_ROWS = """patients <- d[rep(rep(seq_len(nrow(d)), 2), c(d$events, d$trials - d$events)), ]
patients$y <- rep(1:0, c(sum(d$events), sum(d$trials - d$events)))"""
R_NO_PROFILE = 'message("Not reproduced: profile intervals. These are Wald intervals.")'
PYTHON_LINKS = {"logit": "Logit", "probit": "Probit", "cloglog": "CLogLog"}


class GlmFit(Fit):
    def script(self, writer: Writer, terms: str) -> Iterator[str]:
        yield self.glm_call(writer, terms)
        if self.estimator.intervals == "wald":
            yield from self.wald_limits(writer)
        else:
            profiled = f"found <- cbind(coef(fit), rbind(suppressMessages(confint(fit, level = {self.level}))))"
            yield writer.either(r=profiled, python=PYTHON_NO_LIMITS)

    def glm_call(self, writer: Writer, terms: str, r_options: str = "") -> str:
        family = f"sm.families.Binomial(sm.families.links.{PYTHON_LINKS[self.link]}())"
        return writer.either(
            r=f'fit <- glm(cbind(events, trials - events) ~ {terms}, binomial("{self.link}"), d, {r_options}'
            "epsilon = 1e-12, maxit = 500)\nb <- coef(fit)[!is.na(coef(fit))]",
            python=f"model = sm.GLM(events / trials, X, {family}, var_weights=trials)\nfit = model.fit(tol=1e-12)",
        )

    def wald_limits(
        self, writer: Writer, r_df: str = "Inf", r_se: str = "sqrt(diag(summary(fit)$cov.unscaled))"
    ) -> Iterator[str]:
        yield writer.either(
            r=f"margin <- qt((1 + {self.level}) / 2, {r_df}) * {r_se}\nfound <- cbind(b, b - margin, b + margin)",
            python=python_limits(self.level),
        )

    def findings(self) -> Iterator[Finding]:
        if self.engine_failure:
            message = f"statsmodels {self.engine_failure}, so the estimates are those of Oddsboard's own algorithm."
            yield Finding("engine", "caution", (), message, "Look for extreme values.")


class MaximumLikelihood(Estimator):
    name = "maximum likelihood"
    provides = frozenset(Capability)
    accepts = frozenset({"link", "design", "intervals"})
    result: ClassVar[type[Fit]] = GlmFit

    def fit(self, design: Design, near: Result | None = None) -> Fit:
        mle = maximum_likelihood(design, self.model.link, near)
        if isinstance(mle, Separation):
            raise separated(mle, self)
        fit = self.result.of(self, design, mle)
        return fit if near else use_profile_if_near_separated(by_statsmodels(fit))


def maximum_likelihood(design: Design, link: Link, near: Result | None) -> Optimum | Separation:
    """The kernel's solution, or why there is none."""
    compact = design.compact
    if separation := plain_separation(compact):
        return separation
    likelihood, sample = Binomial.of(compact, link), compact.sample
    mle = newton(likelihood, _start(likelihood, compact, near), tolerance=tolerance(design), max_steps=100)
    if overlap_is_proven(compact.x, mle)[0]:
        return mle
    signed = np.concatenate([compact.x[sample.events > 0], -compact.x[sample.events < sample.trials]])
    return separation_by_programme(compact, signed) or mle


def by_statsmodels(fit: Fit) -> Fit:
    """The same fit with statsmodels' estimates and covariance, or else with the reason why not."""
    x, sample = fit.design.compact.x, fit.design.compact.sample
    if len(x) > STATSMODELS_ROWS:
        return fit
    from statsmodels.genmod import families, generalized_linear_model  # slow to import, so not before it is needed

    family, weights = (
        families.Binomial(getattr(families.links, PYTHON_LINKS[fit.link])()),
        sample.weighted(sample.trials),
    )
    shares = sample.events / sample.trials
    # A row whose fitted probability rounds to its outcome adds nothing, and statsmodels would divide 0 by 0 there.
    if not (telling := (shares < 1) | (x @ fit.solution < CERTAIN_ETA)).all():
        x, shares, weights = x[telling], shares[telling], weights[telling]
    try:
        # It warns of separation in any saturated model, and that has been ruled out already.
        with quietly(), np.errstate(all="ignore"):
            glm = generalized_linear_model.GLM(shares, x, family, var_weights=weights, hasconst=True)
            own = glm.fit(fit.solution, method="newton", max_start_irls=0, cov_type="eim", tol=1e-6, disp=False)
            solution, covariance = np.array(own.params), np.array(own.cov_params())
            se = np.sqrt(np.diag(fit.inverse_information))
            gaps = np.abs([solution - fit.solution, np.sqrt(np.diag(covariance)) - se]) / se
    except (ValueError, ArithmeticError) as error:
        return replace(fit, engine_failure=f"failed ({type(error).__name__})")
    if not own.mle_retvals["converged"] or not (gaps < AGREEMENT).all():
        return replace(fit, engine_failure="did not reach the maximum of the likelihood")
    return replace(fit, solution=solution, inverse_information=covariance, engine="statsmodels")


def tolerance(design: Design) -> float:
    """The information is taken one step short of the optimum, so this keeps standard errors right to six digits."""
    return 1e-15 * max(design.sample.patients, 100) ** 1.5 / 10


def null_solution(design: Design, link: Link) -> Array:
    """(k,) with no effects."""
    start = np.zeros(design.x.shape[1])
    if design.coding.intercept:
        start[0] = linear(link, design.sample.event_rate)
    return start


def _start(likelihood: Binomial, design: Design, near: Result | None) -> Array:
    names, start = design.coding.names, null_solution(design, likelihood.link)
    # Without their partners, the large and opposed coefficients of overlapping columns would be a poor start.
    if near and not near.separation and near.link == likelihood.link:
        known = dict(zip(near.coding.names, near.parts[0].solution, strict=True))
        return np.array([known.get(name, 0.0) for name in names]) if set(known) <= set(names) else start
    for share in (400, 20) if len(design.x) > 10 * SAMPLED_ROWS else ():  # most steps are then taken on few rows
        size = max(len(design.x) // share, SAMPLED_ROWS)
        rows = np.sort(np.random.default_rng(0).choice(len(design.x), size, replace=False, shuffle=False))
        x = design.x.T.take(rows, axis=1).T  # stays column-major
        # A level that is rare in the sample says little there, so a weak prior keeps it near 0.
        prior = np.diag(np.abs(x).max(axis=0) ** 2 / 16 + 0.1)
        events, trials = (counts[rows] for counts in likelihood.weighted_counts)
        start = newton(
            Binomial(x, events, trials, likelihood.link, precision=prior), start, tolerance=20, max_steps=10
        ).beta[0]
    return start


def separated(separation: Separation, estimator: Estimator) -> InputError:
    can_penalise = "method" in (estimator.key, *estimator.accepts)
    removable = [name for name in separation.columns if name != estimator.question.exposure and not can_penalise]
    return InputError(
        "separation",
        f"The data are separated by {quoted(separation.columns)}: {separation.cause}. Maximum likelihood gives no "
        "finite estimate.",
        "Use Firth's method, merge the sparse level, or remove the term."
        if can_penalise
        else f"Firth's method is not valid with {estimator.name}. Merge the sparse level, or remove the term.",
        [
            *(
                Fix(f"Remove {name}", estimator.model.without(name))
                for name in removable[:3]
                if name in estimator.model.predictors
            ),
            Fix("Use Firth's method", {"method": None}) if can_penalise else estimator.turning_off(),
            *(
                [
                    Fix(
                        "Use a random intercept instead",
                        {"cluster": None, "random_intercept": estimator.question.cluster},
                    )
                ]
                if estimator.key == "cluster"
                else []
            ),
        ],
        columns=separation.columns,
    )


def python_limits(level: float) -> str:
    return f"found = pd.concat([fit.params, fit.conf_int(1 - {level})], axis=1).div(scale, axis=0)"
