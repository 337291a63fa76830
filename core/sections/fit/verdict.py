"""The one verdict on a model's fit, which every page and the report repeat."""

from dataclasses import dataclass

import numpy as np

from ...analysis import Analysis
from ...common import remembered
from ...estimators.estimator import LIKELIHOOD
from ...estimators.fit import Fit
from ...numerics.global_envelope import FALSE_ALARMS
from ...present.blocks import Text
from ...present.numbers import count, fixed, number, p_phrase
from ..misfit.residuals import Misfit, Tally, misfit
from .goodness import goodness, is_well_filled, patterns

PEARSON_RATE = 0.025  # beside the plot of groups' 5%, so that the two together keep false alarms under 8%
# A small gap is under two percentage points, and under a fifth of the rarer outcome's rate.
SMALL_GAP, SMALL_SHARE = 0.02, 0.2
TESTS = {"patterns": "Pearson's χ² over covariate patterns", "rows": "Pearson's χ²", "misfit": "global envelope test"}
FINDINGS = {
    "poor": ("The model fits poorly", "There was evidence of lack of fit"),
    "small": ("The misfit is detectable but small", "Lack of fit was detectable but small"),
    "none": ("No lack of fit was found", "There was no evidence of lack of fit"),
}


@dataclass(frozen=True)
class Verdict:
    """Holds numbers only. Its sentences are formatted on each access, with the digits then in force."""

    finding: str  # one of FINDINGS; or "untested", or "saturated" where no test could fail
    basis: str = ""  # one of TESTS
    p: float | None = None
    worst_group: Tally | None = None  # if the plot of groups found a misfit
    excess_gap: float | None = None  # if Pearson's χ² found one: the root mean square gap beyond chance
    has_independent_rows: bool = True

    @property
    def said(self) -> str:
        if self.finding == "saturated":
            return "The model has a coefficient for every pattern, so it fits by construction."
        if self.finding != "untested":
            return self._format_sentence(FINDINGS[self.finding][0], "differ")
        if self.has_independent_rows:
            return "The fit cannot be tested. The groups are too few or too small."
        return "The fit cannot be tested. Its tests assume independent rows."

    @property
    def paper(self) -> str:
        if not self.basis:
            return "Goodness of fit was not tested."
        return self._format_sentence(FINDINGS[self.finding][1], "differed")

    @property
    def text(self) -> Text:
        return Text(self.said, "answer", self.paper)

    def _format_sentence(self, conclusion: str, verb: str) -> str:
        sentence = f"{conclusion} ({TESTS[self.basis]}, {p_phrase(self.p)})"
        if self.worst_group is not None:
            gap = number(100 * abs(self.worst_group.gap), -1)
            return f"{sentence}: {tally_words(self.worst_group)}, a gap of {gap} percentage points."
        if self.excess_gap is not None:
            gap = number(100 * self.excess_gap, -1)
            return f"{sentence}: observed and fitted proportions {verb} by about {gap} percentage points beyond chance."
        return f"{sentence}."


@remembered
def fit_verdict(analysis: Analysis) -> Verdict:
    """By the plot of groups and, where the file's groups are well filled, by Pearson's χ².

    The deviance never decides: it condemns right models when groups are many and small.
    """
    fit = analysis.fit
    pooled, whole = patterns(fit), goodness(fit)
    if not fit.residual_df or (pooled and not pooled.df):
        return Verdict("saturated")
    groups = misfit(fit, analysis.model.seed) if fit.provides(LIKELIHOOD) else None
    basis, p, rows = ("patterns", pooled.pearson_p, fit.by_pattern) if pooled else ("rows", None, fit)
    if p is None and whole.pearson_p is not None and is_well_filled(fit.sample.trials, fit.p):
        basis, p, rows = "rows", whole.pearson_p, fit
    if groups and (p is None or (p >= PEARSON_RATE and min(p, groups.envelope.p) <= FALSE_ALARMS)):
        return _of_groups(groups)
    if p is not None:
        return _of_rows(basis, p, rows)
    return Verdict("untested", has_independent_rows=fit.provides(LIKELIHOOD))


def _small_below(fit: Fit) -> float:
    return min(SMALL_GAP, SMALL_SHARE * min(fit.sample.event_rate, 1 - fit.sample.event_rate))


def _of_groups(groups: Misfit) -> Verdict:
    if not groups.envelope.outside.any():
        return Verdict("none", "misfit", groups.envelope.p)
    worst, limit = groups.worst, _small_below(groups.fit)
    others = (groups.tally(groups.groups[at]) for at in groups.highest)
    is_small = abs(worst.gap) < limit and all(abs(each.gap) < 2 * limit for each in others)
    return Verdict("small" if is_small else "poor", "misfit", groups.envelope.p, worst_group=worst)


def tally_words(tally: Tally) -> str:
    expected = fixed(tally.expected, -1) if tally.expected < 20 else count(tally.expected)
    observed = f"{count(tally.observed)} of {count(tally.patients)}"
    return f"{observed} {tally.group.phrase} had the event, against {expected} expected"


def _of_rows(basis: str, p: float, fit: Fit) -> Verdict:
    if p >= FALSE_ALARMS:
        return Verdict("none", basis, p)
    patients, limit = fit.sample.trials, _small_below(fit)
    gaps, variance = fit.sample.events / patients - fit.p, fit.p * (1 - fit.p) / patients
    # The root mean square of observed less fitted proportions, beyond what chance gives.
    gap = float(np.sqrt(max(np.average(gaps**2 - variance * fit.residual_df / len(gaps), weights=patients), 0)))
    # A group that is far off must not hide among many that are right.
    far_off = (np.abs(gaps) - 3 * np.sqrt(variance) > 2 * limit).any()
    # Nor is a misfit small merely because the groups are too few to measure it.
    measured = np.sqrt(np.average(variance, weights=patients) * np.sqrt(2 / len(gaps))) < limit
    return Verdict("small" if gap < limit and measured and not far_off else "poor", basis, p, excess_gap=gap)
