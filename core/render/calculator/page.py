"""One HTML file that holds a model, and no patient's row."""

import json
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebinterpolate

from ...design.coding import Coding, Coefficient, Variable
from ...estimators.inference import critical_value
from ...numerics.mixed import normal_nodes
from ...present.numbers import level_text
from ...sections.prediction.calculator import RESEARCH_ONLY, measured_label, measured_title, range_warning
from ...sections.prediction.risk_model import RiskModel
from .program import LOGARITHMS, program

NODES = 81  # over a random intercept
CRITICAL_SERIES_DEGREE = 48


def _term(coding: Coding, coefficient: Coefficient) -> list[tuple[int, int]]:
    names = list(coding.by_name)
    return [(names.index(name), part) for name, part in zip(coefficient.term, coefficient.parts, strict=True)]


def _empty_cells(coding: Coding) -> Iterator[tuple[Any, ...]]:
    for each in (each for each in coding.candidates if each.name in coding.aliases and len(each.term) > 1):
        size = np.prod([coding.by_name[name].magnitude for name in each.term])
        yield _term(coding, each), coding.aliases[each.name], float(size)


def _input(model: RiskModel, variable: Variable) -> dict[str, Any]:
    """A logarithm is asked for as its measurement."""
    return {
        "name": variable.name,
        "label": measured_label(variable),
        "levels": variable.levels,
        "is_date": variable.name in model.date_inputs,
    }


def _fit_critical_series(model: RiskModel) -> list[float]:
    """Return the Chebyshev coefficients of log(critical value) as a function of 2/df − 1, for every df ≥ 1.

    JavaScript has no t quantile function. If all patients share one df, the series is a constant.
    """
    if not model.satterthwaite:
        return [float(np.log(critical_value(model.level, model.df or np.inf)))]
    return chebinterpolate(lambda x: np.log(critical_value(model.level, 2 / (x + 1))), CRITICAL_SERIES_DEGREE).tolist()


def calculator_html(model: RiskModel) -> bytes:
    coding, logged = model.coding, [each for each in model.asked if each.logarithm_of]
    nodes, weights = normal_nodes(NODES) if model.intercept_sd else (np.zeros(1), np.ones(1))
    numbers = (each for each in (*model.measurements, *coding.variables) if not each.levels)
    data = {
        "event": model.event,
        "origin": f"{model.origin} {RESEARCH_ONLY}",
        "inputs": [_input(model, each) for each in model.asked],
        "steps": [
            *((each.name, [LOGARITHMS[of[1]], ["column", each.name]]) for each in logged if (of := each.logarithm_of)),
            *program(model),
        ],
        "variables": [
            each.model_dump(include={"name", "levels", "codes", "reference", "per", "knots"})
            | {"title": measured_title(each)}
            for each in coding.variables
        ],
        "ranges": [(each.name, *each.span, range_warning(each)) for each in numbers],
        "terms": [_term(coding, each) for each in coding.coefficients],
        "empty_cells": list(_empty_cells(coding)),
        "estimates": model.estimates,
        "covariance": model.covariance,
        "link": model.link,
        "intercepts": np.transpose([model.intercept_sd * nodes, weights]).tolist(),
        "level": level_text(model.level),
        "satterthwaite": model.satterthwaite and model.satterthwaite.model_dump(),
        "critical_series": _fit_critical_series(model),
    }
    page, script = (
        Path(__file__).with_name(f"calculator.{kind}").read_text(encoding="utf-8") for kind in ("html", "js")
    )
    # No label can then end the element that holds it.
    return Template(page).substitute(model=json.dumps(data).replace("<", "\\u003c"), script=script).encode()
