"""Whether the model that is handed out was shrunk, and by how much."""

from typing import Any

from ...analysis import Analysis
from ...design.plan import Plan
from ...present.blocks import Block, Text
from ...present.numbers import fixed
from ...present.prose import cite
from ..section import Redone, Section, needing
from .final import Shrinkage, is_to_shrink, shrinkage, shrinking_seconds


class ShrinkageSection(Section):
    name, title, needs, in_paper = "shrinkage", "Shrinkage", needing(), "always"
    model_role = "prediction"
    has_key, is_main = False, True

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return is_to_shrink(plan)

    def applies(self, analysis: Analysis) -> bool:
        return self.is_implied(analysis.plan) and analysis.has_risks

    def compute(self, analysis: Analysis) -> Shrinkage:
        return shrinkage(analysis)

    def blocks(self, analysis: Analysis, found: Shrinkage) -> list[Block]:
        if found.factor is None:
            return [Text(f"The model is not shrunk. {found.why_none}")]
        if not found.factor:
            return [
                Text(
                    "Validation found nothing that holds in new patients, so the model gives everyone the average risk."
                )
            ]
        return [
            Text(
                f"The equation, the calculator, the nomogram and the saved model multiply each effect by "
                f"{fixed(found.factor)}, and fit the intercept again. Odds ratios stay as they were fitted."
            )
        ]

    def methods(self, analysis: Analysis) -> str:
        if shrinkage(analysis).factor is None:
            return "The model could not be validated internally, and was not shrunk."
        return (
            "For the final model, the coefficients were multiplied by the validated calibration slope (at most 1), and "
            f"the intercept was estimated again{cite('houwelingen')}."
        )

    def script(self, analysis: Analysis, found: Shrinkage) -> Redone:
        return Redone()

    def to_json(self, analysis: Analysis, found: Shrinkage) -> Any:
        return {"factor": found.factor, "why_none": found.why_none or None}

    def seconds(self, analysis: Analysis) -> float:
        return shrinking_seconds(analysis)
