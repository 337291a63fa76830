"""The model written out, so that a reader can compute with it."""

from collections.abc import Iterator, Sequence

from ..analysis import Analysis
from ..data.steps.log import logarithm_name
from ..design.coding import Coding, Coefficient, NuisanceCoefficient, Variable
from ..design.model import Link
from ..estimators.estimator import RISK
from ..present.blocks import Block, Number, Row, Table, Text
from ..present.numbers import fixed
from ..present.prose import event_words, in_words
from ..present.wording import equals
from .prediction.final import risk_model, shrinking_seconds
from .prediction.risk_model import RiskModel
from .section import Paper, Place, Redone, Section, needing

RISK_FORMULAS = {
    "logit": "1 / (1 + exp(−η))",
    "probit": "Φ(η), the standard normal distribution function",
    "cloglog": "1 − exp(−exp(η))",
}


def risk_formula(link: Link, intercept_sd: float) -> str:
    averaged = f"the mean of 1 / (1 + exp(−η − u)) over a normal u with mean 0 and SD {intercept_sd:.6g}"
    return averaged if intercept_sd else RISK_FORMULAS[link]


def _term(coding: Coding, coefficient: Coefficient) -> str:
    def part(variable: Variable, index: int) -> str:
        if variable.levels:
            return f"[{equals(variable.title, variable.levels[variable.level_of(index)])}]"
        text = f"s{index}({variable.title})" if index else variable.title
        return text if variable.per == 1 else f"({text} / {variable.per:g})"

    if isinstance(coefficient, NuisanceCoefficient):
        source = _term(coding, coefficient.source)
        if coefficient.kind == "missing_indicator":
            return f"[{coding.by_name[coefficient.source.term[0]].title} is missing, and is given its mean]"
        return source if coefficient.kind == "centre" else f"cluster mean of {source}"
    parts = zip(coefficient.term, coefficient.parts, strict=True)
    return " × ".join(part(coding.get_variable(name), index) for name, index in parts)


def _digits(value: float, digits: int) -> str:
    return f"{value:.{digits}g}".replace("-", "−", value < 0)


def _splines(coding: Coding, digits: int) -> Iterator[str]:
    for variable in (each for each in coding.variables if each.knots):
        knots, lines = variable.knots, [f"For x = {variable.title}:"]
        for index, knot in enumerate(knots[:-2], start=1):
            share = (knots[-1] - knot) / (knots[-1] - knots[-2])
            cubes = [f"max(x − {at:.{digits}g}, 0)³".replace("− -", "+ ") for at in (knot, *knots[-2:])]
            lines.append(
                f"s{index}(x) = ({cubes[0]} − {share:.{digits}g} × {cubes[1]} + {share - 1:.{digits}g} × "
                f"{cubes[2]}) / {(knots[-1] - knots[0]) ** 2:.{digits}g}"
            )
        yield "\n".join(lines)


def _notes(coding: Coding) -> Iterator[str]:
    if any(each.levels for each in coding.variables):
        yield "A term in square brackets is 1 when it is true and 0 otherwise."
    for each in coding.variables:
        if each.logarithm_of:
            yield (
                f"{each.title} is the {logarithm_name(each.logarithm_of[1])} of {each.logarithm_of[0]}"
                f"{f' in {each.unit}' * bool(each.unit)}."
            )
        elif each.unit:
            yield f"{each.title} is in {each.unit}."


def equation(
    coding: Coding, estimates: Sequence[float], formula: str, event: str | None, digits: int = 5
) -> list[Block]:
    """`event` is None where the design gives no absolute risk."""
    lines = [
        " × ".join(filter(None, [f"{'−' if value < 0 else '+'} {abs(value):.{digits}g}", _term(coding, coefficient)]))
        for coefficient, value in zip(coding.coefficients, estimates, strict=True)
    ]
    total = "η = " + "\n    ".join(lines).removeprefix("+ ")
    text = "\n\n".join([total, *[f"P({event}) = {formula}"] * bool(event), *_splines(coding, digits)])
    notes = [*_notes(coding), *["Under this design η compares patients, but does not give a risk."] * (not event)]
    return [Text(text, "formula"), *[Text(" ".join(notes), "note")] * bool(notes)]


def full_equation(model: RiskModel) -> list[Block]:
    formula = risk_formula(model.link, model.intercept_sd)
    return equation(model.coding, model.estimates, formula, model.event, digits=10)


def coefficient_table(title: str, model: RiskModel) -> Table:
    """From which a reader can compute any patient's risk."""
    rows = [
        Row([_term(model.coding, coefficient) or "Intercept", Number(_digits(value, 6), (value,))])
        for coefficient, value in zip(model.coding.coefficients, model.estimates, strict=True)
    ]
    formula = (
        "η is the sum of each term times its coefficient, and the risk is "
        f"{risk_formula(model.link, model.intercept_sd)}."
    )
    shrunk = f"The coefficients are shrunk by {fixed(model.shrinkage)}, and the intercept is fitted again."
    splines = (line.replace(":\n", ": ").replace("\n", "; ") + "." for line in _splines(model.coding, 6))
    notes = [
        formula,
        *[shrunk] * (model.shrinkage not in (None, 1) and not model.recalibrated_in),
        *_notes(model.coding),
        *splines,
    ]
    return Table(title, ["Term", "Coefficient"], rows, notes)


class EquationSection(Section):
    name, title, needs = "equation", "The full model", needing(RISK)
    model_role = "prediction"
    usual_for = "prediction"

    def compute(self, analysis: Analysis) -> RiskModel:
        return risk_model(analysis)

    def blocks(self, analysis: Analysis, model: RiskModel) -> list[Block]:
        return [coefficient_table(f"The model for the risk of {event_words(analysis)}", model)]

    def results(self, analysis: Analysis, model: RiskModel, paper: Paper) -> list[str]:
        predictors = len(model.coding.variables)
        shrunk = f", whose effects were shrunk by {fixed(model.shrinkage)}" * (model.shrinkage not in (None, 1))
        return [f"The final model had {in_words(predictors)} predictor{'s' * (predictors != 1)}{shrunk}."]

    def seconds(self, analysis: Analysis) -> float:
        return shrinking_seconds(analysis)

    def script(self, analysis: Analysis, model: RiskModel) -> Redone:
        return Redone(
            omitted=["the shrinkage; the coefficients here are the fitted ones"] * (model.shrinkage is not None)
        )

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "manuscript"} if analysis.question.kind == "prediction" else {}
