"""The Bayesian fit beside the classical one."""

from typing import Any

import numpy as np
from pydantic import Field

from ...analysis import Analysis
from ...estimators.effects import Effect, effects
from ...estimators.estimator import COMPARABLE, ONE_FIT, ROW_FIT
from ...estimators.fit import Fit
from ...estimators.inference import Estimate
from ...present.blocks import Block, Cell, Number, Row, Table, Text
from ...present.charts import COLOURS, Axis, Band, Chart, Line, Mark, Rule
from ...present.forest import ForestRow, forest
from ...present.numbers import count, fixed, level_text, number, percent
from ...present.wording import coefficient_title, effect_cell, effect_heading, effect_label, effect_name, gives_odds
from ..section import Section, needing, only
from .posterior import DEFAULT_INTERCEPT_SD, DEFAULT_SD, SMALL_MODEL, Posterior, Summary, posterior, summarise


def prior_words(prior_sd: float | None) -> str:
    if prior_sd is not None:
        return f"independent normal priors with mean 0 and SD {prior_sd:g} on each effect (flat on the intercept)"
    return (
        f"weakly informative normal priors with mean 0 (SD {DEFAULT_SD:g} for a level against its reference "
        "or for one SD "
        f"of a number, and {DEFAULT_INTERCEPT_SD:g} for the average patient's linear predictor)"
    )


def _as_estimate(summary: Summary) -> Estimate:
    return Estimate(summary.median, summary.sd, np.nan, np.nan, summary.low, summary.high)


def _summary_table(analysis: Analysis, sampled: Posterior) -> Table:
    fit = analysis.fit

    def cells(each: Summary) -> list[Cell]:
        values = [
            Number(number(value, 1), (value,))
            for value in (each.mean, each.sd, each.mcse, each.low, each.median, each.high)
        ]
        return [*values, Number(count(each.ess), (each.ess,)), Number(f"{each.rhat:.3f}", (each.rhat,))]

    rows = [
        Row(
            [
                coefficient_title(fit.coding, coefficient),
                Number(f"{number(own.estimate, 1)} ({number(own.se, 1)})", (own.estimate, own.se), ("b", "SE")),
                *cells(summary),
            ]
        )
        for coefficient, own, summary in zip(
            fit.coding.coefficients, fit.coefficients.values(), sampled.coefficients.values(), strict=True
        )
    ]
    low, high = (level_text((1 + side * fit.level) / 2) for side in (-1, 1))
    chains, steps, _ = sampled.draws.shape
    notes = [
        f"{chains} chains of {count(steps)} draws by {sampled.sampler}. MC error, Monte Carlo error of the "
        "mean; ESS, effective "
        "sample size. The deviance is −2 log-likelihood with the binomial coefficients, as in BUGS."
    ]
    header = ["Term", "Classical b (SE)", "Mean", "SD", "MC error", low, "Median", high, "ESS", "R-hat"]
    return Table(
        "Posterior of the coefficients", header, [*rows, Row(["Deviance", "", *cells(sampled.deviance)])], notes
    )


def density_and_trace(analysis: Analysis, sampled: Posterior, position: int) -> list[Chart]:
    fit = analysis.fit
    draws, summary = sampled.draws[:, :, position], list(sampled.coefficients.values())[position]
    title = coefficient_title(fit.coding, fit.coding.coefficients[position])
    lowest, highest = np.quantile(draws, [0.0005, 0.9995]).tolist()
    heights, edges = np.histogram(draws, 160, (lowest, highest), density=True)
    kernel = np.exp(-0.5 * (np.arange(-12, 13) / 3.5) ** 2)
    x, density = (edges[:-1] + edges[1:]) / 2, np.convolve(heights, kernel / kernel.sum(), "same")
    inside = (x >= summary.low) & (x <= summary.high)
    marks: list[Mark] = [
        Band(x[inside], 0 * x[inside], density[inside], f"{level_text(fit.level)} credible interval"),
        Line(x, density),
    ]
    marks += [Rule("x", 0)] if edges[0] < 0 < edges[-1] else []
    steps = np.arange(0, draws.shape[1], max(1, draws.shape[1] // 400))
    traces = [
        Line(steps, chain[steps], f"Chain {at + 1}", tone, width=0.8)
        for at, (chain, tone) in enumerate(zip(draws[:4], COLOURS, strict=False))
    ]
    return [
        Chart(
            f"Posterior density of {title}",
            f"Where the coefficient probably lies. Its mean is {fixed(summary.mean, 1)}.",
            Axis(title),
            Axis("Density"),
            marks,
            320,
        ),
        Chart(
            f"Trace of {title}",
            "Chains that have converged overlap, with no drift.",
            Axis("Draw"),
            Axis("Coefficient"),
            traces,
            320,
        ),
    ]


def posterior_effects(fit: Fit, sampled: Posterior) -> list[tuple[Effect, Summary]]:
    estimated = [effect for effect in effects(fit) if effect.estimate]
    return [
        (effect, summarise(sampled.draws @ [[weight] for weight in effect.weights], fit.level, diagnose=False)[0])
        for effect in estimated
    ]


class BayesSection(Section):
    name, title, has_key, in_paper = "bayes", "Bayesian fit", True, "if asked"
    needs, of_complete_cases = needing(ONE_FIT, ROW_FIT, COMPARABLE), True
    prior_sd: float | None = Field(default=None, gt=0, le=10_000)

    def compute(self, analysis: Analysis) -> Posterior:
        return posterior(analysis.fit, self.prior_sd, analysis.model.seed)

    def blocks(self, analysis: Analysis, sampled: Posterior) -> list[Block]:
        fit = analysis.fit
        level, pairs = level_text(fit.level), posterior_effects(fit, sampled)
        above = "P(OR > 1)" if gives_odds(fit) else "P(b > 0)"
        ess, rhat = (
            min(each.ess for each in sampled.coefficients.values()),
            max(each.rhat for each in sampled.coefficients.values()),
        )
        answer = f"The chains agree: at least {count(ess)} effective draws, and R-hat at most {rhat:.3f}."
        paper = (
            f"The Bayesian fit had at least {count(ess)} effective draws of each coefficient (R-hat at most "
            f"{rhat:.3f})."
        )
        rows = [
            Row(
                [
                    effect_label(effect),
                    effect_cell(fit, effect.estimate),
                    effect_cell(fit, _as_estimate(summary)),
                    Number(percent(float(np.clip(summary.above_zero, 1e-6, 1 - 1e-6))), (summary.above_zero,)),
                ]
            )
            for effect, summary in pairs
            if effect.estimate
        ]
        notes = [f"Posterior medians and {level} credible intervals (CrI) under {prior_words(self.prior_sd)}."]
        notes += fit.notes_for("comparison")
        header = [
            "Comparison",
            effect_heading(fit, "classical"),
            effect_heading(fit, "Bayesian").replace("CI", "CrI"),
            above,
        ]
        plotted = [
            ForestRow(effect_label(effect), [effect.estimate, _as_estimate(summary)]) for effect, summary in pairs
        ]
        caption = f"Classical estimates with {level} confidence intervals, and posterior medians with credible ones."
        chart = forest(
            "Classical and Bayesian estimates",
            caption,
            effect_name(fit).capitalize(),
            plotted,
            gives_odds(fit),
            ("Classical", "Bayesian"),
        )
        return [
            Text(answer, "answer", paper),
            chart,
            Table(f"Classical and Bayesian {effect_name(fit)}s", header, rows, notes),
            _summary_table(analysis, sampled),
        ]

    def methods(self, analysis: Analysis) -> str:
        return f"The model was also fitted by Markov chain Monte Carlo, with {prior_words(self.prior_sd)}."

    def to_json(self, analysis: Analysis, sampled: Posterior) -> Any:
        return only(sampled, "coefficients", "deviance", "sampler")

    def seconds(self, analysis: Analysis) -> float:
        rows, width = analysis.fit.design.compact.x.shape
        return (
            rows * (1e-8 + 5e-11 * width) * (250_000 if width > 60 else 30_000 if rows * width <= SMALL_MODEL else 4000)
        )
