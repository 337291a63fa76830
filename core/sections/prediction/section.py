"""Risks for patients who are listed in the analysis file."""

from collections.abc import Callable, Collection
from typing import Any, Self

from ...analysis import Analysis
from ...data.options import Name
from ...estimators.estimator import RISK
from ...present.blocks import Block, Number, Row, Table
from ...present.numbers import level_text, percent
from ..section import Section, needing
from .calculator import RESEARCH_ONLY, measured_title, rounded_text
from .final import risk_model
from .risk_model import Predictions


class PredictionsSection(Section):
    name, title, needs, has_key, in_paper = "predictions", "Predictions", needing(RISK), True, "if asked"
    model_role = "prediction"
    at: tuple[dict[Name, str | float | bool | None], ...]

    def compute(self, analysis: Analysis) -> Predictions:
        model = risk_model(analysis)
        return model.predict(model.encode(self.at), len(self.at))

    def blocks(self, analysis: Analysis, risks: Predictions) -> list[Block]:
        model = risk_model(analysis)
        values, rows = model.encode(self.at), []
        for at, ends in enumerate(zip(risks.risk, risks.low, risks.high, strict=True)):
            words = ", ".join(
                f"{measured_title(each)}: {rounded_text(each, values[each.name][at])}"
                for each in model.coding.variables
            )
            rows.append(
                Row(
                    [
                        words + " (extrapolation)" * bool(risks.extrapolated[at]),
                        Number.interval([percent(end) for end in ends], ends),
                    ]
                )
            )
        table = Table(
            f"Predicted risks of {model.event}",
            ["Patient", f"Risk ({level_text(model.level)} CI)"],
            rows,
            [RESEARCH_ONLY],
        )
        return [table]

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        return self if all(set(predictors) <= set(patient) for patient in self.at) else None

    def to_json(self, analysis: Analysis, risks: Predictions) -> Any:
        return risks.by_patient()
