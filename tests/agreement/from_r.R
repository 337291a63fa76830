# Writes from_r.json: what R gives for analyses of the examples. Run it from the project's root.
# A case whose package is not installed keeps the values that it has.
library(jsonlite)
library(MASS)
target <- "tests/agreement/from_r.json"
cases <- if (file.exists(target)) read_json(target) else list()
load_example <- function(name) read.csv(sprintf("sample_data/%s.csv", name), stringsAsFactors = TRUE, na.strings = "")
exact <- glm.control(1e-14, 200)

add <- function(title, package, example, changes, expect, tolerance = 1e-5) {
  if (!requireNamespace(package, quietly = TRUE)) return(invisible())
  peer <- paste(package, packageVersion(package))
  cases[[title]] <<- list(peer = peer, example = example, changes = changes, tolerance = tolerance, expect = expect)
}
none <- structure(list(), names = character())
named <- function(r_names) gsub("(noplan|riskfac|antibio|race|smoke|ht|ui|NV|spontaneous|induced|sex|hypertension)([A-Z])", "\\1=\\2", sub("(Intercept)", "(intercept)", r_names, fixed = TRUE))
by_name <- function(...) { d <- data.frame(...); setNames(lapply(seq_len(nrow(d)), function(i) as.list(d[i, , drop = FALSE])), named(rownames(d))) }
wald <- function(b, v, df = Inf) { se <- sqrt(diag(v)); by_name(estimate = b, se = se, p = 2 * pt(-abs(b / se), df), low = b - qt(0.975, df) * se, high = b + qt(0.975, df) * se) }

births <- transform(load_example("birthwt"), age = age / 5, lwt = lwt / 10, race = relevel(race, "White"), y = 1 * (low == "Yes"))
usual <- y ~ age + lwt + race + smoke + ht + ui
sections <- subset(load_example("caesarean"), total > 0)
counts <- cbind(infection, total - infection) ~ noplan + riskfac + antibio
bypass <- transform(load_example("bypass_simulated"), age = age / 10, y = 1 * (fibrillation == "Yes"))
few <- c("age", "sex", "hypertension")

for (link in c("logit", "probit", "cloglog")) {
  f <- glm(usual, binomial(link), births, control = exact)
  add(paste("Patient rows,", link), "stats", "birthwt", list(link = link, sections = list(residuals = none)), list(
    coefficients = wald(coef(f), vcov(f)), fit = list(deviance = deviance(f), aic = AIC(f), bic = BIC(f), g = f$null.deviance - deviance(f)),
    residuals = list(fitted = unname(fitted(f)), deviance = unname(resid(f)), pearson = unname(resid(f, "pearson")), leverage = unname(hatvalues(f)), cook = unname(cooks.distance(f)))))
}
f <- glm(counts, binomial, sections, control = exact)
add("Grouped counts", "stats", "caesarean", none, list(coefficients = wald(coef(f), vcov(f)), fit = list(deviance = deviance(f), pearson = sum(resid(f, "pearson")^2), df = f$df.residual)))
f <- glm(counts, quasibinomial, sections, control = exact)
add("Quasi-binomial", "stats", "caesarean", list(dispersion = "quasi"), list(coefficients = wald(coef(f), vcov(f), f$df.residual)))
f <- glm(update(usual, . ~ . + age:smoke + race:smoke), binomial, births, control = exact)
add("Interactions", "stats", "birthwt", list(interactions = list(c("age", "smoke"), c("race", "smoke"))), list(coefficients = wald(coef(f), vcov(f))))

f <- glm(usual, binomial, births, control = exact)
limits <- suppressMessages(confint(profile(f, del = 0.02, maxsteps = 400)))
add("Profile intervals", "MASS", "birthwt", list(intervals = "profile"), list(coefficients = by_name(low = limits[, 1], high = limits[, 2])), 1e-4)
dropped <- drop1(f, test = "LRT")[-1, ]
add("Term tests and GVIF", "car", "birthwt", list(sections = list(terms = none)), list(terms = by_name(lr = dropped$LRT, p = dropped$`Pr(>Chi)`, gvif = car::vif(f)[, 1])))
alone <- lapply(attr(terms(usual), "term.labels"), function(term) { g <- glm(reformulate(term, "y"), binomial, births, control = exact); wald(coef(g), vcov(g))[-1] })
add("Crude odds ratios", "stats", "birthwt", list(sections = list(crude = none)), list(crude = do.call(c, alone)))
standardised <- function(level) { x <- model.matrix(usual, transform(births, smoke = factor(level, c("No", "Yes")))); p <- c(plogis(x %*% coef(f))); list(p = p, risk = mean(p), slope = colMeans(x * p * (1 - p))) }
a <- standardised("Yes"); b <- standardised("No")
# The covariance is the delta method's plus that of the patients' risks. Each risk has Wilson's limits, and the difference MOVER's.
n <- nrow(births); z <- qnorm(0.975); slopes <- rbind(a$slope, b$slope); risks <- c(a$risk, b$risk)
v <- slopes %*% vcov(f) %*% t(slopes) + cov(cbind(a$p, b$p)) * (n - 1) / n^2
wilson <- sapply(1:2, function(i) { size <- risks[i] * (1 - risks[i]) / v[i, i]; prop.test(risks[i] * size, size, correct = FALSE)$conf.int - risks[i] })
combine_margins <- function(first, second) sqrt(first^2 + second^2 - 2 * cov2cor(v)[1, 2] * abs(first * second))
log_margin <- z * sqrt(c((c(1, -1) / risks) %*% v %*% (c(1, -1) / risks)))
add("Standardised risks", "stats", "birthwt", list(sections = list(marginal = none)), list(marginal = list(`smoke=Yes` = list(
  risk_difference = as.list(a$risk - b$risk + c(estimate = 0, low = -combine_margins(wilson[1, 1], wilson[2, 2]), high = combine_margins(wilson[2, 1], wilson[1, 2]))),
  risk_ratio = as.list(a$risk / b$risk * exp(c(estimate = 0, low = -log_margin, high = log_margin)))))))
for (direction in c("backward", "forward")) {
  s <- step(if (direction == "forward") glm(y ~ 1, binomial, births) else f, usual, direction = direction, k = log(189), trace = 0)
  add(paste("Selection,", direction), "stats", "birthwt", list(sections = list(selection = list(method = direction, criterion = "bic"))), list(selection = list(value = BIC(s))))
}
add("AUC and DeLong interval", "pROC", "birthwt", list(sections = list(performance = none)),
  list(performance = as.list(setNames(c(pROC::ci.auc(births$y, fitted(f), quiet = TRUE)), c("auc_low", "auc", "auc_high")))))
add("Bootstrap validation", "rms", "birthwt", list(sections = list(validation = list(resamples = 4000))), {
  set.seed(1); v <- rms::validate(rms::lrm(usual, births, x = TRUE, y = TRUE), B = 4000)[, "index.corrected"]
  list(validation = list(auc = 0.5 + v[["Dxy"]] / 2, brier = v[["B"]], slope = v[["Slope"]])) }, 0.03)
add("Table 1, medians", "stats", "birthwt", list(sections = list(table_one = list(p_values = TRUE))), list(table_one = list(predictors = list(
  lwt = list(p = wilcox.test(lwt ~ y, births, exact = FALSE, correct = FALSE)$p.value, summary = unname(lapply(c(list(births$lwt), split(births$lwt, births$y)), function(x) 10 * unname(quantile(x, c(0.5, 0.25, 0.75)))))),
  race = list(p = chisq.test(births$race, births$y)$p.value), ht = list(p = fisher.test(births$ht, births$y)$p.value)))))
add("Table 1, means", "stats", "birthwt", list(sections = list(table_one = list(p_values = TRUE, summary = "mean", by = "race"))), list(table_one = list(predictors = list(lwt = list(p = oneway.test(lwt ~ race, births)$p.value)))))

add("Spline", "Hmisc", "bypass_simulated", list(predictors = few, columns = list(age = list(knots = 4)), sections = list(terms = none)), {
  basis <- Hmisc::rcspline.eval(bypass$age, quantile(bypass$age, c(0.05, 0.35, 0.65, 0.95)), inclx = TRUE)
  g <- glm(y ~ basis + sex + hypertension, binomial, bypass, control = exact)
  list(coefficients = list(`age'` = list(estimate = coef(g)[[3]])), terms = list(age = list(nonlinear = list(lr = deviance(glm(y ~ age + sex + hypertension, binomial, bypass)) - deviance(g))))) })
# CR2 of the weighted least-squares step that ends the fit.
cr2 <- function(f, clusters) {
  x <- sqrt(f$weights) * model.matrix(f); step <- lm(I(x %*% coef(f) + resid(f, "pearson")) ~ 0 + x)
  list(step = step, v = clubSandwich::vcovCR(step, clusters, "CR2"))
}
# Imbens and Kolesar's df of one contrast, or the Wishart df of several (one per row), from dense rows x rows matrices.
compute_dense_df <- function(f, clusters, contrasts) {
  x <- sqrt(f$weights) * model.matrix(f); e <- resid(f, "pearson"); identity <- diag(nrow(x))
  same_cluster <- outer(clusters, clusters, "==") - identity
  omega <- identity + max(0, sum(outer(e, e) * same_cluster) / sum(same_cluster)) * same_cluster
  bread <- solve(crossprod(x)); annihilator <- identity - x %*% bread %*% t(x)
  compute_g <- function(contrast) sapply(split(seq_along(clusters), clusters), function(rows) {
    block <- eigen(annihilator[rows, rows, drop = FALSE], symmetric = TRUE)
    annihilator[, rows, drop = FALSE] %*% block$vectors %*% (t(block$vectors) / sqrt(block$values)) %*% x[rows, , drop = FALSE] %*% bread %*% contrast })
  compute_a <- function(left, right) t(compute_g(left)) %*% omega %*% compute_g(right)
  q <- nrow(contrasts <- rbind(contrasts))
  if (q == 1) { values <- eigen(compute_a(contrasts[1, ], contrasts[1, ]), symmetric = TRUE)$values; return(sum(values)^2 / sum(values^2)) }
  map_pairs <- function(fun) outer(1:q, 1:q, Vectorize(function(i, j) fun(contrasts[i, ], contrasts[j, ])))
  contrasts <- solve(t(chol(map_pairs(function(u, v) sum(diag(compute_a(u, v)))))), contrasts)
  q * (q + 1) / sum(map_pairs(function(u, v) sum(compute_a(u, u) * compute_a(v, v)) + sum(compute_a(u, v) * compute_a(v, u))))
}
add("Clustered rows", "clubSandwich", "bypass_simulated", list(predictors = few, cluster = "centre", link = "probit"), {
  f <- glm(y ~ age + sex + hypertension, binomial("probit"), bypass, control = exact); r <- cr2(f, bypass$centre)
  list(coefficients = wald(coef(f), as.matrix(r$v), apply(diag(4), 1, compute_dense_df, f = f, clusters = bypass$centre))) })
compute_term_p <- function(f, v, clusters, columns) {
  b <- coef(f)[columns]; q <- length(b); df <- compute_dense_df(f, clusters, diag(ncol(v))[columns, ])
  pf(c(b %*% solve(v[columns, columns], b)) * (df - q + 1) / (df * q), q, df - q + 1, lower.tail = FALSE)
}
compute_risk <- function(f, v, clusters, x) {
  margin <- qt(0.975, compute_dense_df(f, clusters, x)) * sqrt(c(x %*% v %*% x))
  as.list(plogis(sum(x * coef(f)) + c(risk = 0, low = -margin, high = margin)))
}
mother <- list(age = 25, lwt = 120, race = "Black", smoke = "Yes", ht = "No", ui = "No")
add("Clustered rows: a term, a risk", "clubSandwich", "birthwt", list(cluster = "age", sections = list(terms = none, predictions = list(at = list(mother)))), {
  f <- glm(usual, binomial, births, control = exact); v <- as.matrix(cr2(f, births$age)$v)
  list(terms = list(race = list(p = compute_term_p(f, v, births$age, 4:5))),
    predictions = list(compute_risk(f, v, births$age, c(1, 25 / 5, 120 / 10, 1, 0, 1, 0, 0)))) })
add("Clustered rows: a spline, a risk", "clubSandwich", "bypass_simulated", list(predictors = few, cluster = "centre", columns = list(age = list(knots = 4)),
  sections = list(terms = none, predictions = list(at = list(list(age = 70, sex = "Male", hypertension = "No"))))), {
  knots <- quantile(bypass$age, c(0.05, 0.35, 0.65, 0.95))
  f <- glm(y ~ splines::ns(age, knots = knots[2:3], Boundary.knots = knots[c(1, 4)]) + sex + hypertension, binomial, bypass, control = exact); v <- as.matrix(cr2(f, bypass$centre)$v)
  list(terms = list(age = list(p = compute_term_p(f, v, bypass$centre, 2:4))),
    predictions = list(compute_risk(f, v, bypass$centre, c(1, splines::ns(7, knots = knots[2:3], Boundary.knots = knots[c(1, 4)]), 1, 0)))) })
library(survival)
matched <- transform(load_example("infert"), y = 1 * (case == "Yes"))
for (sets in c("stratum", "education")) {
  f <- clogit(reformulate(c("spontaneous", "induced", sprintf("strata(%s)", sets)), "y"), matched, control = coxph.control(1e-11, toler.chol = 1e-13))
  add(paste("Matched sets,", if (sets == "stratum") "one case each" else "many cases each"), "survival", "infert", list(strata = sets), list(coefficients = wald(coef(f), vcov(f)), fit = list(log_likelihood = f$loglik[2], null_log_likelihood = f$loglik[1])))
}
womb <- transform(load_example("endometrial"), y = 1 * (HG == "High"))
add("Firth with profile intervals", "logistf", "endometrial", none, {
  f <- logistf::logistf(y ~ NV + PI + EH, womb, control = logistf::logistf.control(500, xconv = 1e-10, gconv = 1e-10), plcontrol = logistf::logistpl.control(500, xconv = 1e-9, lconv = 1e-9))
  list(coefficients = by_name(estimate = coef(f), low = f$ci.lower, high = f$ci.upper, p = f$prob)) }, 1e-4)
add("Firth, probit", "brglm2", "endometrial", list(link = "probit"), {
  f <- glm(y ~ NV + PI + EH, binomial("probit"), womb, method = brglm2::brglmFit, type = "MPL_Jeffreys", epsilon = 1e-12, maxit = 1000)
  list(coefficients = by_name(estimate = coef(f))) })
add("Multiple imputation", "mice", "pima", list(imputations = 200), {
  d <- transform(read.csv("sample_data/pima.csv", stringsAsFactors = TRUE), glu = glu / 10, bmi = bmi / 5)
  s <- summary(mice::pool(with(mice::mice(d, 200, printFlag = FALSE, seed = 1), glm(type ~ npreg + glu + bp + skin + bmi + ped + age, binomial))))
  list(coefficients = by_name(estimate = s$estimate, se = s$std.error, row.names = as.character(s$term))[c("npreg", "glu", "bmi", "ped")]) }, 0.08)
write_json(cases, target, auto_unbox = TRUE, digits = I(10))
