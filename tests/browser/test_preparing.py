"""A cohort from two files to a project, without a spreadsheet program."""

import numpy as np
import statsmodels.formula.api as smf

from tests.cohort import cohort


def test_a_cohort_is_prepared_saved_and_opened_again(new_user):
    typed, labs, clean = cohort()
    user = new_user().upload("study.csv", typed.to_csv(index=False).encode()).sees("300 rows").tab("Prepare")
    user.pick("What do you want", "Body mass index").sees("Distribution of BMI").click("Add this step")
    user.pick("What do you want", "Join another sheet or file").upload("labs.csv", labs.to_csv(index=False).encode())
    user.sees("270 had a match").click("Add this step").pick("What do you want", "Include only rows where…")
    user.pick("Column", "Admitted").page.get_by_role("textbox", name="Date").fill("2024-03-01")
    user.click("Add this step").sees("DATE(2024, 3, 1) were included")
    user.go("Dashboard").pick("Outcome", "died").pick("Add predictors", "BMI", "urea").click("Use complete cases")
    fit = smf.logit("died ~ BMI + urea", clean[clean.start >= "2024-03-01"]).fit(disp=False)
    expected = f"{np.exp(fit.params.BMI):.2f} (", f"{fit.nobs:.0f} of 300 rows used"
    project = user.sees(*expected).download("Save project")
    new_user().upload("study.oddsboard", project).sees("270 had a match").go("Dashboard").sees(*expected)
