"""The Methods that every paper has. They say only what was run, and mark what only the author knows."""

from collections.abc import Iterable, Iterator

from ...analysis import Analysis
from ...data.prepare import steps_for
from ...design.coding import Variable
from ...design.model import SELECTION_NAMES
from ...design.sample import causes_of_loss, missing_by_column
from ...design.survey import unused_weights
from ...errors import counted, listed
from ...estimators.estimator import RISK
from ...present.data import declarations
from ...present.numbers import level_text
from ...present.prose import cite, event_words, mid, opening, titles
from ...present.wording import gap, knot_places
from ...sections.nuisance import list_nuisance_methods
from ...sections.selection.adoption import selected_now
from ...study.revision import versions
from ...study.study import Study
from .checklist import guideline


def shown(title: str) -> str:
    """A table's or a figure's title, after 'shows'."""
    return mid(title) if title.startswith(("The ", "How ", "What ")) else f"the {mid(title)}"


def in_brief(analysis: Analysis) -> str:
    """Return the abstract's methods."""
    summary = _summarize_model(analysis.inference_basis)
    if not (search := analysis.model.selected_from):
        return summary
    how = f"{SELECTION_NAMES[search.method]} among {counted(len(search.predictors), 'candidate')}"
    if analysis.inference_basis is analysis:
        return f"{summary} Its predictors were chosen by {how}."
    return f"{summary} We also searched for a smaller model, by {how}; the estimates are from the model of them all."


def _summarize_model(analysis: Analysis) -> str:
    result, question, event = analysis.result, analysis.question, event_words(analysis)
    lead, method = gap("state the design and setting."), result.regression().partition(",")[0]
    if question.kind == "prediction":
        return f"{lead} We developed a model for the risk of {event} by {method}."
    if not question.exposure:
        return f"{lead} We estimated associations with {event} by {method}."
    exposure = result.coding.by_name[question.exposure]
    others = titles(each for each in result.coding.variables if each is not exposure)
    aim = (
        f"compared {event} between the treatment groups"
        if question.is_trial
        else f"estimated the association of {titles([exposure])} with {event}"
    )
    return f"{lead} We {aim} by {method}{f', adjusting for {others}' * bool(others)}."


def design(analysis: Analysis, study: Study) -> Iterator[str]:
    """`study` is the analysis as the report may show it."""
    result, question = analysis.result, study.question
    if question.is_trial:
        yield "This was a randomised trial."
        yield gap("give the setting, dates, eligibility, randomisation, blinding, registration and ethical approval.")
        yield gap(f"say whether {result.subjects} were analysed in the groups to which they were assigned.")
    else:
        is_sampled = RISK not in result.estimator.provided
        yield from [f"This was a {'matched ' * bool(question.strata)}case-control study."] * is_sampled
        yield gap(f"give the {'design, ' * (not is_sampled)}setting, dates, eligibility criteria and ethical approval.")
    if weights := unused_weights(analysis.dataset, analysis.plan):
        yield f"The analysis was unweighted. {gap(f'say why {weights[0]} was not used as a sampling weight.')}"
    unexplained = any(getattr(step, "reason", None) == "" for step in study.data.steps)
    yield from [gap("give the reason for each exclusion.")] * unexplained


def variables(analysis: Analysis, study: Study) -> Iterator[str]:
    result, dataset, question, event = analysis.result, analysis.dataset, study.question, event_words(analysis)
    primary = "primary " * bool(study.further.outcomes or question.is_trial)
    yield gap(f"name the {primary}outcome.") if event == "the outcome" else f"The {primary}outcome was {event}."
    if question.exposure and not question.is_trial:
        yield f"The exposure was {titles([result.coding.by_name[question.exposure]])}."

    def title(name: str) -> str:
        return mid(dataset.column(name).title)

    defining = steps_for(study.data.steps, [*study.required, *study.further.inputs])[0]
    yield from (f"{opening(words)}." for step in defining if (words := step.in_methods(title, dataset)))
    yield from ["The supplement describes the preparation of the data."] * bool(preparation(analysis, study))
    yield gap("say how and when the variables were measured, and how the study size was reached.")


def preparation(analysis: Analysis, study: Study) -> list[str]:
    """Every step, for the supplement."""
    dataset, reading, said = analysis.dataset, study.data.reading, []
    if reading.first_row or reading.last_row:
        said.append(f"Rows {dataset.reading.first_row} to {dataset.reading.last_row} of the file were read")
    said += ["Rows that the spreadsheet hid were left out"] * (reading.hidden_rows == "drop")
    said += ["The boxes of forms that were never filled in were treated as missing"] * (
        reading.unfilled_forms == "missing"
    )
    said += declarations(study, dataset.idle).values()
    for at, (step, remark) in enumerate(zip(study.data.steps, dataset.remarks, strict=True)):
        said += [". ".join(filter(None, (step.describe(), remark)))] * (at not in dataset.idle)
    if respelled := [name for name in study.required if (source := dataset.column(name).source) and source.respelled]:
        said.append(f"Spellings of the same level were merged in {listed(respelled, 20)}")
    for each in study.further.sensitivity:
        said += (f"In the sensitivity analysis “{each.name}”: {step.describe()}" for step in each.steps)
    return [f"{words}." for words in said]


def model(analysis: Analysis) -> Iterator[str]:
    choice, analysis = _choice_of_predictors(analysis), analysis.inference_basis
    result, question, coding = analysis.result, analysis.question, analysis.result.coding
    others = [each for each in coding.variables if each.name != question.exposure]
    if not question.exposure:
        terms = f"the predictor{'s' * (len(others) > 1)} {titles(others)}" if others else "no predictors"
        yield f"We used {result.regression()}, with {terms}."
    else:
        aim = "The treatment groups were compared" if question.is_trial else "The association was estimated"
        yield (
            f"{aim} by {result.regression()}, {f'adjusting for {titles(others)}' if others else 'without adjustment'}."
        )
    yield from _coding(coding.variables)
    if pairs := [" and ".join(mid(coding.by_name[name].title) for name in pair) for pair in coding.interactions]:
        yield f"The model had an interaction between {', and one between '.join(pairs)}."
    aliased = (coefficient.name for coefficient in coding.aliased_coefficients)
    if left_out := [*(name for name in analysis.model.predictors if name not in coding.by_name), *aliased]:
        yield f"{opening(listed(left_out, 20))} could not be estimated beside the other terms, and was left out."
    if others or analysis.model.selected_from:
        yield choice
    yield f"{result.describe()[:-1]}{cite(*result.sources)}."
    yield from [*result.on_design(), *list_nuisance_methods(result), _missing_values(analysis)]


def _coding(variables: tuple[Variable, ...]) -> Iterator[str]:
    straight = [each for each in variables if not each.levels and not each.knots]
    names = listed(
        (f"the logarithm of {mid(each.subject)}" if each.logarithm_of else mid(each.title) for each in straight), 1000
    )
    if len(straight) == len(variables) > 1 and not any(each.logarithm_of for each in straight):
        yield "All were entered as linear terms."
    elif straight:
        yield (
            f"{opening(names)} "
            f"{'were entered as linear terms' if len(straight) > 1 else 'was entered as a linear term'}."
        )
    splines = [
        (variable, f"{knot_places(variable.knots)} {variable.unit}".strip()) for variable in variables if variable.knots
    ]
    if len(splines) > 1:
        knots = "; ".join(f"{positions} for {mid(variable.title)}" for variable, positions in splines)
        names = opening(titles(variable for variable, _ in splines))
        yield f"{names} were entered as restricted cubic splines{cite('harrell')}, with knots at {knots}."
    elif splines:
        ((variable, knots),) = splines
        yield (
            f"{opening(variable.title)} was entered as a restricted cubic spline with knots at "
            f"{knots}{cite('harrell')}."
        )


def _missing_values(analysis: Analysis) -> str:
    dataset, plan = analysis.dataset, analysis.fitted.plan
    if not missing_by_column(dataset, plan):
        return "No value in the main model's variables was missing."
    if causes_of_loss(dataset, plan) != missing_by_column(dataset, plan):
        return ""  # the estimator has said how it filled them
    among = "the outcome or any candidate predictor" if plan.model.selected_from else "any variable of the model"
    return (
        f"{opening(analysis.result.subjects)} with a missing value in {among} were left out (complete-case analysis)."
    )


def _choice_of_predictors(analysis: Analysis) -> str:
    if not (used := analysis.model.selected_from):
        return gap(f"say how the {'covariates' if analysis.question.exposure else 'predictors'} were chosen.")

    def named(terms: Iterable[tuple[str, ...]]) -> str:
        return listed((" × ".join(mid(analysis.dataset.column(name).title) for name in term) for term in terms), 1000)

    forced = f", always keeping {named(zip(used.forced))}" if used.forced else ""
    said = (
        f"We ran {SELECTION_NAMES[used.method]} with {used.criterion.upper()} among "
        f"{named([*zip(used.predictors), *used.interactions])}{forced}"
    )
    said += "." if analysis.complete_cases is analysis else ", in the complete cases."
    subject = "The model"
    if analysis.inference_basis is not analysis:
        said += " Since a search biases estimates and intervals, we reported the model of all the candidates."
        subject = "The selected model, which is shown beside it,"
    if (chosen := selected_now(analysis)) is None:
        return f"{said} {gap('that search cannot be repeated on these data; say how the model came from it.')}"
    if set(map(frozenset, chosen)) == set(map(frozenset, analysis.result.coding.terms)):
        return f"{said} {subject} was the one that the search chose."
    return (
        f"{said} On these data the search chose {named(chosen) or 'no predictor'}. {gap('say why the model differs.')}"
    )


def closing(analysis: Analysis, study: Study) -> Iterator[str]:
    used, (name, source) = versions(), guideline(study)
    yield f"Confidence intervals (CI) were at the {level_text(analysis.model.level)} level, and tests were two-sided."
    own = f"its own Newton-Raphson algorithm on NumPy {used['numpy']}{cite('numpy')}"
    if analysis.result.engine == "statsmodels":
        own = f"statsmodels {used['statsmodels']}{cite('statsmodels')}, and refitted it for further results with {own}"
    yield (
        f"We used Oddsboard {used['oddsboard']} (Python {used['python']}; random seed {analysis.model.seed}), which "
        f"fitted the model with {own}."
    )
    if "checklist" not in study.report.leave_out:
        yield f"The supplement has a checklist of the {name} items{cite(source)}."
