"""The flow of rows from the file to the model."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from ..analysis import Analysis
from ..data.dataset import Dataset
from ..data.steps.collapse import Collapse
from ..data.steps.step import Step
from ..design.outcome import outcome_counts
from ..design.sample import causes_of_loss
from ..errors import counted, listed
from ..estimators.effects import cell_counts
from ..estimators.estimator import RISK
from ..present.blocks import Block, Exhibit, Number, Row, Table, keyed
from ..present.charts import Axis, Chart, Labels, Line, Mark, wrapped
from ..present.numbers import count, percent
from ..present.prose import event_words, group_name, mid, opening, share
from .exposure import allocation
from .section import Paper, Place, Redone, Section, needing

MOST_ARMS, MOST_CAUSES, EMPTY = 4, 3, "Held no patients"


def flow(dataset: Dataset, steps: Sequence[Step], analysis: Analysis | None = None) -> list[tuple[str, int]]:
    """Each reason for which rows leave on the way from the file to the model, and how many. `steps` are those that
    prepared the dataset, as they are to be shown."""
    removed = iter(dataset.removed)
    # A step's first reason is shown even if it removed no row.
    stages = [(why, rows) for step in steps for at, why in enumerate(step.losses) if (rows := next(removed)) or not at]
    if analysis:
        plan = analysis.plan
        empty = int((outcome_counts(dataset, plan).trials == 0).sum())
        lost = len(dataset.rows) - len(analysis.result.sample.events) - empty
        stages += [("Were kept for validation", len(dataset.held_out.rows))] if dataset.held_out else []
        stages += [("Had a weight of 0" if plan.question.weights else EMPTY, empty)] if empty else []
        stages += [(f"Lacked a value {_lacking(analysis)}", lost)] if lost else []
    return stages


def _lacking(analysis: Analysis) -> str:
    """The columns with missing values, the worst first."""
    causes = Counter(causes_of_loss(analysis.dataset, analysis.fitted.plan)).most_common()
    columns = (analysis.dataset.column(name) for name, _ in causes)
    titles = [mid(each.logarithm_of[0] if each.logarithm_of else each.title) for each in columns]
    if len(causes) == 1:
        return f"for {titles[0]}"
    said = [f"{rows:,} for {title}" for title, (_, rows) in zip(titles, causes, strict=True)]
    if len(rest := causes[MOST_CAUSES:]) > 1:
        said[MOST_CAUSES:] = [f"up to {rest[0][1]:,} for each of {len(rest)} other variables"]
    return f"({listed(said)})"


def flow_table(dataset: Dataset, steps: Sequence[Step], analysis: Analysis | None = None) -> Table:
    left = dataset.rows_read
    rows = [Row(["Read from the file", "", Number(count(left), (left,))])]
    for reason, removed in flow(dataset, steps, analysis):
        left -= removed
        rows.append(Row([reason, Number(count(removed), (removed,)), Number(count(left), (left,))], "nested"))
    rows.append(Row(["In the model" if analysis else "Ready for a model", "", Number(count(left), (left,))]))
    return Table("Flow of rows", ["Stage", "Removed", "Rows"], rows)


def _counted_in(analysis: Analysis) -> Callable[[float], str]:
    """Rows are called patients only where each is one, from the file onwards."""
    result, steps = analysis.result, analysis.plan.data.steps
    is_plain = result.sample.patients == len(result.sample.events) and not any(
        isinstance(each, Collapse) for each in steps
    )
    return result.counted if is_plain else lambda number: counted(number, "row")


def _losses(analysis: Analysis, steps: Sequence[Step]) -> list[tuple[int, str]]:
    """Each count, with its reason as it follows a number."""
    return [
        (rows, re.sub("^were ", "was " if rows == 1 else "were ", reason[0].lower() + reason[1:]))
        for reason, rows in flow(analysis.dataset, steps, analysis)
        if rows and reason != EMPTY
    ]


def _arms(analysis: Analysis) -> list[str]:
    result, name = analysis.result, analysis.question.exposure
    if not name or not 0 < len((variable := result.coding.by_name[name]).levels) <= MOST_ARMS:
        return []
    assigned, boxes = {arm.level: arm.assigned for arm in allocation.arms(analysis)}, []
    for at in variable.compared_order:
        events, patients = cell_counts(result, ((variable, at),))
        name = wrapped(group_name(variable, at), 100 // len(variable.levels), 2)
        size = result.counted(patients)
        if assigned.get(at, 0) > round(patients):
            size = f"{count(patients)} of {count(assigned[at])}"
        boxes.append(f"{name}\n{size}, {counted(events, 'event')}")
    return boxes


def flow_chart(analysis: Analysis, steps: Sequence[Step]) -> Chart:
    result, losses, arms, units = analysis.result, _losses(analysis, steps), _arms(analysis), _counted_in(analysis)
    marks: list[Mark] = []

    def line(x: list[float], y: list[float]) -> None:
        marks.append(Line(x, y, tone="ink", width=1))

    def box(left: float, right: float, y: float, text: str) -> None:
        line([left, right, right, left, left], [y - 0.4, y - 0.4, y + 0.4, y + 0.4, y - 0.4])
        marks.append(Labels([(left + right) / 2], [y], [text], "centre"))

    trunk, last = 0.35 if losses else 0.5, max(len(losses), 0.2) + 1
    box(trunk - 0.2, trunk + 0.2, 0, f"{units(analysis.dataset.rows_read)} in the data")
    for y, (removed, reason) in enumerate(losses, start=1):
        box(0.45, 1, y, wrapped(f"{count(removed)} {reason}", 60))
        line([trunk, 0.45], [y, y])
    line([trunk, trunk], [0.4, last - 0.4])
    box(
        trunk - 0.2,
        trunk + 0.2,
        last,
        f"{result.counted(result.sample.patients)} analysed\n{counted(result.sample.event_count, 'event')}",
    )
    for at, text in enumerate(arms):
        left, right = (at + 0.04) / len(arms), (at + 0.96) / len(arms)
        line([trunk, trunk, (left + right) / 2, (left + right) / 2], [last + 0.4, last + 0.65, last + 0.65, last + 0.9])
        box(left, right, last + 1.3, text)
    lost = len(analysis.dataset.rows) - len(result.sample.events)
    several = sum(causes_of_loss(analysis.dataset, analysis.fitted.plan).values()) > lost
    caption = f"The event was {event_words(analysis)}." + " Some lacked more than one value." * several
    caption += " Each group gives the number analysed and its size before the losses." * bool(
        allocation.losses_by_arm(analysis)
    )
    bottom = last + 0.5 + 1.3 * bool(arms)
    x, y_axis = Axis(span=(-0.02, 1.02), hidden=True), Axis(span=(bottom, -0.5), hidden=True)
    return Chart(f"Flow of {result.subjects}", caption, x, y_axis, marks, int(80 * (bottom + 0.5)))


def _who_was_analysed(analysis: Analysis, losses: list[tuple[int, str]]) -> list[str]:
    result, sample = analysis.result, analysis.result.sample
    said = [f"We analysed all {result.included()}."]
    if losses:
        lost = listed((f"{count(rows)} {reason}" for rows, reason in losses), 20)
        said = [
            f"Of {_counted_in(analysis)(analysis.dataset.rows_read)}, {lost}, which left {result.included()} "
            "for analysis."
        ]
    if RISK not in result.estimator.provided:
        said.append(
            f"There were {counted(sample.event_count, 'case')} and "
            f"{counted(sample.patients - sample.event_count, 'control')}."
        )
    elif not _arms(analysis):
        said.append(
            f"{opening(event_words(analysis))} occurred in {count(sample.event_count)} "
            f"({'weighted ' * bool(sample.survey)}{percent(sample.event_rate)})."
        )
    if imputed := analysis.imputed_rows(result.coding.by_name):
        action = f"predictor was {analysis.fitted.fill_action}"
        said.append(f"For {share(imputed, len(sample.positions), result.subjects)}, at least one {action}.")
    return [*said, *result.on_sample()]


class FlowSection(Section):
    name, title, needs, in_paper = "flow", "Flow of patients", needing(), "always"
    model_role = "inference"
    has_key, is_main = False, True

    def compute(self, analysis: Analysis) -> None:
        return None  # its words depend on which values may be shown

    def blocks(self, analysis: Analysis, value: None) -> list[Block]:
        return [flow_chart(analysis, analysis.plan.data.steps)]

    def exhibits(self, analysis: Analysis, value: None, paper: Paper) -> dict[str, Exhibit]:
        return keyed([flow_chart(analysis, paper.steps)])

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"figure1": "manuscript" if _losses(analysis, paper.steps) or _arms(analysis) else "neither"}

    def results(self, analysis: Analysis, value: None, paper: Paper) -> list[str]:
        return [*_who_was_analysed(analysis, _losses(analysis, paper.steps)), *allocation.losses_by_arm(analysis)]

    def abstract(self, analysis: Analysis, value: None) -> list[str]:
        return [f"We analysed {analysis.result.included()}.", *_who_was_analysed(analysis, [])[1:2]]

    def script(self, analysis: Analysis, value: None) -> Redone:
        return Redone(omitted=["the number who left at each step"] * bool(_losses(analysis, analysis.plan.data.steps)))
