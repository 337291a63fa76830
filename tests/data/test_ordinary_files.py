"""Files as people and programs write them give the clean file's table."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from core.data.options import Reading
from core.data.read import read_bytes
from tests.helpers import fitted, refusal, simulated

TABLE = simulated(3, 60).assign(a=lambda frame: (60 + 10 * frame.a).round(1))[["y", "a", "g", "s"]]
HEAD, *LINES = TABLE.to_csv(index=False).splitlines()


def read(*lines):
    return read_bytes("\n".join(lines).encode(), "study.csv")


def assert_is_the_table(dataset):
    assert dataset.column("a").values == pytest.approx(TABLE.a)
    assert dataset.column("g").levels == ("p", "q", "r")


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Исход", "Возраст", "нет"]),
        ("gbk", ["死亡", "年龄", "男"]),
        ("cp932", ["死亡", "年齢", "男性"]),
        ("cp949", ["사망", "나이", "남자"]),
        ("cp1250", ["úmrtí", "věk", "žena"]),
        ("cp1253", ["θάνατος", "ηλικία", "ναι"]),
        ("cp1254", ["Ölüm", "Yaş", "Kadın"]),
        ("cp1252", ["Décès", "Fièvre", "Oui"]),
        ("cp1252", ["óbito", "año", "sí"]),
    ],
)
def test_each_language_s_windows_encoding(encoding, words):
    frame = TABLE.rename(columns={"y": words[0], "a": words[1]}).replace({"p": words[2]})
    dataset = read_bytes(frame.to_csv(index=False).encode(encoding), "study.csv")
    assert list(dataset.columns) == list(frame)
    assert words[2] in dataset.column("g").levels


def test_one_accent_far_down_a_long_file():
    text = "\n".join([HEAD, *LINES * 2000, "1,50,Müller,0"])
    assert "Müller" in read_bytes(text.encode("cp1252"), "study.csv").column("g").levels


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_one_byte_in_another_encoding_is_named_and_mended_in_a_click(kind, tmp_path):
    getattr(pyreadstat, f"write_{kind}")(TABLE.replace({"p": "f#ver"}), tmp_path / "a")
    data = (tmp_path / "a").read_bytes().replace(b"f#ver", b"f\xe9ver", 1)
    (fix,) = refusal(lambda: read_bytes(data, f"a.{kind}"), "encoding").fixes
    assert read_bytes(data, f"a.{kind}", Reading(**fix.changes["reading"])).column("a").values == pytest.approx(TABLE.a)


@pytest.mark.parametrize("names", [range(60), range(3, 183, 3), [f"P{at}" for at in range(60)]])
def test_r_s_row_names(names):
    frame = TABLE[["y", "g", "s", "a"]].set_axis(names)
    assert_is_the_table(read(*frame.to_csv(index_label=False).splitlines()))


def test_decimal_commas_are_not_taken_for_row_names():
    refusal(lambda: read("id,y,a", *(f"{at},{at % 2},{50 + at},{at % 10}" for at in range(1, 40))), "4 cells")


@pytest.mark.parametrize("dashes", ["-,-,-,-", "---,---,---,---", "====,,,", "—,—,—,—"])
def test_a_row_of_dashes(dashes):
    assert_is_the_table(read(HEAD, dashes, *LINES, dashes))


@pytest.mark.parametrize(
    "foot", [["Mortality,0.41,,"], [f"{TABLE.y.sum()},,Total,{TABLE.s.sum()}", ",,Mortality,0.41"]]
)
def test_a_figure_under_the_table(foot):
    assert_is_the_table(read(HEAD, *LINES, *foot))


def test_a_row_of_units_is_not_the_names_though_one_name_is_blank():
    dataset = read("y,a,g,", "0=no 1=yes,years,type,mg/dL", *LINES)
    assert_is_the_table(dataset)
    assert dataset.column("a").unit == "years"


def test_a_unit_in_a_name():
    dataset = read("y,Weight (kg),g,Score (baseline)", *LINES)
    assert [(each.title, each.unit) for each in dataset.columns.values()][1::2] == [
        ("Weight", "kg"),
        ("Score (baseline)", ""),
    ]


@pytest.mark.parametrize("length", [200_000, 3_000_000])
def test_a_very_long_cell_near_the_top(length):
    notes = ['"' + "word, " * (length // 6) + '"', *["none"] * 59]
    assert_is_the_table(read(f"{HEAD},note", *(f"{line},{note}" for line, note in zip(LINES, notes, strict=True))))


def test_a_parquet_index_is_a_column():
    stream = io.BytesIO()
    TABLE.set_index("a").to_parquet(stream)
    assert_is_the_table(read_bytes(stream.getvalue(), "study.parquet"))


def test_numbered_labels_need_no_step():
    frame = pd.DataFrame(
        {"y": np.where(TABLE.y, "1_yes", "0_no"), "arm": np.where(TABLE.g == "p", "0_placebo", "1_drug")}
    )
    analysis = fitted(frame)
    assert analysis.result.sample.event_count == TABLE.y.sum()
    assert list(analysis.result.coefficients) == ["(intercept)", "arm=1_drug"]
