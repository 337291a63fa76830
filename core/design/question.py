"""What the study asks, and how its patients came to be in it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..data.options import Cell, Name
from ..data.steps.conditions import Filter
from ..values import Value

Kind = Literal["factors", "exposure", "prediction"]


class Outcome(Value):
    column: Name | None = None
    event: Cell | None = None
    count: Name | None = None
    events: Name | None = None
    trials: Name | None = None
    non_events: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_name_is_a_column(cls, outcome: object) -> object:
        return {"column": outcome} if isinstance(outcome, str) else outcome

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        given = {key for key, value in self if value is not None}
        by_row = "column" in given and given <= {"column", "event", "count"}
        if not by_row and given not in ({"events", "trials"}, {"events", "non_events"}):
            raise ValueError("give {column, event}, {column, event, count}, {events, trials} or {events, non_events}")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError(f"“{self.columns[0]}” is named twice; choose two different columns")
        return self

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.column, self.count, self.events, self.trials, self.non_events) if name]


class ValidationRows(Value):
    """Those that are kept out of every fit, to test the model."""

    column: Name
    values: tuple[Cell, ...] = Field(min_length=1)

    @property
    def exclusion(self) -> Filter:
        return Filter(step="exclude", column=self.column, when="is", values=self.values, reason="kept for validation")


class Question(Value):
    question: Kind | None = None  # which factors, unless an exposure is named
    outcome: Outcome | None = None
    exposure: Name | None = None  # one of the predictors
    # Taken for a cohort, unless the file suggests otherwise.
    design: Literal["cohort", "case_control", "trial"] | None = None
    cluster: Name | None = None
    random_intercept: Name | None = None
    centres: Name | None = None  # adjusted for as a category, in every model
    strata: Name | None = None  # matched sets
    # What to do about a column that looks like centres or matched sets, if allowing for it would move an estimate.
    undeclared_groups: Literal["ask", "ignore"] = "ask"
    weights: Name | None = None  # of a survey, whose sampling units are then `cluster`
    sampling_strata: Name | None = None
    validation_rows: ValidationRows | None = None
    subjects: str = Field(default="", max_length=40)  # what is counted, in the plural, if not patients

    @model_validator(mode="after")
    def _exposure_is_asked_about(self) -> Self:
        if self.exposure and self.kind != "exposure":
            raise ValueError(f"an exposure goes with the question “exposure”, not “{self.kind}”")
        return self

    @property
    def kind(self) -> Kind:
        return self.question or ("exposure" if self.exposure else "factors")

    @property
    def is_trial(self) -> bool:
        """Whether the exposure was randomised. Any other question of a trial's data is observational."""
        return self.design == "trial" and bool(self.exposure)

    @property
    def outcome_columns(self) -> list[str]:
        return self.outcome.columns if self.outcome else []

    @property
    def grouping(self) -> list[str]:
        return [name for name in (self.random_intercept, self.cluster, self.strata, self.sampling_strata) if name]

    @property
    def survey_columns(self) -> list[str]:
        """Empty unless the study is a survey."""
        own = (self.weights, self.sampling_strata, self.cluster)
        return [name for name in own if name] if any(own[:2]) else []
