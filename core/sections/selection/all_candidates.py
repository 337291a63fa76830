"""After an adopted search: the model of all the candidates, with the selected model beside it."""

from typing import Any

from ...analysis import Analysis
from ...design.plan import Plan
from ...estimators.effects import effects
from ...present.blocks import Block
from ...present.prose import titles
from ...present.wording import effect_name
from ..compare.side_by_side import estimates_side_by_side
from ..cost import fitting
from ..estimates import effect_json
from ..models.section import model_json
from ..section import ImpliedSection, Paper, Redone, Refit, needing

NOTE = "The selected model's intervals do not allow for the search, which exaggerates the estimates that it keeps."


class AllCandidatesSection(ImpliedSection):
    name, title, needs, in_paper = "all_candidates", "All candidates beside the selected model", needing(), "always"
    has_key, is_main = False, True

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return plan.model.selected_from is not None

    def compute(self, analysis: Analysis) -> Analysis:
        return analysis.all_candidates

    def blocks(self, analysis: Analysis, full: Analysis) -> list[Block]:
        title = f"{effect_name(full.result).capitalize()}s with all candidates and in the selected model"
        results = {"All candidates": full.result, "Selected model": analysis.result}
        return estimates_side_by_side(title, results, [NOTE])[-1:]

    def results(self, analysis: Analysis, full: Analysis, paper: Paper) -> list[str]:
        return [f"The selected model held {titles(analysis.result.coding.variables) or 'no predictor'}."]

    def script(self, analysis: Analysis, full: Analysis) -> Redone:
        return Redone([Refit("All the candidates", full), Refit("The selected model", analysis)])

    def to_json(self, analysis: Analysis, full: Analysis) -> Any:
        return {**model_json(full.result), "effects": list(map(effect_json, effects(full.result)))}

    def seconds(self, analysis: Analysis) -> float:
        return fitting(analysis.dataset, analysis.plan)
