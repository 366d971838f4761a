answer <- function(request) {
  library(BayesMallows)
  one_row <- function(ranks) {  # it needs two rows, and mishandles frequencies
    get_mallows_loglik(request$center, request$alpha, 1, request$distance, rbind(ranks, ranks)) / 2
  }
  list(distance = compute_rank_distance(request$sample, request$center, request$distance),
       log_p = if (!is.null(request$alpha)) apply(request$sample, 1, one_row))
}
