"""Choose terms by AIC or BIC. Whole terms enter and leave, and an interaction needs both its parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ... import limits
from ...analysis import Analysis
from ...common import Array, blocks, remembered, report_progress, tracked, watching
from ...design.matrix import Design
from ...design.model import Link, SelectionOptions
from ...design.resampling import bootstrap_weights, resampled
from ...errors import Fix, InputError, quoted
from ...estimators.fit import Fit
from ...estimators.glm import null_solution
from ...numerics.likelihood import Binomial, Likelihood, Quadratic
from ...numerics.newton import newton, restricted_starts
from ..cost import refits

Term = tuple[str, ...]
Subset = frozenset[int]  # positions among the terms
# The last Newton step is taken unchecked, so a criterion is far more exact than this.
TOLERANCE = 1e-3
SCREENED_ROWS = 50_000  # past this, best subsets does not fit every model that it visits


@dataclass(frozen=True)
class Candidate:
    terms: tuple[Term, ...]
    value: float


@dataclass(frozen=True)
class Selection:
    best: Candidate
    path: tuple[Candidate, ...]  # the steps taken, or the best model of each size
    chosen_share: dict[Term, float]  # over bootstrap resamples, if any were asked for


@dataclass(frozen=True, eq=False)
class Space:
    """The models that a search may visit."""

    design: Design
    link: Link
    options: SelectionOptions
    dispersion: float = 1.0  # divides the deviance in the criterion

    def __post_init__(self) -> None:
        if unknown := set(self.options.forced) - set(self.design.coding.by_name):
            raise InputError(
                "not_a_predictor",
                f"{quoted(sorted(unknown))} is forced in, but is not a predictor.",
                "Add it, or do not force it.",
            )
        if self.options.method == "best_subsets" and len(self.terms) - len(self.forced) > limits.SUBSET_TERMS:
            raise InputError(
                "limit",
                f"Best subsets can search {limits.SUBSET_TERMS} terms, and this model has {len(self.terms)}.",
                "Force some predictors in, or use backward selection.",
                [Fix("Use backward selection", {"sections": {"selection": {"method": "backward"}}})],
            )

    @cached_property
    def terms(self) -> list[Term]:
        return list(self.design.coding.terms)

    @cached_property
    def forced(self) -> Subset:
        return frozenset(at for at, term in enumerate(self.terms) if len(term) == 1 and term[0] in self.options.forced)

    @cached_property
    def dependants(self) -> list[Subset]:
        return [frozenset(at for at, other in enumerate(self.terms) if set(term) < set(other)) for term in self.terms]

    @cached_property
    def widths(self) -> list[int]:
        return [len(columns) for columns in self.design.coding.terms.values()]

    @property
    def is_large(self) -> bool:
        return len(self.design.x) > SCREENED_ROWS

    @property
    def penalty(self) -> float:
        return 2.0 if self.options.criterion == "aic" else float(np.log(self.design.sample.patients))

    def size(self, subset: Subset) -> int:
        return self.design.x.shape[1] - sum(self.widths) + sum(self.widths[at] for at in subset)

    def free(self, subsets: list[Subset]) -> Array:
        """(subsets, k) the coefficients that each has."""
        included = np.zeros((len(subsets), len(self.terms) + 1), bool)
        included[:, -1] = True
        for row, subset in zip(included, subsets, strict=True):
            row[list(subset)] = True
        term_indices = np.full(self.design.x.shape[1], -1)  # the intercept and any nuisance column are always in
        for index, columns in enumerate(self.design.coding.terms.values()):
            term_indices[columns] = index
        return included[:, term_indices]


class Search:
    """One search through a space, on the data or on one resample."""

    def __init__(self, space: Space, likelihood: Likelihood) -> None:
        self.space, self.likelihood = space, likelihood
        self.everything = frozenset(range(len(space.terms)))
        self.values: dict[Subset, float] = {}
        # A loose fit is a good start for every subset, and stays finite under separation.
        self.full = newton(likelihood, null_solution(space.design, space.link), tolerance=0.5)

    def score(self, subsets: list[Subset]) -> list[float]:
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self.values]
        for batch in blocks(len(new), 1024):
            free = self.space.free(new[batch])
            starts = restricted_starts(self.full.beta[0], self.full.information[0], free)
            fitted = newton(self.likelihood, starts, free=free, tolerance=TOLERANCE)
            if not fitted.converged.all():
                raise InputError(
                    "not_converged",
                    "A candidate model did not converge.",
                    "Look for extreme values or very rare levels.",
                )
            self.values.update(
                zip(
                    new[batch],
                    (
                        -2 * fitted.log_likelihood / self.space.dispersion + self.space.penalty * free.sum(axis=1)
                    ).tolist(),
                    strict=True,
                )
            )
        return [self.values[subset] for subset in subsets]

    def best(self) -> Subset:
        return min(self.path(each_size=False), key=self.values.__getitem__)

    def path(self, each_size: bool) -> list[Subset]:
        if self.space.options.method == "best_subsets":
            return (self._screened_subsets if self.space.is_large else self._best_subsets)(each_size)
        return self._stepwise(self.space.options.method == "forward")

    def _stepwise(self, forward: bool, to_the_end: bool = False) -> list[Subset]:
        path = [self.space.forced if forward else self.everything]
        self.score(path)
        while neighbours := list(self._neighbours(path[-1], forward)):
            values = self.score(neighbours)
            if min(values) >= self.values[path[-1]] and not to_the_end:
                break
            path.append(neighbours[int(np.argmin(values))])
        return path

    def _neighbours(self, subset: Subset, forward: bool) -> Iterator[Subset]:
        dependants, absent = self.space.dependants, self.everything - subset
        if forward:
            return (subset | {at} for at in sorted(absent) if not any(at in dependants[other] for other in absent))
        return (subset - {at} for at in sorted(subset - self.space.forced) if not dependants[at] & subset)

    def _screened_subsets(self, each_size: bool) -> list[Subset]:
        """The search is made on the parabola, and what it finds is fitted exactly. A rare level can mislead the
        parabola, so the best model then takes single steps until none helps."""
        parabola = Quadratic(self.full.beta[0], self.full.log_likelihood[0], self.full.information[0])
        found, tried = Search(self.space, parabola)._best_subsets(each_size), None
        for subset in tracked(found, "Fitting the best model of each size"):
            self.score([subset])
        while (best := min(self.values, key=self.values.__getitem__)) != tried:
            for subset in tracked(
                [*self._neighbours(tried := best, True), *self._neighbours(best, False)], "Checking the best"
            ):
                self.score([subset])
        by_size = {len(subset): subset for subset in sorted(self.values, key=self.values.__getitem__, reverse=True)}
        return [by_size[size] for size in sorted(by_size)]

    def _best_subsets(self, each_size: bool) -> list[Subset]:
        """Branch and bound: no part of a model fits better than the whole (Furnival and Wilson, 1974)."""
        space, penalty = self.space, self.space.penalty
        greedy = self._stepwise(forward=False, to_the_end=each_size)
        best = {len(subset): subset for subset in greedy}
        # The terms that matter most go first, so that the largest branches have the worst bounds.
        loss = {at: self.values.get(self.everything - {at}, np.inf) for at in self.everything - space.forced}
        frontier = [(self.everything, sorted(loss, key=lambda at: (len(space.terms[at]), -loss[at])))]
        while frontier:
            report_progress("Searching the subsets", 1 - len(frontier[0][0]) / len(self.everything | {0}))
            lowest = min(self.values[subset] for subset in best.values())
            to_beat = [
                self.values[best[size]] if each_size and size in best else lowest
                for size in range(len(self.everything) + 1)
            ]
            room = [value - penalty * size for size, value in enumerate(to_beat)]
            children = []
            for subset, removable in frontier:
                deviance = self.values[subset] - penalty * space.size(subset)
                for position, term in enumerate(removable):
                    child = subset - {term} - space.dependants[term]
                    later = [other for other in removable[position + 1 :] if other in child]
                    kept = len(child) - len(later)
                    bound = deviance + penalty * (space.size(child.difference(later)) - kept)
                    if bound < max(room[kept : len(child) + 1]):
                        children.append((child, later))
            for (child, _), value in zip(children, self.score([child for child, _ in children]), strict=True):
                if len(child) not in best or value < self.values[best[len(child)]]:
                    best[len(child)] = child
            frontier = [(child, later) for child, later in children if later]
        return [best[size] for size in sorted(best)]


@remembered
def select(fit: Fit, options: SelectionOptions, seed: int) -> Selection:
    space = Space(fit.design.compact, fit.link, options, fit.dispersion)
    search = Search(space, fit.plain_likelihood(space.design))
    subsets = search.path(each_size=True)
    path = tuple(
        Candidate(tuple(space.terms[at] for at in sorted(subset)), search.values[subset]) for subset in subsets
    )
    times, done = np.zeros(len(space.terms)), 0
    if options.resamples:
        redrawn = replace(space, design=resampled(fit.design))
        for weights in bootstrap_weights(redrawn.design.sample, options.resamples, seed):
            for subset in select_in_each(redrawn, weights, done, options.resamples):
                times[list(subset)] += 1
            done += len(weights)
    shares = dict(zip(space.terms, (times / options.resamples).tolist(), strict=True)) if options.resamples else {}
    return Selection(min(path, key=lambda candidate: candidate.value), path, shares)


def select_in_each(space: Space, weights: Array, done: int, total: int) -> list[Subset]:
    """The choice in each resample. `weights` is (resamples, rows), and `done` of `total` came before these."""
    likelihood, chosen = Binomial.of(space.design, space.link), []
    for position, own in enumerate(weights):
        report_progress("Repeating the selection", (done + position) / total)
        with watching(None):
            chosen.append(Search(space, replace(likelihood, weights=own)).best())
    return chosen


def search_seconds(analysis: Analysis, options: SelectionOptions, resamples: int) -> float:
    terms = len(analysis.result.coding.terms) - len(options.forced)
    if options.method == "best_subsets" and terms > limits.SUBSET_TERMS:
        return 0  # it is refused at once
    models = terms**2 / 2 + (1.5**terms if options.method == "best_subsets" else 0)
    if options.method == "best_subsets" and len(analysis.result.parts[0].design.compact.x) > SCREENED_ROWS:
        models = 3 * terms
    return refits(analysis, models * (1 + resamples / 2)) + resamples * 0.002 * terms
