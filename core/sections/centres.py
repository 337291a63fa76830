"""How much the clusters of a random intercept differ (Merlo and others, 2006)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..analysis import Analysis
from ..data.checks.identifiers import is_identifier, names_a_group
from ..design.plan import Plan
from ..errors import InputError
from ..estimators.inference import chi_squared_p, critical_value
from ..estimators.mixed import MixedFit
from ..present.blocks import Block, Number, Row, Table, Text
from ..present.cells import p_cell
from ..present.charts import Axis, Chart, Mark, Points, Rule, log_axis, segments, wrapped
from ..present.numbers import count, fixed, level_text, p_phrase, percent
from ..present.prose import cite, mid
from .section import ImpliedSection, Redone, needing

MOST_NAMED, MOST_DRAWN = 25, 150


@dataclass(frozen=True)
class Variation:
    sd: float
    icc: float
    median_odds_ratio: float
    lr: float | None  # None under imputation
    p: float | None
    clusters: int


def _fits(analysis: Analysis) -> list[MixedFit]:
    fits = [each for each in analysis.result.parts if isinstance(each, MixedFit)]
    if not fits:
        raise InputError(
            "not_provided",
            f"“{CentresSection.title}” is not available: it needs a random intercept.",
            "Add one.",
            keys=["random_intercept"],
        )
    return fits


def _chart(analysis: Analysis) -> Chart:
    """From the lowest cluster to the highest. Of very many, some that are evenly spread through the ranks."""
    fits, column = _fits(analysis), analysis.dataset.column(analysis.question.grouping[0])
    means, spreads = np.array([each.intercepts for each in fits]).transpose(1, 0, 2)
    mean, margin = (
        means.mean(axis=0),
        critical_value(fits[0].level) * np.sqrt((spreads**2).mean(axis=0) + means.var(axis=0)),
    )
    ranks = np.unique(np.linspace(0, len(mean) - 1, MOST_DRAWN).round().astype(int))
    shown = np.argsort(mean)[ranks]
    first, events, patients = (each[shown] for each in fits[0].members)
    centre, low, high = np.exp([mean[shown], (mean - margin)[shown], (mean + margin)[shown]])
    is_named = len(mean) <= MOST_NAMED and (names_a_group(column.name) or not is_identifier(column))
    names = column.texts(fits[0].sample.positions[first]) if is_named else []
    hover = [f"{name}: {count(own)}/{count(n)}" for name, own, n in zip(names, events, patients, strict=False)]
    x = Axis(f"{column.title}, by rank", ticks=[(at + 1, wrapped(name, 8, 2)) for at, name in enumerate(names)] or None)
    marks: list[Mark] = [
        Rule("y", 1),
        segments(ranks + 1, ranks + 1, low, high, width=1.5 if is_named else 1),
        Points(ranks + 1, centre, symbol="square", size=8 if is_named else 4, hover=hover),
    ]
    caption = (
        f"Each cluster's odds against the average one's, shrunk towards it, with {level_text(fits[0].level)} intervals."
    )
    caption += f" {len(shown)} of the {count(len(mean))} are drawn, evenly through the ranks." * (
        len(shown) < len(mean)
    )
    y = log_axis("Odds ratio, log scale", [low.min(), high.max()])
    return Chart(
        f"Variation by {mid(column.title)}",
        caption,
        x,
        y,
        marks,
        380,
        is_wide=True,
        advice="It is no league table: it allows only for the model's predictors.",
    )


class CentresSection(ImpliedSection):
    name, title, needs, in_paper = "random_intercept", "Variation between clusters", needing(), "always"
    model_role = "inference"
    has_key, is_main = False, True

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return bool(plan.question.random_intercept)

    def compute(self, analysis: Analysis) -> Variation:
        fits = _fits(analysis)
        sd, lr = float(np.mean([each.sd for each in fits])), 2 * fits[0].gain if len(fits) == 1 else None
        # The variance cannot fall below 0, which halves the p-value.
        p = None if lr is None else chi_squared_p(lr, 1) / 2
        return Variation(
            sd, sd**2 / (sd**2 + np.pi**2 / 3), float(np.exp(np.sqrt(2) * sd * ndtri(0.75))), lr, p, fits[0].clusters
        )

    def blocks(self, analysis: Analysis, varies: Variation) -> list[Block]:
        title = mid(analysis.dataset.column(analysis.question.grouping[0]).title)
        ratio, icc, test = (
            fixed(varies.median_odds_ratio),
            fixed(varies.icc, 1),
            f"; {p_phrase(varies.p)}" * (varies.p is not None),
        )
        rows = [
            Row(["SD of the intercepts, in log odds", Number(fixed(varies.sd, 1), (varies.sd,))]),
            Row(["Intraclass correlation", Number(icc, (varies.icc,))]),
            Row(["Median odds ratio", Number(ratio, (varies.median_odds_ratio,))]),
            *[Row(["p, against no variation", p_cell(varies.p)])] * (varies.p is not None),
        ]
        table = Table(
            f"Measures of variation by {title}", ["Measure", "Value"], rows, ["The correlation is on the latent scale."]
        )
        given = "the predictors and their cluster means" if analysis.result.coding.cluster_means else "the predictors"
        if not varies.sd:
            said = f"Given {given}, the variance by {title} was estimated as 0."
            return [Text(said.replace(" was ", " is "), "answer", said), table]
        answer = (
            f"Given {given}, the odds typically differ {ratio}-fold from one {title} to another. The clusters "
            f"account for {percent(varies.icc)} of the unexplained variation."
        )
        paper = (
            f"For variation by {title}, given {given}, the median odds ratio was {ratio} "
            f"(intraclass correlation {icc}{test})."
        )
        return [Text(answer, "answer", paper), _chart(analysis), table]

    def methods(self, analysis: Analysis) -> str:
        return (
            "Variation between clusters was expressed as the median odds ratio and the intraclass "
            f"correlation{cite('merlo')}."
        )

    def script(self, analysis: Analysis, value: Any) -> Redone:
        return Redone(omitted=["the test of the intercepts, and the measures that follow from their SD"])
