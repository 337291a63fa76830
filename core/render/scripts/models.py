"""The lines that fit each model and print what the manuscript says of it, in either language."""

from collections.abc import Iterator, Mapping

from ...data.steps.writer import Constant, Language, Writer
from ...design.coding import MISSING_LEVEL, Coding, Coefficient, NuisanceCoefficient, Variable
from ...estimators.glm import PYTHON_LINKS
from ...present.wording import effect_label
from ...sections.marginal.standardising import is_shifted
from ...sections.propensity.weighting import has_grouped_units
from .work import ANOTHER_ORDER, Job, Work


def analyses(work: Work, language: Language) -> Iterator[str]:
    for replay, jobs in work.stages:
        writer = replay.writer(language)
        yield "\n# Prepare"
        yield writer.either(
            r="d <- data.frame(row.names = seq_len(nrow(cells)))", python="d = pd.DataFrame(index=cells.index)"
        )
        yield from replay.preparation(writer)
        yield writer.either(r="prepared <- d", python="prepared = d")
        for job in jobs:
            title = language.literal(job.refit.title)
            is_guarded = language.is_r and job is not work.stages[-1][1][-1]  # a lacking package stops that one alone
            yield "\n# A model" + "\ntry({" * is_guarded
            yield writer.either(r=f'cat("\\n==", {title}, "\\n")', python=f"print('\\n==', {title})")
            yield from (*_rows(job, writer), *_table_one(job, writer), *_write_nuisance(job, writer))
            yield from _columns(job.fit.coding, writer)
            yield from (*_fitting(job, writer), *_comparing(job, writer), *_printing(job, writer))
            yield from ["})"] * is_guarded


def _rows(job: Job, writer: Writer) -> Iterator[str]:
    language, (events, trials) = writer.language, job.outcome(writer)
    required = language.vector(writer.names[name] for name in job.required)
    yield writer.either(
        r=f"d <- prepared[complete.cases(prepared[{required}]), , drop = FALSE]",
        python=f"d = prepared.dropna(subset={required}).copy()",
    )
    yield from (language.assign("events", events), language.assign("trials", trials))
    tests = [language.condition(language.column("trials"), ">", [0])]
    if weights := job.refit.analysis.question.weights:
        tests.append(language.condition(writer.numbers(job.refit.analysis.dataset.column(weights)), ">", [0]))
    if job.refit.analysis.within:  # some subgroups may have been left out
        categories = (each for each in job.fit.coding.variables if each.levels and each.name in job.required)
        tests += [language.condition(writer.column(each.name), "is", each.levels) for each in categories]
    kept = " & ".join(f"({test})" for test in tests)
    yield writer.either(r=f"analysed <- d <- d[{kept}, ]", python=f"analysed = d = d[{kept}]")
    if check := job.order_check:
        message = language.literal(ANOTHER_ORDER)
        yield writer.either(
            r=f"if (sum(d$events * seq(1, nrow(d), 1)) != {check}) stop({message}, call. = FALSE)",
            python=f"if d['events'] @ np.arange(1, len(d) + 1) != {check}:\n    sys.exit({message})",
        )


def _table_one(job: Job, writer: Writer) -> Iterator[str]:
    groups = writer.column(job.by) if job.by else writer.language.column("events")
    return (f"describe({writer.language.literal(name)}, {writer.column(name)}, {groups})" for name in job.described)


def _write_column(coding: Coding, coefficient: Coefficient, writer: Writer) -> str:
    """Return the expression of one coefficient's column, over the rows in `d`."""
    language = writer.language

    def write_part(variable: Variable, index: int) -> str:
        value, knots = writer.column(variable.name), language.vector(variable.knots)
        if variable.levels:
            return f"({value} == {language.literal(variable.levels[variable.level_of(index)])})"
        if index:
            value = writer.either(
                r=f"Hmisc::rcspline.eval({value}, {knots})[, {index}]", python=f"spline({value}, {knots}, {index})"
            )
        return value if variable.per == 1 else f"{value} / {language.literal(variable.per)}"

    if isinstance(coefficient, NuisanceCoefficient):
        if coefficient.kind == "centre":
            return _write_column(coding, coefficient.source, writer)
        return language.column(f"nuisance_{coding.candidates.index(coefficient)}")
    parts = zip(coefficient.term, coefficient.parts, strict=True)
    factors = [write_part(coding.get_variable(name), index) for name, index in parts]
    return " * ".join(
        factors if factors and language.is_r else [writer.either(r="rep(1, nrow(d))", python="1.0"), *factors]
    )


def _write_nuisance(job: Job, writer: Writer) -> Iterator[str]:
    """Yield the lines that fill in a trial's covariates, and add their indicators and any cluster means to `d`."""
    coding, language = job.fit.coding, writer.language
    filled = job.fit.filled_covariates
    for index, coefficient in enumerate(coding.candidates):
        if not isinstance(coefficient, NuisanceCoefficient) or coefficient.kind == "centre":
            continue
        if coefficient.kind == "missing_indicator":
            value = f"1 * {language.condition(writer.column(coefficient.source.term[0]), 'is missing', [])}"
        else:
            total = f"{language.column('trials')} * {_write_column(coding, coefficient.source, writer)}"
            clusters = writer.column(job.refit.analysis.question.grouping[0])
            value = writer.either(
                r=f"ave({total}, {clusters}, FUN = sum) / ave(d$trials, {clusters}, FUN = sum)",
                python=(
                    f"({total}).groupby({clusters}).transform('sum') / d['trials'].groupby({clusters}).transform('sum')"
                ),
            )
        yield language.assign(f"nuisance_{index}", value)
    for variable in filled:
        name, column = writer.names[variable.name], writer.column(variable.name)
        if variable.levels:
            yield language.set_where(name, language.condition(column, "is missing", []), MISSING_LEVEL)
            continue
        yield writer.either(
            r=f"{column}[is.na({column})] <- weighted.mean({column}, d$trials, na.rm = TRUE)",
            python=f"{column} = {column}.fillna(({column} * d['trials']).sum() / d['trials'][{column}.notna()].sum())",
        )
    if filled or coding.cluster_means:
        yield writer.either(r="analysed <- d", python="analysed = d")


def _columns(coding: Coding, writer: Writer) -> Iterator[str]:
    """A function that codes any rows as the model does."""
    yield writer.either(r="columns <- function(d) cbind(", python="columns = lambda d: pd.DataFrame({")
    for index, coefficient in enumerate(coding.coefficients):
        value, comma = _write_column(coding, coefficient, writer), "," if index < len(coding.coefficients) - 1 else ""
        yield writer.either(r=f"  {value}{comma}", python=f"    {writer.language.literal(coefficient.name)}: {value},")
    yield writer.either(r=")", python="}, index=d.index)")


def _fitting(job: Job, writer: Writer) -> Iterator[str]:
    coding, language = job.fit.coding, writer.language
    if not language.is_r:
        yield "X = columns(d)\nscale = X.abs().max()  # columns of very different sizes would upset the solver"
        yield "X, events, trials = X / scale, d['events'].to_numpy(float), d['trials'].to_numpy(float)"
        yield from job.fit.script(writer, "")
        return
    yield f"d$design_columns <- 1 * columns(d){'[, -1, drop = FALSE]' * coding.intercept}"
    yield from job.fit.script(writer, "design_columns" if len(coding.names) > coding.intercept else "1")
    yield f"rownames(found) <- {language.vector(coding.names)}"


def _comparing(job: Job, writer: Writer) -> Iterator[str]:
    fit, language = job.fit, writer.language
    yield writer.either(
        r=f'b <- found[, 1]\nlink <- binomial("{fit.link}")\nlevel <- {fit.level}',
        python=f"b, level = found.iloc[:, 0].to_numpy(), {fit.level}\n"
        f"family = sm.families.Binomial(sm.families.links.{PYTHON_LINKS[fit.link]}())",
    )
    if job.has_limits:
        yield writer.either(r="V <- covariance(analysed, b)", python="V = covariance(analysed, b)")
    if any(with_risks for _, with_risks in job.comparisons):
        risk_b = "refit_intercept(analysed)" if fit.risk_result is not fit else "b"
        yield writer.either(r=f"risk_b <- {risk_b}", python=f"risk_b = {risk_b}")

    def value(variable: Variable, at: float) -> Constant:
        return variable.levels[int(at)] if variable.levels else at

    def setting(expressions: Mapping[str, str]) -> str:
        pairs = [(writer.names[name], expression) for name, expression in expressions.items()]
        return writer.either(
            r=f"list({', '.join(f'{name} = {each}' for name, each in pairs)})",
            python=f"{{{', '.join(f'{name!r}: {each}' for name, each in pairs)}}}",
        )

    for each, with_risks in job.comparisons:
        effect, held = each.effect, {other.name: value(other, at) for other, at in each.effect.where}
        inside = [
            f"({writer.column(other.name)} == {language.literal(held[other.name])})"
            for other, _ in effect.where
            if other.levels
        ]
        among = " & ".join(inside) if with_risks else ""
        rows = writer.either(r=f"analysed[{among}, ]", python=f"d[{among}]") if among else "analysed"
        rows = (
            rows if with_risks else writer.either(r="analysed[1, ]", python="analysed[:1]")
        )  # any patient gives the odds ratio
        variable, partners = effect.variable, {name: language.literal(level) for name, level in held.items()}
        if is_shifted(variable):
            name = writer.names[variable.name]
            observed = writer.either(r=f"{rows}${name}", python=f"{rows}[{name!r}]")
            sides = [f"{observed} + {language.literal(variable.per)}", observed]
        else:
            sides = [language.literal(value(variable, side)) for side in (effect.value, effect.baseline)]
        one, other = (setting({**partners, variable.name: side}) for side in sides)
        odds = bool(effect.estimate) * (1 + (job.has_limits and fit.intervals == "wald"))
        yield (
            f"contrast({language.literal(effect_label(effect))}, {rows}, {one}, {other}, {odds}, "
            f"{with_risks * (1 + job.has_limits)})"
        )
    if job.refit.weighted_by:
        exposure = job.refit.analysis.question.exposure or ""
        own, others = (
            fit.coding.terms[exposure,][0],
            [at for at in range(len(fit.solution)) if at not in fit.coding.involving([exposure])],
        )
        places = f"{own + 1}, {language.vector(at + 1 for at in others)}" if language.is_r else f"{own}, {others}"
        yield (
            f"propensity(analysed, {places}, {language.literal(job.refit.weighted_by)}, {int(has_grouped_units(fit))})"
        )
    if job.tested:
        dropped = [at + language.is_r for at in job.tested]
        yield f"interaction_test(analysed, {language.vector(dropped) if language.is_r else dropped})"


def _printing(job: Job, writer: Writer) -> Iterator[str]:
    name, is_odds = ("odds ratio", True) if job.fit.link == "logit" else ("coefficient", False)
    if writer.language.is_r:
        yield 'cat(sum(d$trials), "patients,", sum(d$events), "events\\n")'
        yield f'colnames(found) <- c("{name}", "lower", "upper")'
        shown = f'formatC({"exp(found)" if is_odds else "found"}, format = "f", digits = 4)'
        yield f"print({shown}, quote = FALSE, right = TRUE, width = 200)"
    else:
        yield "print(f'{trials.sum():.0f} patients, {events.sum():.0f} events')"
        yield f"found.columns = [{name!r}, 'lower', 'upper'][: found.shape[1]]"
        yield f"print({'np.exp(found)' if is_odds else 'found'}.to_string(float_format='{{:.4f}}'.format))"
