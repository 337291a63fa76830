"""Every remedy that is offered, in every design, leads to a study that fits and whose report can be written."""

import json
from contextlib import suppress

import pytest

from core.errors import Fix, InputError
from core.present.blocks import Actions, unfolded
from core.render.paper.documents import documents
from core.sections.registry import SECTIONS
from core.sections.selection.adoption import adoption
from core.study.remedies import workable
from tests.app.driver import Dashboard
from tests.designs import DESIGNS, OPTIONS, analysed, study_of
from tests.helpers import refusal, results, simulated


def answers(analysis):
    for name, kind in SECTIONS.items():
        section = kind.from_json(json.dumps(OPTIONS.get(name, {})), name)
        if section.among(analysis.model.predictors, lambda column: False) and name not in ("robustness", "shifts"):
            with suppress(InputError):
                yield name, section.answer(analysis)


def remedies(analysis):
    fixes = [fix for finding in analysis.findings for fix in finding.fixes]
    for name, answer in answers(analysis):
        fixes += [fix for block in unfolded(answer.blocks()) if isinstance(block, Actions) for fix in block.fixes]
        if name == "review":
            fixes += [fix for item in answer.value if item.status != "ok" for fix in item.remark.fixes]
        if name == "selection" and answer.value.best.terms and not analysis.model.selected_from:
            fixes.append(Fix("Adopt", adoption(analysis, answer.section, answer.value)))
    return list({fix.label: fix for fix in fixes}.values())


def with_every_section(study):
    """That this design allows, but for the slowest and for absolute risks, which a remedy adds."""
    allowed = [name for name, _ in answers(analysed(study)) if SECTIONS[name].has_key]
    return study.changed(
        sections={name: OPTIONS.get(name, {}) for name in allowed if name not in ("bayes", "marginal")}
    )


@pytest.mark.parametrize("design", DESIGNS)
def test_each_remedy_and_each_that_follows_it(design):
    study = with_every_section(study_of(design))
    analysis = analysed(study)
    offered = workable(study, analysis, remedies(analysis))
    assert len(offered) >= 3
    for fix in offered:
        changed = study.fixed(fix)
        after = analysed(changed)
        assert changed != study and any(
            "Characteristics" in each.title for each in documents(after, changed).manuscript.tables
        )
        for second in workable(changed, after, remedies(after)) if design in ("auto", "matched") else ():
            again = changed.fixed(second)
            third = analysed(again)
            assert all(section.basis(third) for section in again.report.sections.asked.values()), (fix, second)


def labels(design, **keys):
    study = study_of(design, **keys)
    return [fix.label for fix in workable(study, analysed(study), remedies(analysed(study)))]


def test_a_remedy_says_what_it_costs_the_report():
    study = study_of("auto", sections={"selection": {}})
    (fix,) = workable(study, analysed(study), [Fix("Allow for the sites", {"cluster": "site_id"})])
    assert fix.label == "Allow for the sites, and leave Selection out of the report"


@pytest.mark.parametrize("design", ["clustered", "survey"])
def test_what_the_design_rules_out_is_not_offered(design):
    assert not [label for label in labels(design) if label.startswith("Use Firth")]


def dashboard_of(frame, predictors):
    user = Dashboard().upload("study.csv", frame.to_csv(index=False).encode()).open("dashboard")
    return user.set("Outcome", "y").predictors(predictors)


def test_imputing_and_then_allowing_for_centres_keeps_both():
    frame = simulated(1).assign(site_id=lambda each: each.index // 20, b=lambda each: each.b.mask(each.index % 5 == 0))
    user = dashboard_of(frame, ["a", "b"]).open("review").click("Give each site_id a random intercept")
    assert "400 of 400 rows used" in user.open("dashboard").text and "random intercept" in user.text
    assert not user.app.error


def test_a_remedy_that_fails_only_when_fitted_changes_nothing():
    frame = simulated(1).assign(b=lambda each: each.b.where(each.index < 9))
    frame.loc[:8, "y"] = [0, 1, 0, 1, 0, 1, 1, 0, 0]
    user = dashboard_of(frame, ["b"]).click("Use only the 9 complete cases").click("Impute")
    assert "Nothing was changed" in user.text and "9 of 400 rows used" in user.text


def test_numbers_alone_add_their_risk_curves_to_the_report():
    user = dashboard_of(simulated(1), ["a", "b"]).open("review").click("Add absolute risks to the report")
    assert "Adjusted risk by a" in user.open("report", "Supplement").text


def test_a_wrong_choice_is_refused_in_plain_words():
    user = dashboard_of(simulated(1), ["a"]).unfold("predictor a").set("Per", 0.0)
    assert "That choice must be more than 0." in user.text and "columns." not in user.text


def test_a_misspelt_name_under_columns_is_refused():
    refusal(lambda: results(simulated(1), columns={"aa": {"per": 10}}), "“aa”")


def test_a_certain_row_raises_no_caution_about_the_engine():
    frame = simulated(1)
    frame.loc[0, ["a", "y"]] = 60, 1
    found = results(frame, columns={"a": {"real": [60]}})
    assert (found["engine"], found["findings"]) == ("statsmodels", [])
