"""What a study asks beside its main model: other models, other outcomes, sensitivity analyses and Table 1."""

from collections import Counter
from collections.abc import Collection
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from .. import limits
from ..data.options import Name
from ..data.prepare import new_columns
from ..data.steps.registry import AnyStep
from ..values import Value
from .model import Model, Pair
from .question import Outcome, Question

MAIN = "main"  # the name of the study's own model


class NamedModel(Value):
    name: str = Field(min_length=1, max_length=100)
    predictors: tuple[Name, ...]
    interactions: tuple[Pair, ...] | None = None  # by default, the main model's among these predictors

    @model_validator(mode="after")
    def _terms_make_sense(self) -> Self:
        Model.check_terms(self.predictors, self.interactions or ())
        return self

    def drop_predictor(self, name: str) -> Self:
        """Return a copy without the predictor `name` and its interactions."""
        predictors = tuple(other for other in self.predictors if other != name)
        pairs = self.interactions and tuple(pair for pair in self.interactions if name not in pair)
        return self.model_copy(update={"predictors": predictors, "interactions": pairs})

    def pairs(self, main: Model) -> tuple[Pair, ...]:
        inherited = tuple(pair for pair in main.interactions if set(pair) <= set(self.predictors))
        return inherited if self.interactions is None else self.interactions


class Sensitivity(Value):
    """The main analysis with some keys changed. Those that name columns are fields, so that they follow a renaming."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(min_length=1, max_length=100)
    steps: tuple[AnyStep, ...] = ()  # after the main ones
    outcome: Outcome | None = None
    exposure: Name | None = None
    predictors: tuple[Name, ...] | None = None
    interactions: tuple[Pair, ...] | None = None
    # Unlike `predictors`, these follow a change of the main model.
    add: tuple[Name, ...] = ()
    remove: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _changes_the_analysis(self) -> Self:
        for key in set(self.model_extra or ()) - ({*Question.model_fields, *Model.model_fields} - {"question"}):
            raise ValueError(f"“{key}” is not a key that a sensitivity analysis can change")
        if not self.model_dump(exclude_defaults=True).keys() - {"name"}:
            raise ValueError(f"“{self.name}” changes nothing")
        return self

    def changes(self, main: Model) -> dict[str, Any]:
        """All but the steps."""
        keys = dict(self.model_extra or {})
        keys |= {key: own for key in ("outcome", "exposure", "interactions") if (own := getattr(self, key)) is not None}
        if self.predictors is not None or self.add or self.remove:
            names = (*(main.predictors if self.predictors is None else self.predictors), *self.add)
            keys["predictors"] = [name for name in dict.fromkeys(names) if name not in self.remove]
        return keys

    @property
    def inputs(self) -> list[str]:
        """The columns that it needs from the main analysis's data."""
        names = [*(self.outcome.columns if self.outcome else ()), *(self.predictors or ()), *self.add]
        names += [name for step in self.steps for name in step.inputs]
        return [name for name in names if name not in new_columns(self.steps)]


class ValidationFile(Value):
    """Other patients, in a file beside the study's own."""

    file: str = Field(min_length=1)
    sources: dict[str, str] = {}  # its columns, by the study's names for them, where those differ
    keys: dict[str, Any] = {}  # of an analysis file: how it is read and cleaned, and its outcome
    outcome_for: Outcome | None = None  # the study's outcome when this file's was chosen
    conditions: bool = True  # whether the study's inclusions and exclusions apply to it


class Further(Value):
    describe: tuple[Name, ...] = ()  # Table 1's columns, if not the predictors
    models: tuple[NamedModel, ...] = Field(default=(), max_length=limits.FURTHER_ANALYSES)
    outcomes: tuple[Outcome, ...] = Field(default=(), max_length=limits.FURTHER_ANALYSES)
    holm: bool = False  # across `outcomes`
    sensitivity: tuple[Sensitivity, ...] = Field(default=(), max_length=limits.FURTHER_ANALYSES)
    validation_file: ValidationFile | None = None

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        named = {
            "columns to describe": self.describe,
            "models": [MAIN, *(each.name for each in self.models)],
            "outcomes": [each.columns[0] for each in self.outcomes],
            "sensitivity analyses": [each.name for each in self.sensitivity],
        }
        for what, names in named.items():
            for name in (name for name, times in Counter(names).items() if times > 1):
                raise ValueError(f"“{name}” stands twice among the {what}")
        return self

    @property
    def inputs(self) -> list[str]:
        """The columns that it needs from the prepared data."""
        return [
            *self.describe,
            *(name for each in self.models for name in each.predictors),
            *(name for each in self.outcomes for name in each.columns),
            *(name for each in self.sensitivity for name in each.inputs),
        ]

    def without(self, lost: Collection[str]) -> dict[str, Any]:
        """The changes that take some columns out. An analysis that needs one goes, as its name would be untrue."""
        gone = set(lost)
        kept = {
            "describe": tuple(name for name in self.describe if name not in gone),
            "models": tuple(each for each in self.models if gone.isdisjoint(each.predictors)),
            "outcomes": tuple(each for each in self.outcomes if gone.isdisjoint(each.columns)),
            "sensitivity": tuple(each for each in self.sensitivity if gone.isdisjoint(each.inputs)),
        }
        return {key: own for key, own in kept.items() if own != getattr(self, key)}
