"""The model's associations in words: a headline for the screen, and sentences for the paper."""

from collections.abc import Sequence
from itertools import groupby

from ..analysis import Analysis
from ..design.centres import CENTRE_NAME
from ..design.coding import Variable
from ..errors import listed
from ..estimators.effects import Effect, effects
from ..present.blocks import Block, Bullets, Text
from ..present.numbers import p_phrase, percent
from ..present.prose import effect_texts, event_words, figures, meaning, mid, opening, step_phrase, was, where_phrase
from ..present.wording import comparison, effect_name, gap, gives_odds, setting, value_text
from .terms import overall_test

MOST_SENTENCES, MOST_NAMED = 14, 25


def headline(analysis: Analysis) -> Text:
    result = analysis.result
    estimated = [(effect, effect.estimate) for effect in effects(result) if effect.estimate]
    if not result.coding.variables:
        return Text(
            f"The model has no predictors. The event occurred in {percent(result.sample.event_rate)} of patients.",
            "answer",
        )
    estimated.sort(key=lambda pair: pair[1].p)
    sentences, what = list[str](), "odds" if gives_odds(result) else "probability"
    for word, sign in (("Higher", 1), ("Lower", -1)):
        clear = [_short_label(effect) for effect, each in estimated if min(sign * each.low, sign * each.high) > 0]
        if clear:
            subject = f"{word} {what}" + ("" if sentences else f" of {event_words(analysis)}")
            sentences.append(
                f"{subject} {'are' if gives_odds(result) else 'is'} associated with {listed(dict.fromkeys(clear), 5)}."
            )
    decided = {effect.variable.name for effect, each in estimated if each.low > 0 or each.high < 0}
    unclear = []
    for variable in (each for each in result.coding.variables if each.name not in decided):
        # The comparisons that are shown may all miss a curve, or a difference between two other levels.
        p = overall_test(result, (variable.name,)).p if len(result.coding.involving([variable.name])) > 1 else None
        if p is not None and p < 1 - result.level:
            sentences.append(f"Taken as a whole, {mid(variable.title)} is associated with the outcome ({p_phrase(p)}).")
        else:
            unclear.append(mid(variable.title))
    sentences += [f"The evidence is inconclusive for {listed(unclear)}."] if unclear else []
    return Text(" ".join(sentences), "answer")


def _short_label(effect: Effect) -> str:
    variable, condition = effect.variable, f" if {setting(effect.where)}" if effect.where else ""
    if not variable.levels and not variable.knots:
        return f"higher {mid(variable.subject)}{condition}"
    title = mid(variable.title)
    return f"{title}{condition}" if _is_plain(effect) else f"{title} ({comparison(effect)}{condition})"


def sentence(analysis: Analysis, alike: Sequence[Effect], is_first: bool = True) -> str:
    """For estimates of one predictor whose intervals exclude no effect on the same side. After the first sentence,
    the outcome goes without saying."""
    result, effect, variable = analysis.result, alike[0], alike[0].variable
    way, odds = "higher" if _side(effect) > 0 else "lower", gives_odds(result)
    what = ("odds" if odds else "probability") + f" of {event_words(analysis)}" * is_first
    verb, at = f"the {what} {'were' if odds else 'was'} {way}", "for" if variable.levels else "at"
    own, baseline = (_level_words(variable, value) for value in (effect.value, effect.baseline))
    numbers = [f"({_figures(analysis, each, is_first and each is effect)})" for each in alike]
    if _is_plain(effect):
        subject = was(mid(variable.title)) if variable.levels else f"{step_phrase(variable)} was"
        said = f"{subject} associated with {'' if odds else 'a '}{way} {what} {numbers[0]}"
    elif {own, baseline} == {"male", "female"}:
        said = f"{verb} for {own} than for {baseline} {result.subjects} {numbers[0]}"
    else:
        levels = (f"{at} {_level_words(variable, each.value)} {its}" for each, its in zip(alike, numbers, strict=True))
        said = f"for {mid(variable.title)}, compared with {baseline}, {verb} {listed(levels, MOST_SENTENCES)}"
    return opening(f"in {result.subjects} {where_phrase(effect.where)}, " * bool(effect.where) + said) + "."


def _side(effect: Effect) -> int:
    """0 if its interval spans no effect."""
    return (effect.estimate.low > 0) - (effect.estimate.high < 0) if effect.estimate else 0


def _is_plain(effect: Effect) -> bool:
    """Whether naming the predictor is enough to say what is compared."""
    variable = effect.variable
    return bool(meaning(variable, effect.value)) if variable.levels else not variable.knots


def _level_words(variable: Variable, value: float) -> str:
    words = value_text(variable, value)
    return words if CENTRE_NAME.fullmatch(variable.name) else mid(words)  # a centre's name keeps its capital


def _figures(analysis: Analysis, effect: Effect, in_full: bool) -> str:
    result = analysis.result
    assert effect.estimate
    texts, adjusted = effect_texts(result, effect.estimate), "adjusted " * (len(result.coding.variables) > 1)
    return figures(result.level, (adjusted + effect_name(result), texts)) if in_full else "{}, {} to {}".format(*texts)


def _named(analysis: Analysis, effect: Effect, in_full: bool) -> str:
    """'age (per 10 years: 1.02, 0.90 to 1.15)'."""
    variable = effect.variable
    compared = " against ".join(_level_words(variable, at) for at in (effect.value, effect.baseline))
    how = compared if not _is_plain(effect) else "" if variable.levels else comparison(effect)
    where = f" in {analysis.result.subjects} {where_phrase(effect.where)}" * bool(effect.where)
    return f"{mid(variable.subject)}{where} ({f'{how}: ' * bool(how)}{_figures(analysis, effect, in_full)})"


def _by_predictor(analysis: Analysis) -> list[str]:
    """Each one's p-value is that of its table: an estimate's own, or that of the predictor as a whole."""
    result, event, clear, unclear = analysis.result, event_words(analysis), list[str](), list[str]()
    if len(result.coding.variables) > MOST_NAMED:
        return [f"We estimated the association of each predictor with {event}.", gap("describe the main findings.")]
    for name, variable in result.coding.by_name.items():
        own = [each.estimate.p for each in effects(result) if each.variable is variable and each.estimate]
        p = overall_test(result, (name,)).p if len(result.coding.involving([name])) > 1 else next(iter(own), None)
        if p is not None:
            (clear if p < 1 - result.level else unclear).append(f"{mid(variable.subject)} ({p_phrase(p)})")
    said = [f"There was evidence that {event} was associated with {listed(clear, MOST_NAMED)}."] * bool(clear)
    of = f" of an association with {event}" * (not clear)
    said += [f"The evidence{of} was inconclusive for {listed(unclear, MOST_NAMED)}."] * bool(unclear)
    return [*said, gap("give the estimates that matter most.")]


def paragraph(analysis: Analysis) -> list[str]:
    """Every estimate or, if they are too many, every predictor: to name the clear ones alone would be selective."""
    result = analysis.result
    estimated = [(effect, effect.estimate) for effect in effects(result) if effect.estimate]
    if not estimated or len(estimated) > MOST_SENTENCES:
        return _by_predictor(analysis) if estimated else []
    clear = [effect for effect, _ in estimated if _side(effect)]
    runs = groupby(clear, lambda effect: (effect.variable, effect.where, _side(effect)))
    said = [sentence(analysis, list(alike), not at) for at, (_, alike) in enumerate(runs)]
    unclear = [effect for effect, _ in estimated if effect not in clear]
    if named := [_named(analysis, effect, not at and not clear) for at, effect in enumerate(unclear)]:
        of = f" of an association with {event_words(analysis)}" * (not clear)
        said.append(f"The evidence{of} was inconclusive for {listed(named, MOST_SENTENCES)}.")
    # The comparisons may all miss a curve, or a difference between two other levels.
    wholes = [each for each in result.coding.variables if len(result.coding.involving([each.name])) > 1]
    if tests := [f"{p_phrase(overall_test(result, (each.name,)).p)} for {mid(each.title)}" for each in wholes]:
        said.append(f"The test of the predictor as a whole gave {listed(tests, MOST_SENTENCES)}.")
    return said


def sentences(analysis: Analysis) -> list[Block]:
    said = [
        sentence(analysis, [effect])
        if _side(effect)
        else f"The evidence was inconclusive for {_named(analysis, effect, True)}."
        for effect in effects(analysis.result)
        if effect.estimate
    ]
    note = Text("Each compares patients who are alike in the other predictors.", "note")
    return [Bullets(said), *[note] * (len(analysis.result.coding.variables) > 1)]
