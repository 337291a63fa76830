"""Coverage, false alarms and power of the defaults, simulated through the public API.

Usage: python -m benchmarks.error_rates [--studies N] [SCENARIO ...]. Prints the rows of docs/methods.md.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import core
from core.errors import InputError

from .tools import SEED


def draw_events(random, log_odds):
    return 1 * (random.random(len(log_odds)) < expit(log_odds))


def run_analysis(frame, **keys):
    predictors = [name for name in frame if name not in ("y", "hospital", "pair", "group")]
    return core.analyse(frame, {"outcome": "y", "predictors": predictors, **keys})


def is_covered(interval, truth):
    return bool(interval["low"] <= truth <= interval["high"])


def is_coefficient_covered(frame, name, truth, **keys):
    return is_covered(run_analysis(frame, **keys).coefficients().loc[name], truth)


def simulate_missing_confounder(random):
    """The confounder is missing most often in exposed patients with the event. The exposure does nothing."""
    x = random.normal(size=1000)
    drug = draw_events(random, 0.5 * x)
    y = draw_events(random, -1 + 0.8 * x)
    frame = pd.DataFrame({"drug": drug, "x": x.round(3), "y": y})
    frame.loc[random.random(1000) < np.where(drug & y, 0.45, 0.15), "x"] = np.nan
    return {
        f"coverage, missing {missing}": is_coefficient_covered(frame, "drug=1", 0, exposure="drug", missing=missing)
        for missing in ("auto", "complete")
    }


def simulate_trial_covariate(random, effect):
    """30% of 600 patients lack the baseline covariate."""
    x, drug = random.normal(size=600), random.integers(2, size=600)
    frame = pd.DataFrame({"drug": drug, "x": x.round(3), "y": draw_events(random, -0.7 + 0.8 * x + effect * drug)})
    frame.loc[random.random(600) < 0.3, "x"] = np.nan
    keys = {"exposure": "drug", "design": "trial"}
    return {
        f"significant, missing {missing}": not is_coefficient_covered(frame, "drug=1", 0, missing=missing, **keys)
        for missing in ("auto", "complete")
    }


def simulate_confounder_shape(random, curvature, effect):
    x = random.normal(size=1000)
    shape = 0.5 * x + curvature * (x * x - 1)
    drug = draw_events(random, shape)
    frame = pd.DataFrame({"drug": drug, "x": x.round(3), "y": draw_events(random, -1 + shape + effect * drug)})
    return {
        f"significant, {name}": not is_coefficient_covered(frame, "drug=1", 0, exposure="drug", confounder_shape=name)
        for name in ("spline", "linear")
    }


def draw_centres(random, count, size, predictor_count, confounding):
    """Each predictor's prevalence differs by centre; the first follows the centre's risk by `confounding`."""
    hospital, intercepts = np.repeat(np.arange(count), size), random.normal(0, 0.7, count)
    shifts = random.normal(0, 0.7, (predictor_count, count))
    shifts[0] += confounding * intercepts
    columns = {f"x{index}": draw_events(random, shift[hospital]) for index, shift in enumerate(shifts)}
    return pd.DataFrame({**columns, "hospital": hospital, "y": draw_events(random, -0.8 + intercepts[hospital])})


def simulate_cluster_means(random, count, size, predictor_count):
    frame = draw_centres(random, count, size, predictor_count, 1.5)
    return {
        f"coverage, cluster_means {means}": is_coefficient_covered(
            frame, "x0=1", 0, random_intercept="hospital", cluster_means=means
        )
        for means in (True, False)
    }


def simulate_cluster_trait(random, count):
    """Half of the centres are teaching hospitals, which does nothing; nor does the patients' own predictor."""
    frame = draw_centres(random, count, 50, 1, 0)
    frame["teaching"] = frame.hospital % 2
    results = run_analysis(frame, random_intercept="hospital", sections={"marginal": {}}).to_dict()
    return {
        "coverage, the centres' predictor": is_covered(results["coefficients"]["teaching=1"], 0),
        "coverage, its risk difference": is_covered(results["marginal"]["teaching=1"]["risk_difference"], 0),
        "coverage, the patients' predictor": is_covered(results["coefficients"]["x0=1"], 0),
        "coverage, their risk difference": is_covered(results["marginal"]["x0=1"]["risk_difference"], 0),
    }


def simulate_dispersion(random, sd):
    """30 wards of 60 operations, whose log odds have the SD `sd`. The protocol does nothing."""
    protocol, teaching = np.arange(30) % 2, random.integers(2, size=30)
    events = random.binomial(60, expit(-1.2 + 0.4 * teaching + random.normal(0, sd, 30)))
    frame = pd.DataFrame({"protocol": protocol, "teaching": teaching, "e": events, "n": 60})
    keys = {"outcome": {"events": "e", "trials": "n"}, "predictors": ["protocol", "teaching"], "exposure": "protocol"}
    rates = {}
    for dispersion in ("auto", "binomial"):
        results = core.analyse(frame, keys, dispersion=dispersion, sections={"propensity": {}}).to_dict()
        rates[f"significant, {dispersion}"] = not is_covered(results["coefficients"]["protocol=1"], 0)
        rates[f"by weighting, {dispersion}"] = not is_covered(results["propensity"]["risk_difference"], 0)
    return rates


def simulate_subgroups(random, interaction):
    """Severity confounds the exposure, and matters only in one subgroup."""
    young, severe = random.integers(2, size=(2, 2000))
    drug = draw_events(random, -1 + 2 * severe)
    y = draw_events(random, -1.5 + 2 * severe * young + interaction * drug * young)
    frame = pd.DataFrame({"drug": drug, "severe": severe, "group": young, "y": y})
    keys = {"exposure": "drug", "sections": {"subgroups": {"factors": ["group"]}}}
    return {
        f"interaction found, {design}": run_analysis(frame, design=design, **keys).to_dict()["subgroups"]["group"][
            "interaction"
        ]["p"]
        < 0.05
        for design in ("cohort", "trial")  # a trial's covariate effects are shared
    }


def simulate_search(random):
    """Backward selection among eight correlated predictors; the shares are over those that it keeps."""
    x = 0.7 * random.normal(size=(400, 8)) + 0.7 * random.normal(size=(400, 1))
    truth = dict(zip("abcdefgh", [0.6, 0.3, 0.2, 0.2, 0, 0, 0, 0], strict=True))
    frame = pd.DataFrame(x.round(3), columns=list(truth)).assign(y=draw_events(random, x @ list(truth.values()) - 0.7))
    search = {"method": "backward"}
    kept = run_analysis(frame, sections={"selection": search}).to_dict()["selection"]["selected"]
    results = run_analysis(frame, predictors=kept, selected_from={**search, "predictors": list(truth)}).to_dict()
    reported, selected = results["all_candidates"]["coefficients"], results["coefficients"]
    return {
        "coverage, all candidates": np.mean([is_covered(reported[name], value) for name, value in truth.items()]),
        "coverage, selected model": np.mean([is_covered(selected[name], truth[name]) for name in kept]),
    }


def simulate_survey_risk(random):
    """15 strata of two units, which differ in a strong covariate."""
    unit = np.repeat(np.arange(30), 40)
    x, drug = random.normal(0, 0.6, 30)[unit] + random.normal(0, 0.8, 1200), random.integers(2, size=1200)
    y = draw_events(random, -1 + 1.5 * x + 0.5 * drug)
    frame = pd.DataFrame({"drug": drug, "x": x.round(3), "y": y, "stratum": unit // 2, "psu": unit % 2})
    keys = {"weights": "w", "sampling_strata": "stratum", "cluster": "psu", "sections": {"marginal": {}}}
    frame["w"] = random.lognormal(5, 0.4, 1200).round(1)
    risks = run_analysis(frame, predictors=["drug", "x"], **keys).to_dict()["marginal"]["drug=1"]
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)
    exposed, unexposed = (np.average(expit(-1 + 1.5 * nodes + shift), weights=weights) for shift in (0.5, 0))
    return {
        "coverage, risk": is_covered(risks["risk"], exposed),
        "coverage, difference": is_covered(risks["risk_difference"], exposed - unexposed),
    }


def simulate_rare_difference(random):
    """150 against 950 patients, with a risk of 2.5% in both."""
    frame = pd.DataFrame({"drug": 1 * (np.arange(1100) < 150), "y": 1 * (random.random(1100) < 0.025)})
    (effect,) = run_analysis(frame, exposure="drug", design="trial").to_dict()["exposure"]["adjusted"]
    return {"coverage, difference": is_covered(effect["risk_difference"], 0)}


def draw_sparse_level(random, count):
    """One patient in 40 has a level whose log odds are lower by 2, which separates many of the studies."""
    x, rare = random.normal(size=count), 1 * (np.arange(count) % 40 == 0)
    return pd.DataFrame({"rare": rare, "x": x.round(3)}), -1 - 2 * rare + 0.6 * x


def summarize_sparse_level(frame, **keys):
    results = run_analysis(frame, **keys).to_dict()
    return {
        "by Firth's method": results["method"] == "firth",
        "coverage, sparse level": is_covered(results["coefficients"]["rare=1"], -2),
        "coverage, other predictor": is_covered(results["coefficients"]["x"], 0.6),
    }


def simulate_separated_imputation(random):
    frame, log_odds = draw_sparse_level(random, 400)
    frame["y"] = draw_events(random, log_odds)
    return summarize_sparse_level(frame.assign(x=frame.x.mask(random.random(400) < 0.2)))


def simulate_separated_clusters(random):
    frame, log_odds = draw_sparse_level(random, 400)
    hospital = np.arange(400) // 20
    frame = frame.assign(hospital=hospital, y=draw_events(random, log_odds + random.normal(0, 0.7, 20)[hospital]))
    return summarize_sparse_level(frame, random_intercept="hospital")


def choose_cases(random, log_odds):
    """Return (sets × size,) one case in each set, by the conditional model. `log_odds` is (sets, size)."""
    noisy = log_odds + random.gumbel(size=log_odds.shape)
    return 1 * (noisy == noisy.max(axis=1, keepdims=True)).ravel()


def simulate_separated_pairs(random):
    """25 pairs, with an odds ratio of 7.4."""
    drug = random.integers(2, size=(25, 2))
    frame = pd.DataFrame({"drug": drug.ravel(), "pair": np.arange(50) // 2, "y": choose_cases(random, 2.0 * drug)})
    results = run_analysis(frame, strata="pair").to_dict()
    return {
        "by Firth's method": results["method"] == "firth",
        "coverage": is_covered(results["coefficients"]["drug=1"], 2),
    }


def simulate_imputed_sets(random):
    """200 sets of three, alike in the confounder, which is missing most often in exposed cases."""
    x = random.normal(size=(200, 1)) + random.normal(size=(200, 3))
    drug = 1 * (random.random(x.shape) < expit(0.5 * x))
    y = choose_cases(random, 0.7 * x)
    frame = pd.DataFrame({"drug": drug.ravel(), "x": x.ravel().round(3), "pair": np.arange(600) // 3, "y": y})
    frame.loc[random.random(600) < np.where(frame.drug & y, 0.4, 0.12), "x"] = np.nan
    rates = {}
    for missing in ("auto", "complete"):
        coefficients = run_analysis(frame, strata="pair", missing=missing).coefficients()
        rates[f"coverage, exposure, {missing}"] = is_covered(coefficients.loc["drug=1"], 0)
        rates[f"coverage, confounder, {missing}"] = is_covered(coefficients.loc["x"], 0.7)
    return rates


def simulate_two_eyes(random):
    """150 patients whose two eyes share an intercept of SD 2."""
    pair = np.arange(300) // 2
    diabetes, x = random.integers(2, size=150)[pair], random.normal(size=300)
    y = draw_events(random, -1 + diabetes + 0.5 * x + random.normal(0, 2, 150)[pair])
    frame = pd.DataFrame({"diabetes": diabetes, "x": x.round(3), "pair": pair, "y": y})
    results = run_analysis(frame, random_intercept="pair").to_dict()
    return {
        "called nearly separated": any(finding["code"] == "near_separation" for finding in results["findings"]),
        "coverage": is_covered(results["coefficients"]["diabetes=1"], 1),
    }


def simulate_undeclared_centres(random, sd, confounding):
    """12 centres of 80 whose log odds have the SD `sd`. The exposure does nothing, beside three other predictors."""
    hospital, intercepts = np.repeat(np.arange(12), 80), random.normal(0, sd, 12)
    frame = pd.DataFrame(random.normal(size=(960, 3)).round(3), columns=list("abc"))
    frame = frame.assign(drug=draw_events(random, confounding * intercepts[hospital]), hospital=hospital)
    frame["y"] = draw_events(random, -1 + 0.5 * frame.a + intercepts[hospital])
    try:
        return {"asked": False, "wrong and not asked": not is_coefficient_covered(frame, "drug=1", 0)}
    except InputError as error:
        if error.code != "undeclared_groups":
            raise
        return {"asked": True, "wrong and not asked": False}


def simulate_positivity(random, is_violated):
    """300 patients, of whom 30% are exposed, in six levels of falling size. In a violation the third has none."""
    level = random.choice(6, 300, p=[0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
    drug = 1 * (random.random(300) < 0.3) * ~(is_violated & (level == 2))
    frame = pd.DataFrame({"drug": drug, "stage": np.array(list("ABCDEF"))[level], "y": random.integers(2, size=300)})
    return {"finding": any(finding.code == "positivity" for finding in run_analysis(frame, exposure="drug").findings)}


def simulate_clustered_test_set(random, miscalibration):
    """A model from 200 centres is tested in 20 more, whose log odds are higher by `miscalibration`."""
    hospital, x = np.arange(6600) // 30, random.normal(size=6600)
    is_later = hospital >= 200
    y = draw_events(random, -1 + x + random.normal(0, 0.7, 220)[hospital] + miscalibration * is_later)
    frame = pd.DataFrame({"x": x.round(3), "hospital": hospital, "group": 1 * is_later, "y": y})
    keys = {"cluster": "hospital", "validation_rows": {"column": "group", "values": [1]}}
    external = run_analysis(frame, **keys).to_dict()["external"]
    return {
        "called poorly calibrated": external["calibration_p"] < 0.05,
        "intercept's interval holds 0": external["intercept_low"] <= 0 <= external["intercept_high"],
    }


SCENARIOS = {
    "missing": [simulate_missing_confounder],
    "trial": [partial(simulate_trial_covariate, effect=effect) for effect in (0, -0.5)],
    "shape": [
        partial(simulate_confounder_shape, curvature=curvature, effect=effect)
        for curvature, effect in ((0.5, 0), (0, 0), (0, 0.4))
    ],
    "means": [
        partial(simulate_cluster_means, count=count, size=size, predictor_count=predictor_count)
        for count, size, predictor_count in ((60, 15, 1), (20, 40, 1), (8, 80, 8), (5, 80, 6), (3, 150, 4))
    ],
    "trait": [partial(simulate_cluster_trait, count=count) for count in (6, 12, 40)],
    "dispersion": [partial(simulate_dispersion, sd=sd) for sd in (0, 0.25, 0.6)],
    "subgroups": [partial(simulate_subgroups, interaction=interaction) for interaction in (0, 0.7)],
    "search": [simulate_search],
    "risks": [simulate_survey_risk, simulate_rare_difference],
    "firth": [simulate_separated_imputation, simulate_separated_clusters, simulate_separated_pairs, simulate_two_eyes],
    "matched": [simulate_imputed_sets],
    "centres": [
        partial(simulate_undeclared_centres, sd=sd, confounding=confounding)
        for sd, confounding in ((0, 0), (0.5, 0), (0.7, 1.5))
    ],
    "external": [partial(simulate_clustered_test_set, miscalibration=shift) for shift in (0, 0.8)],
    "positivity": [partial(simulate_positivity, is_violated=is_violated) for is_violated in (False, True)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("scenarios", nargs="*", choices=list(SCENARIOS))
    options = parser.parse_args()
    for simulate in (simulate for name in options.scenarios or SCENARIOS for simulate in SCENARIOS[name]):
        start, outcomes, refusals = time.perf_counter(), [], 0
        for index in range(options.studies):
            try:
                outcomes.append(simulate(np.random.default_rng([SEED, index])))
            except InputError:
                refusals += 1
        rates = "; ".join(f"{label} {100 * rate:.1f}%" for label, rate in pd.DataFrame(outcomes).mean().items())
        name = f"{getattr(simulate, 'func', simulate).__name__} {getattr(simulate, 'keywords', '')}"
        print(f"| {name} | {rates} | {refusals} refused | {time.perf_counter() - start:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
