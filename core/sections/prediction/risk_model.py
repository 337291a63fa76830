"""A fitted model without its patients. The live calculator and a saved file both predict through this one type."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...common import Array, blocks
from ...data.dataset import Dataset
from ...data.options import Cell, ColumnOptions, Reading
from ...data.prepare import new_columns, prepare
from ...data.steps.log import Log, without_refusal
from ...data.steps.registry import AnyStep
from ...data.words import MISSING_MARKS, spelling_key
from ...design.coding import Coding, Values, Variable
from ...design.model import Entry, Link
from ...errors import InputError, quoted
from ...estimators.inference import critical_value
from ...numerics.likelihood import SMALLEST_P, linear, linear_predictor
from ...numerics.mixed import mean_risk
from ...numerics.sandwich import Satterthwaite
from ...values import Value
from .inputs import encoded_value, one_cell


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each is (patients,), and NaN where a predictor is missing or an interaction had no patients like them."""

    risk: Array
    low: Array
    high: Array
    extrapolated: Array  # a value lies outside the data's range

    def by_patient(self) -> list[dict[str, Any]]:
        columns = {name: np.where(np.isnan(each), np.array(None), each).tolist() for name, each in vars(self).items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class SavedColumn(ColumnOptions, Entry):
    """Format 1 writes every key of a column, though only its cleaning matters."""


class RiskModel(Value):
    oddsboard_model: Literal[1]  # the file format's version
    event: str
    patients: int
    events: int
    link: Link
    method: str
    level: float = Field(gt=0, lt=1)
    df: float | None = Field(default=None, gt=0)  # of the t distribution, where one number serves every patient
    satterthwaite: Satterthwaite | None = None
    intercept_sd: float = Field(default=0, ge=0, le=20)  # of a random intercept, over which the risks are averaged
    coding: Coding
    # How the predictors were made from a file's columns, so that a new file is treated alike.
    columns: dict[str, SavedColumn] = {}
    steps: tuple[AnyStep, ...] = ()
    sources: tuple[Variable, ...] = ()  # the categories that Yes/No predictors were made from
    inputs: tuple[Variable, ...] = ()  # what a patient is asked for, where a predictor is computed from it
    date_inputs: tuple[str, ...] = ()  # those of them whose numbers are days since 1970
    one_row_for: str | None = None  # the ID over whose rows a predictor was summarised
    unfilled_forms: Literal["missing", "no"] | None = None
    shrinkage: float | None = Field(default=None, ge=0, le=1)  # by which `estimates` have been multiplied
    recalibrated_in: int | None = None  # the number of other patients to whom they have been fitted since
    estimates: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        coding, width = self.coding, len(self.estimates)
        named = all(name in coding.by_name for pair in coding.interactions for name in pair)
        if not named or not all(map(_is_sound, coding.variables)):
            raise ValueError("its predictors are described wrongly")
        rows = [coding.coefficients, self.covariance, *self.covariance, *coding.aliases.values()]
        fitting = all(len(row) == width for row in rows)
        if each := self.satterthwaite:
            fitting &= all(len(row) == width for row in (each.whitening, *each.whitening))
            fitting &= all(len(row) == width * (width + 1) // 2 for row in (each.quartic, *each.quartic))
        if not fitting or not width:
            raise ValueError("its coefficients do not match its predictors")
        if not _is_covariance(np.array(self.covariance)):
            raise ValueError("its covariance matrix is impossible, so the file has been edited or damaged")
        return self

    @property
    def categories(self) -> list[Variable]:
        return [each for each in (*self.coding.variables, *self.sources) if each.levels]

    @property
    def measurements(self) -> list[Variable]:
        """The numbers that predictors are computed from."""
        others = {*self.date_inputs, *self.coding.by_name}
        return [each for each in self.inputs if not each.levels and each.name not in others]

    def ranged(self, values: Values) -> list[Variable]:
        """Those whose values are given, and can lie outside the data's range."""
        return [each for each in (*self.measurements, *self.coding.variables) if each.name in values]

    @property
    def reading(self) -> Reading:
        """A new file is read so that the model's own levels are neither taken for missing nor merged."""
        levels = {each.name: each.levels for each in self.categories}
        return Reading(
            unfilled_forms=self.unfilled_forms,
            not_missing=tuple(level for own in levels.values() for level in own if level.lower() in MISSING_MARKS),
            exact_spelling=tuple(name for name, own in levels.items() if len(set(map(spelling_key, own))) < len(own)),
        )

    def logarithm(self, name: str) -> tuple[str, float] | None:
        """The measurement of which a predictor is the logarithm, and the base."""
        steps = (step for step in self.steps if isinstance(step, Log) and step.name == name)
        return next(((step.column, np.e if step.base == "e" else float(step.base)) for step in steps), None)

    def to_json(self) -> bytes:
        optional = ("intercept_sd", "satterthwaite", "inputs", "date_inputs", "one_row_for", "unfilled_forms")
        unused = {key for key in optional if not getattr(self, key)}
        unused |= {key for key in ("shrinkage", "recalibrated_in") if getattr(self, key) is None}
        return self.model_dump_json(indent=1, exclude=unused).encode()

    @property
    def origin(self) -> str:
        said = f"A model of {self.event}, from {self.patients:,} patients with {self.events:,} events."
        if self.shrinkage is not None and self.shrinkage < 1:
            said += f" Its effects are shrunk by {self.shrinkage:.2f}, to allow for overfitting."
        return said + f" It was recalibrated in {self.recalibrated_in or 0:,} others." * bool(self.recalibrated_in)

    def rescaled(self, intercept: float, slope: float, **more: Any) -> Self:
        """With `intercept` + `slope` × η in place of η. Its intervals keep their width on that scale."""
        estimates = slope * np.array(self.estimates)
        estimates[0] += intercept
        return self.model_copy(update={"estimates": tuple(estimates.tolist()), **more})

    def risk(self, eta: Array) -> Array:
        return mean_risk(self.link, eta, self.intercept_sd)

    def linear_predictor_for(self, risk: float) -> float:
        if not self.intercept_sd:
            return float(linear(self.link, risk))
        grid = np.linspace(-15, 15, 3001) * (1 + self.intercept_sd / 2)
        return float(np.interp(risk, self.risk(grid), grid))

    def predict(self, values: Values, count: int) -> Predictions:
        estimates, covariance = np.array(self.estimates), np.array(self.covariance)
        eta, margin, outside = np.empty(count), np.empty(count), np.zeros(count, bool)
        for rows in blocks(count, 2**14):
            part, size = {name: column[rows] for name, column in values.items()}, rows.stop - rows.start
            x = self.coding.matrix(part, size)
            df = self.satterthwaite.degrees_of_freedom(x) if self.satterthwaite else self.df or np.inf
            eta[rows] = linear_predictor(x, estimates)
            margin[rows] = critical_value(self.level, df) * np.sqrt(np.maximum(np.vecdot(x @ covariance, x), 0))
            eta[rows][~self.coding.supported(part, size)] = np.nan
        for variable in self.ranged(values):
            outside |= beyond_range(variable, values[variable.name])
        risk, low, high = (
            np.clip(self.risk(end), SMALLEST_P, 1 - SMALLEST_P) for end in (eta, eta - margin, eta + margin)
        )
        return Predictions(risk, low, high, outside)

    def encode(self, patients: Sequence[Mapping[str, Cell | None]]) -> dict[str, Array]:
        """Patients given by hand. Names that the model does not use are passed over."""
        patients = [self._with_computed(patient) for patient in patients]
        given = (each for each in self.measurements if all(each.name in patient for patient in patients))
        values = {
            each.name: np.array([encoded_value(each, patient.get(each.name)) for patient in patients])
            for each in (*self.coding.variables, *given)
        }
        if not self.coding.supported(values, len(patients)).all():
            raise InputError(
                "empty_cell",
                "No patient in the data had this combination, so its interaction is unknown and the model "
                "gives no risk.",
                "Remove the interaction, or merge levels.",
            )
        return values

    def _with_computed(self, patient: Mapping[str, Cell | None]) -> Mapping[str, Cell | None]:
        if not self.inputs or set(self.coding.by_name) <= set(patient):
            return patient
        options = {name: each for name, each in self.columns.items() if name in new_columns(self.steps)}
        steps = [without_refusal(step) for step in self.computing_steps]
        computed = prepare(self.given(patient), options, steps)
        found = {name: computed.column(name).texts(np.zeros(1, int))[0] for name in self.coding.by_name}
        if lacking := [name for name, text in found.items() if not text]:
            remedy = "Check what was entered." + " A logarithm needs a value above 0." * any(
                map(self.logarithm, lacking)
            )
            raise InputError("no_values", f"{quoted(lacking)} has no value for this patient.", remedy)
        numbers = (column for column in map(computed.column, found) if column.kind == "number")
        return {**patient, **found, **{column.name: float(column.values[0]) for column in numbers}}  # in full

    @property
    def asked(self) -> tuple[Variable, ...]:
        return self.inputs or self.coding.variables

    @property
    def typical_patient(self) -> dict[str, Cell]:
        typical: dict[str, Cell] = {
            each.name: each.levels[int(each.typical)] if each.levels else each.typical for each in self.asked
        }
        dates = self.date_inputs if self.inputs else ()
        return typical | {name: str(np.datetime64(int(typical[name]), "D")) for name in dates}

    @property
    def computing_steps(self) -> list[AnyStep]:
        """Those that lead from `inputs` to the predictors."""
        return [step for step in self.steps if step.output in new_columns(self.steps)] if self.inputs else []

    def given(self, patient: Mapping[str, Cell | None]) -> Dataset:
        given = {
            each.name: one_cell(each, patient.get(each.name), each.name in self.date_inputs) for each in self.inputs
        }
        return Dataset("this patient", given, np.ones(1, int))

    @cached_property
    def typical_values(self) -> Values:
        """Those of `typical_patient`, whose computed predictors need not be their own medians."""
        with suppress(InputError):  # a formula may have no value there
            return self.encode([self.typical_patient])
        return self.coding.typical(1)

    def contributions(self, values: Values) -> dict[str, float]:
        """What each of one patient's values adds to a typical patient's linear predictor. Interactions are shared
        out."""
        coding, typical = self.coding, self.typical_values
        added = (coding.matrix(values, 1) - coding.matrix(typical, 1))[0] * self.estimates
        shares = dict.fromkeys(coding.by_name, 0.0)
        for term, positions in coding.terms.items():
            differing = [name for name in term if values[name][0] != typical[name][0]]
            if len(differing) == 2:  # each gets what it adds alone, and half of what they add together
                alone = [{**typical, name: values[name]} for name in term]
                first, second = ((coding.matrix(row, 1)[0] * self.estimates)[positions].sum() for row in alone)
                shares[term[0]] += (first - second) / 2
                shares[term[1]] += (second - first) / 2
            for name in differing:
                shares[name] += float(added[positions].sum()) / len(differing)
        return shares


def _is_sound(variable: Variable) -> bool:
    knots, choices = variable.knots, max(len(variable.levels), 1)
    return (
        0 <= variable.reference < choices
        and (not variable.levels or variable.typical in range(choices))
        and len(variable.codes) in (0, len(variable.levels))
        and variable.per > 0
        and variable.span[0] <= variable.span[1]
        and len(knots) not in (1, 2)
        and list(knots) == sorted(set(knots))
    )


def _is_covariance(matrix: Array) -> bool:
    """Symmetric, with positive variances and no combination whose variance is negative."""
    if not (np.diag(matrix) > 0).all():
        return False
    spread = np.sqrt(np.diag(matrix))
    with np.errstate(all="ignore"):  # a damaged value may overflow, and then fails the first test
        correlation = matrix / spread / spread[:, None]
        bounded = (np.abs(correlation) < 1 + 1e-6).all() and np.allclose(correlation, correlation.T, 0, 1e-4)
    return bool(bounded and np.linalg.eigvalsh(correlation)[0] > -1e-6)


def beyond_range(variable: Variable, values: Array) -> Array:
    return np.zeros(len(values), bool) if variable.levels else (values < variable.span[0]) | (values > variable.span[1])
