import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from core.estimators.effects import effects
from core.estimators.glm import PYTHON_LINKS
from core.sections import shapes
from core.sections.compare.interactions import helpful_interactions
from core.sections.fit.hosmer_lemeshow import hosmer_lemeshow
from core.sections.proportions.groups import by_pattern
from core.sections.pseudo_r2 import pseudo_r2
from core.sections.residuals.envelope import envelope
from core.sections.shifts import shifts
from core.sections.subgroups.section import SubgroupsSection
from core.sections.table_one.summaries import TableOneOptions, table_one
from tests.helpers import example, fitted, results, simulated

COUNTS = {"outcome": {"events": "e", "trials": "n"}, "predictors": ["x"]}


def test_pseudo_r2_by_hand():
    found = pseudo_r2(fitted({"e": [2, 8], "n": [10, 10], "x": [0, 1]}, **COUNTS).fit)
    own, null = 20 * (0.2 * np.log(0.2) + 0.8 * np.log(0.8)), 20 * np.log(0.5)
    cox_snell = 1 - np.exp(2 * (null - own) / 20)
    assert list(vars(found).values()) == pytest.approx(
        [1 - own / null, cox_snell, 0.75, cox_snell / 0.75, 1 - 0.16 / 0.25, 0.68 - 0.32]
    )


def test_hosmer_lemeshow_never_splits_ties():
    test = hosmer_lemeshow(example("caesarean").fit)
    assert list(test.patients) == [2 + 18 + 98, 40, 9 + 58, 26]  # the book's groups, in order of fitted probability
    assert (test.statistic, test.df) == (pytest.approx(5.566, abs=1e-3), 2)


def test_the_empty_pattern_has_a_fitted_value_only_and_intervals_are_exact():
    found = by_pattern(example("caesarean").fit)
    assert len(found.fitted) == 8
    assert found.fitted[found.observed.trials == 0] == pytest.approx(
        stats.logistic.cdf(-1.8926 + 1.0720 - 3.2544), abs=1e-5
    )
    assert (found.observed.low[0], found.observed.high[0]) == pytest.approx(stats.binomtest(8, 40).proportion_ci())


def grouped(seed, bend):
    random, x = np.random.default_rng(seed), np.linspace(-2, 2, 30)
    return fitted({"e": random.binomial(30, stats.logistic.cdf(x + bend * (x**2 - 1))), "n": 30, "x": x}, **COUNTS).fit


def test_the_envelope_of_grouped_counts_holds_right_models_and_exposes_wrong_ones():
    def alarms(fits):
        return sum(envelope(fit, 1).band.outside.any() for fit in fits)

    assert alarms(grouped(seed, 0) for seed in range(40)) <= 5
    assert alarms(grouped(seed, 0.6) for seed in range(10)) >= 9


def test_antibiotics_turn_the_unplanned_odds_ratio_around():
    (shift,) = shifts(example("caesarean").result, "noplan")
    assert np.exp([shift.effect.estimate.estimate, shift.adjusted]) == pytest.approx(
        [(34 / 99) / (37 / 81), 2.92], abs=0.005
    )
    assert shift.mover == "antibio"


def test_subgroup_odds_ratios_are_those_of_each_two_by_two_table():
    frame = pd.DataFrame({"e": [10, 20, 5, 30], "n": 50, "x": [0, 1, 0, 1], "z": list("aabb")})
    (found,) = SubgroupsSection(exposure="x", factors=("z",)).compute(fitted(frame, **COUNTS))[1]
    ratios = [np.exp(effect.estimate.estimate) for effect in found.effects if effect.estimate]
    assert ratios == pytest.approx([20 / 30 / (10 / 40), 30 / 20 / (5 / 45)])


def test_an_odds_ratio_in_a_cell_with_no_patients_is_not_estimated():
    frame = simulated(2)
    model = fitted(frame[(frame.g != "r") | (frame.s == 0)], interactions=[["g", "s"]]).result
    unknown = [
        (effect.where[0][0].levels[int(effect.where[0][1])])
        for effect in effects(model, "s")
        if not effect.estimate and not effect.is_reference
    ]
    assert unknown == ["r"]


def test_table_one_of_counts_is_that_of_their_patients():
    counts = pd.DataFrame({"e": [1, 4, 6], "n": [9, 8, 7], "x": [2.5, 4, 11]})
    patients = pd.DataFrame(
        [(int(at < row.e), row.x) for row in counts.itertuples() for at in range(row.n)], columns=["y", "x"]
    )
    (row,) = table_one(fitted(counts, **COUNTS), TableOneOptions(p_values=True, differences=True)).rows
    without, with_event = (patients.x[patients.y == y] for y in (0, 1))
    assert row.summary[2] == pytest.approx(with_event.quantile([0.5, 0.25, 0.75]).to_numpy())
    assert row.p == pytest.approx(stats.kruskal(without, with_event).pvalue)
    assert row.difference == pytest.approx(
        (with_event.mean() - without.mean()) / np.sqrt((with_event.var() + without.var()) / 2)
    )


def test_the_planted_interaction_ranks_first():
    assert helpful_interactions(fitted(simulated(3, 1000, lambda frame: frame.b * frame.s)).fit)[0].pair == ("b", "s")


def test_a_frequency_table_has_the_residuals_of_its_groups():
    groups, asked = pd.DataFrame({"e": [3, 14, 9, 18], "n": 20, "x": [1.5, 2, 3, 4]}), {"residuals": {}}
    table = pd.concat([groups.assign(y=1, n=groups.e), groups.assign(y=0, n=20 - groups.e)])
    found = results(table, outcome={"column": "y", "count": "n"}, predictors=["x"], sections=asked)["residuals"]
    assert found["deviance"] == pytest.approx(2 * results(groups, **COUNTS, sections=asked)["residuals"]["deviance"])


def test_a_subgroup_with_no_events_adds_nothing_to_the_test_of_interaction():
    frame = pd.DataFrame({"e": [0, 0, 10, 20, 5, 30], "n": 50, "x": [0, 1] * 3, "z": list("aabbcc")})
    test = results(frame, **COUNTS, sections={"subgroups": {"exposure": "x", "factors": ["z"]}})["subgroups"]["z"]
    x = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]])
    additive = sm.GLM(np.c_[frame.e, 50 - frame.e][2:], x, sm.families.Binomial()).fit()
    assert (test["interaction"]["df"], test["interaction"]["lr"]) == (1, pytest.approx(additive.deviance))


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_each_adjustment_gives_what_its_own_model_does(link):
    frame = simulated(3).assign(c=lambda each: each.a + each.b**2)
    analysis = fitted(frame, link=link, interactions=[["b", "s"], ["a", "g"]])
    family = sm.families.Binomial(getattr(sm.families.links, PYTHON_LINKS[link])())
    (shift,) = shifts(analysis.result, "a")
    for found, terms in (
        (shift.only_with["g"], "g"),
        (shift.all_but["s"], "b + g + c"),
        (shift.all_but["g"], "b * s + c"),
        (shift.adjusted, "b * s + g + c"),
    ):
        own = sm.GLM.from_formula(f"y ~ a + {terms}", frame, family=family).fit()
        assert found == pytest.approx(own.params["a"], rel=1e-5)


def test_the_score_test_of_a_curve_is_rao_s(monkeypatch):
    monkeypatch.setattr(shapes, "SCORED_EVENTS", 0)
    frame = simulated(5, 2000, lambda each: 0.1 * each.a**2)
    analysis = fitted(frame)
    spline = analysis.variable_with("a", knots=4)
    straight = sm.GLM.from_formula("y ~ a + b + g + s", frame, family=sm.families.Binomial()).fit()
    added = np.column_stack([spline.part(frame.a.to_numpy(), part) for part in (1, 2)])
    assert shapes.nonlinearity_p(analysis, "a", 4) == pytest.approx(straight.score_test(exog_extra=added)[1], rel=1e-5)
