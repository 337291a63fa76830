"""What only a real browser shows: double clicks, second tabs, closing, restarts and interrupted jobs."""

import time

from playwright.sync_api import expect

from tests.browser.server import running_server
from tests.browser.user import User
from tests.helpers import example_spec, simulated


def test_a_double_click_on_remove_takes_one_step(new_user):
    steps = [{"step": "cut", "column": name, "at": [25], "name": f"{name} band"} for name in ("age", "lwt")]
    user = new_user().example("Low birth weight").go("Data").tab("Open another file")
    user.upload("a.json", example_spec("birthwt", steps=steps).to_json().encode()).tab("Prepare")
    box = user.page.get_by_role("button", name="Remove").first.bounding_box()
    for _ in range(2):
        user.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        user.page.wait_for_timeout(400)
    user.settle().sees("1. lwt was cut")


def test_clearing_in_one_tab_clears_the_other_and_saving_shows(new_user):
    user = new_user().example("Bypass surgery").click("Use a curve for Age").sees("Changed since it was saved")
    user.download("Save analysis")
    expect(user.page.get_by_test_id("stSidebar")).not_to_contain_text("since it was saved")
    second = User(user.page.context, user.url, "fit").sees("Observed and fitted")
    user.page.bring_to_front()
    user.click("Clear my data").click("Clear everything")
    second.sees("The data were cleared")
    expect(second.page.locator(".js-plotly-plot")).to_have_count(0)


def test_a_second_tab_follows_a_change_by_itself(new_user):
    user = new_user().example("Bypass surgery")
    second = User(user.page.context, user.url, "report").sees("linear terms").settle()
    user.page.bring_to_front()
    user.click("Use a curve for Age")
    second.sees("Age was entered as a restricted cubic spline").settle()
    assert b'"knots"' in second.download("Save analysis")


def test_the_work_is_within_reach_after_the_browser_closes(new_user):
    user = new_user().example("Caesarean infections")
    lasting = [cookie for cookie in user.page.context.cookies() if cookie["expires"] > time.time() + 8 * 3600]
    user.page.context.close()
    new_user("dashboard", storage_state={"cookies": lasting, "origins": []}).sees("2.92 (1.27 to 6.72)")


def test_a_tab_that_was_open_through_a_restart_says_so(new_user):
    with running_server() as first:
        user = new_user(on=first).example("Caesarean infections")
    with running_server(port=int(first.url.rpartition(":")[2])):
        user.sees("not kept when Oddsboard restarts")
        expect(user.page.get_by_test_id("stApp")).not_to_contain_text("2.92")


def test_a_long_job_says_that_it_was_stopped_and_waits(new_user):
    user = new_user().upload("large.csv", simulated(1, 400_000).to_csv(index=False).encode()).sees("400,000 rows")
    user.go("Dashboard").pick("Outcome", "y").pick("Add predictors", "a", "b", "g").asks(
        "What is a patient's risk?"
    ).go("Performance")
    user.pick("Bootstrap resamples", "2000")
    expect(
        user.page.get_by_role("button", name="Cancel").or_(user.page.get_by_role("button", name="Start"))
    ).to_be_visible()
    if (start := user.page.get_by_role("button", name="Start")).count():
        start.click()
    expect(user.page.get_by_role("progressbar")).to_be_visible()
    user.go("Fit").sees("stopped a long job").go("Performance").sees("stopped before it finished")
