answer <- function(request) {
  library(survival)
  fit <- with(request, coxph(Surv(time, event) ~ design + strata(judge), weights = weight, ties = "breslow",
                             robust = FALSE, control = coxph.control(eps = 1e-11, iter.max = 100)))
  # A case weight also scales the risk set, which lowers each event's term by its log.
  shift <- with(request, sum((weight * log(weight))[event]))
  list(llf = fit$loglik[2] + shift, coefficients = coef(fit), errors = sqrt(diag(vcov(fit))))
}
