"""Three jobs, done as a new user would."""

import io
import json

import docx
import openpyxl
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from pages.display.frame import PAGES
from tests.helpers import SAMPLES

BIRTHS = pd.read_csv(SAMPLES / "birthwt.csv")


def test_the_textbook(new_user):
    user = new_user().example("Caesarean infections").sees("2.92 (1.27 to 6.72)", "Infection: 71 of 251")
    user.go("Fit").sees("fits poorly", "no patients").tab("Goodness of fit").sees("10.9967").tab("Pseudo-R²").sees(
        "0.2424", "ceiling"
    )
    user.go("Residuals").sees("fits poorly", "0 of 9 without").click_point(None, "Outside", 0).sees("What if they were")
    user.go("Compare").tab("Bayes").pick("Prior", "Flat (SD 316, as in Vidakovic)").sees("SD 316.228", "Deviance32.")
    user.tab("Models and outcomes").click("Add Model 1").tab("Interactions").click(
        "Add Unplanned surgery × Risk factors"
    )
    user.tab("Models and outcomes").sees("better than Model 1", "Firth's penalised")
    user.go("Dashboard").sees("0 of the 9 patients")


def test_a_paper_from_a_messy_workbook(new_user):
    messy, book, stream = BIRTHS.astype(object), openpyxl.Workbook(), io.BytesIO()
    messy.loc[3, "age"], messy.loc[7, "lwt"], messy.loc[9, "smoke"] = 999, "103 lb", " YES"
    book.active["A1"] = "See the next sheet"
    sheet = book.create_sheet("Births")
    for row in [["Maternity audit"], [], list(messy), *messy.to_numpy().tolist(), [], ["* weight at last period"]]:
        sheet.append(row)
    book.save(stream)
    user = new_user().upload("audit.xlsx", stream.getvalue()).sees("189 rows", "999 in row 7", "“103 lb” in row 11")
    user.click("999 means missing").click("Read “103 lb” as 103").sees("No problem found")
    user.go("Dashboard").pick("Outcome", "low").pick("Add predictors", "age", "lwt", "smoke").sees(
        "188 of 189 rows used"
    )
    on_screen = user.page.get_by_role("row", name="lwt, per unit").locator("td").nth(1).inner_text()
    for title in [title for group, _, title, _ in PAGES.values() if group != "Predict"][2:]:
        user.go(title).sees("low = Yes: 59 of 188")
    report = docx.Document(io.BytesIO(user.download("Manuscript")))
    assert on_screen in [cell.text for table in report.tables for row in table.rows for cell in row.cells]
    assert "999 was treated as missing" in user.tab("Supplement").page.locator(".st-key-preview").inner_text()
    assert json.loads(user.download("Save analysis"))["predictors"] == ["age", "lwt", "smoke"]
    user.go("Dashboard").sees(on_screen)


def test_a_prediction_model(new_user):
    user = (
        new_user().example("Bypass surgery").asks("What is a patient's risk?").go("Review").click("Use a curve for Age")
    )
    user.go("Performance").sees("AUC").tab("Validation").sees("200 bootstrap resamples").tab("Sample size").sees(
        "Riley"
    )
    user.go("Calculator").sees("typical patient")
    user.page.get_by_role("spinbutton", name="Age (years)").fill("95")
    user.page.keyboard.press("Enter")
    user.sees("Extrapolation", "What each factor adds")
    risk = user.page.get_by_text("The risk of").inner_text()
    saved = user.tab("Save or open").download("Save this model")
    other = (
        new_user("calculator")
        .sees("Open a file or an example first")
        .upload("model.json", saved)
        .sees("typical patient")
    )
    other.page.get_by_role("spinbutton", name="Age (years)").fill("95")
    other.page.keyboard.press("Enter")
    other.sees(risk).tab("Score a file").upload("new.csv", (SAMPLES / "bypass_simulated.csv").read_bytes())
    assert pd.read_csv(io.BytesIO(other.download("The file with its risks"))).risk.count() == 1367


def test_a_count_table_typed_by_keyboard(new_user):
    user = new_user().tab("Type a count table")
    grid = user.page.get_by_test_id("stDataFrame")
    for row, cells in enumerate([("Drug", "5", "50"), ("Placebo", "15", "50")]):
        for column, text in enumerate(cells):
            width = grid.bounding_box()["width"]
            grid.click(position={"x": width * (column + 0.6) / 3, "y": 52 + 35 * row})
            user.page.wait_for_timeout(200)
            user.page.keyboard.press("Enter")
            user.page.locator("#portal input, #portal textarea").fill(text)
            user.page.keyboard.press("Enter")
            user.page.wait_for_timeout(200)
    user.page.get_by_role("textbox", name="What is the event?").fill("Strokes")
    user.page.keyboard.press("Enter")
    user.settle().page.reload()
    user.sees("Use this table").click("Use this table").sees("3.86", "Strokes: 20 of 100")  # (15/35) / (5/45)
    user.go("Data").click("Correct the table")
    expect(user.page.get_by_test_id("stDataFrame")).to_contain_text("Placebo")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious_in_the_pages(new_user, scheme):
    user, found = new_user(color_scheme=scheme).example("Low birth weight"), []
    for _, _, title, _ in PAGES.values():
        if title == "Performance":
            user.go("Dashboard").asks("What is a patient's risk?")
        user.go(title).page.wait_for_timeout(300)
        violations = (
            Axe()
            .run(user.page, "[data-testid=stMainBlockContainer], [data-testid=stSidebarUserContent]")
            .response["violations"]
        )
        found += [
            (title, each["id"], each["nodes"][0]["html"][:200])
            for each in violations
            if each["impact"] in ("serious", "critical")
        ]
    assert found == []


def test_the_download_has_the_title_that_was_just_typed_and_a_table_is_copied_with_its_rules(new_user):
    user = new_user(permissions=["clipboard-read"]).example("Wound infection trial").go("Report")
    user.page.get_by_role("textbox", name="Title").fill("Typed and not entered")
    assert docx.Document(io.BytesIO(user.download("Manuscript"))).paragraphs[0].text == "Typed and not entered"
    user.settle().click("Copy for Word")
    copied = user.page.evaluate("async () => (await (await navigator.clipboard.read())[0].getType('text/html')).text()")
    assert "Baseline characteristics" in copied and "border-bottom" in copied and "Times New Roman" in copied
