"""The patients who test the final model: rows that were kept out of the fit, and another file's."""

from collections.abc import Mapping

from ...analysis import Analysis
from ...common import remembered
from ...data.checks.problems import require_settled
from ...data.dataset import Dataset
from ...data.development import USE_ALL
from ...design.centres import CENTRE_NAME, allowing_for
from ...design.outcome import outcome_counts
from ...design.plan import Plan
from ...errors import Fix, InputError
from ..prediction.fitted import Cohort, fitted_model, values_in
from ..prediction.scoring import matched, model_values, outcome_for

WITHOUT_FILE = Fix("Remove the validation file from the study", {"validation_file": None})


def _with_both_outcomes(cohort: Cohort, whose: str, remedy: str) -> Cohort:
    if not 0 < cohort.events.sum() < cohort.trials.sum():
        problem = f"{whose} do not hold patients both with and without the event to whom the model can give a risk."
        raise InputError("one_outcome", problem, remedy)
    return cohort


@remembered
def held_out(analysis: Analysis) -> Cohort:
    dataset, coding, outcome = analysis.dataset.held_out, analysis.result.coding, analysis.question.outcome
    assert dataset and outcome
    try:
        for name in coding.by_name:
            require_settled(dataset, dataset.column(name), analysis.plan.data.options(name))
        counts = outcome_counts(dataset, analysis.plan)
        remedy = "Keep more rows, by a column that is not a predictor."
        return _with_both_outcomes(Cohort.of(dataset, counts, coding, values_in(coding, dataset)), "They", remedy)
    except InputError as error:
        error.fixes += (USE_ALL,)
        raise error.again("In the rows for validation: ") from None


def as_applied(analysis: Analysis, conditions: bool) -> Plan:
    """The study's plan for another file, with its exclusions unless one is what sets the files apart."""
    steps = [step for step in analysis.dataset.settled_steps if conditions or not step.losses]
    return analysis.plan.changed(steps=steps)


def file_cohort(analysis: Analysis, dataset: Dataset, plan: Plan) -> Cohort:
    """`dataset` and `plan` are as `matched` returns them, with the file's outcome."""
    model = fitted_model(analysis)
    values, absurd = model_values(model, dataset, plan)
    cohort = Cohort.of(dataset, outcome_counts(dataset, plan), model.coding, values, ~absurd)
    return _with_both_outcomes(
        cohort, f"The complete rows of {dataset.name}", "Check the outcome and the matched columns."
    )


@remembered
def new_patients(analysis: Analysis) -> Cohort:
    given, outcome, model = analysis.plan.further.validation_file, analysis.question.outcome, fitted_model(analysis)
    assert given and outcome
    try:
        choices = Plan.from_keys({"reading": model.reading.model_dump(mode="json"), **given.keys}, "“validation_file”")
        if not analysis.dataset.open_table:
            raise InputError("no_such_file", f"A DataFrame has no {given.file} beside it.", "Save it as a file first.")
        read = analysis.dataset.open_table(given.file, choices.data.reading, outcome.columns[0])
        if read.digest == analysis.dataset.digest and read.reading.sheet == analysis.dataset.reading.sheet:
            raise InputError("combination", "It is the file that the model was fitted to.", "Use other patients.")
        if given.outcome_for not in (None, outcome):  # a model of one outcome must never be scored against another
            choices = choices.changed(outcome=None)
        dataset, plan = matched(model, read, given.sources, choices, as_applied(analysis, given.conditions))
        if not (own := plan.question.outcome or outcome_for(analysis.dataset, outcome, dataset)):
            raise InputError("no_outcome", f"It has no column for the outcome ({analysis.event}).", "Add it afresh.")
        return file_cohort(analysis, dataset, plan.changed(outcome=own))
    except InputError as error:
        refused = error.again(f"In the validation file {given.file}: ")
        refused.fixes = (*_for_new_centres(analysis, error), WITHOUT_FILE)
        raise refused from None


def _for_new_centres(analysis: Analysis, error: InputError) -> list[Fix]:
    name = str(error.facts.get("column"))
    if error.code != "unseen_level" or not CENTRE_NAME.fullmatch(name):
        return []
    return [Fix(f"Give each {name} a random intercept instead", allowing_for(analysis.plan, name, "random_intercept"))]


def cohorts(analysis: Analysis) -> Mapping[str, Cohort]:
    """By their headings."""
    own = {"Validation": held_out(analysis)} if analysis.question.validation_rows else {}
    return own | ({"External validation": new_patients(analysis)} if analysis.plan.further.validation_file else {})
