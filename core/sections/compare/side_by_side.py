"""Several models side by side: their estimates, and their statistics of fit."""

from collections.abc import Mapping, Sequence

from ...design.model import LINK_NAMES
from ...estimators.effects import effects
from ...estimators.estimator import ROW_FIT
from ...estimators.fit import Fit
from ...estimators.result import Result
from ...present.blocks import Block, Number, Row, Table
from ...present.cells import estimate_cell
from ...present.forest import STYLES, ForestRow, forest
from ...present.numbers import DASH, count, fixed, level_text
from ...present.wording import effect_heading, effect_label, gives_odds
from ..fit.goodness import goodness
from ..pseudo_r2 import READINGS, pseudo_r2


def compute_scaled_aic(fit: Fit, dispersion: float) -> float:
    """Return the AIC with the log-likelihood divided by `dispersion`."""
    return 2 * len(fit.solution) - 2 * goodness(fit).log_likelihood / dispersion


def statistics_table(
    title: str, names: Sequence[str], fits: Sequence[Fit], notes: Sequence[str] = (), dispersion: float = 1
) -> Table:
    """`dispersion` divides the log-likelihood in AIC and BIC."""

    def row(label: str, values: Sequence[float | None], extra: int = 0) -> Row:
        return Row(
            [
                label,
                *(
                    Number(count(value) if isinstance(value, int) else fixed(value, extra), (value,))
                    for value in values
                ),
            ]
        )

    measures = [goodness(fit) for fit in fits]
    rows = [
        row("Patients", [fit.sample.patients for fit in fits]),
        row("Coefficients", [len(fit.solution) for fit in fits]),
    ]
    rows.append(row("Log-likelihood", [each.log_likelihood for each in measures]))
    if any(each.deviance_p is not None for each in measures):
        rows += [
            row("Deviance", [each.deviance for each in measures]),
            row("Pearson χ²", [each.pearson for each in measures]),
        ]
    aic = [compute_scaled_aic(fit, dispersion) for fit in fits]
    bic = [value + measure.bic - measure.aic for value, measure in zip(aic, measures, strict=True)]
    rows += [row("AIC", aic), row("BIC", bic)]
    if fits[0].provides(ROW_FIT):
        rows += [
            row(f"{name} R²", [getattr(pseudo_r2(fit), key) for fit in fits], 1) for key, (name, _) in READINGS.items()
        ]
    own = dict.fromkeys(note for fit in fits for note in fit.notes_for("fit"))
    return Table(title, ["Statistic", *names], rows, [*own, *notes], advice="Lower AIC and BIC are better.")


def estimates_side_by_side(
    title: str, results: Mapping[str, Result], notes: Sequence[str] = (), only_exposure: bool = False
) -> list[Block]:
    """A chart, if they are few and on one scale, and a table."""
    fitted, last = list(results.values()), list(results.values())[-1]
    shown = (effects(each, each.estimator.question.exposure if only_exposure else None) for each in fitted)
    by_label = [{effect_label(each): each for each in own if not each.is_reference} for own in shown]
    labels = list(dict.fromkeys(label for own in by_label for label in own))
    cells = [
        [estimate_cell(result, own[label]) if label in own else DASH for label in labels]
        for result, own in zip(fitted, by_label, strict=True)
    ]
    header = [f"{name} (n = {count(result.sample.patients)})" for name, result in results.items()]
    scales = [
        f"{name}: {effect_heading(result).lower().replace(' ci', ' CI')}, {LINK_NAMES[result.link]} link."
        for name, result in results.items()
        if result.link != fitted[0].link
    ]
    rows = list(map(Row, zip(labels, *cells, strict=True)))
    table = Table(
        title,
        ["Comparison", *header],
        rows,
        [f"{effect_heading(fitted[0])}.", *scales, *notes, *fitted[0].notes_for("design")],
    )
    if not labels or scales or len(fitted) > len(STYLES):
        return [table]
    plotted = [
        ForestRow(label, [own[label].estimate if label in own else None for own in by_label]) for label in labels
    ]
    caption = f"Markers are estimates and lines their {level_text(last.level)} confidence intervals."
    return [forest(title, caption, effect_heading(last), plotted, gives_odds(last), list(results)), table]
