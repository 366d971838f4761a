answer <- function(request) {
  library(rankdist)
  k <- request$k
  frequent <- order(-request$counts)[seq_len(k)]
  first <- if (request$distance == "WeightedKendall") rep(0.1, ncol(request$ranks) - 1) else 0.3
  start <- new("RankInit", clu = as.integer(k), p.init = rep(1 / k, k), param.init = rep(list(first), k),
               modal_ranking.init = lapply(frequent, function(row) request$ranks[row, ]))
  data <- new("RankData", ranking = request$ranks, count = request$counts)
  fit <- RankDistanceModel(data, start, new(paste0("RankControl", request$distance)))
  list(centers = unlist(fit$modal_ranking.est), theta = unlist(fit$param.est),
       proportions = if (k == 1) 1 else fit$p, llf = fit$log_likelihood)
}
