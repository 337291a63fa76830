"""What the scripts have to do: each preparation, the models on it, and what they must own up to leaving out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ...analysis import Analysis
from ...data.dataset import Dataset
from ...data.kinds import as_category
from ...data.prepare import Preparation
from ...data.private import tells_patients_apart
from ...data.steps.writer import Writer
from ...design.outcome import event_position
from ...design.sample import list_fillable_columns
from ...errors import listed
from ...estimators.estimator import DEVIANCE, LIKELIHOOD, MAXIMUM, ROW_FIT
from ...estimators.fit import Fit
from ...sections.exposure.comparisons import Comparison, comparisons
from ...sections.section import Refit
from ...sections.table_one.cohorts import DEVELOPMENT
from ..paper.parts import Part
from .replay import Replay

ANOTHER_ORDER = "The analysis leaves out rows by their numbers, and this is not the file in which they were chosen."


@dataclass(frozen=True, eq=False)
class Job:
    refit: Refit
    fit: Fit
    described: Sequence[str] = ()  # Table 1's columns
    by: str | None = None  # and that of its groups, if not the outcome

    @property
    def required(self) -> list[str]:
        """The columns that its rows must have."""
        analysis = self.refit.analysis
        fillable = set(list_fillable_columns(analysis.fitted.plan)) - set(self.fit.coding.by_name)
        optional = {*fillable, *(variable.name for variable in self.fit.filled_covariates)}
        if analysis.within:
            optional |= set(list_fillable_columns(analysis.within.fitted.plan)) - set(analysis.plan.required)
        return [name for name in self.columns if name not in optional]

    @property
    def columns(self) -> list[str]:
        """Those that it reads."""
        analysis = self.refit.analysis
        return list(
            dict.fromkeys([*analysis.plan.required, *(analysis.within.plan.required if analysis.within else ())])
        )

    @property
    def comparisons(self) -> list[tuple[Comparison, bool]]:
        """Each, and whether its risks are compared."""
        about, analysis = self.refit.about, self.refit.analysis
        with_risks = bool(about) and analysis.has_risks and self.fit.provides(DEVIANCE)
        return [
            (each, with_risks and bool(each.risks))
            for name in ([about] if about else self.fit.coding.by_name)
            for each in comparisons(self.fit, name, with_risks, not self.refit.tested)
            if each.effect.estimate or each.risks
        ]

    @property
    def has_limits(self) -> bool:
        """Whether the inverse information is the covariance, which a script can then work out for itself."""
        return self.fit.provides(LIKELIHOOD, ROW_FIT)

    @property
    def tested(self) -> list[int]:
        can_test = self.fit.provides(LIKELIHOOD, ROW_FIT, MAXIMUM)
        return [
            at for term, own in self.fit.coding.terms.items() if term == self.refit.tested and can_test for at in own
        ]

    @property
    def order_check(self) -> int | None:
        """If rows are left out by number: a sum that changes when the file is sorted otherwise."""
        if not any(step.losses and not step.inputs for step in self.refit.analysis.plan.data.steps):
            return None
        return int(self.fit.sample.events @ np.arange(1, len(self.fit.sample.events) + 1))

    def outcome(self, writer: Writer) -> tuple[str, str]:
        """Expressions for each row's events and trials."""
        outcome, dataset = self.refit.analysis.question.outcome, self.refit.analysis.dataset
        assert outcome
        if outcome.column is None:
            events, other = (writer.numbers(dataset.column(name)) for name in outcome.columns)
            return events, other if outcome.trials else f"{events} + {other}"
        column = dataset.column(outcome.column)
        levels = as_category(column)
        event = event_position(dataset, levels, outcome)
        value = levels.codes[event] if column.kind == "number" else levels.levels[event]
        trials = writer.numbers(dataset.column(outcome.count)) if outcome.count else "1"
        return f"({writer.language.condition(writer.column(outcome.column), 'is', [value])}) * {trials}", trials


@dataclass(frozen=True, eq=False)
class Work:
    read: Dataset
    withheld: tuple[tuple[str, str], ...]
    stages: list[tuple[Replay, list[Job]]]  # the main model is the last job of the last
    omitted: list[str]

    @classmethod
    def of(cls, read: Dataset, analysis: Analysis, withheld: tuple[tuple[str, str], ...], parts: list[Part]) -> Self:
        reported = analysis.inference_basis
        main, jobs, omitted = reported.complete_cases, [], list[str]()
        for part in (each for each in parts if each.place == "manuscript"):
            redone = part.answer.section.script(part.answer.analysis, part.answer.value)
            fits = [(each, each.model or each.analysis.result) for each in redone.refits]
            omitted += [
                f"“{refit.title}”, which is imputed"
                for refit, fit in fits
                if len(fit.parts) > len(analysis.result.parts) == 1
            ]
            jobs += [
                Job(each, fit)
                for each, fit in fits
                if isinstance(fit, Fit) and (fit is not main.result or each.weighted_by)
            ]
            omitted += redone.omitted
        table = next((each.answer.value for each in parts if each.name == "table_one"), None)
        by = table.by if table else None
        if table and (
            main is not reported
            or main.fit.sample.survey
            or table.groups[:1] == [DEVELOPMENT]
            or main.fit.sample.patients != len(main.fit.p)
            or (by and not main.dataset.column(by).levels)
        ):
            table, omitted = None, [*omitted, "Table 1"]
        described = (
            [each.column.name for each in table.rows if each.column.name in main.dataset.columns] if table else []
        )
        title = "The main model" if main is reported else "The main model, in the complete cases only"
        jobs.append(Job(Refit(title, main, about=main.question.exposure), main.fit, described, by if table else None))
        by_data: dict[str, list[Job]] = {}
        for job in reversed(jobs):
            by_data.setdefault(job.refit.analysis.plan.data.model_dump_json(), []).insert(0, job)
        stages = [(_replay(read, own, withheld), own) for own in reversed(by_data.values())]
        return cls(
            read, withheld, stages, [*_omitted(read, analysis, stages), *omitted, "the supplement's further results"]
        )

    @property
    def usage(self) -> str:
        """What the script says if it lacks the withheld values."""
        wanted = "; ".join(f"{number} in {name}" for number, (name, _) in enumerate(self.withheld, start=1))
        return (
            "The report withholds values that could identify patients. Give them after the data file, in the order of "
            f"their numbers in analysis.json ({wanted})."
        )

    @property
    def caveats(self) -> list[str]:
        return [f"Not reproduced: {words}." for words in dict.fromkeys(self.omitted)]

    def helpers(self, suffix: str) -> Iterator[str]:
        """The functions that compare, and those of the formula language if a step calls them."""
        has_formulas = any(step.needs_formulas for replay, _ in self.stages for step in replay.data.steps)
        for name in ("formulas", "comparing")[not has_formulas :]:
            yield Path(__file__).with_name(name + suffix).read_text(encoding="utf-8")


def _replay(read: Dataset, jobs: list[Job], withheld: tuple[tuple[str, str], ...]) -> Replay:
    needed = (name for job in reversed(jobs) for name in (*job.columns, *job.described, *filter(None, [job.by])))
    plan = jobs[0].refit.analysis.plan
    data: Preparation = plan.data
    if rows := plan.question.validation_rows:
        data = data.model_copy(update={"steps": (*data.steps, rows.exclusion)})
    return Replay(read, data, tuple(dict.fromkeys(needed)), withheld)


def _omitted(read: Dataset, analysis: Analysis, stages: list[tuple[Replay, list[Job]]]) -> Iterator[str]:
    jobs = [job for _, own in stages for job in own]
    if analysis.is_imputed:
        yield "the imputation, and every estimate that rests on it. The main model is fitted to the complete cases"
    if analysis.model.selected_from:
        yield "the search for predictors. This fits the model that it chose and that of all the candidates"
    if any(not job.has_limits or job.fit.intervals != "wald" for job in jobs):
        yield "the limits and p-value of any comparison that is printed without them; see its model's coefficients"
    if any(job.refit.about and job.refit.analysis.has_risks and not job.fit.provides(DEVIANCE) for job in jobs):
        yield "the standardised risks, with their ratios and differences"
    if any(job.refit.tested and not job.tested for job in jobs):
        yield "any test of interaction that is not printed"
    columns = [read.columns[name] for replay, _ in stages for name in replay.names if name in read.columns]
    if merged := [
        each.name for each in columns if each.source and each.source.respelled and tells_patients_apart(each)
    ]:
        yield f"the merging of spellings in {listed(dict.fromkeys(merged))}, which would list patients"
    if read.reading.separator == " ":
        yield "reading by position. Cells are split at spaces, so check blank cells and cells that hold spaces"
    if read.format == "workbook":
        yield "filling in merged cells, if the sheet has any"
