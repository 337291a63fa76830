"""Each section's share of the paper: its sentences, and its tables and figures in their places."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...analysis import Analysis
from ...common import tracked
from ...errors import Fix, InputError
from ...present.blocks import Exhibit, Table
from ...present.charts import anonymous
from ...sections.section import Answer, Paper, Place, describe_basis
from ...study.study import Study
from .numbering import Label


@dataclass(frozen=True)
class Placed:
    key: str  # as in the report's `places`
    exhibit: Exhibit
    place: Place
    label: Label | None  # None if it is in neither document

    @property
    def numbered(self) -> Exhibit:
        return replace(self.exhibit, title=f"{self.label}. {self.exhibit.title}")


@dataclass(frozen=True)
class Part:
    answer: Answer
    exhibits: list[Placed]
    methods: str
    results: list[str]
    basis: str  # whose results they are, if not those of all the patients

    @property
    def name(self) -> str:
        return self.answer.section.name

    @property
    def labels(self) -> list[Label]:
        return [each.label for each in self.exhibits if each.label]

    @property
    def place(self) -> Place:
        """Of its sentences."""
        section, places = self.answer.section, {each.place for each in self.exhibits}
        if places == {"neither"} and section.in_paper != "always":
            return "neither"
        return "manuscript" if section.is_main or "manuscript" in places else "supplement"


def paper_of(analysis: Analysis, study: Study) -> Paper:
    sections = study.report.sections_for(analysis)
    return Paper([each.name for each in sections], study.report.patient_rows, study.data.steps)


def parts_of(analysis: Analysis, study: Study, left_out: list[str]) -> Iterator[Part]:
    """`left_out` gathers the reasons why a usual section could not be had."""
    paper, numbers = paper_of(analysis, study), Counter[tuple[Place, str]]()
    for section in tracked(study.report.sections_for(analysis), "Writing the report"):
        try:
            answer = section.answer(analysis)
            exhibits = section.exhibits(answer.analysis, answer.value, paper)
        except InputError as error:
            if section.name in study.report.asked_by(analysis.plan):
                leaving = Fix(f"Leave {section.title} out of the report", {"sections": {section.name: None}})
                error.fixes += (leaving,) * (section.name in study.report.sections.asked)
                raise error.again("The report cannot be written. ") from None
            # What the design rules out is not missed.
            left_out += [f"{section.title} is left out. {error.problem}"] * (error.code != "not_provided")
            continue
        own, placed = answer.analysis, []
        basis = describe_basis(analysis, answer)
        usual = section.places(own, paper)
        for key, exhibit in exhibits.items():
            place, kind = study.report.place(section, key, usual), "Table" if isinstance(exhibit, Table) else "Figure"
            numbers[place, kind] += 1
            label = None if place == "neither" else Label(place == "supplement", kind, numbers[place, kind])
            if isinstance(exhibit, Table):
                exhibit = exhibit.for_paper()
            elif not paper.patient_rows:
                exhibit = anonymous(exhibit)
            exhibit = replace(exhibit, title=exhibit.title + f", in {basis}" * bool(basis))
            placed.append(Placed(f"{section.name}.{key}", exhibit, place, label))
        yield Part(answer, placed, section.methods(own), section.results(own, answer.value, paper), basis)
