answer <- function(request) {
  library(pmr)
  data <- data.frame(request$ranks, request$counts)
  if (is.null(request$distance)) return(list(llf = -pl(data)@min))
  fit <- dbm(data, dtype = request$distance)
  list(llf = -fit@min, theta = fit@coef)
}
