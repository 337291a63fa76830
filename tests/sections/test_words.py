import math

import numpy as np
import pytest

from core.present.charts import MOST_POINTS, thinned
from core.present.numbers import number, p_value, percent, ratio_texts, using_digits
from core.render.paper.documents import documents
from core.render.tables import as_text
from core.sections import associations, estimates
from core.sections.crude import CrudeSection
from core.sections.table_one.summaries import TableOneOptions, table_one
from tests.helpers import example, fitted, results, simulated


def test_digits_suit_the_number():
    assert [p_value(p) for p in (1e-9, 0.0117, 0.46, 0.9999)] == ["< 0.001", "0.012", "0.46", "> 0.99"]
    assert [number(value) for value in (-1.8926, 0.0386, 1234.5)] == ["−1.89", "0.039", "1,234.50"]
    assert ratio_texts(*map(math.log, (1.0012, 1.0003, 1.0021))) == ["1.0012", "1.0003", "1.0021"]
    assert ratio_texts(0.1, -25, 25)[1:] == ["< 0.0001", "> 10,000"]
    assert percent(1e-5) == "< 0.1%"
    with using_digits(3):
        assert ratio_texts(math.log(2.9211)) == ["2.921"]


def test_an_odds_ratio_says_which_way_it_points_and_where_it_holds():
    text = as_text(associations.sentences(example("birthwt", interactions=[["smoke", "ui"]]))).replace("\n  ", " ")
    assert "Each rise of 10 lb in mother's weight" in text
    assert "In births without uterine irritability, smoking was associated with higher odds" in text
    assert "inconclusive" in text and "risk" not in text


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_nothing_is_an_odds_ratio_under_another_link(link):
    analysis = example("birthwt", link=link, sections={"bayes": {}, "marginal": {}})
    report = documents(analysis, analysis.plan).public
    text = as_text(report.blocks) + " ".join(chart.title + chart.caption + chart.x.title for chart in report.charts)
    assert (
        "odds"
        not in text.replace("Oddsboard", "")
        .replace("Odds ratios read as", "")
        .replace("gives no odds ratios", "")
        .lower()
    )


def test_narrow_intervals_get_a_chart_of_their_own():
    _, enlarged = estimates.interval_charts(example("birthwt", columns={"lwt": {"per": None}}))
    assert [label for _, label in enlarged.y.ticks] == ["Mother's weight: per lb"]


def test_the_printed_equation_rebuilds_the_model():
    fit = example("menarche", columns={"Age": {"knots": 3, "per": 2}}).fit
    formula = estimates.equation(fit.coding, fit.estimates, "logit", "x", 10)[0].text
    code = formula.translate(str.maketrans({"−": "-", "×": "*", "³": "**3"})).split("\n\n")
    spline = eval(f"lambda x: {code[2].partition('s1(x) = ')[2]}")
    assert eval(f"({code[0][4:]})", {"Age": fit.sample.values["Age"][12], "s1": spline}) == pytest.approx(fit.eta[12])


def test_thinning_keeps_the_extremes():
    x, y = np.random.default_rng(0).standard_t(3, (2, 200_000))
    kept = thinned(x, y)
    assert len(kept) < MOST_POINTS + 50
    assert {x.argmax(), x.argmin(), *np.argsort(-np.abs(y))[:20]} <= set(kept)


def report_text(name, **changes):
    analysis = example(name, **changes)
    return " ".join(as_text(documents(analysis, analysis.plan).public.blocks).split())


def test_a_limit_near_one_shows_its_side():
    assert ratio_texts(*map(math.log, (0.33, 0.11, 0.996))) == ["0.33", "0.11", "0.996"]


def test_the_report_says_whose_results_it_gives():
    assert "1,500 patients in " in report_text("bypass_simulated", cluster="centre")
    assert "248 women in 83 matched sets" in report_text("infert")
    assert "in the 200 complete cases" in report_text("pima", missing="impute")


def test_a_crude_estimate_never_stands_in_a_row_of_an_interaction():
    table = CrudeSection().answer(example("caesarean", interactions=[["noplan", "riskfac"]])).blocks()[-1]
    assert [list(map(str, row.cells[1:4])) for row in table.rows][2] == ["34/133 (25.6%)", "0.75 (0.43 to 1.30)", ""]


def test_an_adopted_selection_that_no_longer_holds_is_not_claimed():
    search = {"method": "backward", "criterion": "bic", "predictors": ["age", "lwt", "ht"]}
    assert "say why the model differs" in report_text("birthwt", predictors=["age"], selected_from=search)
    assert "the one that the search chose" in report_text("birthwt", predictors=["lwt", "ht"], selected_from=search)


def test_table_one_keeps_every_group_and_adds_the_outcome():
    frame = simulated(1, 90).assign(ward=np.resize(["a", "missing data", None], 90))
    found = table_one(fitted(frame, predictors=["a"]), TableOneOptions(by="ward"))
    assert list(found.patients) == [90, 30, 30, 30]
    assert list(found.rows[-1].summary[1]) == [30 - frame.y[::3].sum(), frame.y[::3].sum()]


@pytest.mark.parametrize("keys", [{}, {"method": "firth"}, {"intervals": "profile"}])
def test_each_estimate_in_table_two_has_its_own_p(keys):
    frame = simulated(4, 90)
    table = CrudeSection().answer(fitted(frame, **keys)).blocks()[-1]
    shown = [row.cells[-1].values[0] for row in table.rows if row.cells[-1] and row.cells[-2]]
    assert shown == [each["estimate"]["p"] for each in results(frame, **keys)["effects"] if each["estimate"]]
    assert ("Wald z" in estimates.coefficient_table(fitted(frame, **keys)).header) == (not keys)


def test_a_curve_that_the_quartiles_miss_is_not_called_inconclusive():
    frame = simulated(2, 600, lambda each: 2.5 * (each.a > 1.2) - 0.7 * each.a)
    said = associations.headline(fitted(frame, columns={"a": {"knots": 5}})).text
    assert "Taken as a whole, a is associated" in said
