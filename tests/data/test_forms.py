"""One table, saved in every way that people save it, reads the same."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from core.data.prepare import prepare
from core.data.read import read_bytes
from core.errors import InputError

ANSWERS = [("Yes", "No"), ("TRUE", "FALSE"), ("Y", "N"), ("oui", "non"), ("Ja", "Nein"), ("sí", "no")]


def table(random, rows):
    return pd.DataFrame(
        {
            "Décès": np.resize([1, 0, 0], rows),
            "Age": np.where(np.arange(rows) % 9 == 4, np.nan, random.integers(20, 90, rows)),
            "Créat (mg/dL)": random.uniform(0.5, 3, rows).round(3),
            "Cost": random.uniform(500, 9000, rows).round(2),
            "Oedema": np.resize(["None", "Mild", "Severe", "Mild"], rows),
        }
    )


def written(frame, random):
    def maybe():
        return random.random() < 0.35

    separator = random.choice([",", ";", "\t", "|"])
    comma, grouped = maybe(), maybe()
    yes, no = ANSWERS[random.integers(len(ANSWERS))]
    mark = random.choice(["", "NA", "N/A", "NULL", ".", "?", "-", "#DIV/0!"])

    def number(value):
        text = mark if np.isnan(value) else f"{value:,.10g}" if grouped else f"{value:.10g}"
        return text.translate(str.maketrans(".,", ",.")) if comma and text != mark else text

    def spelled(word, row):
        return f" {word.upper()} " if row % 11 == 10 else word

    lines = [
        [spelled(yes if row[0] else no, at), *map(number, row[1:4]), spelled(row[4], at)]
        for at, row in enumerate(frame.itertuples(index=False))
    ]
    header, headless = [f" {name} " if maybe() else name for name in frame], random.random() < 0.15
    if maybe():
        lines.append(["Total", *(number(frame[name].sum().round(3)) for name in frame.columns[1:4]), ""])
    if maybe():
        lines.insert(5, [""] * 5)
    lines = lines if headless else [header, *lines]
    if maybe():
        lines = [[*line[:2], "", *line[2:]] for line in lines]
    if maybe():
        lines = [[*line, ""] if at else line for at, line in enumerate(lines)]
    lines = [["Audit 2026"], [], *lines] if maybe() else lines
    lines = [*lines, [], ["* weight at entry, in kg"]] if maybe() else lines
    text = io.StringIO()
    text.write(f"sep={separator}\n" if random.random() < 0.1 else "")
    quoting = csv.QUOTE_ALL if maybe() else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, lineterminator=random.choice(["\n", "\r\n"]), quoting=quoting).writerows(
        lines
    )
    return text.getvalue().encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), headless


def assert_holds(dataset, frame, named=True):
    columns = list(prepare(dataset, {}, []).columns.values())
    assert not named or [column.name for column in columns] == list(frame)
    outcome, *numbers, oedema = columns
    assert list(outcome.values == outcome.find("yes")) == list(frame["Décès"] == 1)
    for column, name in zip(numbers, frame.columns[1:4], strict=True):
        assert column.strays is None
        np.testing.assert_allclose(column.values, frame[name])
    assert oedema.texts(np.arange(len(frame))) == list(frame["Oedema"])


@pytest.mark.parametrize("seed", range(150))
def test_random_forms_of_one_table(seed):
    random = np.random.default_rng(seed)
    frame = table(random, int(random.choice([14, 40, 150])))
    data, headless = written(frame, random)
    assert_holds(read_bytes(data, "audit.csv"), frame, named=not headless)


def saved_as(kind, frame, folder):
    path = folder / f"audit.{kind}"
    if kind in ("xlsx", "ods"):
        with pd.ExcelWriter(path) as writer:
            pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(writer, sheet_name="Notes", index=False)
            frame.to_excel(writer, sheet_name="Patients", index=False, startrow=2, startcol=1)
    elif kind == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("Patients")
        for row, line in enumerate([list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]):
            for column, cell in enumerate(line):
                sheet.write(row, column, cell)
        book.save(path)
    elif kind == "parquet":
        frame.to_parquet(path)
    elif kind == "txt":
        path.write_text(frame.set_axis(list("abcde"), axis=1).to_string(index=False, na_rep=""), encoding="utf-8")
    else:
        {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}[kind](
            frame.set_axis(list("abcde"), axis=1), path
        )
    return path


KINDS = ["xlsx", "ods", "xls", "parquet", "txt", "sav", "dta", "xpt"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_format(kind, tmp_path):
    frame = table(np.random.default_rng(1), 40)
    path = saved_as(kind, frame, tmp_path)
    assert_holds(read_bytes(path.read_bytes(), path.name), frame, named=KINDS.index(kind) < 4)


@pytest.mark.parametrize("kind", [*KINDS, "csv"])
def test_damaged_bytes_give_a_table_or_a_clear_refusal(kind, tmp_path):
    random = np.random.default_rng(2)
    frame, refused = table(random, 30), 0
    whole = frame.to_csv(index=False).encode() if kind == "csv" else saved_as(kind, frame, tmp_path).read_bytes()
    for attempt in range(40):
        data = bytearray(whole[: random.integers(len(whole))] if attempt % 2 else whole)
        for place in random.integers(max(len(data), 1), size=attempt % 7 if data else 0):
            data[place] = random.integers(256)
        try:
            assert len(read_bytes(bytes(data), f"audit.{kind}").rows)
        except InputError as error:
            refused += 1
            assert f"audit.{kind}" in error.problem and error.remedy
    assert refused


def test_labels_and_declared_missing_values(tmp_path):
    frame = pd.DataFrame({"died": [1, 2, 1, 2, 2, 1, 2, 1], "pain": [0, 10, 3, 5, 7, 2, 99, 8]})
    labels = {"died": {1: "Yes", 2: "No"}, "pain": {0: "None", 10: "Worst", 99: "Refused"}}
    pyreadstat.write_sav(
        frame,
        tmp_path / "a.sav",
        column_labels=["Death", "Pain score"],
        variable_value_labels=labels,
        missing_ranges={"pain": [99]},
    )
    died, pain = prepare(read_bytes((tmp_path / "a.sav").read_bytes(), "a.sav"), {}, []).columns.values()
    assert (died.label, died.levels, died.find(2)) == ("Death", ("Yes", "No"), 1)
    assert (pain.kind, pain.missing) == ("number", 1)


def workbook_bytes(fill):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [["ward", "age"], ["A", 61], ["B", 72], [None, 55], ["C", 48]]:
        book.active.append(row)
    fill(book)
    book.save(stream)
    return stream.getvalue()


def test_a_stray_cell_in_the_last_corner_is_refused_by_name():
    with pytest.raises(InputError, match="XFD1048576"):
        read_bytes(workbook_bytes(lambda book: book.active.cell(1048576, 16384, "x")), "a.xlsx")


def test_merged_and_error_cells():
    def fill(book):
        book.active.merge_cells("A3:A4")
        book.active["B5"] = "#NAME?"

    dataset = read_bytes(workbook_bytes(fill), "a.xlsx")
    assert dataset.column("ward").texts(np.arange(4)) == ["A", "B", "B", "C"]
    assert dataset.column("age").missing == 1
    assert any("error cell" in note.message for note in dataset.notes)


def test_two_sheets_that_both_fit_the_analysis_are_not_guessed_between():
    with pytest.raises(InputError, match="Sheet Copy"):
        read_bytes(workbook_bytes(lambda book: book.copy_worksheet(book.active)), "a.xlsx", wanted=["ward", "age"])


def test_a_stata_float_is_the_number_that_was_typed(tmp_path):
    pd.DataFrame({"bmi": np.float32([27.8, 99.9, np.nan])}).to_stata(tmp_path / "a.dta", write_index=False)
    assert read_bytes((tmp_path / "a.dta").read_bytes(), "a.dta").column("bmi").values[:2].tolist() == [27.8, 99.9]


@pytest.mark.parametrize("seed", range(40))
def test_no_patient_is_taken_for_a_summary(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(6, 30))
    frame = pd.DataFrame(
        {
            "id": np.arange(rows) + 1,
            "age": random.integers(20, 90, rows),
            "word": random.choice(["Total", "Partial", "SD", "Max", "N"], rows),
            "bmi": np.where(random.random(rows) < 0.1, np.nan, random.normal(25, 3, rows).round(1)),
            "died": np.resize([1, 1, 0], rows),
        }
    )
    for foot in ("", f"Total,,,,{frame.died.sum()}\n"):
        assert len(read_bytes((frame.to_csv(index=False) + foot).encode(), "a.csv").rows) == rows
