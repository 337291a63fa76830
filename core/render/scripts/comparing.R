describe <- function(title, x, group) {
  cat("\n", title, "\n", sep = "")
  if (!is.numeric(x)) return(print(addmargins(table(x, group, useNA = "ifany", dnn = NULL), 2)))
  print(sapply(c(split(x, group), list(All = x)), function(own) c(
    quantile(own, c(0.5, 0.25, 0.75), na.rm = TRUE), mean = mean(own, na.rm = TRUE), SD = sd(own, na.rm = TRUE))))
}
# The covariance of the estimates b, as the inverse of the expected information.
covariance <- function(rows, b) {
  x <- columns(rows)
  eta <- drop(x %*% b)
  weights <- rows$trials * link$mu.eta(eta)^2 / link$variance(link$linkinv(eta))
  solve(crossprod(x * sqrt(weights)), tol = 0)
}
# Firth's slopes with the intercept fitted again by maximum likelihood, which give the risks.
refit_intercept <- function(rows) {
  shift <- glm.fit(matrix(1, nrow(rows)), rows$events / rows$trials, rows$trials, offset = drop(columns(rows) %*% b), family = link)
  b + c(shift$coefficients, 0 * b[-1])
}
# A function of some estimates whose covariance is S, with its limits by the delta method.
report <- function(name, value, slope, back, limits, S = V, df = Inf) {
  cat(sprintf("  %s %.4f", name, back(value)))
  if (limits) {
    se <- sqrt(drop(slope %*% S %*% slope))
    margin <- qt((1 + level) / 2, df) * se
    cat(sprintf(" (%.4f to %.4f), p = %.4f", back(value - margin), back(value + margin), 2 * pt(-abs(value / se), df)))
  }
  cat("\n")
}
# The MOVER limits of risk[1] - risk[2], from each risk's Wilson limits. S is the covariance of the two risks.
compute_mover_limits <- function(risk, S) {
  z2 <- qnorm((1 + level) / 2)^2
  ratio <- z2 * diag(S) / (risk * (1 - risk))
  margin <- sqrt(z2 * diag(S) + ratio^2 / 4)
  below <- risk - (risk + ratio / 2 - margin) / (1 + ratio)
  above <- (risk + ratio / 2 + margin) / (1 + ratio) - risk
  combine <- function(a, b) sqrt(a^2 + b^2 - 2 * cov2cor(S)[1, 2] * a * b)
  risk[1] - risk[2] + c(-combine(below[1], above[2]), combine(above[1], below[2]))
}
# The same patients with one setting of the predictors, against another. Each of `odds` and `risks` is 0 for nothing,
# 1 for the estimate, and 2 for its limits too.
contrast <- function(label, rows, one, other, odds, risks) {
  cat(label, "\n", sep = "")
  x <- lapply(list(one, other), function(setting) columns(modifyList(rows, setting)))
  slope <- (x[[1]] - x[[2]])[1, ]
  is_logit <- link$link == "logit"
  if (odds) report(if (is_logit) "odds ratio" else "coefficient", sum(slope * b), slope, if (is_logit) exp else c, odds > 1)
  if (!risks) return(invisible())
  share <- rows$trials / sum(rows$trials)
  p <- do.call(cbind, lapply(x, function(own) link$linkinv(own %*% risk_b)))
  risk <- colSums(share * p)
  slopes <- do.call(cbind, lapply(x, function(own) colSums(share * link$mu.eta(drop(own %*% risk_b)) * own)))
  sampling <- crossprod(sweep(p, 2, risk) * sqrt(share)) / sum(rows$trials)  # of the covariates
  S <- if (risks > 1) t(slopes) %*% covariance(analysed, risk_b) %*% slopes + sampling
  report("risk ratio", log(risk[1] / risk[2]), c(1, -1) / risk, exp, risks > 1, S)
  cat(sprintf("  risk difference %.4f", risk[1] - risk[2]))
  if (risks > 1) {
    limits <- compute_mover_limits(risk, S)
    cat(sprintf(" (%.4f to %.4f)", limits[1], limits[2]))
  }
  cat("\n")
}
interaction_test <- function(rows, dropped) {
  deviance <- function(x) glm.fit(x, rows$events / rows$trials, rows$trials, family = link)$deviance
  gain <- deviance(columns(rows)[, -dropped, drop = FALSE]) - deviance(columns(rows))
  cat(sprintf("p for interaction = %.4f\n", pchisq(gain, length(dropped), lower.tail = FALSE)))
}
# The weighted risks, with limits from the stacked estimating equations.
propensity <- function(rows, exposure, others, kind, by_group) {
  x <- columns(rows)[, others, drop = FALSE]
  z <- columns(rows)[, exposure]
  e <- glm.fit(x, z, rows$trials, family = binomial(), control = list(epsilon = 1e-12))$fitted.values
  w <- cbind(z, 1 - z) * if (kind == "overlap") cbind(1 - e, e) else cbind(1 / e, 1 / (1 - e))
  slopes <- cbind(-z, 1 - z) * if (kind == "overlap") e * (1 - e) else cbind((1 - e) / e, e / (1 - e))
  totals <- colSums(w * rows$trials)
  risk <- colSums(w * rows$events) / totals
  gaps <- slopes * (rows$events - outer(rows$trials, risk))
  through <- (z - e) * x %*% solve(crossprod(x * sqrt(rows$trials * e * (1 - e))), crossprod(x, gaps), tol = 0)
  part <- function(y) t((t(w) * (y - risk) + t(through)) / totals)
  others <- rows$trials - rows$events
  df <- if (by_group) nrow(x) - ncol(x) - 1 else Inf
  S <- if (by_group) crossprod(part(1) * rows$events + part(0) * others) * nrow(x) / df else
    crossprod(part(1) * sqrt(rows$events)) + crossprod(part(0) * sqrt(others))
  cat("With", kind, "weights\n")
  report("odds ratio", -diff(qlogis(risk)), c(1, -1) / (risk * (1 - risk)), exp, TRUE, S, df)
  report("risk ratio", -diff(log(risk)), c(1, -1) / risk, exp, TRUE, S, df)
  report("risk difference", -diff(risk), c(1, -1), c, TRUE, S, df)
}
