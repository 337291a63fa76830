"""Standardized risks, subgroups, comparisons of models, and what is reported after a search."""

import io

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit
from statsmodels.stats.proportion import confint_proportions_2indep

import core
from core.present.blocks import Chart
from core.present.charts import Band
from core.render.paper.documents import documents
from core.render.tables import as_text
from core.sections.models.comparing import compare_models
from core.sections.models.section import ModelsSection
from core.sections.performance.section import PerformanceSection
from core.sections.proportions.groups import along
from core.sections.validation.external import HeldOutSection
from tests.designs import centres
from tests.helpers import adopting, example, example_spec, fitted, patients, results, simulated


def read_manuscript(analysis, output_directory):
    analysis.write_pack(output_directory)
    document = docx.Document(io.BytesIO((output_directory / "report.docx").read_bytes()))
    return " ".join(paragraph.text for paragraph in document.paragraphs).replace("\u00a0", " ")


@pytest.mark.parametrize("seed", range(10))
def test_unadjusted_risk_difference_has_newcombe_limits(seed):
    random = np.random.default_rng(seed)
    totals = random.integers(30, 400, 2)
    events = random.integers(2, totals // 2)
    frame = patients((1, events[0], totals[0]), (0, events[1], totals[1]), names=["drug"])
    actual = results(frame, exposure="drug")["exposure"]["adjusted"][0]["risk_difference"]
    expected = confint_proportions_2indep(events[0], totals[0], events[1], totals[1], method="newcomb")
    assert (actual["low"], actual["high"]) == pytest.approx(expected, abs=1e-7)


def test_numeric_exposure_is_compared_as_observed_and_one_step_higher():
    frame = simulated(1)
    model = smf.logit("y ~ a + s", frame).fit(disp=False)
    keys = {"predictors": ["a", "s"], "exposure": "a", "columns": {"a": {"per": 0.5}}}
    (actual,) = results(frame, **keys)["exposure"]["adjusted"]
    assert actual["reference_risk"]["estimate"] == pytest.approx(frame.y.mean())
    assert actual["risk"]["estimate"] == pytest.approx(model.predict(frame.assign(a=frame.a + 0.5)).mean())


def test_observational_subgroups_equal_separate_fits():
    frame = simulated(2, 1200, lambda rows: rows.a * (rows.g == "p"))
    keys = {"exposure": "s", "confounder_shape": "linear", "sections": {"subgroups": {"factors": ["g"]}}}
    actual = results(frame, **keys)["subgroups"]["g"]
    expected = [smf.logit("y ~ s + a + b", rows).fit(disp=False).params["s"] for _, rows in frame.groupby("g")]
    assert actual["adjustment"] == "separate" and actual["interaction"]["df"] == 2
    assert [np.log(row["odds_ratio"]["estimate"]) for row in actual["comparisons"]] == pytest.approx(expected)


def test_sparse_subgroup_shares_covariates_and_paper_says_so(tmp_path):
    frame = simulated(2, 400).assign(g=np.where(np.arange(400) < 25, "p", "q"))
    keys = {"exposure": "s", "confounder_shape": "linear", "sections": {"subgroups": {"factors": ["g"]}}}
    analysis = core.analyse(frame, outcome="y", predictors=["s", "a", "b"], **keys)
    assert analysis.to_dict()["subgroups"]["g"]["adjustment"] == "shared"
    assert "so these were shared" in read_manuscript(analysis, tmp_path)


def test_imputed_subgroup_factor_is_reported(tmp_path):
    frame = simulated(2, 600).assign(g=lambda rows: rows.g.mask(rows.index % 6 == 0))
    keys = {"exposure": "s", "imputations": 20, "sections": {"subgroups": {"factors": ["g"]}}}
    text = read_manuscript(core.analyse(frame, outcome="y", predictors=["s", "a"], **keys), tmp_path)
    assert "was missing for 100 patients, and was imputed 20 times" in text
    assert "No value in the main model's variables was missing" in text


def test_trial_subgroups_omit_patients_who_lack_factor():
    frame = simulated(2, 600).assign(g=lambda rows: rows.g.mask(rows.index % 6 == 0))
    actual = results(frame, exposure="s", design="trial", sections={"subgroups": {"factors": ["g"]}})
    assert actual["patients"] == 600 and actual["subgroups"]["g"]["patients"] == 500
    assert len(actual["subgroups"]["g"]["comparisons"]) == 3


@pytest.mark.parametrize("added_gaps", [0, 12])
def test_larger_named_model_is_compared_on_common_patients(added_gaps):
    frame = simulated(3)
    frame.loc[:4, "a"], frame.loc[100 : 99 + added_gaps, "b"] = np.nan, np.nan
    keys = {
        "predictors": ["a", "s"],
        "missing": "complete",
        "models": [{"name": "More", "predictors": ["a", "s", "b"]}],
    }
    comparison = compare_models(fitted(frame, **keys))
    larger, smaller = (smf.logit(terms, frame.dropna()).fit(disp=False) for terms in ("y ~ a + s + b", "y ~ a + s"))
    assert [fit.sample.patients for fit in comparison.fits] == [395 - added_gaps] * 2
    assert comparison.tests[0].lr == pytest.approx(2 * (larger.llf - smaller.llf))


def test_imputed_models_are_compared_by_pooled_wald_test():
    frame = simulated(3).assign(a=lambda rows: rows.a.mask(rows.index % 5 == 0))
    analysis = fitted(frame, imputations=20, models=[{"name": "Less", "predictors": ["a", "g", "s"]}])
    assert compare_models(analysis).tests[0].p == pytest.approx(analysis.result.coefficients["b"].p)
    assert "320 patients who have every value" in " ".join(as_text(ModelsSection().answer(analysis).blocks()).split())


def test_clustered_models_are_tested_and_lack_aic_with_reason():
    models = [{"name": "Less", "predictors": ["a"]}]
    analysis = fitted(centres(), predictors=["a", "b"], cluster="hospital", models=models)
    comparison = compare_models(analysis)
    assert comparison.tests[0].p == pytest.approx(analysis.result.coefficients["b"].p)
    assert not comparison.fits and "clustered rows" in comparison.refusal


def test_paper_leads_with_all_candidates_after_search(tmp_path):
    frame = simulated(4).assign(noise=np.random.default_rng(1).normal(size=400))
    analysis = adopting(fitted(frame), criterion="bic")
    assert "noise" not in analysis.model.predictors
    reported = core.analyse(frame, analysis.plan.to_keys())
    expected = smf.logit("y ~ a + b + g + s + noise", frame).fit(disp=False).params["a"]
    text = read_manuscript(reported, tmp_path)
    assert reported.to_dict()["all_candidates"]["coefficients"]["a"]["estimate"] == pytest.approx(expected)
    assert reported.odds_ratios().odds_ratio[0] == pytest.approx(np.exp(expected))
    assert "searched for a smaller model" in text.partition("Design and data")[0] and f"{np.exp(expected):.2f}" in text
    assert list(reported.to_dict()["coefficients"]) == analysis.result.coding.names


def test_search_is_adopted_and_validated_under_imputation():
    frame = simulated(4).assign(noise=np.random.default_rng(1).normal(size=400))
    frame["a"], frame["noise"] = frame.a.mask(frame.index % 8 == 0), frame.noise.mask(frame.index % 8 == 1)
    analysis = adopting(fitted(frame, imputations=20), criterion="bic")
    actual = results(frame, **analysis.plan.to_keys(), sections={"validation": {"resamples": 20}})
    assert actual["patients"] == actual["all_candidates"]["patients"] == 400
    assert actual["validation"]["selection"]["criterion"] == "bic" and actual["validation"]["resamples"] == 20


def test_pseudo_r2_is_mean_over_imputed_sets():
    frame = simulated(3).assign(a=lambda rows: rows.a.mask(rows.index % 5 == 0))
    parts = fitted(frame, imputations=20).result.parts
    fits = [sm.Logit(part.sample.events, part.coding.matrix(part.sample.values)).fit(disp=False) for part in parts]
    expected = np.mean([fit.prsquared for fit in fits])
    assert results(frame, imputations=20)["pseudo_r2"]["mcfadden"] == pytest.approx(expected)


def test_weighting_takes_overdispersed_group_as_unit():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"protocol": np.arange(24) % 2, "teaching": np.arange(24) // 12, "trials": 100})
    frame["events"] = random.binomial(100, expit(random.normal(-1, 0.6, 24)))
    keys = {"outcome": {"events": "events", "trials": "trials"}, "predictors": ["protocol", "teaching"]}
    actual = results(frame, exposure="protocol", sections={"propensity": {}}, **keys)["propensity"]["risk_difference"]
    # The design is balanced, so the estimate is the least-squares one on the groups' proportions.
    expected = smf.ols("I(events / 100) ~ protocol + teaching", frame).fit()
    assert actual["estimate"] == pytest.approx(expected.params["protocol"])
    assert actual["high"] - actual["estimate"] == pytest.approx(stats.t.ppf(0.975, 21) * expected.bse["protocol"])


def test_other_dispersion_is_not_called_imputed_sets():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"protocol": np.arange(24) % 2, "teaching": np.arange(24) // 12, "trials": 100})
    frame["events"] = random.binomial(100, expit(random.normal(-1, 0.6, 24) + frame.teaching))
    keys = {"outcome": {"events": "events", "trials": "trials"}, "predictors": ["protocol", "teaching"]}
    text = " ".join(str(core.analyse(frame, keys, exposure="protocol")).split())
    assert "For the unadjusted model, the dispersion was" in text and "imputed" not in text


def test_matched_tables_give_cases_and_controls_without_percentages():
    text = str(core.analyse("sample_data/infert.csv", "sample_data/infert.json", sections={"crude": {}}))
    assert "Cases/controls" in text and "Events/" not in text and "%)" not in text


def test_duplicated_clusters_keep_intervals_of_single_rows():
    """Four copies of each patient, as one cluster, hold no more information than the patient."""
    frame = simulated(5, 900)[["a", "s", "y"]].assign(patient=np.arange(900), later=1 * (np.arange(900) >= 450))
    keys = {"predictors": ["a", "s"], "validation_rows": {"column": "later", "values": [1]}}
    copies = frame.loc[frame.index.repeat(4)].reset_index(drop=True)
    single, clustered = fitted(frame, **keys), fitted(copies, cluster="patient", **keys)
    expected, actual = (along(analysis.fit, "s").observed for analysis in (single, clustered))
    assert actual.high - actual.low == pytest.approx(expected.high - expected.low, rel=0.02)
    expected, actual = (HeldOutSection().answer(analysis).value.tested.intercept for analysis in (single, clustered))
    assert actual.high - actual.low == pytest.approx(expected.high - expected.low, rel=0.25)


def test_sample_size_is_multiplied_by_the_design_effects():
    frame = simulated(3, 200)
    copies = pd.concat([frame] * 3).assign(person=[*range(200)] * 3).reset_index(drop=True)
    keys = {"predictors": ["a", "b"], "sections": {"sample_size": {"cox_snell": 0.1}}}
    independent = results(frame, **keys)["sample_size"]
    clustered = results(copies, **keys, cluster="person")["sample_size"]
    assert independent["design_effects"] == {"slopes": 1, "event_rate": 1}
    assert clustered["design_effects"]["event_rate"] == pytest.approx(3 * 200 / 199)  # three copies of each patient
    assert clustered["for_shrinkage"] == pytest.approx(3 * independent["for_shrinkage"], rel=0.15)


def test_performance_charts_omit_intervals_that_assume_independence():
    def list_bands(**keys):
        blocks = PerformanceSection().answer(fitted(centres(), predictors=["a", "b"], **keys)).blocks()
        (chart,) = (block for block in blocks if isinstance(block, Chart) and block.title == "Calibration")
        return [mark for mark in chart.marks if isinstance(mark, Band)]

    assert list_bands(undeclared_groups="ignore") and not list_bands(cluster="hospital")


@pytest.mark.parametrize("keys", [{"missing": "complete"}, {"exposure": "diabetes", "missing": "complete"}])
def test_report_text_does_not_depend_on_earlier_formatting(keys):
    def render_report(analysis, study):
        report = documents(analysis, study)
        return as_text([*report.manuscript.blocks, *report.supplement.blocks])

    study, analysis = example_spec("bypass_simulated", **keys), example("bypass_simulated", **keys)
    changed = study.changed(report={"digits": 3, "capitals": ["Atrial", "Diabetes", "Centre"]})
    assert render_report(analysis, study) != render_report(analysis, changed)
    assert render_report(analysis, changed) == render_report(example("bypass_simulated", **keys), changed)
