"""A weighted likelihood with the linearised variance (Binder, 1983), as R's svyglm."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..common import Array
from ..data.steps.writer import Writer
from ..design.plan import Plan
from ..design.survey import Survey
from ..errors import Finding, Fix, counted
from ..numerics.likelihood import slope
from .estimator import DEVIANCE, INDEPENDENCE, LIKELIHOOD, ONE_FIT, REFIT, RISK, ROW_FIT, UNWEIGHTED
from .glm import PYTHON_LINKS, GlmFit, MaximumLikelihood

WEIGHTED = "Counts are unweighted; percentages and other summaries are weighted."
FEW_DF = 8
R_FIT = """# The linearised variance. Sampling units that hold no analysed row count among their stratum's.
fit <- glm(events ~ {terms}, quasibinomial("{link}"), d, weight / mean(weight), epsilon = 1e-12, maxit = 500)
b <- coef(fit)
influence <- (model.matrix(fit) * resid(fit, "working") * fit$weights) %*% summary(fit)$cov.unscaled
variance <- 0
for (at in seq_along(sizes)) {{
  totals <- rowsum(influence[stratum == at, , drop = FALSE], unit[stratum == at])
  variance <- variance + (sizes[at] * colSums(totals^2) - colSums(totals)^2) / (sizes[at] - 1)
}}
margin <- qt((1 + {level}) / 2, {df}) * sqrt(variance)
found <- cbind(b, b - margin, b + margin)"""
PYTHON_FIT = """# The linearised variance. Sampling units that hold no analysed row count among their stratum's.
family = sm.families.Binomial(sm.families.links.{link}())
fit = sm.GLM(events, X, family, var_weights=weight / weight.mean()).fit(tol=1e-12)
influence = pd.DataFrame(fit.model.score_obs(fit.params.to_numpy()) @ fit.normalized_cov_params.to_numpy())
variance = 0
for at, size in enumerate(sizes):
    totals = influence[stratum == at].groupby(unit[stratum == at]).sum().to_numpy()
    variance += (size * (totals**2).sum(axis=0) - totals.sum(axis=0) ** 2) / (size - 1)
margin = stats.t.ppf((1 + {level}) / 2, {df}) * np.sqrt(variance)
found = pd.concat([fit.params, fit.params - margin, fit.params + margin], axis=1).div(scale, axis=0)"""


class SurveyFit(GlmFit):
    design_sources, likelihood_name = ("binder",), "weighted maximum likelihood"
    footnotes = {
        "estimates": WEIGHTED,
        "table_one": WEIGHTED,
        "missing": "These figures are of the sample, unweighted.",
    }

    @property
    def survey(self) -> Survey:
        assert self.sample.survey
        return self.sample.survey

    @cached_property
    def score_residuals(self) -> Array:
        """(rows,) each row's score is this times its row of the design matrix."""
        residuals = self.sample.weighted(self.sample.events - self.p)
        return residuals * slope(self.link, self.eta) / (self.p * (1 - self.p))

    @cached_property
    def solution_covariance(self) -> Array:
        scores = self.survey.covariance(self.design.x * self.score_residuals[:, None])
        return self.inverse_information @ scores @ self.inverse_information

    def compute_sampling_covariance(self, gradients: Array, influence: Array) -> Array:
        """Graubard and Korn (1999): the two sources of error share their sampling units, so they covary."""
        through_fit = self.design.x @ (self.inverse_information @ gradients.T) * self.score_residuals[:, None]
        total = self.survey.covariance(through_fit + self.sample.weighted(influence).T)
        return total - gradients @ self.solution_covariance @ gradients.T

    def degrees_of_freedom(self, contrasts: Array) -> float:
        return self.survey.df

    def saved_degrees_of_freedom(self) -> float:
        return self.survey.df

    def compute_f_reference(self, gradients: Array) -> tuple[float, float]:
        """Korn and Graubard's (1990) adjusted F test."""
        df = self.survey.df - len(gradients) + 1
        return df, df / self.survey.df

    def regression(self) -> str:
        return f"{'survey-weighted' if self.estimator.question.weights else 'design-based'} {super().regression()}"

    def notes_for(self, section: str) -> list[str]:
        return super().notes_for(section) if self.estimator.question.weights else []

    def findings(self) -> Iterator[Finding]:
        if self.survey.df < FEW_DF:
            message = (
                f"The survey's design leaves {counted(self.survey.df, 'degree')} of freedom, so its standard errors "
                "are unreliable."
            )
            remedy = "If the units are numbered afresh in each stratum, name the strata. Or analyse a wider group."
            yield Finding("few_clusters", "caution", (), message, remedy, facts={"df": self.survey.df})

    def intervals_by(self) -> str:
        return f"linearised standard errors and {counted(self.survey.df, 'degree')} of freedom"

    def on_design(self) -> Iterator[str]:
        question, (units, strata) = self.estimator.question, self.survey.sizes
        weights = f"The sampling weight was {question.weights}" if question.weights else "All had the same weight"
        within = f" in {strata:,} strata" * (strata > 1)
        yield (
            f"{weights}, and the analysis held {counted(units, 'sampling unit')}{within}, taken as drawn with "
            "replacement."
        )
        yield f"Any {self.subjects} who were left out stayed in the design (subpopulation analysis)."

    def script(self, writer: Writer, terms: str) -> Iterator[str]:
        question, survey = self.estimator.question, self.survey
        strata = survey.stratum_of_unit[survey.units]
        in_order = strata[np.sort(np.unique(strata, return_index=True)[1])]
        ones, counting = (
            writer.either(r="rep(1, nrow(d))", python="np.ones(len(d))"),
            writer.either(r="seq_len(nrow(d))", python="np.arange(len(d))"),
        )
        weight = writer.column(question.weights) if question.weights else ones
        stratum = writer.column(question.sampling_strata) if question.sampling_strata else ones
        unit = writer.column(question.cluster) if question.cluster else counting
        sizes = survey.units_in_stratum[in_order].tolist()
        yield writer.either(
            r=f"weight <- as.numeric({weight})\nstratum <- match({stratum}, unique({stratum}))\nunit <- {unit}\n"
            f"sizes <- {writer.language.vector(sizes)}\n"
            + R_FIT.format(terms=terms, link=self.link, level=self.level, df=survey.df),
            python=f"weight, unit = np.asarray({weight}, float), np.asarray({unit})\n"
            f"stratum, sizes = pd.factorize({stratum})[0], {sizes}\n"
            + PYTHON_FIT.format(link=PYTHON_LINKS[self.link], level=self.level, df=survey.df),
        )


class Weighted(MaximumLikelihood):
    key, name, result, layouts = "weights", "sampling weights", SurveyFit, ("patients",)
    provides = frozenset({ONE_FIT, ROW_FIT, RISK})
    reasons = dict.fromkeys(
        (LIKELIHOOD, INDEPENDENCE, REFIT, UNWEIGHTED, DEVIANCE),
        "it needs patients who each count once, and these stand for unequal numbers",
    )
    accepts = frozenset({"link", "cluster", "design"})

    @classmethod
    def is_asked(cls, plan: Plan) -> bool:
        return bool(plan.question.survey_columns)

    @classmethod
    def turning_off(cls) -> Fix:
        return Fix(f"Turn off {cls.name}", {"weights": None, "sampling_strata": None})
