"""The pack's scripts print the estimates of the analysis. R's is run wherever R and its packages are installed."""

import json
import math
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import core
from tests.cohort import BMI, STAY, cohort
from tests.designs import centres
from tests.helpers import SAMPLES, awkward_frame, refusal, simulated

pytestmark = pytest.mark.parametrize("language", ["py", "R"])


def run(script, *arguments):
    program = sys.executable if script.suffix == ".py" else shutil.which("Rscript")
    if not program:
        pytest.skip("R is not installed")
    done = subprocess.run([program, script, *arguments], capture_output=True, check=False, encoding="utf-8")
    if lacking := re.search("there is no package called .*", done.stderr):
        pytest.skip(f"in R, {lacking[0]}")
    return done


def assert_reproduces(language, path, keys, folder, *withheld, relative_tolerance=0):
    results = core.analyse(path, keys)
    results.write_pack(folder / "pack")
    done, expected = run(folder / "pack" / f"reproduce.{language}", path, *withheld), results.coefficients()
    assert done.returncode == 0, done.stderr
    wald = results.to_dict()["intervals"] == "wald"
    scale = math.exp if keys.get("link", "logit") == "logit" else float
    for line, found in zip(done.stdout.splitlines()[-len(expected) :], expected.itertuples(), strict=True):
        printed = [float(word) for word in re.search(r"(\s+-?\d+\.\d{4}){0,3}\s*$", line.replace(" NA", ""))[0].split()]
        ends = [scale(end) for end in (found.estimate, found.low, found.high)]
        # statsmodels has no profile intervals, and R's are interpolated.
        has_limits = (wald or language == "R") and not re.search(
            "Not reproduced: the (profile )?int", done.stdout + done.stderr
        )
        assert len(printed) == (3 if has_limits else 1)
        assert printed == pytest.approx(
            ends[: len(printed)], abs=6e-5, rel=relative_tolerance or (1e-5 if wald else 2e-3)
        )


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("caesarean", {"dispersion": "quasi"}),
        ("menarche", {"link": "probit", "dispersion": "quasi"}),
        ("birthwt", {"intervals": "profile"}),
        ("endometrial", {}),
        ("endometrial", {"intervals": "wald"}),
        ("infert", {}),
        ("bypass_simulated", {"weights": "bypass_time", "cluster": "centre", "predictors": ["age", "sex"]}),
        ("bypass_simulated", {"cluster": "centre", "columns": {"age": {"knots": 4}}, "interactions": [["age", "sex"]]}),
    ],
)
def test_each_method_is_redone(language, name, changes, tmp_path):
    keys = json.loads((SAMPLES / f"{name}.json").read_bytes()) | {"missing": "complete"} | changes
    assert_reproduces(language, SAMPLES / f"{name}.csv", keys, tmp_path)


def test_reading_and_preparation_are_redone(language, tmp_path):
    frame = simulated(2).round(2).assign(age=lambda each: (60 + 9 * each.b).round()).astype({"a": object})
    frame.loc[3, "a"], frame.loc[5, "age"], frame.loc[8, "g"] = "<0,5", 999, " P"
    (tmp_path / "messy.csv").write_text(
        "Audit;;;;;\n\n" + frame.to_csv(sep=";", index=False).replace(".", ",") + "\n* a note\n", encoding="cp1252"
    )
    steps = [
        {"step": "replace", "column": "a", "values": {"<0,5": 0.25}},
        {"step": "replace", "column": "g", "values": {"r": "q"}},
        {"step": "cut", "column": "b", "at": [-0.5, 0.5], "name": "b group"},
        {"step": "log", "column": "age", "name": "log age"},
        {"step": "define", "column": "y", "when": "is", "values": [0], "name": "well"},
        {"step": "exclude", "column": "age", "when": ">", "values": [80]},
    ]
    keys = {
        "outcome": {"column": "well"},
        "predictors": ["a", "g", "b group", "log age", "s"],
        "steps": steps,
        "columns": {"age": {"missing": [999]}},
    }
    assert_reproduces(language, tmp_path / "messy.csv", keys, tmp_path)


def test_awkward_text_stays_text(language, tmp_path):
    frame, keys = awkward_frame()
    frame.to_csv(tmp_path / "awkward.csv", index=False)
    assert_reproduces(language, tmp_path / "awkward.csv", keys, tmp_path)


def test_typed_record_numbers_are_withheld_and_asked_for(language, tmp_path):
    frame = simulated(1, 200).assign(mrn=range(7_340_100, 7_340_300), name=[f"Name{at}x" for at in range(200)])
    frame.to_csv(data := tmp_path / "study.csv", index=False)
    steps = [
        {"step": "exclude", "column": "mrn", "when": "is", "values": [7_340_123, 7_340_155]},
        {"step": "exclude", "column": "name", "when": "is", "values": ["Name77x"]},
    ]
    keys = {"outcome": "y", "predictors": ["a", "g"], "steps": steps}
    assert_reproduces(language, data, keys, tmp_path, "7340123", "7340155", "Name77x")
    pack = tmp_path / "pack"
    for name in ("report.docx", "tables.xlsx"):
        shutil.unpack_archive(pack / name, pack / f"{name} parts", "zip")
    for file in filter(lambda path: path.is_file(), pack.rglob("*")):
        assert not re.search(rb"7,?340,?1(23|55)|Name77x", file.read_bytes()), file
    assert "withholds" in run(pack / f"reproduce.{language}", data).stderr
    refusal(lambda: core.analyse(data, pack / "analysis.json"), "withholds")


def test_an_exclusion_by_row_is_redone(language, tmp_path):
    path, table = tmp_path / "titled.csv", simulated(1, 120).to_csv(index=False).splitlines()
    path.write_text("\n".join(["Audit,,,,", ",,,,", *table[:30], ",,,,", *table[30:]]))
    steps = [
        {"step": "exclude", "column": "g", "when": "is", "values": ["p"]},
        {"step": "exclude", "rows": [*range(34, 60)]},
    ]
    assert_reproduces(language, path, {"outcome": "y", "predictors": ["a", "b"], "steps": steps}, tmp_path)
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:33], *lines[:32:-1]]))
    assert "not the file" in run(tmp_path / "pack" / f"reproduce.{language}", path).stderr


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_joins_formulas_dates_and_quantiles_are_redone(language, kind, tmp_path):
    typed, labs, clean = cohort()
    typed, labs = typed.assign(stroke=typed.stroke.map({"Yes": "x"})), labs.assign(id=labs.id.map("{:04}".format))
    join = {"step": "join", "by": "id", "leading_zeros": "ignore"}
    if kind == "csv":
        typed.to_csv(tmp_path / "study.csv", index=False)
        labs.to_csv(tmp_path / "labs.csv", index=False, sep=";", decimal=",")
    else:
        with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
            typed.assign(Admitted=clean.start).to_excel(book, sheet_name="Patients", index=False)
            labs.to_excel(book, sheet_name="Labs", index=False, startrow=2)
    formulas = {
        "any": 'OR(stroke, infarct = "yes")',
        "size": 'IF(BMI > 29, "Large", IF(ISBLANK(infarct), "Other", infarct))',
        "mixed": "ROUND(MAX(age, 50) - 2 ^ -1 * SQRT(urea - 3), 1) + MONTH(Admitted + 40) + stroke + NOT(any)",
        "later": "MIN(Discharged, DATE(YEAR(Admitted), 12, 20))",
        "wait": "later - Admitted + IF(ISBLANK(infarct = infarct), 3, 0)",
    }
    steps = [
        {**join, "file": "labs.csv"} if kind == "csv" else {**join, "sheet": "Labs"},
        BMI,
        STAY,
        *({"step": "compute", "name": name, "formula": text} for name, text in formulas.items()),
        {"step": "include", "formula": "OR(Admitted >= DATE(2024, 2, 1), infarct <> stroke)"},
        {"step": "cut", "column": "BMI", "groups": 3, "name": "band"},
    ]
    keys = {
        "outcome": "died",
        "predictors": ["band", "stay", "any", "size", "mixed", "wait"],
        "steps": steps,
        "missing": "complete",
    }
    assert_reproduces(language, tmp_path / f"study.{kind}", {**keys, "columns": {"stroke": {"blank": "No"}}}, tmp_path)


def test_one_row_for_each_patient_is_redone(language, tmp_path):
    typed, _, _ = cohort(240)
    long = typed.assign(id=(typed.id // 2).mask(lambda ids: ids.duplicated()))
    long.to_csv(tmp_path / "long.csv", index=False)
    summaries = {
        "died": "max",
        "age": "mean",
        "stroke": "max",
        "Weight (kg)": "last",
        "Admitted": "min",
        "infarct": "count",
    }
    steps = [
        {"step": "collapse", "by": "id", "summaries": summaries, "fill_down": True},
        {"step": "compute", "name": "month", "formula": "MONTH(Admitted)"},
    ]
    keys = {"outcome": "died", "predictors": ["age", "stroke", "Weight (kg)", "month", "infarct"], "steps": steps}
    assert_reproduces(language, tmp_path / "long.csv", keys, tmp_path)


@pytest.mark.parametrize("changes", [{}, {"interactions": [["age", "arm"]], "columns": {"age": {"knots": 3}}}])
def test_models_outcomes_subgroups_and_sensitivity_analyses_are_redone(language, changes, tmp_path):
    data = SAMPLES / "trial_simulated.csv"
    results = core.analyse(data, SAMPLES / "trial_simulated.json", **changes)
    results.write_pack(tmp_path)
    done, found = run(tmp_path / f"reproduce.{language}", data), results.to_dict()
    models = [*(model for each in found["models"].values() for model in each.values()), *found["sensitivity"].values()]
    compared = [each for model in models for each in model["exposure"]] + found["exposure"]["crude"]
    for each in compared + [own for factor in found["subgroups"].values() for own in factor["comparisons"]]:
        for scale in filter(each.get, ("odds_ratio", "risk_ratio", "risk_difference")):
            assert (
                "{} {estimate:.4f} ({low:.4f} to {high:.4f})".format(scale.replace("_", " "), **each[scale])
                in done.stdout
            )
    for factor in found["subgroups"].values():
        assert f"p for interaction = {factor['interaction']['p']:.4f}" in done.stdout
    assert "Error" not in done.stderr and "Holm" in done.stdout + done.stderr


def test_a_record_number_in_a_sensitivity_analysis_is_withheld(language, tmp_path):
    simulated(1, 200).assign(mrn=range(7_340_100, 7_340_300)).to_csv(data := tmp_path / "study.csv", index=False)
    steps = [{"step": "exclude", "column": "mrn", "when": "is", "values": [7_340_123]}]
    keys = {"outcome": "y", "predictors": ["s"], "sensitivity": [{"name": "Less", "steps": steps}]}
    assert_reproduces(language, data, keys, tmp_path, "7340123")
    assert not any(b"7340123" in file.read_bytes() for file in (tmp_path / "pack").glob("*.*"))


def make_design_cases():
    frame = centres(rows=360, count=12)
    incomplete = frame.assign(a=frame.a.mask(frame.index % 7 == 0), g=frame.g.mask(frame.index % 9 == 0))
    separated = frame.assign(s=frame.s * frame.y * (frame.index % 5 == 0))
    matched = separated.sort_values("y", kind="stable").groupby("y").head(100).assign(pair=[*range(100)] * 2)
    exposure = {"predictors": ["s", "a", "g"], "exposure": "s"}
    return {
        "cluster means": (
            frame.assign(a=frame.a + frame.hospital / 4),
            {"predictors": ["a"], "random_intercept": "hospital"},
        ),
        "centres and splines": (frame, exposure | {"centres": "hospital"}),
        "trial indicators": (incomplete.drop(columns="hospital"), exposure | {"design": "trial"}),
        "Firth mixed": (separated, {"predictors": ["a", "s"], "random_intercept": "hospital", "cluster_means": False}),
        "Firth matched": (matched, {"predictors": ["a", "s"], "strata": "pair"}),
        "Firth risks": (separated.drop(columns="hospital"), exposure | {"confounder_shape": "linear"}),
    }


@pytest.mark.parametrize("case", make_design_cases())
def test_default_terms_and_penalized_designs_are_reproduced(language, case, tmp_path):
    frame, keys = make_design_cases()[case]
    frame.to_csv(tmp_path / "study.csv", index=False)
    tolerance = 5e-4 * ("random_intercept" in keys)  # the scripts' mixed models have a numerical Hessian
    assert_reproduces(
        language, tmp_path / "study.csv", {"outcome": "y", **keys}, tmp_path, relative_tolerance=tolerance
    )
