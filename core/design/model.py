"""One model: its terms, how each enters, and how it is fitted."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from .. import limits
from ..data.options import Cell, Name
from ..values import Value

Link = Literal["logit", "probit", "cloglog"]
Pair = tuple[Name, Name]
LINK_NAMES = {"logit": "logit", "probit": "probit", "cloglog": "complementary log-log"}
SELECTION_NAMES = {"best_subsets": "best subsets", "forward": "forward selection", "backward": "backward selection"}


class SelectionOptions(Value):
    method: Literal["best_subsets", "forward", "backward"] = "best_subsets"
    criterion: Literal["aic", "bic"] = "aic"
    forced: tuple[Name, ...] = ()
    resamples: int = Field(default=0, ge=0, le=limits.RESAMPLES)


class AdoptedSelection(SelectionOptions):
    """The search that produced the model, and the terms that it chose from."""

    predictors: tuple[Name, ...]
    interactions: tuple[Pair, ...] = ()

    def drop_candidates(self, names: Collection[str]) -> Self:
        """Return a copy without the columns `names`, which can no longer be predictors."""
        return self.model_copy(
            update={
                "predictors": tuple(name for name in self.predictors if name not in names),
                "forced": tuple(name for name in self.forced if name not in names),
                "interactions": tuple(pair for pair in self.interactions if set(pair).isdisjoint(names)),
            }
        )


class Settled(Value):
    """The defaults that a predictor was given, kept so that a corrected file does not move them."""

    reference: str | None = None
    knots: tuple[float, ...] = ()
    quartiles: tuple[float, float, float] | None = None
    on_model_rows: bool = False  # see migration.py


class Entry(Value):
    """How a column enters a model."""

    reference: Cell | None = None
    per: float = Field(default=1, gt=0)
    # The number of knots or their positions; 0 for a straight line; None for the default of `confounder_shape`.
    knots: (
        Annotated[int, Field(ge=0, le=7)] | Annotated[tuple[float, ...], Field(min_length=3, max_length=7)] | None
    ) = None

    @field_validator("knots")
    @classmethod
    def _check_knot_count(cls, knots: object) -> object:
        if knots in (1, 2):
            raise ValueError("a spline needs at least 3 knots, and 0 gives a straight line")
        return knots


class Model(Value):
    predictors: tuple[Name, ...] = ()
    interactions: tuple[Pair, ...] = ()
    columns: dict[Name, Entry] = {}
    settled: dict[Name, Settled] = {}
    selected_from: AdoptedSelection | None = None
    link: Link = "logit"
    level: float = Field(default=0.95, ge=0.5, le=0.9999)
    method: str = "auto"  # an estimator's
    intervals: Literal["wald", "profile"] | None = None
    # For nearly separated data under `method` auto, with imputation, matched sets, a random intercept or a dispersion.
    near_separation: Literal["firth", "ml"] = "firth"
    dispersion: Literal["auto", "binomial", "quasi"] = "auto"
    missing: Literal["auto", "complete", "impute", "indicator"] = "auto"
    confounder_shape: Literal["spline", "linear"] = "spline"
    cluster_means: bool = True
    imputations: int | None = Field(default=None, ge=20, le=limits.IMPUTATIONS)
    shrinkage: Literal["slope", "none"] = "slope"  # of a prediction model
    resamples: int | None = Field(default=None, ge=20, le=limits.RESAMPLES)  # that validate it
    hosmer_lemeshow_groups: int = Field(default=10, ge=3, le=100)
    seed: int = Field(default=1, ge=0)

    @model_validator(mode="after")
    def _terms_make_sense(self) -> Self:
        self.check_terms(self.predictors, self.interactions)
        return self

    @staticmethod
    def check_terms(predictors: tuple[str, ...], interactions: tuple[Pair, ...]) -> None:
        for name in predictors:
            if predictors.count(name) > 1:
                raise ValueError(f"“{name}” stands twice among the predictors")
        for position, pair in enumerate(interactions):
            if pair[0] == pair[1] or not set(pair) <= set(predictors):
                raise ValueError(f"the interaction of “{pair[0]}” and “{pair[1]}” must name two of the predictors")
            if set(pair) in map(set, interactions[:position]):
                raise ValueError(f"the interaction of “{pair[0]}” and “{pair[1]}” stands twice")

    @property
    def candidate_predictors(self) -> tuple[str, ...]:
        """Those that an adopted search chose from, and any that were added since."""
        offered = self.selected_from.predictors if self.selected_from else ()
        return tuple(dict.fromkeys([*offered, *self.predictors]))

    def restore_candidates(self) -> dict[str, Any]:
        """Return the changes that replace an adopted selection by the model of all its candidates."""
        offered = self.selected_from.interactions if self.selected_from else ()
        pairs = {frozenset(pair): pair for pair in (*offered, *self.interactions)}
        return {"predictors": self.candidate_predictors, "interactions": list(pairs.values()), "selected_from": None}

    def entry(self, column: str) -> Entry:
        return self.columns.get(column) or Entry()

    def without(self, name: str) -> dict[str, Any]:
        return {"predictors": [other for other in self.predictors if other != name]}
