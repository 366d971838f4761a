# Fit ISR to an R matrix and get a data frame back.
# Set RETICULATE_PYTHON to a Python that has rankmodels, then run: Rscript from_r.R
rankmodels <- reticulate::import("rankmodels", convert = FALSE)

ranks <- rbind(c(1, 2, 3, 4), c(2, 1, 3, 4), c(1, 2, 4, 3), c(1, 3, 2, NA), c(1, NA, NA, 2))
colnames(ranks) <- c("tea", "coffee", "milk", "juice")

# Lists cross the bridge with any versions of reticulate, numpy and pandas.
data <- rankmodels$Rankings$from_ranks(as.list(as.data.frame(ranks)), missing = "below")
result <- rankmodels$fit(rankmodels$ISR(), data)

estimates <- as.data.frame(reticulate::py_to_r(result$to_frame()$reset_index()$to_dict("list")))
center <- unlist(reticulate::py_to_r(result$distribution$center))
str(estimates)
print(estimates)
print(center)
