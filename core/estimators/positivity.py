"""Covariate levels in which one exposure group never occurs, so that its risk there is extrapolated."""

from collections.abc import Iterator

import numpy as np

from ..errors import Finding, Fix, listed, quoted
from .estimator import RISK
from .result import Result

# An empty cell is reported if independence would put this many patients in it, or if its level holds this share of all.
MIN_EXPECTED_COUNT, MIN_LEVEL_SHARE = 5, 0.1


def list_positivity_findings(result: Result) -> Iterator[Finding]:
    """Yield a caution for each categorical covariate with a level that lacks one of an exposure's groups."""
    question, coding, sample = result.estimator.question, result.coding, result.sample
    exposure = coding.by_name.get(question.exposure or "")
    if not exposure or not exposure.levels or question.is_trial or RISK not in result.estimator.provided:
        return
    for covariate in (*coding.variables, *filter(None, [coding.centres])):
        if covariate is exposure or not covariate.levels:
            continue
        shape = len(covariate.levels), len(exposure.levels)
        cells = (sample.values[covariate.name] * shape[1] + sample.values[exposure.name]).astype(np.intp)
        table = np.bincount(cells, sample.trials, shape[0] * shape[1]).reshape(shape)
        level_counts = table.sum(axis=1, keepdims=True)
        is_large = level_counts * table.sum(axis=0) >= MIN_EXPECTED_COUNT * sample.patients
        is_large |= level_counts >= MIN_LEVEL_SHARE * sample.patients
        if not (is_empty := (table == 0) & is_large).any():
            continue
        indices = np.flatnonzero(is_empty.any(axis=1)).tolist()
        levels, patients = [covariate.levels[index] for index in indices], int(level_counts[indices].sum())
        described = listed(
            (
                f"none of the {level_counts[index, 0]:,.0f} with {covariate.title} = {covariate.levels[index]} had "
                f"{exposure.title} = {exposure.levels[int(is_empty[index].argmax())]}"
                for index in indices
            ),
            3,
        )
        reason = f"had a level of {covariate.title} in which the groups could not be compared"
        step = {"step": "exclude", "column": covariate.name, "when": "is", "values": levels, "reason": reason}
        yield Finding(
            "positivity",
            "caution",
            (covariate.name,),
            f"The groups do not overlap: {described}. The risk ratio and difference extrapolate to them.",
            "Leave them out, so that the comparison is of those who could have been in either group.",
            (Fix(f"Leave out {covariate.title} {quoted(levels)}", step=step),),
            {"levels": levels, "patients": patients, "cells": described},
        )
