"""With cluster-robust errors, the offline calculator computes each patient's own degrees of freedom."""

import numpy as np
import pandas as pd
import pytest

import core
from tests.browser.test_offline_calculator import enter
from tests.estimators.test_clusters import make_unequal_study


def test_each_patient_gets_the_limits_of_the_live_model(chromium, tmp_path):
    analysis = core.analyse(make_unequal_study(), {"outcome": "y", "predictors": ["treated", "x"], "cluster": "centre"})
    analysis.save_calculator(tmp_path / "calculator.html")
    patients = pd.DataFrame({"treated": [0, 1] * 4, "x": np.linspace(-6, 6, 8).round(1)})
    with chromium.new_page() as page:
        page.goto((tmp_path / "calculator.html").as_uri())
        for patient, expected in zip(patients.to_dict("records"), analysis.predict(patients).itertuples(), strict=True):
            answer = enter(page, patient)
            actual = [float(answer.get_attribute(f"data-{key}")) for key in ("risk", "low", "high")]
            assert actual == pytest.approx([expected.risk, expected.low, expected.high], rel=1e-8)
