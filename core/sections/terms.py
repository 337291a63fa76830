"""One test for each predictor and interaction, and the generalised VIF (Fox and Monette, 1992)."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..analysis import Analysis
from ..common import remembered
from ..design.coding import Variable
from ..errors import InputError
from ..estimators.inference import TermTest
from ..estimators.result import Result
from ..present.blocks import Block, Row, Table
from ..present.cells import p_cell
from ..present.numbers import fixed
from ..present.wording import term_title
from .section import Section, needing, only


@dataclass(frozen=True)
class TermResult:
    test: TermTest  # of the term together with its interactions
    gvif: float
    nonlinear: TermTest | None  # of a spline against a straight line


@remembered
def term_results(result: Result) -> dict[tuple[str, ...], TermResult]:
    coding, inflation = result.coding, gvif(result)
    tests = result.joint_tests([coding.involving(term) for term in coding.terms])
    return {
        term: TermResult(test, inflation[term], nonlinearity(result, term[0]) if len(term) == 1 else None)
        for term, test in zip(coding.terms, tests, strict=True)
    }


@remembered
def overall_test(result: Result, term: tuple[str, ...]) -> TermTest:
    """Of a term together with its interactions."""
    return result.joint_tests([result.coding.involving(term)])[0]


@remembered
def nonlinearity(result: Result, name: str) -> TermTest | None:
    if not result.coding.by_name[name].knots:
        return None
    coefficients = enumerate(result.coding.coefficients)
    curved = [at for at, each in coefficients if name in each.term and each.parts[each.term.index(name)] > 0]
    return result.joint_tests([curved])[0] if curved else None


@remembered
def trend(analysis: Analysis, name: str) -> TermTest | None:
    """Across three or more ordered groups: of the slope when they are numbered 0, 1, 2 and so on."""
    result, variable = analysis.result, analysis.result.coding.by_name[name]
    if len(variable.levels) < 3 or not analysis.dataset.column(name).ordered or result.coding.partners(name):
        return None
    if variable in result.filled_covariates:  # its level of missing values has no rank
        return None
    numbered = Variable(name=name, title=variable.title, span=(0, len(variable.levels) - 1))
    with suppress(InputError):  # the design cannot fit that model
        return overall_test(result.recoded(result.coding.with_variable(numbered)), (name,))
    return None


def trend_rows(analysis: Analysis, name: str, blanks: int) -> list[Row]:
    test = trend(analysis, name)
    return [Row(["Trend across groups", *[""] * blanks, p_cell(test.p)], "nested")] if test else []


@remembered
def gvif(result: Result) -> dict[tuple[str, ...], float]:
    slopes = [index for index, coefficient in enumerate(result.coding.coefficients) if coefficient.term]
    covariance = np.mean([part.inverse_information for part in result.parts], axis=0)[np.ix_(slopes, slopes)]
    spread = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(spread, spread)
    inverse = np.linalg.pinv(correlation, rcond=1e-15)
    inflation = {}
    for term, positions in result.coding.terms.items():
        block = np.ix_(*[np.searchsorted(slopes, positions)] * 2)
        inflation[term] = float(np.linalg.det(correlation[block] @ inverse[block]))
    return inflation


class TermsSection(Section):
    name, title, needs, has_key = "terms", "Tests of whole terms", needing(), True
    model_role = "inference"

    def compute(self, analysis: Analysis) -> dict[tuple[str, ...], TermResult]:
        return term_results(analysis.result)

    def blocks(self, analysis: Analysis, terms: dict[tuple[str, ...], TermResult]) -> list[Block]:
        rows = [
            Row([term_title(analysis.result.coding, term), str(each.test.df), p_cell(each.test.p), fixed(each.gvif)])
            for term, each in terms.items()
        ]
        notes = ["Each is tested together with its interactions. GVIF, generalised variance inflation factor."]
        return [Table(self.title, ["Term", "df", "p", "GVIF"], rows, notes)]

    def to_json(self, analysis: Analysis, terms: dict[tuple[str, ...], TermResult]) -> Any:
        trends = {term: trend(analysis, term[0]) if len(term) == 1 else None for term in terms}
        return {
            term: {**vars(each.test), **only(each, "gvif", "nonlinear"), "trend": trends[term]}
            for term, each in terms.items()
        }
