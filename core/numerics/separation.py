"""Whether maximum likelihood estimates exist, decided from the data (Konis, 2007)."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from ..common import Array
from ..design.coding import Variable, get_indicator_name
from ..design.matrix import Design
from ..design.sample import Sample
from ..errors import InputError, counted, listed, quoted
from .newton import Optimum

MARGIN = 1e-7
SCREENED_ROWS = 2000


@dataclass(frozen=True)
class Separation:
    columns: tuple[str, ...]
    cause: str
    near: bool = False  # maximum likelihood has an answer, but one that rests on a patient or two

    @property
    def word(self) -> str:
        return "nearly separated" if self.near else "separated"


def plain_separation(design: Design) -> Separation | None:
    """The kinds that a table shows: a cell with one outcome only, or a threshold that splits the outcomes."""
    one_sided = list(_one_sided(design))
    if not one_sided:
        return None
    columns = dict.fromkeys(name for term, _ in one_sided for name in term)
    return Separation(tuple(columns), listed((cause for _, cause in one_sided), 4))


def _one_sided(design: Design) -> Iterator[tuple[tuple[str, ...], str]]:
    sample, named = design.sample, set[str]()
    # Overlap among some rows is overlap among all, so a large table is screened on a few.
    few = sample.take(np.arange(0, len(sample.events), 1 + len(sample.events) // SCREENED_ROWS))
    for term in design.coding.terms:
        variables = [design.coding.by_name[name] for name in term]
        if named & set(term) or (len(term) > 1 and not all(variable.levels for variable in variables)):
            continue
        find = _one_sided_cells if variables[0].levels else _threshold
        if find(few, variables) != [] and (causes := [cause for cause in find(sample, variables) if cause]):
            named |= set(term) if len(term) == 1 else set()
            yield from ((term, cause) for cause in causes)
    coding = design.coding
    if coding.centres and coding.intercept:
        yield from (((coding.centres.name,), cause) for cause in _one_sided_cells(sample, [coding.centres]) if cause)
    for name in coding.missing_indicators:
        indicator = Variable(name=get_indicator_name(name), title=coding.by_name[name].title, levels=("", "missing"))
        yield from (((name,), cause) for cause in _one_sided_cells(sample, [indicator]) if cause)


def _one_sided_cells(sample: Sample, variables: list[Variable]) -> list[str]:
    """A cell with no patients gives an empty text: it shows neither overlap nor separation."""
    shape = [len(variable.levels) for variable in variables]
    cell = sample.values[variables[0].name]
    cell = (cell if len(shape) == 1 else cell * shape[1] + sample.values[variables[1].name]).astype(np.intp)
    events, trials = np.bincount(cell, sample.events, prod(shape)), np.bincount(cell, sample.trials, prod(shape))
    causes = []
    for at in np.flatnonzero((events == 0) | (events == trials)):
        levels = zip(variables, np.unravel_index(at, shape), strict=True)
        where = " and ".join(f"{variable.title} = {variable.levels[level]}" for variable, level in levels)
        patients = f"{'the ' * int(trials[at] > 1)}{counted(trials[at], 'patient')}"
        causes.append(f"{events[at]:,.0f} of {patients} with {where} had the event" if trials[at] else "")
    return causes


def _threshold(sample: Sample, variables: list[Variable]) -> list[str]:
    values, title = sample.values[variables[0].name], variables[0].title
    with_event, without = values[sample.events > 0], values[sample.events < sample.trials]
    if not len(with_event) or not len(without):
        return [""]
    if without.max() <= with_event.min() or without.min() >= with_event.max():
        # The threshold is a patient's value, and this goes into the report.
        return [f"a threshold in {title} parts the patients with the event from those without"]
    return []


def overlap_is_proven(x: Array, optimum: Optimum, within: float = 0.01, weights: Array | None = None) -> Array:
    """(B,) whether each solution proves that the data are not separated, which spares the linear programme.

    The programme's dual asks for positive weights under which events and non-events balance. The residuals after a
    Newton step are such weights, provided that the step moves no row's linear predictor far and was solved accurately.
    """
    spectrum = np.linalg.eigvalsh(optimum.information)
    moves = np.abs(optimum.last_step @ x.T)
    moved = (moves if weights is None else moves * (weights > 0)).max(axis=1)
    return optimum.converged & (moved < within) & (spectrum[:, 0] > 1e-9 * spectrum[:, -1])


def separation_by_programme(design: Design, signed: Array, where: str = "") -> Separation | None:
    """Any separation, with the fewest predictors that were found to cause it.

    `signed` (rows, k) holds what a separating direction must not point against: an event's row, or minus another's.
    """
    terms = design.coding.column_groups
    direction = _separating_direction(signed, np.ones(signed.shape[1], bool))
    if direction is None:
        return None
    # One direction may lean on terms that it does not need, so each is tried without, the least used first.
    allowed = np.ones(len(direction), bool)
    use = {term: np.abs(direction[positions]).max() for term, positions in terms.items()}
    for term in sorted(terms, key=use.__getitem__)[:30]:
        fewer = allowed.copy()
        fewer[terms[term]] = False
        if np.abs(direction[terms[term]]).max() < MARGIN:
            allowed = fewer
        elif (other := _separating_direction(signed, fewer)) is not None:
            allowed, direction = fewer, other
    used = (term for term, positions in terms.items() if np.abs(direction[positions]).max() >= MARGIN)
    columns = tuple(dict.fromkeys(name for term in used for name in term))
    return Separation(columns, f"{quoted(columns)} can tell some patients' outcomes without error{where}")


def _separating_direction(signed: Array, allowed: Array) -> Array | None:
    """Maximise the sum of `signed @ b` with none below 0. Rows join the programme only once a solution breaks them."""
    from scipy.optimize import linprog  # slow to import and seldom needed

    goal, bounds = -signed.mean(axis=0), [(-1, 1) if free else (0, 0) for free in allowed]
    chosen = np.arange(0, len(signed), max(1, len(signed) // 500))
    while True:
        answer = linprog(goal, -signed[chosen], np.zeros(len(chosen)), bounds=bounds)
        if answer.x is None:
            raise InputError(
                "not_converged",
                "The check for separation did not finish.",
                "Remove predictors that nearly repeat others.",
            )
        margins = signed @ answer.x
        broken = np.setdiff1d(np.flatnonzero(margins < -MARGIN), chosen)
        if not len(broken):
            return answer.x if margins.max() > 1e3 * MARGIN else None
        chosen = np.concatenate([chosen, broken[np.argsort(margins[broken])[:300]]])
