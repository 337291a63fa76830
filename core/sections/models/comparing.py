"""Each model of an outcome against its main model, by tests and information criteria on the same patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...analysis import Analysis, with_rows
from ...common import remembered
from ...errors import InputError
from ...estimators.estimator import ONE_FIT
from ...estimators.fit import Fit
from ...estimators.inference import TermTest
from ...estimators.result import Result
from ..compare.rivals import COMPARING, nested_test
from .fitting import CRUDE, Fitted, of_outcome


@dataclass(frozen=True, eq=False)
class ModelComparison:
    models: list[Fitted]  # the main one last
    tests: list[TermTest | None]  # of each other model against the main one; None unless one holds the other
    fits: list[Fit]  # of every model on the same patients; empty if their likelihoods cannot be compared
    refusal: str = ""  # why `fits` is empty


@remembered
def compare_models(analysis: Analysis) -> ModelComparison | None:
    """Compare the primary outcome's models. A lone model is compared with that of no predictors."""
    models, main = of_outcome(analysis).models, analysis.result
    if len(models) == 1 and main.coding.intercept and main.coding.variables:
        models = [Fitted(CRUDE, "No predictors", analysis, main.refitted(main.coding.keeping([]))), *models]
    if len(models) == 1:
        return None
    try:
        fits, refusal = _fit_on_common_rows(analysis, models), ""
    except InputError as error:
        fits, refusal = [], error.problem
    tests = []
    for index, model in enumerate(models[:-1]):
        # The pooled test uses every patient, so it takes precedence over the complete cases' likelihoods.
        by_wald = not fits or not (model.result.provides(ONE_FIT) and main.provides(ONE_FIT))
        test = _test_extra_coefficients(model.result, main) if by_wald else None
        tests.append(test or (nested_test(fits[index], fits[-1]) if fits else None))
    return ModelComparison(models, tests, fits, refusal)


def _fit_on_common_rows(analysis: Analysis, models: Sequence[Fitted]) -> list[Fit]:
    """Return each model's fit to the patients who have every value that any of them needs."""
    analysis.complete_cases.require(COMPARING, "AIC")
    patients = analysis.result.sample.patients
    if all(model.result.provides(*COMPARING) and model.result.sample.patients == patients for model in models):
        return [model.result.parts[0] for model in models]
    kept = analysis.analysed_rows()
    for name in {name for model in models for name in model.result.coding.by_name}:
        kept &= analysis.dataset.column(name).present
    codings = (model.result.coding for model in models)
    keys = {"missing": "complete", "question": "factors", "exposure": None, "selected_from": None}
    return [
        with_rows(
            analysis,
            kept,
            predictors=list(coding.by_name),
            interactions=coding.interactions,
            columns={variable.name: {"knots": variable.knots} for variable in coding.variables if variable.knots},
            **keys,
        ).fit
        for coding in codings
    ]


def _test_extra_coefficients(one: Result, other: Result) -> TermTest | None:
    """Return the Wald test, in the larger model, of the coefficients that the smaller one lacks."""
    small, large = sorted((one, other), key=lambda result: len(result.estimates))
    is_extra = ~np.isin(large.coding.names, small.coding.names)
    is_nested = len(large.estimates) - is_extra.sum() == len(small.estimates)
    return large.wald_tests([np.flatnonzero(is_extra).tolist()])[0] if is_nested and is_extra.any() else None
