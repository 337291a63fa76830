"""Writes bypass_simulated.csv: an invented registry. No real patient is in it."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def simulate(patients: int = 1500, seed: int = 2011) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    centre = random.choice(12, patients, p=random.dirichlet(np.full(12, 8)))
    age = np.clip(random.normal(66, 10, patients), 35, 89).round()
    male = random.random(patients) < 0.72
    hypertension = random.random(patients) < expit(0.6 + 0.04 * (age - 66))
    diabetes = random.random(patients) < 0.24 + 0.1 * hypertension
    infarction = random.random(patients) < 0.3 + 0.1 * male
    clamp = random.lognormal(np.log(68), 0.28, patients).round()
    bypass = (20 + 0.9 * clamp + random.gamma(4, 8, patients)).round()
    icu = random.lognormal(np.log(20) + 0.003 * (bypass - 115), 0.3).round(1)
    heart_rate = random.normal(82, 11, patients).round()
    ejection = np.clip(random.normal(58 - 7 * infarction, 9), 18, 80).round()
    log_odds = (
        -1.95
        + 0.0025 * (age - 52) ** 2  # flat in middle age, and steep after it
        + 0.006 * (bypass - 115)
        + 0.015 * (icu - 20)
        - 0.025 * (ejection - 55)
        + 0.35 * hypertension
        + 0.2 * male
        + 0.3 * diabetes
        + random.normal(0, 0.2, 12)[centre]
    )
    fibrillation = random.random(patients) < expit(log_odds)
    return pd.DataFrame(
        {
            "patient_id": [f"SIM{number:04}" for number in range(1, patients + 1)],
            "centre": [f"Centre {chr(ord('A') + number)}" for number in centre],
            "fibrillation": np.where(fibrillation, "Yes", "No"),
            "age": age,
            "sex": np.where(male, "Male", "Female"),
            "hypertension": np.where(hypertension, "Yes", "No"),
            "diabetes": np.where(random.random(patients) < 0.015, "", np.where(diabetes, "Yes", "No")),
            "previous_infarction": np.where(infarction, "Yes", "No"),
            "ejection_fraction": np.where(random.random(patients) < expit(-3 + 0.04 * (age - 66)), np.nan, ejection),
            "heart_rate": np.where(random.random(patients) < 0.02, np.nan, heart_rate),
            "clamp_time": clamp,
            "bypass_time": bypass,
            "icu_time": icu,
        }
    )


if __name__ == "__main__":
    simulate().to_csv(Path(__file__).with_name("bypass_simulated.csv"), index=False, float_format="%g")
