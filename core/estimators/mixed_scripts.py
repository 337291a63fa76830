"""The lines of reproduce.R and reproduce.py that fit a random intercept."""

from collections.abc import Iterator, Sequence

from ..data.steps.writer import Writer
from .fit import Fit
from .glm import R_NO_PROFILE

R_FIT = """fit <- lme4::glmer(cbind(events, trials - events) ~ {terms} + (1 | {clusters}), d, binomial, nAGQ = 25,
  control = lme4::glmerControl("bobyqa"))
b <- lme4::fixef(fit)
se <- sqrt(diag(as.matrix(vcov(fit))))
cat("SD of the intercepts:", lme4::getME(fit, "theta"), "\\n")"""
PYTHON_FIT = """\
# The likelihood by adaptive Gauss-Hermite quadrature. The last parameter is the SD of the intercepts.
import scipy.optimize
import scipy.special
from statsmodels.tools.numdiff import approx_hess

nodes, node_weights = np.polynomial.hermite_e.hermegauss(25)


def deviance(parameters):
    eta, sd, z = X.to_numpy() @ parameters[:-1], parameters[-1], np.zeros(clusters.max() + 1)
    for _ in range(25):
        p = scipy.special.expit(eta + sd * z[clusters])
        curvature = 1 + sd**2 * np.bincount(clusters, trials * p * (1 - p))
        z += np.clip((sd * np.bincount(clusters, events - trials * p) - z) / curvature, -0.5, 0.5)
    logs = []
    for node, weight in zip(nodes, node_weights):
        at = z + node / np.sqrt(curvature)
        shifted = eta + sd * at[clusters]
        own = np.bincount(clusters, events * shifted - trials * np.logaddexp(0, shifted))
        logs.append(own + (node**2 - at**2 - np.log(2 * np.pi * curvature)) / 2 + np.log(weight))
    penalty = np.linalg.slogdet(X.T.to_numpy() * trials * stats.logistic.pdf(eta) @ X.to_numpy())[1] if firth else 0
    return -2 * scipy.special.logsumexp(logs, axis=0).sum() - penalty


start = sm.GLM((events + firth / 2) / (trials + firth), X, sm.families.Binomial(), var_weights=trials).fit().params
best = scipy.optimize.minimize(deviance, [*start, 0.5], method="BFGS", jac="3-point", tol=1e-7).x
se = np.sqrt(np.diag(np.linalg.inv(approx_hess(best, deviance) / 2))[:-1])
print(f"SD of the intercepts: {abs(best[-1]):.4f}")"""

R_LIMITS = """\
# A column that is constant within clusters has a t distribution, and a larger standard error.
cluster_df <- {df}
inflation <- ifelse(cluster_df > 0, length(unique({clusters})) / cluster_df, 1)
margin <- qt((1 + {level}) / 2, ifelse(cluster_df > 0, cluster_df, Inf)) * se * sqrt(inflation)
found <- cbind(b, b - margin, b + margin)"""
PYTHON_LIMITS = """\
# A column that is constant within clusters has a t distribution, and a larger standard error.
cluster_df = np.array({df})
inflation = np.where(cluster_df > 0, (clusters.max() + 1) / np.maximum(cluster_df, 1), 1)
margin = stats.t.ppf((1 + level) / 2, np.where(cluster_df > 0, cluster_df, np.inf)) * se * np.sqrt(inflation)
found = pd.DataFrame(best[:-1, None] + np.outer(margin, [0, -1, 1]), X.columns).div(scale, axis=0)"""
R_PENALIZED_FIT = """\
# lme4's deviance with Firth's penalty on the coefficients. The first parameter is the SD of the intercepts.
x <- model.matrix(~ {terms}, d)
size <- apply(abs(x), 2, max)
d$scaled <- sweep(x, 2, size, "/")
deviance <- suppressWarnings(lme4::glmer(cbind(events, trials - events) ~ 0 + scaled + (1 | {clusters}), d, binomial,
  nAGQ = 25, devFunOnly = TRUE, control = lme4::glmerControl(nAGQ0initStep = FALSE, tolPwrss = 1e-11)))
penalised <- function(parameters) {{
  weights <- d$trials * dlogis(drop(d$scaled %*% parameters[-1]))
  deviance(c(abs(parameters[1]), parameters[-1])) - c(determinant(crossprod(d$scaled * sqrt(weights)))$modulus)
}}
best <- optim(c(0.5, 0 * size), penalised, method = "BFGS", control = list(reltol = 1e-14, maxit = 1000))$par
found <- cbind(best[-1] / size, NA, NA)
message("Not reproduced: the intervals.")
cat("SD of the intercepts:", abs(best[1]), "\\n")"""


def write_mixed_script(fit: Fit, writer: Writer, terms: str, name: str, cluster_df: Sequence[int]) -> Iterator[str]:
    """Yield the lines that reproduce `fit`, whose clusters are the column `name`.

    cluster_df: for each coefficient, the degrees of freedom between clusters, or 0 if its column varies within them.
    """
    df = writer.language.vector(cluster_df)
    if writer.language.is_r:
        yield (R_PENALIZED_FIT if fit.is_penalised else R_FIT).format(terms=terms, clusters=writer.names[name])
        if not fit.is_penalised:
            yield R_LIMITS.format(df=df, clusters=writer.column(name), level=fit.level)
            yield from [R_NO_PROFILE] if fit.intervals == "profile" else []
        return
    yield f"clusters, level, firth = pd.factorize({writer.column(name)})[0], {fit.level}, {fit.is_penalised}"
    yield PYTHON_FIT
    if fit.is_penalised or fit.intervals == "profile":
        yield "print('Not reproduced: the intervals.')\nfound = (best[:-1] / scale).to_frame()"
    else:
        yield PYTHON_LIMITS.format(df=df)
