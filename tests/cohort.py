"""A simulated cohort that needs preparing, with its laboratory results in a second table."""

import numpy as np
import pandas as pd
from scipy.special import expit

BMI = {"step": "compute", "name": "BMI", "formula": "[Weight (kg)] / ([Height (cm)] / 100) ^ 2"}
STAY = {"step": "compute", "name": "stay", "formula": "DAYS(Discharged, Admitted)"}


def cohort(rows=300, seed=1):
    """The table as it is typed, the laboratory's, and the two as an analyst would prepare them."""
    random = np.random.default_rng(seed)
    weight, height = random.normal(78, 12, rows).round(1), random.normal(170, 9, rows).round()
    start, stay = (
        pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(500, size=rows), "D"),
        random.integers(1, 30, rows),
    )
    age, urea = random.integers(30, 90, rows), random.lognormal(1.8, 0.4, rows).round(1)
    log_odds = -6 + 0.03 * age + 0.08 * weight / (height / 100) ** 2 + 0.04 * stay
    typed = pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "died": 1 * (random.random(rows) < expit(log_odds)),
            "age": age,
            "Weight (kg)": weight,
            "Height (cm)": height,
            "Admitted": start.strftime("%d/%m/%Y"),
            "Discharged": (start + pd.to_timedelta(stay, "D")).strftime("%d-%b-%y"),
            "stroke": random.choice(["Yes", "No", "No"], rows),
            "infarct": random.choice(["Yes", "No", "No", None], rows),
        }
    )
    labs = pd.DataFrame({"id": typed.id, "urea": urea}).sample(frac=0.9, random_state=seed)
    return typed, labs, typed.assign(BMI=weight / (height / 100) ** 2, stay=stay, start=start).merge(labs, "left")
