"""Runs one R script's ``answer(request)`` through rpy2. It is started as a process of its own."""

import sys

_RUN = """function(package, script, request, reply) {
    result <- list(version = "")
    if (requireNamespace(package, quietly = TRUE)) {
        source(script, local = TRUE)
        set.seed(1)
        result$version <- as.character(utils::packageVersion(package))
        found <- suppressMessages(suppressWarnings(answer(readRDS(request))))
        result <- c(result, lapply(Filter(Negate(is.null), found), as.numeric))
    }
    saveRDS(result, reply)
}"""

if __name__ == "__main__":
    from rpy2 import robjects

    robjects.r(_RUN)(*sys.argv[1:])
