answer <- function(request) {
  found <- list()
  if (!is.null(request$sample)) {
    found$log_p <- log(apply(request$sample, 1, Rankcluster::probability, mu = request$center, pi = request$p))
  }
  if (!is.null(request$ranks)) {
    fit <- Rankcluster::rankclust(request$ranks, m = request$sizes, K = request$k)
    if (!fit@convergence) stop("rankclust did not converge")
    fit <- fit[request$k]
    found <- c(found, list(centers = t(fit@mu), p = t(fit@pi), proportions = fit@proportion))
  }
  found
}
