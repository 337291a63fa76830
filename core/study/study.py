"""A study: its data, question and model, and what its report holds."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, TypeAdapter, create_model, field_validator

from ..analysis import Analysis
from ..design.plan import Keys, Plan, take
from ..design.question import Kind
from ..errors import quoted
from ..sections.registry import CAN_BE_LEFT_OUT, SECTIONS
from ..sections.section import Place, Section
from ..values import Value, checking, decoded
from .migration import migrate_keys, migrate_release_0_1


class _Sections(Value):
    @property
    def asked(self) -> dict[str, Section]:
        return {name: section for name, section in self if section is not None}

    def among(self, predictors: Collection[str], lost: Collection[str]) -> dict[str, Section | None]:
        return {name: section.among(predictors, lost.__contains__) for name, section in self.asked.items()}


# One optional key for each section that can be asked for, which holds that section's options.
_KEYS: dict[str, Any] = {name: (kind | None, None) for name, kind in SECTIONS.items() if kind.has_key}
if TYPE_CHECKING:
    Sections = _Sections
else:
    Sections = create_model("Sections", __base__=_Sections, **_KEYS)


class Report(Value):
    title: str = ""
    digits: int = Field(default=2, ge=1, le=4)
    leave_out: tuple[str, ...] = ()
    places: dict[str, Place] = {}  # by a section and one of its exhibits, as "crude.table1"
    capitals: tuple[str, ...] = ()  # words that keep their capital in mid-sentence
    patient_rows: bool = False
    sections: Sections = Sections()

    @field_validator("leave_out")
    @classmethod
    def _optional_parts_only(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        if not set(parts) <= set(CAN_BE_LEFT_OUT):
            raise ValueError(f"only {quoted(CAN_BE_LEFT_OUT, 50)} can be left out")
        return parts

    @field_validator("places")
    @classmethod
    def _of_exhibits(cls, places: dict[str, Place]) -> dict[str, Place]:
        for key in places:
            if not (named := re.fullmatch(r"(\w+)\.(table|figure)\d+", key)) or named[1] not in SECTIONS:
                raise ValueError(f"“{key}” is no section's table or figure, as “crude.table1” is")
        return places

    def section(self, name: str, question: Kind) -> Section | None:
        """A section with the options that the paper gives it; None if the paper does not have it."""
        kind, asked = SECTIONS[name], self.sections.asked
        # Whoever reports a model's performance is writing of prediction, whatever question the file names.
        questions = {question, *["prediction"] * (name in ("equation", "sample_size") and self.reports_prediction)}
        is_usual = kind.in_paper != "if asked" or kind.usual_for in questions
        if {name, kind.part} & set(self.leave_out) or not (is_usual or name in asked):
            return None
        return asked.get(name) or kind()

    @property
    def reports_prediction(self) -> bool:
        return not {"performance", "validation"}.isdisjoint(self.sections.asked)

    def place(self, section: Section, key: str, usual: Mapping[str, Place]) -> Place:
        return self.places.get(f"{section.name}.{key}") or usual.get(key, "supplement")

    def asked_by(self, plan: Plan) -> dict[str, Section]:
        """The sections that the JSON and the command line give."""
        return {name: kind() for name, kind in SECTIONS.items() if kind.is_implied(plan)} | self.sections.asked

    def sections_for(self, analysis: Analysis) -> list[Section]:
        wanted = (self.section(name, analysis.question.kind) for name in SECTIONS)
        return [each for each in wanted if each is not None and each.applies(analysis)]


class Provenance(Value):
    """What the analysis gave when it was saved, so that a later run can say what changed."""

    data: str
    digest: str
    versions: dict[str, str]
    patients: int | None = None
    columns: tuple[str, ...] = ()
    levels: dict[str, tuple[str, ...]] = {}
    estimates: dict[str, float] = {}


class Study(Plan):
    report: Report = Report()
    provenance: Provenance | None = None
    format: Literal[2] = 2

    @classmethod
    def from_json(cls, text: str | bytes, source: str) -> Self:
        with checking(source):
            keys = TypeAdapter(Keys).validate_json(decoded(text))
        return migrate_release_0_1(cls.from_keys(migrate_keys(keys), source))

    def to_json(self) -> str:
        return json.dumps(
            {"format": self.format, "seed": self.model.seed, **self.to_keys()}, indent=2, ensure_ascii=False
        )

    @classmethod
    def _parts(cls, keys: Keys) -> Keys:
        own = take(keys, ("report", "provenance", "format"))
        sections = take(keys, ["sections"])
        if isinstance(own.setdefault("report", {}), dict):
            # In the file, the sections stand beside the report's other keys and not among them.
            own["report"] = {
                key.replace("sections", "sections "): each for key, each in own["report"].items()
            } | sections
        return {**super()._parts(keys), **own}

    @staticmethod
    def _key_of(place: Sequence[Any]) -> Sequence[Any]:
        return place[1:] if place[0] in Plan.model_fields or "sections" in place[:2] else place

    def to_keys(self) -> Keys:
        own = self.model_dump(mode="json", exclude_defaults=True, include={"report", "provenance"})
        keys = {**super().to_keys(), **take(own.get("report", {}), ["sections"]), **own}
        return {key: value for key, value in keys.items() if value != {}}

    @property
    def predicts(self) -> bool:
        return self.question.kind == "prediction" or (
            self.question.kind == "factors" and self.report.reports_prediction
        )

    @property
    def plan(self) -> Plan:
        """What decides the numbers, which the report's choices do not."""
        # The slope that the paper reports must be the one that shrinks the model.
        resamples = getattr(self.report.sections.asked.get("validation"), "resamples", None)
        is_shrunk_by = resamples and self.question.kind == "prediction"
        model = self.model.model_copy(update={"resamples": resamples}) if is_shrunk_by else self.model
        return Plan(data=self.data, question=self.question, model=model, further=self.further)

    def changed(self, **changes: Any) -> Self:
        """A section lets go of the predictors that leave the model."""
        study = super().changed(**changes)
        sections = study.report.sections
        if "predictors" not in changes or not sections.asked:
            return study
        return study.changed(sections=sections.among(study.model.predictors, ()))

    def without(self, gone: Collection[str], step_at: int | None = None) -> Keys:
        changes = super().without(gone, step_at)
        return {**changes, "sections": self.report.sections.among(changes["predictors"], changes["columns"])}
