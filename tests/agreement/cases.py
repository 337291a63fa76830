"""Oddsboard beside R and the textbook. `python -m tests.agreement.cases` prints the table in docs/agreement.md."""

import json
from pathlib import Path

from tests.helpers import example_results

# Vidakovic (2011), section 17.2, as printed.
BOOK_ESTIMATES = {"(intercept)": -1.8926, "noplan=Yes": 1.0720, "riskfac=Yes": 2.0299, "antibio=Yes": -3.2544}
BOOK_POSTERIOR = {
    "(intercept)": (-1.964, 0.4258),
    "noplan=Yes": (1.111, 0.4339),
    "riskfac=Yes": (2.104, 0.4681),
    "antibio=Yes": (-3.335, 0.4915),
}
CASES = {
    "Caesarean fit": {
        "peer": "the book",
        "example": "caesarean",
        "changes": {},
        "tolerance": 1e-4,
        "expect": {
            "coefficients": {name: {"estimate": b} for name, b in BOOK_ESTIMATES.items()},
            "fit": {"deviance": 10.9967, "df": 3},
        },
    },
    "Caesarean posterior": {
        "peer": "the book (WinBUGS)",
        "example": "caesarean",
        "changes": {"sections": {"bayes": {"prior_sd": 316.2278}}},
        "tolerance": 0.04,
        "expect": {
            "bayes": {
                "coefficients": {name: {"mean": mean, "sd": sd} for name, (mean, sd) in BOOK_POSTERIOR.items()},
                "deviance": {"mean": 32.24},
            }
        },
    },
    **json.loads(Path(__file__).with_name("from_r.json").read_text()),
}


def differences(expected, found):
    """Relative, but for values so near 0 that only an absolute difference means anything."""
    if isinstance(expected, dict):
        return [gap for key in expected for gap in differences(expected[key], found[key])]
    if isinstance(expected, list):
        return [gap for pair in zip(expected, found, strict=True) for gap in differences(*pair)]
    return [abs(found - expected) / max(abs(expected), 0.01)]


def compared(case):
    return differences(case["expect"], example_results(case["example"], **case["changes"]))


if __name__ == "__main__":
    print("| Analysis | Compared with | Values | Largest relative difference |\n|---|---|---|---|")
    for title, case in CASES.items():
        gaps = compared(case)
        print(f"| {title} | {case['peer'].replace('stats', 'R')} | {len(gaps)} | {max(gaps):.0e} |")
