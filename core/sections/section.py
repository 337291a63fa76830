"""What every result declares. The page, the report and the command line all get it from `Section.answer`."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from ..analysis import Analysis
from ..data.steps.step import Step
from ..design.model import Model
from ..design.plan import Plan
from ..design.question import Kind
from ..errors import Finding, InputError
from ..estimators.estimator import COMPARABLE, ONE_FIT, Capability
from ..estimators.result import Result
from ..present.blocks import Block, Exhibit, Text, keyed
from ..present.prose import mid
from ..values import Value

Place = Literal["manuscript", "supplement", "neither"]


@dataclass(frozen=True)
class Paper:
    """What a section may know of the report that it is written into."""

    parts: Collection[str]
    patient_rows: bool  # whether anything may lead back to a patient
    steps: Sequence[Step]  # as the report may show them


@dataclass(frozen=True, eq=False)
class Refit:
    """A model for the scripts to fit."""

    title: str
    analysis: Analysis  # whose preparation, outcome and rows it has
    model: Result | None = None  # by default that analysis's own
    about: str | None = None  # the predictor whose comparisons are printed; by default all
    tested: tuple[str, ...] = ()  # a term whose likelihood-ratio test is printed
    weighted_by: str = ""  # the kind of propensity weights whose estimates are printed too


@dataclass(frozen=True)
class Redone:
    """How the scripts redo a section."""

    refits: Sequence[Refit] = ()
    omitted: Sequence[str] = ()  # after "Not reproduced:"


class Section(Value):
    """Its fields are its options."""

    name: ClassVar[str]
    title: ClassVar[str]
    needs: ClassVar[frozenset[Capability]] = frozenset(Capability)  # until it says that it can do with less
    of_complete_cases: ClassVar[bool] = False  # under imputation it is given those, and says so
    # Which of the study's models it describes: the one that the plan names, or `Analysis.inference_basis`, or
    # `Analysis.prediction_basis`.
    model_role: ClassVar[Literal["fitted", "inference", "prediction"]] = "fitted"
    has_key: ClassVar[bool] = True  # under “sections” in the analysis file, and so in the JSON results
    in_paper: ClassVar[Literal["always", "unless left out", "if asked"]] = "if asked"
    usual_for: ClassVar[Kind | None] = None  # a question whose paper has it unasked
    part: ClassVar[str] = ""  # the section with which it is left out
    shown_in: ClassVar[str] = ""  # the section whose exhibits its sentences point to, if its own table is left out
    is_main: ClassVar[bool] = False  # its sentences stand in the manuscript, wherever its tables and figures go

    @abstractmethod
    def compute(self, analysis: Analysis) -> Any:
        """Its numbers. They are asked for on every run of a page, so slow work is `@remembered`."""

    @abstractmethod
    def blocks(self, analysis: Analysis, value: Any) -> list[Block]:
        """For the screen and the command line."""

    def exhibits(self, analysis: Analysis, value: Any, paper: Paper) -> dict[str, Exhibit]:
        """The screen's tables and figures, unless the paper must show less of the patients."""
        return keyed(self.blocks(analysis, value))

    def abstract(self, analysis: Analysis, value: Any) -> list[str]:
        return []

    def script(self, analysis: Analysis, value: Any) -> Redone:
        return Redone(omitted=[mid(self.title)])

    def results(self, analysis: Analysis, value: Any, paper: Paper) -> list[str]:
        """Its sentences in Results, in the past tense."""
        return [each.paper for each in self.blocks(analysis, value) if isinstance(each, Text) and each.paper]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        """Where its tables and figures go by default, if not to the supplement: "table1", "figure2" and so on."""
        return {}

    def methods(self, analysis: Analysis) -> str:
        return ""

    def to_json(self, analysis: Analysis, value: Any) -> Any:
        """Dataclasses and arrays may stay as they are."""
        return value

    def findings(self, value: Any) -> list[Finding]:
        """Those that join the analysis's own in the JSON."""
        return []

    def seconds(self, analysis: Analysis) -> float:
        """Roughly, so that a page can say how long a job takes before it starts."""
        return 0

    def applies(self, analysis: Analysis) -> bool:
        """Whether it would add anything to this paper."""
        return True

    def needs_in(self, model: Model) -> frozenset[Capability]:
        return self.needs

    def suits(self, model: Model) -> bool:
        """False if the model's terms rule it out, whatever the estimator."""
        return True

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        """Fitted to fewer predictors, or to data that have lost some columns; None if nothing of it is left."""
        return self

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        """Whether the plan asks for it by keys of its own, as it would by naming it under “sections”."""
        return False

    @property
    def checks_binomial_fit(self) -> bool:
        """Whether it sets a dispersion aside too. A comparison of models is scaled by the dispersion instead."""
        return self.of_complete_cases and self.model_role == "fitted" and COMPARABLE not in self.needs

    def basis(self, analysis: Analysis) -> Analysis:
        """The analysis that it describes. Refuses if that does not provide what it needs."""
        basis = analysis if self.model_role == "fitted" else getattr(analysis, f"{self.model_role}_basis")
        if self.of_complete_cases:
            basis = basis.diagnostic_basis if self.checks_binomial_fit else basis.complete_cases
        basis.require(self.needs_in(basis.model), self.title)
        return basis

    def answer(self, analysis: Analysis) -> Answer:
        basis = self.basis(analysis)
        return Answer(self, basis, self.compute(basis))


class ImpliedSection(Section):
    """One that has something to say only where the plan implies it."""

    def applies(self, analysis: Analysis) -> bool:
        return self.is_implied(analysis.plan)


@dataclass(frozen=True)
class Answer:
    section: Section
    analysis: Analysis
    value: Any

    def blocks(self) -> list[Block]:
        return self.section.blocks(self.analysis, self.value)

    def to_json(self) -> Any:
        return self.section.to_json(self.analysis, self.value)


def describe_basis(analysis: Analysis, answer: Answer) -> str:
    """Return whose results `answer` holds, to follow “in”; empty if they are those of `analysis`'s reported model."""
    basis, section = answer.analysis, answer.section
    described = []
    if section.part or section.of_complete_cases:
        described += ["the selected model"] if analysis.inference_basis is not analysis else []
    if basis.result.provides(ONE_FIT) and not analysis.result.provides(ONE_FIT):
        described.append(f"the {basis.result.sample.patients:,} complete cases")
    return " of ".join(described)


def needing(*capabilities: Capability) -> frozenset[Capability]:
    return frozenset(capabilities)


def chosen_predictor(analysis: Analysis, name: str | None) -> str:
    """The one that is named, or else the exposure, or else the first."""
    present = analysis.result.coding.by_name
    if (name := name or analysis.question.exposure or next(iter(present), None)) not in present:
        problem = f"“{name}” is not in the model." if name else "The model has no predictors."
        raise InputError("not_a_predictor", problem, "Add it to the predictors, or choose another.")
    return name


def only(value: object, *names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}
