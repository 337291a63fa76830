"""Does a marker add anything? The main model against the named ones, and against a score in a column."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...analysis import Analysis, with_rows
from ...common import remembered
from ...data.options import Name
from ...errors import InputError
from ...estimators.estimator import COMPARABLE, ONE_FIT, RISK, ROW_FIT
from ...estimators.fit import Fit
from ...estimators.inference import Estimate, Interval, TermTest
from ...present.blocks import Block, Row, Table, Text
from ...present.cells import p_cell
from ...present.charts import Axis, Chart, Line, Mark, Tone
from ...present.numbers import DASH, level_text, p_phrase
from ...present.prose import cite, mid
from ..compare.rivals import likelihood_ratio, nested_test
from ..cost import new_models
from ..section import Section, needing
from ..validation.measures import auc_interval, interval_cell, interval_words
from .discrimination import auc_gain, net_benefit
from .ranking import Ranking, ranked
from .section import UNIT, decision_chart, roc_points

RIVAL_TONES: tuple[Tone, ...] = ("second", "third", "ink")
DRAWN_RIVALS = len(RIVAL_TONES)


@dataclass(frozen=True, eq=False)
class Rival:
    name: str
    ranking: Ranking
    gain: Estimate | None  # in the AUC, of the main model over this one
    test: TermTest | None  # of what the main model adds to it


@remembered
def rivals(analysis: Analysis, score: str | None) -> tuple[Fit, list[Rival]]:
    """All are fitted to the patients who have every value that any of them needs."""
    dataset, models = analysis.dataset, analysis.plan.further.models
    kept = analysis.analysed_rows()
    for name in (*(name for each in models for name in each.predictors), *filter(None, [score])):
        kept &= dataset.column(name).present
    main = analysis if kept.sum() == len(analysis.result.sample.positions) else with_rows(analysis, kept)

    def fitted(predictors: Collection[str], pairs: Collection[tuple[str, str]]) -> Fit:
        return with_rows(analysis, kept, predictors=list(predictors), interactions=list(pairs), selected_from=None).fit

    def rival(name: str, fit: Fit, test: TermTest | None) -> Rival:
        sample = main.fit.sample
        return Rival(name, ranked(fit), auc_gain(main.fit.p, fit.p, sample.events, sample.trials, fit.level), test)

    found = []
    for model in models:
        fit = fitted(model.predictors, model.pairs(analysis.model))
        found.append(rival(model.name, fit, nested_test(fit, main.fit)))
    if score:
        alone = fitted([score], ())
        both = fitted(dict.fromkeys([score, *analysis.model.predictors]), analysis.model.interactions)
        found.append(rival(dataset.column(score).title, alone, likelihood_ratio(alone, both)))
    return main.fit, found


def _interval(gain: Estimate | None) -> Interval | None:
    return Interval(gain.estimate, gain.low, gain.high) if gain else None


def _charts(main: Fit, others: list[Rival]) -> list[Chart]:
    drawn, decisions = others[-DRAWN_RIVALS:], decision_chart(ranked(main))
    curves: list[Mark] = [
        Line([0, 1], [0, 1], "Chance", "muted", "dash", 1),
        Line(*roc_points(ranked(main))[:2], "Main model"),
    ]
    treat_all, treat_none, own = (mark for mark in decisions.marks if isinstance(mark, Line))
    benefits: list[Mark] = [replace(treat_all, tone="muted"), treat_none, replace(own, name="Main model")]
    for each, tone in zip(drawn, RIVAL_TONES, strict=False):
        curves.append(Line(*roc_points(each.ranking)[:2], each.name, tone, "dash", 1.5))
        benefits.append(Line(own.x, net_benefit(each.ranking, np.asarray(own.x)), each.name, tone, "dash", 1.5))
    axes = Axis("1 − specificity", UNIT, percent=True), Axis("Sensitivity", UNIT, percent=True)
    advice = "A model is the more useful at thresholds where its line is the higher."
    return [
        Chart("ROC curves of the models", "Sensitivity against false positives at every threshold.", *axes, curves),
        replace(decisions, title="Decision curves of the models", marks=benefits, advice=advice),
    ]


class AddedValueSection(Section):
    name, title, needs = "added_value", "What the model adds", needing(ONE_FIT, ROW_FIT, COMPARABLE, RISK)
    model_role = "prediction"
    of_complete_cases, usual_for, is_main = True, "prediction", True
    score: Name | None = None  # a column that holds an existing one

    def applies(self, analysis: Analysis) -> bool:
        return bool(self.score or analysis.plan.further.models)

    def compute(self, analysis: Analysis) -> tuple[Fit, list[Rival]]:
        if not self.applies(analysis):
            problem = f"“{self.title}” is not available: it needs a named model or a score to compare with."
            raise InputError("not_provided", problem, "Add one.", keys=["models", "sections.added_value.score"])
        return rivals(analysis, self.score)

    def blocks(self, analysis: Analysis, value: tuple[Fit, list[Rival]]) -> list[Block]:
        (main, others), level = value, analysis.model.level
        rows, said = [Row(["Main model", interval_cell(auc_interval(ranked(main), level), 1), "", "", ""])], []
        for each in others:
            area, gain = auc_interval(each.ranking, level), _interval(each.gain)
            tests = [p_cell(own.p) if own else DASH for own in (each.gain, each.test)]
            rows.append(Row([each.name, interval_cell(area, 1), interval_cell(gain, 1), *tests]))
            ratio = f"; likelihood-ratio {p_phrase(each.test.p)}" if each.test else ""
            if each.gain and gain:
                figures = f"{interval_words(gain, 1, level)[:-1]}; DeLong's {p_phrase(each.gain.p)}{ratio})"
                said.append(f"Against “{each.name}”, the main model's gain in apparent AUC was {figures}.")
            else:
                said.append(f"The main model and {each.name} put the patients in the same order.")
        ci = f"({level_text(level)} CI)"
        header = ["Model", f"AUC {ci}", f"Main model's gain {ci}", "DeLong's p", "Likelihood-ratio p"]
        notes = [
            f"In the same {main.counted(main.sample.patients)}, to whom all were fitted, which favours the "
            "larger model.",
            "Where one model holds the other, go by the likelihood ratio: DeLong's test then seldom finds a true gain.",
        ]
        notes += [
            "The score's risks are from a regression on it, and its likelihood ratio is for adding the model's "
            "predictors to it."
        ] * bool(self.score)
        table = Table("Discrimination of the models", header, rows, notes)
        return [Text(" ".join(said), "answer", " ".join(said)), table, *_charts(main, others)]

    def methods(self, analysis: Analysis) -> str:
        score = (
            f"An existing score, {mid(analysis.dataset.column(self.score).title)}, was a further rival. "
            if self.score
            else ""
        )
        return score + (
            f"The models were compared by DeLong's paired test{cite('delong')}, likelihood ratios and decision curves."
        )

    def to_json(self, analysis: Analysis, value: tuple[Fit, list[Rival]]) -> Any:
        main, others = value
        compared = {
            each.name: {"auc": auc_interval(each.ranking, main.level), "gain": each.gain, "likelihood_ratio": each.test}
            for each in others
        }
        return {"patients": main.sample.patients, "auc": auc_interval(ranked(main), main.level), "rivals": compared}

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, len(analysis.plan.further.models) + 3)

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        return self.model_copy(update={"score": None}) if self.score and is_lost(self.score) else self
