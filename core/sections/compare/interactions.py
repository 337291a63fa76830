"""The interactions that are not in the model, and how much each would help."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ... import limits
from ...analysis import Analysis
from ...common import Array, remembered, tracked
from ...errors import Fix
from ...estimators.estimator import ROW_FIT
from ...estimators.fit import Fit
from ...estimators.inference import TermTest
from ...present.blocks import Actions, Block, Number, Row, Table, Text
from ...present.cells import p_cell
from ...present.numbers import fixed
from ...present.wording import term_title
from ..cost import new_models
from ..fit.verdict import fit_verdict
from ..models.section import CLEAR_AIC
from ..section import Section
from ..selection.search import SCREENED_ROWS
from .rivals import COMPARING, gain, score_statistics

SHOWN = 8


@dataclass(frozen=True)
class Suggestion:
    pair: tuple[str, str]
    test: TermTest
    aic_change: float


def _rough_aic_changes(fit: Fit, pairs: list[tuple[str, str]]) -> Array:
    columns, terms = fit.design.x.T, fit.coding.terms
    products = [list(product(terms.get((one,), []), terms.get((other,), []))) for one, other in pairs]
    first, second = np.array([each for own in products for each in own]).T
    widths = list(map(len, products))
    return 2 * np.array(widths) - score_statistics(
        fit, lambda rows: columns[first, rows] * columns[second, rows], widths
    )


@remembered
def helpful_interactions(fit: Fit) -> list[Suggestion]:
    """The interactions that are not in the model, best first. Among many predictors, only the strongest are paired."""
    coding = fit.coding
    z = np.abs(fit.solution) / np.sqrt(np.diag(fit.solution_covariance))
    strongest = sorted(coding.by_name, key=lambda name: -z[coding.involving([name])].max())[:10]
    pairs = [
        pair
        for pair in combinations(coding.by_name, 2)
        if set(pair) <= set(strongest) and set(pair) not in map(set, coding.interactions)
    ]
    columns = sum(coding.by_name[one].width * coding.by_name[other].width for one, other in pairs)
    if (
        len(fit.design.x) > SCREENED_ROWS
        and fit.provides(ROW_FIT)
        and len(pairs) > SHOWN
        and columns < limits.COEFFICIENTS
    ):
        pairs = [pairs[at] for at in np.argsort(_rough_aic_changes(fit, pairs))[:SHOWN]]
    ranked = []
    for pair in tracked(pairs, "Trying each interaction"):
        if test := gain(fit, coding.with_interactions([*coding.interactions, pair])):
            ranked.append(Suggestion(pair, test, 2 * test.df - (test.lr or 0)))
    return sorted(ranked, key=lambda suggestion: suggestion.aic_change)


class InteractionsSection(Section):
    name, title, needs = "interactions", "Ranking interactions", COMPARING
    of_complete_cases = True

    def compute(self, analysis: Analysis) -> list[Suggestion]:
        return helpful_interactions(analysis.fit)[:SHOWN]

    def blocks(self, analysis: Analysis, ranked: list[Suggestion]) -> list[Block]:
        fit = analysis.fit
        helpful = [each for each in ranked if each.aic_change < -CLEAR_AIC]
        if not ranked:
            return [Text("There is no further interaction to try.", "answer")]
        best = (
            f"Adding {term_title(fit.coding, ranked[0].pair)} would help most."
            if helpful
            else "No interaction clearly helps; a curve may."
        )
        rows = [
            Row(
                [
                    term_title(fit.coding, each.pair),
                    Number(fixed(each.aic_change, -1), (each.aic_change,)),
                    Number(fixed(each.test.lr), (each.test.lr,)),
                    Number(str(each.test.df), (each.test.df,)),
                    p_cell(each.test.p),
                ]
            )
            for each in ranked
        ]
        notes = [
            (
                "Each is added alone, by maximum likelihood. Among many, one looks good by chance, so add only what "
                "makes clinical sense."
            )
        ]
        notes += fit.notes_for("comparison")
        notes += ["Only the ten strongest predictors are paired."] if len(fit.coding.variables) > 10 else []
        fixes = [
            Fix(f"Add {term_title(fit.coding, each.pair)}", {"interactions": [*analysis.model.interactions, each.pair]})
            for each in helpful or ranked[:2]
        ]
        table = Table(
            "Interactions, best first", ["Interaction", "Change in AIC", "Likelihood-ratio χ²", "df", "p"], rows, notes
        )
        return [
            Text(
                f"{fit_verdict(analysis.diagnostic_basis).said if fit.provides(ROW_FIT) else ''} {best}".strip(),
                "answer",
            ),
            Actions(fixes),
            table,
        ]

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, min(len(analysis.result.coding.variables), 10) ** 2 / 4)
