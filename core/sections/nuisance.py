"""Sentences on the terms that the design adds to a model: centres, cluster means and missing indicators."""

from collections.abc import Iterator

from ..estimators.result import Result
from ..present.prose import cite, mid, titles


def list_nuisance_notes(result: Result) -> Iterator[str]:
    """Yield the footnotes of a table of estimates."""
    coding = result.coding
    if coding.cluster_means:
        averaged = titles(coding.by_name[name] for name in coding.cluster_means)
        yield f"The cluster mean of {averaged} is adjusted for, so the comparison is within clusters."
    if filled := result.filled_covariates:
        yield f"Those who lacked {titles(filled)} are kept, with the value marked as missing."


def list_nuisance_methods(result: Result) -> Iterator[str]:
    """Yield the sentences of Methods."""
    coding = result.coding
    if coding.centres:
        yield f"Every model, crude or adjusted, included {mid(coding.centres.title)} as a categorical term."
    if coding.cluster_means:
        averaged = titles(coding.by_name[name] for name in coding.cluster_means)
        yield (
            f"To separate associations within clusters from differences between them, the model also included the "
            f"cluster mean of {averaged}{cite('neuhaus')}."
        )
    if filled := result.filled_covariates:
        numbers, categories = (
            [variable for variable in filled if bool(variable.levels) == kind] for kind in (False, True)
        )
        clauses = (
            [f"missing values of {titles(numbers)} were replaced by the mean, with an indicator"] if numbers else []
        )
        clauses += [f"missing values of {titles(categories)} formed a level of their own"] if categories else []
        yield f"So that a missing baseline covariate excluded nobody, {', and '.join(clauses)}{cite('white_thompson')}."
