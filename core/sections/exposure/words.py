"""An exposure's result in a sentence or two, which the screen and the paper share."""

from collections.abc import Iterator

from ...analysis import Analysis
from ...errors import listed
from ...estimators.effects import Effect
from ...estimators.estimator import RISK, UNWEIGHTED
from ...present.numbers import count, level_text, number, p_phrase
from ...present.prose import (
    event_words,
    figures,
    group_phrase,
    meaning,
    mid,
    opening,
    share,
    step_phrase,
    titles,
    was,
    where_phrase,
)
from ...present.wording import gives_odds, value_text
from ..marginal.derived import EValue, e_value, number_needed
from ..terms import overall_test, trend
from .comparisons import SCALES, Comparison, Scale, comparisons, scale_name
from .table import exposure_of

MOST_SETTINGS = 4  # comparisons that are spelt out in a sentence


def measures(analysis: Analysis, each: Comparison, scales: tuple[Scale, ...] = ()) -> str:
    """A trial leads with the risk difference, and an observational study with the odds ratio."""
    result, is_trial = each.result, analysis.question.is_trial
    shown = [scale for scale in scales or (SCALES[:0:-1] if is_trial and each.risks else SCALES) if each.on(scale)]
    said, adjusted = [], "adjusted " * (len(result.coding.variables) > 1)
    for scale in shown:
        centre, *limits = each.texts(scale)
        said.append(
            (adjusted + scale_name(result, scale), [centre + " percentage points" * ("diff" in scale), *limits])
        )
    if is_trial and each.risks and not scales and not (needed := number_needed(each.risks.difference)).opposite:
        *texts, last = needed.texts
        said.append(
            ("number needed to treat", [*texts, f"{last}, for one event {'fewer' if needed.fewer else 'more'}"])
        )
    return figures(result.level, *said) or "not estimable"


def main_sentences(analysis: Analysis, scales: tuple[Scale, ...] = (), is_brief: bool = False) -> list[str]:
    """`scales` chooses among the measures. A brief one follows another, which has named the groups."""
    result, variable = analysis.result, exposure_of(analysis)
    own = comparisons(result, variable.name, analysis.has_risks)
    overall, within = [each for each in own if not each.effect.where], [each for each in own if each.effect.where]
    said = list(_of_levels(analysis, overall, scales, is_brief) if variable.levels else _of_number(analysis, overall))
    if variable.levels and analysis.imputed_rows([variable.name]):
        said += ["These counts include those whose group was imputed."] * (bool(overall) and not is_brief)
    if within:
        partners = titles(result.coding.partners(variable.name))
        said.append(f"The model let the association of {mid(variable.title)} vary with {partners}.")
    if 0 < len(within) <= MOST_SETTINGS and len({each.effect.value for each in within}) == 1:
        estimates = (
            "{} ({}{} to {}) ".format(texts[0], f"{level_text(result.level)} CI " * (not at), *texts[1:])
            + where_phrase(each.effect.where)
            for at, each in enumerate(each for each in within if each.effect.estimate)
            if (texts := each.texts(SCALES[0]))
        )
        step = f" for {step_phrase(variable)}" * (not variable.levels and not variable.knots)
        said.append(f"The {scale_name(result, SCALES[0])}{step} was {listed(estimates) or 'not estimable'}.")
    return said


def _of_levels(
    analysis: Analysis, overall: list[Comparison], scales: tuple[Scale, ...], is_brief: bool
) -> Iterator[str]:
    result, variable, event = analysis.result, exposure_of(analysis), opening(event_words(analysis))

    is_sampled = RISK not in result.estimator.provided

    def counted(effect: Effect | None, subjects: str = "") -> str:
        assert effect and effect.events is not None and effect.patients
        if is_sampled:
            cases, controls = count(effect.events), count(effect.patients - effect.events)
            return f"{cases} cases and {controls} controls {group_phrase(variable, effect.value)}"
        weighted = None if result.provides(UNWEIGHTED) else effect.share
        if is_brief:
            return share(effect.events, effect.patients, "", weighted)
        return f"{share(effect.events, effect.patients, subjects, weighted)} {group_phrase(variable, effect.value)}"

    if not overall:
        return
    first = overall[0]
    if len(overall) == 1 and is_sampled:
        yield f"{_cases_and_controls(analysis, first)} ({measures(analysis, first, scales)})."
    elif len(overall) == 1:
        counts = (
            f"{counted(first.effect, result.subjects)} {'against' if is_brief else 'and in'} {counted(first.baseline)}"
        )
        yield f"{event} occurred in {counts} ({measures(analysis, first, scales)})."
    else:
        lead = "There were" if is_sampled else f"{event} occurred in"
        yield f"{lead} {counted(first.baseline, result.subjects)}, the reference."
        shorter = scales or (SCALES[::-2] if analysis.question.is_trial else SCALES[::2])
        others = [
            f"{'in ' * (not is_sampled)}{counted(each.effect)} ({measures(analysis, each, shorter)})"
            for each in overall
        ]
        yield from [f"{'There were' if is_sampled else 'It occurred'} {listed(others)}."] * (
            len(others) <= MOST_SETTINGS
        )
        test = trend(analysis, variable.name)
        p = (test or overall_test(result, (variable.name,))).p
        yield f"The test {'for trend across' if test else 'of any difference between'} the groups gave {p_phrase(p)}."


def _cases_and_controls(analysis: Analysis, each: Comparison) -> str:
    """Sampling by the outcome leaves the share of cases meaningless, so the exposure's share is given."""
    effect, sample = each.effect, analysis.result.sample
    assert effect.events is not None and effect.patients
    cases = share(effect.events, sample.event_count, "cases")
    controls = share(effect.patients - effect.events, sample.patients - sample.event_count, "controls")
    variable = effect.variable
    exposure = (
        opening(variable.title)
        if meaning(variable, effect.value)
        else f"{opening(variable.title)} “{value_text(variable, effect.value)}”"
    )
    return f"{was(exposure)} recorded in {cases} and in {controls}"


def _of_number(analysis: Analysis, overall: list[Comparison]) -> Iterator[str]:
    result, variable, event = analysis.result, exposure_of(analysis), event_words(analysis)
    if not overall:
        return
    if not variable.knots:
        yield f"For {step_phrase(variable)}, {_size(overall[0], event)}."
        return
    for each in overall:
        values = " against ".join(value_text(variable, at) for at in (each.effect.value, each.effect.baseline))
        yield f"For {mid(variable.title)} of {values}, {_size(each, event)}."
    yield f"The test of the whole curve gave {p_phrase(overall_test(result, (variable.name,)).p)}."


def _size(each: Comparison, event: str) -> str:
    scale: Scale = "risk_ratio" if each.is_average else "odds_ratio"
    if not each.on(scale):
        return f"the association with {event} was not estimable"
    return stated(each, scale, "adjusted " * (len(each.result.coding.variables) > 1), f" for {event}")


def stated(each: Comparison, scale: Scale, kind: str = "", of: str = "") -> str:
    """'the adjusted odds ratio was 1.42 (95% CI 1.24 to 1.62)'."""
    (centre, low, high), unit = each.texts(scale), " percentage points" * (scale == "risk_difference")
    limits = f"{level_text(each.result.level)} CI {low} to {high}"
    return f"the {kind}{scale_name(each.result, scale)}{of} was {centre}{unit} ({limits})"


def e_value_of(analysis: Analysis, each: Comparison) -> EValue | None:
    """From the risk ratio; or, where the design gives no risks, from the odds ratio of an outcome taken to be rare."""
    ratio = each.on("risk_ratio") if analysis.has_risks else each.on("odds_ratio") if gives_odds(each.result) else None
    return e_value(ratio) if ratio and not analysis.question.is_trial and not analysis.open_design_question else None


def e_value_sentence(analysis: Analysis) -> str:
    own = comparisons(analysis.result, exposure_of(analysis).name, analysis.has_risks)
    values = {each.label: value for each in own if not each.effect.where and (value := e_value_of(analysis, each))}
    said = [
        number(value.estimate)
        + f" for {label}" * (len(values) > 1)
        + f" ({number(value.limit)} for the confidence limit)"
        for label, value in values.items()
    ]
    rare = ", if the outcome is rare in the population," * (not analysis.has_risks)
    return f"The E-value{rare} was {listed(said)}." * bool(said)
