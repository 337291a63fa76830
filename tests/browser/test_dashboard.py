"""The four views on one screen, and each link between them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from playwright.sync_api import expect

from tests.browser.user import PLACE_OF_POINT
from tests.helpers import SAMPLES

VIEWS = ("intervals", "proportions", "half-normal", "pseudo-r2")
LAPTOP, TABLET = {"width": 1440, "height": 900}, {"width": 820, "height": 1180}


@pytest.fixture
def bypass(new_user):
    return new_user(viewport=LAPTOP).example("Bypass surgery")


def test_four_whole_views_on_a_laptop_and_one_column_on_a_tablet(bypass):
    for name in VIEWS:
        expect(bypass.chart(name)).to_be_in_viewport(ratio=0.99)
        expect(bypass.view(name)).to_be_in_viewport(ratio=0.99)
    bypass.page.set_viewport_size(TABLET)
    bypass.page.wait_for_timeout(800)
    boxes = [bypass.view(name).bounding_box() for name in VIEWS]
    assert len({box["x"] for box in boxes}) == 1
    assert all(box["x"] + box["width"] <= TABLET["width"] for box in boxes)


def test_each_view_opens_its_page(bypass):
    tabs = ("Intervals", "Observed and fitted", "Half-normal plot", "Pseudo-R²")
    for name, tab in zip(VIEWS, tabs, strict=True):
        bypass.view(name).get_by_role("button", name="Open").last.click()
        expect(bypass.page.get_by_role("tab", selected=True)).to_have_text(tab)
        bypass.settle().go("Dashboard")


def test_a_click_on_an_interval_redraws_the_proportions_and_does_so_again(bypass):
    against = bypass.view("proportions")
    expect(bypass.click_point("intervals", "", 0).view("proportions")).to_contain_text("Age (years)")
    bypass.pick("Show against", "Sex")
    expect(against).to_contain_text("by construction")
    bypass.click_point("intervals", "", 0)
    expect(against).to_contain_text("Age (years)")


def test_a_group_outside_is_named_marked_and_mended(bypass):
    for _ in range(2):  # the same point answers a second time
        bypass.click_point("half-normal", "Outside", -1).sees("Those with Age")
        assert bypass.series("proportions", "Selected")["x"]
        expect(bypass.click("Unmark").page.locator(".ob-marked")).to_have_count(0)
    bypass.click("Use a curve for Age").sees("No lack of fit was found")
    assert bypass.series("half-normal", "Outside") is None
    assert bypass.series("intervals", "Before the last change")["x"]
    expect(bypass.page.locator(".ob-strip")).to_contain_text("AUC +0.0")


def test_a_patient_is_shown_tried_without_and_left_out(new_user):
    births = pd.read_csv(SAMPLES / "birthwt.csv").assign(event=lambda table: 1 * (table.low == "Yes"))
    fit = smf.logit("event ~ age + lwt", births).fit(disp=False)
    worst = int(np.abs(fit.resid_dev).argmax())
    without = smf.logit("event ~ age + lwt", births.drop(worst)).fit(disp=False)
    user = new_user(viewport=LAPTOP).upload("births.csv", (SAMPLES / "birthwt.csv").read_bytes()).sees("189 rows")
    user.go("Dashboard").pick("Outcome", "low").pick("Add predictors", "age", "lwt")
    user.view("half-normal").get_by_text("Patients").click()
    user.settle().click_point("half-normal", "Worst fitted", -1).sees(f"Row {worst + 2} (age {births.age[worst]}")
    assert user.series("proportions", "Selected")["x"][0] == pytest.approx(fit.fittedvalues[worst])
    user.click("What if they were left out?").sees("Without them", f"{np.exp(without.params.lwt):.3f}")
    user.sees("189 of 189 rows used").click("Leave them out").sees("Give a reason")
    user.page.get_by_role("textbox", name="Why?").fill("entered twice")
    user.click("Leave them out").sees("188 of 189 rows used", "Other rows than before")
    (step,) = json.loads(user.download("Save analysis"))["steps"]
    assert (step["step"], step["rows"], step["reason"]) == ("exclude", [worst + 2], "entered twice")
    user.click("Undo").sees("189 of 189 rows used")


def test_a_predictor_is_set_where_it_stands_and_from_another_page(new_user):
    user = new_user(viewport=LAPTOP).example("Caesarean infections").click("Antibiotics")
    user.pick("Reference level", "Yes").sees("Antibiotics: No vs Yes", "25.9")  # exp(3.2544), from the book
    user.go("Fit").page.get_by_text("Change the model").click()
    user.settle().click("Unplanned surgery").click("Remove from the model").sees("Change the model: Risk factors and")
    expect(user.go("Dashboard").view("intervals")).not_to_contain_text("Unplanned surgery")


def test_a_downloaded_chart_names_the_event(new_user):
    user, names = new_user(viewport=LAPTOP).example("Low birth weight"), set()
    for name in VIEWS:
        with user.page.expect_download() as started:
            user.view(name).get_by_role("link", name="SVG").click()
        assert "Low birth weight = Yes" in " ".join(re.findall("<!-- (.*) -->", started.value.path().read_text()))
        names.add(started.value.suggested_filename)
    assert len(names) == 4


def test_a_finger_scrolls_over_a_chart_and_a_tap_marks_a_point(new_user):
    user = new_user(has_touch=True).example("Low birth weight")
    chart, touch = user.chart("half-normal"), user.page.context.new_cdp_session(user.page)
    user.page.wait_for_timeout(500)
    x, y = chart.evaluate(PLACE_OF_POINT, ["Inside", -1])
    user.page.touchscreen.tap(x, y)
    user.sees("What if they were left out?").settle()
    span = chart.evaluate("chart => chart._fullLayout.xaxis.range")
    for kind, rise in (("touchStart", 0), *(("touchMove", 30 * step) for step in range(1, 6))):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x - 80, "y": y + 60 - rise}]})
        user.page.wait_for_timeout(30)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    user.page.wait_for_timeout(500)
    assert user.page.get_by_test_id("stMain").evaluate("main => main.scrollTop") > 50
    assert chart.evaluate("chart => chart._fullLayout.xaxis.range") == span


def test_a_saved_model_opens_on_a_tab_that_shows(new_user):
    user = new_user().example("Low birth weight").asks("What is a patient's risk?").go("Calculator").tab("Save or open")
    user.upload("model.json", user.download("Save this model"))
    expect(user.page.get_by_role("link", name="Save this model")).to_be_visible()
    expect(user.tab("A patient").page.locator(".ob-answer")).to_be_visible()
