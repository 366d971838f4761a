answer <- function(request) {
  library(PerMallows)
  each <- function(f, ...) apply(request$sample, 1, f, request$center, ...)
  found <- list(distance = each(distance, request$distance))
  if (!is.null(request$theta)) {
    found$log_p <- log(each(if (request$general) dgmm else dmm, request$theta, request$distance))
  }
  if (!is.null(request$estimation)) {
    judges <- request$ranks[rep(seq_along(request$counts), request$counts), , drop = FALSE]
    fit <- (if (request$general) lgmm else lmm)(judges, dist.name = request$distance, estimation = request$estimation)
    found <- c(found, list(center = fit$mode, theta = fit$theta))
  }
  found
}
