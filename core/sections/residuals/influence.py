"""Rows that are badly fitted and that move the estimates."""

import numpy as np

from ...common import Array, remembered
from ...estimators.fit import Fit
from ...estimators.inference import critical_value
from .residuals import residuals

COOK_LIMIT = 0.5
OUTLIER_RATE = 0.01  # the chance that a right model has any outlying group
MOST_ROWS = 20


@remembered
def influential_rows(fit: Fit) -> Array:
    """Positions in the sample, the most influential first.

    A patient is influential when Cook's distance passes 0.5, or when leaving them out would move a coefficient by more
    than its standard error. A large group does both as a matter of course, so it must also be an outlier.
    """
    diagnostics = residuals(fit)
    cook = np.nan_to_num(diagnostics.cook)
    rows = np.argsort(-cook)[:MOST_ROWS] if len(cook) < 1000 else np.argpartition(-cook, MOST_ROWS)[:MOST_ROWS]
    rows = rows[np.argsort(-cook[rows])]
    rows = rows[cook[rows] > 0]
    room, inverse = 1 - diagnostics.leverage[rows], fit.inverse_information
    moves = (fit.design.x[rows] @ inverse) * (np.sqrt(fit.working_weights[rows]) * diagnostics.pearson[rows] / room)[
        :, None
    ]
    large = (cook[rows] > COOK_LIMIT) | (np.abs(moves) > np.sqrt(np.diag(inverse) * fit.dispersion))[:, 1:].any(axis=1)
    if fit.sample.layout == "groups":
        large &= np.abs(diagnostics.deviance[rows]) / np.sqrt(room * fit.dispersion) > critical_value(
            1 - OUTLIER_RATE / len(cook)
        )
    return rows[large]
