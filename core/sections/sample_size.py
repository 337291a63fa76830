"""The fewest patients for developing a prediction model (Riley and others, Statistics in Medicine, 2019)."""

from dataclasses import dataclass
from math import ceil, exp, log

import numpy as np

from ..analysis import Analysis
from ..errors import counted
from ..estimators.design_effects import DesignEffects, compute_design_effects
from ..estimators.estimator import ONE_FIT, RISK, ROW_FIT, UNWEIGHTED
from ..estimators.fit import Fit
from ..present.blocks import Block, Number, Row, Table, Text
from ..present.numbers import count, fixed, percent
from ..present.prose import cite
from .fit.goodness import goodness, log_likelihood
from .pseudo_r2 import pseudo_r2
from .section import Section, needing
from .selection.adoption import candidates

SHRINKAGE, OPTIMISM, MARGIN = 0.9, 0.05, 0.05
FALLBACK_SHARE = 0.15  # of the highest possible Cox-Snell R², when nothing better is known


@dataclass(frozen=True)
class SampleSize:
    parameters: int
    event_rate: float
    cox_snell: float
    assumed: bool  # the model's own R² was no use, so the fallback stands in
    for_shrinkage: int
    for_optimism: int
    for_overall_risk: int
    design_effects: DesignEffects  # by which the three sizes were multiplied

    @property
    def patients(self) -> int:
        return max(self.for_shrinkage, self.for_optimism, self.for_overall_risk)

    @property
    def events(self) -> int:
        return ceil(self.patients * self.event_rate)


def needed(
    parameters: int, event_rate: float, cox_snell: float | None, design_effects: DesignEffects | None = None
) -> SampleSize:
    design_effects = design_effects or DesignEffects()
    ceiling = 1 - exp(2 * log_likelihood(event_rate, 1, event_rate))
    r2 = min(cox_snell or FALLBACK_SHARE * ceiling, 0.89)

    def for_shrinkage(shrinkage: float) -> int:
        return ceil(design_effects.slopes * parameters / ((shrinkage - 1) * log(1 - r2 / shrinkage)))

    overall = ceil(design_effects.event_rate * (1.96 / MARGIN) ** 2 * event_rate * (1 - event_rate))
    return SampleSize(
        parameters,
        event_rate,
        r2,
        not cox_snell,
        for_shrinkage(SHRINKAGE),
        for_shrinkage(r2 / (r2 + OPTIMISM * ceiling)),
        overall,
        design_effects,
    )


def sample_size(fit: Fit, parameters: int, cox_snell: float | None = None) -> SampleSize:
    """Unless an R² is given, it is the model's own, shrunk for optimism by van Houwelingen's factor."""
    g = goodness(fit).g
    if cox_snell is None and g > parameters:
        cox_snell = pseudo_r2(fit).cox_snell * (1 - parameters / g)
    return needed(parameters, fit.sample.event_rate, cox_snell, compute_design_effects(fit))


class SampleSizeSection(Section):
    name, title, needs, of_complete_cases = (
        "sample_size",
        "Sample size",
        needing(ONE_FIT, ROW_FIT, RISK, UNWEIGHTED),
        True,
    )
    model_role = "prediction"
    usual_for, is_main = "prediction", True
    cox_snell: float | None = None

    def methods(self, analysis: Analysis) -> str:
        scaling = (
            "" if compute_design_effects(analysis.fit) == DesignEffects() else ", multiplied by the design effects"
        )
        return f"The size of the sample was judged by the criteria of Riley and others{cite('riley')}{scaling}."

    def compute(self, analysis: Analysis) -> SampleSize:
        return sample_size(analysis.fit, max(len(candidates(analysis).result.estimates) - 1, 1), self.cox_snell)

    def blocks(self, analysis: Analysis, size: SampleSize) -> list[Block]:
        fit = analysis.fit
        have = fit.sample.patients
        verdict = "large enough" if have >= size.patients else "too small"
        answer = (
            f"The sample is {verdict} for a prediction model: it needs {count(size.patients)} patients with "
            f"{count(size.events)} events, and has {count(have)} with {count(fit.sample.event_count)}."
        )
        criteria = (
            ("Overfitting of at most 10%", size.for_shrinkage),
            ("Optimism in Nagelkerke's R² of at most 0.05", size.for_optimism),
            ("Overall risk known to ± 5 points", size.for_overall_risk),
        )
        rows = [
            Row(
                [
                    name,
                    Number(count(n), (n,)),
                    Number(count(np.ceil(n * size.event_rate)), (float(np.ceil(n * size.event_rate)),)),
                    "Met" if have >= n else "Not met",
                ]
            )
            for name, n in criteria
        ]
        source = (
            "as given"
            if self.cox_snell
            else "15% of its ceiling, since the model's own is no better than chance"
            if size.assumed
            else "the model's own, shrunk for optimism"
        )
        notes = [
            (
                f"For {counted(size.parameters, 'candidate coefficient')}, an event rate of "
                f"{percent(size.event_rate)} and a Cox-Snell R² of {fixed(size.cox_snell, 1)} ({source})."
            )
        ]
        if (effects := size.design_effects) != DesignEffects():
            notes.append(
                f"The patients are not independent, so the first two sizes are multiplied by the coefficients' design "
                f"effect of {fixed(effects.slopes)}, and the third by the event rate's of {fixed(effects.event_rate)}."
            )
        paper = (
            f"By Riley's criteria the model needed {count(size.patients)} patients with {count(size.events)} events, "
            f"which the sample {'met' if have >= size.patients else 'did not meet'}."
        )
        return [
            Text(answer, "answer", paper),
            Table("Riley's criteria", ["Criterion", "Patients needed", "Events needed", "Here"], rows, notes),
        ]
