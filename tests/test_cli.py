import json
import sys

import pytest

import core
from core import api
from core.cli import main
from tests.helpers import ROOT, SAMPLES

CAESAREAN = (SAMPLES / "caesarean.csv", SAMPLES / "caesarean.json")


@pytest.fixture
def oddsboard(monkeypatch, capfd):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["oddsboard", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            return stop.code, *capfd.readouterr()
        return 0, *capfd.readouterr()

    return call


def test_run_prints_text_or_json(oddsboard):
    assert "2.92 (1.27 to 6.72)" in oddsboard("run", *CAESAREAN)[1]
    assert json.loads(oddsboard("run", *CAESAREAN, "--json")[1])["fit"]["deviance"] == pytest.approx(10.9967, abs=1e-4)


def test_a_refusal_exits_2_with_a_message_only(oddsboard):
    code, printed, message = oddsboard("run", SAMPLES / "menarche.csv", CAESAREAN[1])
    assert (code, printed) == (2, "") and "menarche.csv has no column" in message
    assert oddsboard("run", "nowhere.csv", CAESAREAN[1])[0] == 2


def test_save_a_model_and_predict_without_overwriting(oddsboard, tmp_path):
    oddsboard("run", *CAESAREAN, "--save-model", tmp_path / "model.json")
    lines = oddsboard("predict", tmp_path / "model.json", CAESAREAN[0])[1].splitlines()
    assert float(lines[1].split(",")[-4]) == pytest.approx(0.0424, abs=1e-4)
    assert oddsboard("predict", tmp_path / "model.json", CAESAREAN[0], "--out", tmp_path / "model.json")[0] == 2


def test_files_saved_in_format_1_still_open():
    """These two files are never rewritten. A new format adds its own beside them."""
    saved = ROOT / "tests" / "saved"
    results = core.analyse(SAMPLES / "birthwt.csv", saved / "analysis-format-1.json")
    then = json.loads((saved / "analysis-format-1.json").read_text(encoding="utf-8"))["provenance"]
    now = [each["estimate"]["estimate"] for each in results.to_dict()["effects"] if each["estimate"]]
    assert now == pytest.approx(list(then["estimates"].values()))
    old, new = (
        core.predict(saved / "model-format-1.json", SAMPLES / "birthwt.csv"),
        results.predict(SAMPLES / "birthwt.csv"),
    )
    assert old.to_numpy(float) == pytest.approx(new.to_numpy(float))


def test_an_unexpected_error_is_one_line_without_its_message(monkeypatch):
    monkeypatch.setattr(api, "analyse", lambda *_: int("Jane Doe"))
    monkeypatch.setattr(sys, "argv", ["oddsboard", "run", *map(str, CAESAREAN)])
    with pytest.raises(SystemExit, match="ValueError") as stopped:
        main()
    assert "Jane" not in str(stopped.value)
