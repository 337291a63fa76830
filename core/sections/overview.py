"""A model's headline figures, kept so that the next model can be set beside them."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..analysis import Analysis
from ..common import remembered
from ..design.coding import Variable
from ..design.model import Link
from ..design.variables import readable_step
from ..errors import Finding, Fix, InputError, listed
from ..estimators.effects import effects
from ..estimators.inference import Estimate
from ..present.numbers import count, fixed, percent
from ..present.wording import effect_label, step_text
from .added_r2 import AVERAGED_SETS
from .estimates import interval_rows
from .performance.discrimination import auc
from .performance.ranking import ranked
from .pseudo_r2 import PseudoR2Section


@dataclass(frozen=True)
class Overview:
    event: str
    link: Link
    patients: int
    events: int
    rows: bytes  # a digest of those used
    measures: dict[str, float]  # under imputation, means over the imputed sets
    estimates: dict[str, Estimate]  # by the label of their row in either chart of intervals


@remembered
def overview(analysis: Analysis) -> Overview:
    result, measures = analysis.result, {}
    if not analysis.question.exposure:  # whose estimate does not depend on how well the model predicts
        with suppress(InputError):  # the design gives neither
            nagelkerke = PseudoR2Section().answer(analysis).value.nagelkerke
            rankings = map(ranked, result.parts[:AVERAGED_SETS])
            measures["AUC"] = float(np.mean([auc(own.events, own.trials - own.events) for own in rankings]))
            measures["Nagelkerke R²"] = nagelkerke
    reported = analysis.inference_basis.result
    estimates = {effect_label(each): each.estimate for each in effects(reported) if each.estimate}
    if reported.intervals == "wald":  # profile limits are worked out only when they are looked at
        estimates |= {row.label: each for row in interval_rows(reported, True) if (each := row.estimates[0])}
    rows = hashlib.sha256(analysis.dataset.rows[result.sample.positions].tobytes()).digest()
    sample = result.sample
    return Overview(analysis.event, result.link, sample.patients, sample.event_count, rows, measures, estimates)


def figures(analysis: Analysis, before: Overview | None) -> list[tuple[str, str, str]]:
    """Each figure, what it is, and how it has moved."""
    now = overview(analysis)
    before = before or now

    def moved(text: str) -> str:
        return "" if not text.strip("0.") else text if text[0] == "−" else f"+{text}"

    sample = analysis.result.sample
    events = f"events ({percent(sample.event_rate, 0)}{', weighted' if sample.survey else ''})"
    return [
        (count(now.patients), f"{analysis.result.subjects}", moved(fixed(now.patients - before.patients, -9))),
        (
            count(now.events),
            events if analysis.has_risks else "cases",
            moved(fixed(now.events - before.events, -9)),
        ),
        *(
            (fixed(value, 1), name, moved(fixed(value - before.measures.get(name, value), 1)))
            for name, value in now.measures.items()
        ),
    ]


def better_step(variable: Variable) -> Fix | None:
    if variable.levels or variable.knots or variable.logarithm_of or (step := readable_step(variable)) == variable.per:
        return None
    words = step_text(variable.model_copy(update={"per": step}))
    return Fix(f"Give {variable.title} per {words}", {"columns": {variable.name: {"per": step}}})


def unreadable_steps(analysis: Analysis) -> list[Finding]:
    """Numbers whose step is far larger than their spread, or so small that any odds ratio reads 1.00."""
    variables = [each for each in analysis.result.coding.variables if better_step(each)]
    far = [each for each in variables if not 0.2 <= readable_step(each) / each.per <= 20]
    if not far:
        return []
    changes = {"columns": {each.name: {"per": readable_step(each)} for each in far}}
    fix = better_step(far[0]) if len(far) == 1 else Fix("Use steps that suit them", changes)
    message = f"The step of {listed(each.title for each in far)} makes the odds ratio hard to read."
    return [Finding("step", "note", tuple(each.name for each in far), message, fixes=(fix,) if fix else ())]
