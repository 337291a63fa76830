"""Centres, surveys, and a whole study's models, beside their peers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

import core

from .peers import Result, first
from .tools import SEED, analysis_of, in_r, registry, saved, seconds


def _clustered(rows: int, clusters: int) -> pd.DataFrame:
    table, random = registry(rows, 10, plain=True), np.random.default_rng(SEED + 1)
    centre = np.arange(rows) % clusters
    log_odds = -1 + (table.x0 - 150) / 20 + random.normal(0, 0.8, clusters)[centre]
    numbers = table.select_dtypes(float)  # lme4 is slow and warns unless they are scaled
    table[numbers.columns] = ((numbers - numbers.mean()) / numbers.std()).round(3)
    return table.assign(y=1 * (random.random(rows) < expit(log_odds)), centre=centre)


def random_intercepts() -> Iterator[Result]:
    formula = "y ~ . - centre + (1 | centre)"
    peers = {"glmmTMB": "glmmTMB(f, d, binomial)", "lme4": "glmer(f, d, binomial)"}
    for rows, clusters in ((5000, 40), (10_000, 5000)):
        table = _clustered(rows, clusters)
        keys = analysis_of(table.drop(columns="centre"), random_intercept="centre", cluster_means=False)
        ours = seconds(lambda table=table, keys=keys: core.analyse(table, keys).coefficients())
        for peer, call in peers.items():
            code = f"f <- formula(terms({formula}, data = d, simplify = TRUE)); cat(seconds(function() {call}))"
            theirs = first(in_r(peer, saved(table, "centres")[0], code))
            yield Result(f"Random intercept, {rows:,} × 10 in {clusters:,} clusters", ours, peer, theirs, 20)


def defaults() -> Iterator[Result]:
    """The defaults that add work to a fit, beside the same model written out in R."""
    table = _clustered(5000, 40)
    data, names = saved(table, "centres")[0], list(table.columns[1:-1])
    keys = analysis_of(table.drop(columns="centre"))
    code = (
        "x <- model.matrix(y ~ . - centre, d)[, -1]; m <- apply(x, 2, ave, d$centre); "
        "cat(seconds(function() glmer(y ~ x + m + (1 | centre), d, binomial), 1))"
    )
    ours = seconds(lambda: core.analyse(table, keys, random_intercept="centre").coefficients())
    yield Result("Random intercept with cluster means, 5,000 × 10", ours, "lme4", first(in_r("lme4", data, code)), 20)

    keys |= {"exposure": names[-1], "undeclared_groups": "ignore"}
    code = (
        "x <- names(d)[2:11]; is_curved <- sapply(d[x], function(v) length(unique(v)) > 9) & x != x[10]; "
        "f <- reformulate(ifelse(is_curved, sprintf('rcs(%s, 4)', x), x), 'y'); cat(seconds(function() lrm(f, d)))"
    )
    ours = seconds(lambda: core.analyse(table, keys).coefficients())
    yield Result("An exposure with confounder splines, 5,000 × 10", ours, "rms::lrm", first(in_r("rms", data, code)), 2)

    table = table.assign(centre=np.arange(len(table)) // 125)
    ours = seconds(lambda: core.analyse(table, keys, undeclared_groups="ask").coefficients())
    yield Result("The same, with 40 undeclared centres to check", ours, "the 0.25 s budget", 0.25, 1)

    table = registry(300, 6, missing=0.1)
    table["rare"] = table.y * (np.arange(len(table)) % 4 == 0)
    ours = seconds(lambda: core.analyse(table, analysis_of(table)).coefficients(), 3)
    yield Result("Firth with imputation and profile intervals, 300 × 7", ours, "the 1 s budget", 1, 1)


def matched_sets() -> Iterator[Result]:
    for rows, size in ((10_000, 4), (2000, 100)):
        table = registry(rows, 8, plain=True)
        keys = analysis_of(table, strata="set")
        table["set"] = np.arange(rows) // size
        code = "cat(seconds(function() clogit(reformulate(c(names(d)[2:9], 'strata(set)'), 'y'), d)))"
        ours = seconds(lambda table=table, keys=keys: core.analyse(table, keys).coefficients())
        theirs = first(in_r("survival", saved(table, "sets")[0], code))
        yield Result(f"Matched sets of {size}, {rows:,} × 8", ours, "survival::clogit", theirs, 2)


def surveys() -> Iterator[Result]:
    for rows in (5000, 100_000):
        table = registry(rows, 12)
        keys = analysis_of(table, weights="w", sampling_strata="stratum", cluster="psu")
        weights = np.random.default_rng(SEED).lognormal(9, 0.6, rows).round(1)
        table = table.assign(w=weights, stratum=np.arange(rows) % 15, psu=np.arange(rows) % 2)
        code = (
            "cat(seconds(function() svyglm(reformulate(names(d)[2:13], 'y'), family = quasibinomial, "
            "svydesign(~psu, strata = ~stratum, weights = ~w, nest = TRUE, data = d))))"
        )
        ours = seconds(lambda table=table, keys=keys: core.analyse(table, keys).coefficients())
        yield Result(
            f"Survey, {rows:,} × 12", ours, "svyglm", first(in_r("survey", saved(table, "survey")[0], code)), 3
        )


def whole_study() -> Iterator[Result]:
    table, random = registry(10_000, 12), np.random.default_rng(SEED)
    names = list(table.columns[1:])
    outcomes = {f"y{at}": random.permutation(table.y) for at in range(3)}
    factors = {f"g{at}": random.choice(["one", "two", "three"], len(table)) for at in range(10)}
    keys = analysis_of(
        table,
        question="exposure",
        exposure="x3",
        models=[{"name": f"Model {at}", "predictors": names[: 4 * at]} for at in (1, 2)],
        outcomes=list(outcomes),
        sections={"subgroups": {"factors": list(factors)}},
    )
    table = table.assign(**outcomes, **factors)
    ours = seconds(lambda: core.analyse(table, keys).to_dict(), 3)
    yield Result("3 models × 4 outcomes and 10 subgroups, 10,000 rows", ours, "the 1 s budget", 1, 1)


JOBS = [random_intercepts, defaults, matched_sets, surveys, whole_study]
