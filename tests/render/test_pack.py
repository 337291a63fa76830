import io
import json
import math
import re
from functools import cache

import docx
import lxml.html
import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

import core
from core.analysis import analyse
from core.data.read import read_bytes, read_path
from core.present.charts import Points
from core.render.pack import build_pack, write_pack
from core.render.paper.documents import documents
from core.render.tables import rows_csv, table_csv
from core.sections.estimates import effects_table
from core.sections.residuals.residuals import deviance_residuals
from core.study.study import Study
from tests.helpers import AWKWARD, SAMPLES, awkward_frame, example, example_results, example_spec, refusal, word_tables


def pack_of(read, study):
    return build_pack(read, analyse(read, study), study)


@cache
def bypass_pack():
    return pack_of(
        read_path(SAMPLES / "bypass_simulated.csv"), example_spec("bypass_simulated", sections={"performance": {}})
    )


def test_word_html_and_excel_say_what_the_json_says():
    files, results = bypass_pack(), example_results("bypass_simulated", sections={"crude": {}})
    page = lxml.html.fromstring(files["report.html"])
    assert word_tables(files) == [
        [[cell.text_content() for cell in row] for row in table.iter("tr")] for table in page.iter("table")
    ]
    adjusted, crude = (
        [math.exp(found["age"][end]) for end in ("estimate", "low", "high")]
        for found in (results["coefficients"], results["crude"])
    )
    printed = ["{:.2f} ({:.2f} to {:.2f})".format(*ends) for ends in (crude, adjusted)]
    assert word_tables(files)[1][1][1:4] == [f"{results['events']}/{results['patients']:,}", *printed]
    book = openpyxl.load_workbook(io.BytesIO(files["tables.xlsx"]))
    assert [cell.value for cell in book["Table 2"][4][1:9]] == pytest.approx(
        [results["events"], results["patients"], *crude, *adjusted]
    )
    assert [row[1].value for row in book["Table S1"][4:14]] == pytest.approx(
        [each["estimate"] for each in results["coefficients"].values()]
    )


def test_figures_are_vector_and_300_dpi_at_column_widths():
    files = bypass_pack()
    pictures = {name: Image.open(io.BytesIO(content)) for name, content in files.items() if name.endswith(".png")}
    assert {round(picture.width / picture.info["dpi"][0] * 25.4) for picture in pictures.values()} == {89, 183}
    assert all(b"<svg" in files[name.replace(".png", ".svg")] for name in pictures)


def test_the_pack_holds_no_patient_and_says_only_what_was_run():
    files = bypass_pack()
    figures = re.search(r"<script>(\[\{.*\])\.forEach", files["report.html"].decode())[1]
    assert "customdata" not in figures and "Row " not in figures
    assert not any(
        b"SIM0" in content for name, content in files.items() if name.endswith((".html", ".json", ".R", ".py"))
    )
    text = " ".join(paragraph.text for paragraph in docx.Document(io.BytesIO(files["report.docx"])).paragraphs)
    assert "TRIPOD+AI" in text and "[Author:" in text and "imputation" in text
    assert not re.search("Firth|Markov|bootstrap", text)


def test_awkward_text_stays_text_in_every_file(tmp_path):
    frame, keys = awkward_frame()
    frame.to_csv(tmp_path / "awkward.csv", index=False)
    read, study = read_path(tmp_path / "awkward.csv"), Study().changed(**keys, report={"title": AWKWARD[5]})
    files = pack_of(read, study)
    page = lxml.html.fromstring(files["report.html"])
    assert (
        page.findtext(".//h1") == AWKWARD[5] and not page.xpath("//img | //span") and len(page.xpath("//script")) == 2
    )
    cells = [
        cell for sheet in openpyxl.load_workbook(io.BytesIO(files["tables.xlsx"])) for row in sheet for cell in row
    ]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert set(AWKWARD[:5]) <= {row[0] for row in word_tables(files)[0]}
    for content in (table_csv(effects_table(analyse(read, study))), rows_csv(read, read.columns, {})):
        assert b"'=1+1" in content and not re.search(b'(^|[,\n])"?=', content)


def test_an_edited_file_is_not_overwritten_but_an_old_pack_is(tmp_path):
    write_pack({"report.docx": b"1", "figures/figure-9.png": b"1"}, tmp_path)
    write_pack({"report.docx": b"2"}, tmp_path)
    assert not (tmp_path / "figures/figure-9.png").exists()
    (tmp_path / "report.docx").write_bytes(b"the author's edits")
    refusal(lambda: write_pack({"report.docx": b"3"}, tmp_path), "report.docx")
    assert (tmp_path / "report.docx").read_bytes() == b"the author's edits"


def test_a_revision_names_what_went_appeared_and_moved(tmp_path):
    core.analyse(SAMPLES / "birthwt.csv", outcome="low", predictors=["smoke", "race"]).save_analysis(
        tmp_path / "saved.json"
    )
    assert (
        json.loads((tmp_path / "saved.json").read_text())["provenance"]["digest"]
        == read_bytes((SAMPLES / "birthwt.csv").read_bytes(), "a").digest
    )
    frame = pd.read_csv(SAMPLES / "birthwt.csv")
    frame.replace({"race": {"Other": "Asian"}}).rename(columns={"ftv": "visits"})[3:].to_csv(
        tmp_path / "new.csv", index=False
    )
    changes = core.analyse(tmp_path / "new.csv", tmp_path / "saved.json").to_dict()["revision"]
    for words in (
        "gone: “ftv”",
        "appeared: “visits”",
        "gone: “Other”",
        "appeared: “Asian”",
        "smoke: Yes vs No",
        "3.053",
        "now has 186",
    ):
        assert words in changes  # 3.053 is R's odds ratio for smoking, given race
    frame.drop(columns="race").to_csv(tmp_path / "new.csv", index=False)
    refusal(lambda: core.analyse(tmp_path / "new.csv", tmp_path / "saved.json"), "gone: “race”")


@pytest.mark.parametrize("name", ["endometrial", "birthwt"])
def test_no_figure_is_clipped(name):
    files = pack_of(read_path(SAMPLES / f"{name}.csv"), example_spec(name))
    for picture in (Image.open(io.BytesIO(content)) for path, content in files.items() if path.endswith(".png")):
        ink = np.asarray(picture.convert("L")) < 250
        assert not ink[[0, -1]].any() and not ink[:, [0, -1]].any()


def test_chart_data_do_not_give_back_a_patients_values():
    analysis = example("birthwt", predictors=["lwt", "ht"])
    shown = {
        float(x)
        for chart in documents(analysis, analysis.plan).public.charts
        for mark in chart.marks
        if isinstance(mark, Points)
        for x in (*mark.x, *mark.y)
    }
    for exact in (analysis.fit.eta, np.abs(deviance_residuals(analysis.fit))):
        assert np.isclose(exact[:, None], list(shown), rtol=0, atol=1e-6).any(axis=1).mean() < 0.1
