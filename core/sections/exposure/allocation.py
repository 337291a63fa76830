"""A trial's groups before exclusions and missing values cost the model any patients, which CONSORT asks for."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...analysis import Analysis
from ...common import remembered
from ...data.prepare import prepare
from ...data.steps.conditions import Filtering
from ...design.coding import Variable
from ...design.not_patients import row_question
from ...design.outcome import outcome_counts
from ...design.variables import coded
from ...errors import InputError, listed
from ...estimators.effects import cell_counts
from ...present.numbers import count
from ...present.prose import group_phrase, share


@dataclass(frozen=True)
class Arm:
    level: int
    phrase: str  # follows "patients"
    assigned: int  # before any exclusion, where that is known
    included: int
    with_outcome: int
    events: int
    analysed: int  # in the main model of the primary outcome


@remembered
def _before_exclusions(analysis: Analysis, variable: Variable) -> dict[int, int] | None:
    """The patients at each level. None if the excluded rows cannot be counted as patients, such as other visits."""
    plan, dataset = analysis.plan, analysis.dataset
    steps = [step for step in dataset.settled_steps if not isinstance(step, Filtering)]
    with suppress(InputError):
        if len(steps) < len(plan.data.steps) and dataset.origin:
            dataset = prepare(dataset.origin, plan.data.columns, steps)
            if row_question(dataset, plan):
                return None
        column, patients = dataset.column(variable.name), outcome_counts(dataset, plan).trials
        level = coded(variable, column, column.values)
        return {at: int(np.nansum(patients[level == at])) for at in range(len(variable.levels))}
    return None


def arms(analysis: Analysis, outcome: str | None = None) -> list[Arm]:
    """Empty unless the study is a trial. `outcome` is the column of a secondary one."""
    result, dataset, plan = analysis.result, analysis.dataset, analysis.plan
    variable = result.coding.by_name.get(analysis.question.exposure or "")
    if not (variable and variable.levels and analysis.question.is_trial):
        return []
    secondary = next((each for each in plan.further.outcomes if each.columns[0] == outcome), None)
    counts = outcome_counts(dataset, plan.changed(outcome=secondary) if secondary else plan)
    column = dataset.column(variable.name)
    level, assigned = coded(variable, column, column.values), _before_exclusions(analysis, variable) or {}
    return [
        Arm(
            at,
            group_phrase(variable, at),
            max(assigned.get(at, 0), included := int(np.nansum(counts.trials[level == at]))),
            included,
            int(np.nansum(counts.trials[(level == at) & ~np.isnan(counts.events)])),
            int(np.nansum(counts.events[level == at])),
            round(cell_counts(result, ((variable, at),))[1]),
        )
        for at in variable.compared_order
    ]


def losses_by_arm(analysis: Analysis) -> list[str]:
    groups = arms(analysis)
    if all(arm.analysed >= arm.assigned for arm in groups):
        return []
    sizes = listed((f"{count(arm.assigned)} {arm.phrase}" for arm in groups), 30)
    lost = {
        "were excluded": [arm.assigned - arm.included for arm in groups],
        "lacked the outcome": [arm.included - arm.with_outcome for arm in groups],
        "lacked only a covariate": [max(arm.with_outcome - arm.analysed, 0) for arm in groups],
    }
    said = (f"{listed(map(count, each), 30)} {what}" for what, each in lost.items() if any(each))
    variable = analysis.result.coding.by_name[analysis.question.exposure or ""]
    lead = "Of the" if _before_exclusions(analysis, variable) else "After the exclusions, of the"
    return [f"{lead} {sizes}, {'; '.join(said)}."]


def all_events(groups: list[Arm]) -> str:
    """'5 of 451 (1.1%) in the aspirin group and 9 of 449 (2.0%) in the placebo group'."""
    return listed((f"{share(arm.events, arm.with_outcome)} {arm.phrase}" for arm in groups if arm.with_outcome), 30)
