"""The formula language, against hand calculations; and dates as people write them."""

import numpy as np
import pandas as pd
import pytest

from core.data.read import read_bytes, read_frame
from core.design.plan import Plan
from core.errors import InputError
from tests.helpers import refusal

NAN = np.nan
FRAME = pd.DataFrame(
    {
        "a": [2.5, -3, 0, NAN],
        "Weight (kg)": [70.5, 81, 64, 90],
        "sick": ["Yes", "No", None, "no"],
        "dead": [0, 0, 1, None],
        "stage": ["I", "III", "II", "IV"],
        "in": ["31/12/2023", "01/03/2024", "29/02/2024", None],
        "out": ["2024-01-02 08:00", "2024-03-01 23:59", "2025-03-01", "2024-05-05"],
    }
)


def prepared(*steps, frame=FRAME, **keys):
    return Plan().changed(steps=list(steps), **keys).data.apply(read_frame(pd.DataFrame(frame)))


def computed(formula, frame=FRAME, **keys):
    dataset = prepared({"step": "compute", "name": "x", "formula": formula}, frame=frame, **keys)
    return dataset.column("x").texts(np.arange(len(dataset.rows)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-2 ^ 2 + 0 * a", "-4,-4,-4,"),
        ("= 1 + a * 2 ^ -1", "2.25,-0.5,1,"),
        ("10 - a - 1", "6.5,12,9,"),
        ("a ^ 0", "1,1,1,"),
        ("5 / a", "2,-1.66666666667,,"),
        ("SQRT(a * 10)", "5,,0,"),
        ("ROUND(a) + round(-a; 0) + ROUND(2.675, 2)", "2.68,2.68,2.68,"),
        ("MAX(a, 1, [weight (KG)] / 40)", "2.5,2.025,1.6,"),
        ("ROUND(LN(EXP(ABS(a))) + LOG10(100), 6)", "4.5,5,2,"),
        ('OR(sick = "yes", dead = 1)', "Yes,No,Yes,"),
        ("AND(sick, dead)", "No,No,,No"),
        ("NOT(sick)", "No,Yes,,Yes"),
        ("sick + dead + (a > 0)", "2,0,,"),
        ("ISBLANK(a)", "No,No,No,Yes"),
        ('IF(a > 0, "High", IF(a = 0, "", "low"))', "High,low,,"),
        ("IF(a = 0, 0, 5 / a)", "2,-1.66666666667,0,"),
        ('IF(ISBLANK(sick), "no", sick)', "Yes,no,no,no"),
        ('stage >= "III"', "No,Yes,No,Yes"),
        ("sick <> dead", "Yes,No,,"),
        ("DAYS(out, in)", "2,0,366,"),
        ("out - in", "2,0,366,"),
        ("in + 1", "2024-01-01,2024-03-02,2024-03-01,"),
        ("MIN(in, DATE(2024, 2, 1))", "2023-12-31,2024-02-01,2024-02-01,"),
        ("in >= DATE(2024, 2, 29)", "No,Yes,Yes,"),
        ("100 * YEAR(in) + MONTH(in)", "202312,202403,202402,"),
        ("DATE(2023, MONTH(in), 29)", "2023-12-29,2023-03-29,,"),
    ],
)
def test_by_hand(formula, expected):
    assert computed(formula) == expected.split(",")


def test_a_result_that_does_not_exist_is_counted():
    steps = (
        {"step": "compute", "name": name, "formula": text}
        for name, text in (("x", "1 / a"), ("y", "IF(a = 0, 0, 1 / a)"))
    )
    first, second = prepared(*steps).remarks
    assert (first.endswith("in 1 row"), second) == (True, "")


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("a +* 2", ["a +▸* 2"]),
        ("(a + 2", ["ends too soon"]),
        ("a > 1 and a < 3", ["AND(a, b)"]),
        ("SQR(a)", ["“SQR”", "SQRT"]),
        ("[Weight] / 2", ["“Weight”", "Did you mean “Weight (kg)”"]),
        ("Weight (kg) / 2", ["square"]),
        ("IF(a > 1, 2)", ["IF takes 3"]),
        ('sick = "Maybe"', ["no such level", "“Yes”"]),
        ("stage + 1", ["▸stage", "a number is needed"]),
        ("in > 2024", ["a date is needed", "DATE("]),
        ("AND(a, sick)", ["Yes or No is needed"]),
        ('IF(sick, "x", 1)', ["a number is needed"]),
        ('a = ""', ["ISBLANK"]),
        ("1 + 2", ["names no column"]),
        ("__import__('os')", ["not expected"]),
        ("a" + " + a" * 2000, ["4,000 characters"]),
        ("-" * 3000 + "a", ["nested too deeply"]),
        ("a" + "+a" * 1500, ["too many parts"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_pointed_at(formula, named):
    refusal(lambda: computed(formula), *named)


def test_any_number_of_plain_brackets_and_the_longest_sum():
    assert computed("(" * 1900 + "a" + ")" * 1900)[0] == "2.5"
    assert computed("a" + " + a" * 199)[0] == "500"


PIECES = [*'+-*/^()<>=,;"[]. ', "<>", "a", "sick", "stage", "in", "dead", '"Yes"', '""', "2", "0", "1e99", "é", "\x00"]


def random_formula(random, depth=3):
    if not depth or random.random() < 0.2:
        return random.choice(["a", "a", "sick", "dead", "stage", "in", "out", '"Yes"', '"II"', '""', "2", "0", "0.5"])
    parts = [random_formula(random, depth - 1) for _ in range(3)]
    if random.random() < 0.5:
        return f"({parts[0]} {random.choice([*'+-*/^<>=', '<>'])} {parts[1]})"
    name, count = random.choice(
        ["IF 3", "AND 2", "OR 3", "NOT 1", "ISBLANK 1", "MIN 2", "LN 1", "ROUND 2", "DAYS 2", "DATE 3", "YEAR 1"]
    ).split()
    return f"{name}({', '.join(parts[: int(count)])})"


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_a_column_or_a_refusal(seed):
    random, outcomes = np.random.default_rng(seed), set()
    for _ in range(250):
        formula = (
            random_formula(random) if random.random() < 0.7 else "".join(random.choice(PIECES, random.integers(1, 9)))
        )
        try:
            cells = computed(formula)
        except InputError as error:
            outcomes.add(error.code)
        else:
            assert len(cells) == 4 and not {"inf", "-inf", "nan", "NaT"} & set(cells), formula
            outcomes.add("column")
    assert {"column", "formula"} <= outcomes <= {"column", "formula", "no_such_column"}


def days(*cells, **keys):
    return computed("DAYS(d, DATE(2024, 1, 1))", {"d": cells}, **keys)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25",
        "2024/3/25",
        "25/03/2024",
        "3/25/24",
        "25.03.24 14:30",
        "25MAR2024",
        "25-Mar-24",
        "March 25, 2024",
        "25 März 2024",
        "25 mars 2024",
        "2024-03-25T23:59:00",
    ],
)
def test_a_date_as_it_is_written(cell):
    assert days(cell) == ["84"]


def test_day_and_month_are_settled_by_the_column_or_asked_about():
    assert days("01/02/2024", "13/02/2024") == ["31", "43"]
    assert days("01/02/2024", "02/13/2024") == ["1", "43"]
    assert "01/02/2024" in refusal(lambda: days("01/01/2024", "01/02/2024"), "month").problem
    assert days("01/02/2024", columns={"d": {"dates": "month first"}}) == ["1"]
    refusal(lambda: days("13/02/2024", "02/13/2024"), "two orders")
    refusal(lambda: days("13/02/2024", "31/02/2024"), "“31/02/2024”", "row 2")


def test_dates_that_a_spreadsheet_turned_round_are_noticed():
    refusal(lambda: days(*(f"2024-0{at}-03" for at in range(1, 9)), "25/03/2024", "14/03/2024"), "two orders")


def test_years_of_two_digits_stay_together():
    assert computed("YEAR(d)", {"d": [f"20/01/{year}" for year in (24, 31, 48, 66)]}) == [
        "1924",
        "1931",
        "1948",
        "1966",
    ]
    assert computed("YEAR(d)", {"d": ["20/01/98", "20/01/05"]}) == ["1998", "2005"]


def test_rows_are_chosen_by_a_formula_and_a_missing_value_meets_no_condition():
    rule = {"formula": "OR(a > 1, in >= DATE(2024, 3, 1))", "reason": "too early"}
    kept, left = prepared({"step": "include", **rule}), prepared({"step": "exclude", **rule})
    assert (kept.rows.tolist(), kept.removed, left.rows.tolist()) == ([1, 2], (1, 1), [3, 4])


def test_a_formula_follows_a_column_to_its_new_name():
    plan = Plan().changed(steps=[{"step": "compute", "name": "x", "formula": 'IF(a>1, "a", [b c])'}])
    assert plan.changed(**plan.renaming("a", "Age (y)")).data.steps[0].formula == 'IF([Age (y)]>1, "a", [b c])'


def test_quantile_groups_are_those_of_r():
    dataset = prepared({"step": "cut", "column": "v", "groups": 4, "name": "q"}, frame={"v": [*range(1, 11)]})
    # quantile(1:10) is 3.25, 5.5 and 7.75
    assert dataset.column("q").levels == ("< 3.25", "3.25 to < 5.5", "5.5 to < 7.75", "≥ 7.75")
    tied = prepared({"step": "cut", "column": "v", "groups": 4, "name": "q"}, frame={"v": [0] * 6 + [1.5, 2, 3, 4]})
    assert "ties left 2 groups" in tied.remarks[0]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("how", ["first", "last", "min", "max", "mean", "sum", "count"])
def test_one_row_for_each_patient_is_what_pandas_gives(how, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"id": random.integers(20, size=60), "v": np.where(random.random(60) < 0.3, NAN, random.normal(size=60))}
    )
    found = prepared(
        {"step": "collapse", "by": "id", "summaries": {"v": how}}, frame=frame, columns={"v": {"type": "number"}}
    )
    expected = frame.groupby("id", sort=False).v.agg(how, **{"min_count": 1} if how == "sum" else {})
    assert found.column("v").values == pytest.approx(expected.to_numpy(float), nan_ok=True)


def test_the_highest_of_yes_and_no_is_yes_in_any_language():
    dataset = read_bytes(b"id,v\n1,Nein\n1,Ja\n2,Nein\n2,Nein\n", "a.csv")
    found = Plan().changed(steps=[{"step": "collapse", "by": "id", "summaries": {"v": "max"}}]).data.apply(dataset)
    assert found.column("v").texts(np.arange(2)) == ["Ja", "Nein"]
