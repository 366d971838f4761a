# Every model from its definition, by enumeration, in base R.
# A matrix `x` has one ranking per row: x[, item] is the item's rank. So is `center`.

all_rankings <- function(m) {
  if (m == 1) return(matrix(1))
  rest <- all_rankings(m - 1)
  do.call(rbind, lapply(seq_len(m), function(first) cbind(first, rest + (rest >= first), deparse.level = 0)))
}

# Each model maps (x, center, variant) to a function from its parameter to the probabilities.

isr <- function(x, center, variant) {
  m <- ncol(x)
  if (variant == "backward") return(isr(m + 1 - x, m + 1 - center, "forward"))
  arrivals <- all_rankings(m)
  tally <- matrix(0, nrow(x), m^4)  # presentation orders by their counts of good and bad comparisons
  for (s in seq_len(nrow(arrivals))) {
    good <- bad <- numeric(nrow(x))
    for (step in seq_len(m)[-1]) {
      new <- arrivals[s, step]
      listed <- arrivals[s, seq_len(step - 1)]
      ahead <- x[, listed, drop = FALSE] < x[, new]
      passed <- rowSums(ahead)
      for (i in seq_along(listed)) {
        place <- rowSums(x[, listed, drop = FALSE] < x[, listed[i]])
        met <- if (variant == "forward") place <= passed else probed(place, passed, step - 1)
        agrees <- ahead[, i] == (center[listed[i]] < center[new])
        good <- good + (met & agrees)
        bad <- bad + (met & !agrees)
      }
    }
    cell <- cbind(seq_len(nrow(x)), good * m^2 + bad + 1)
    tally[cell] <- tally[cell] + 1
  }
  cell <- seq_len(m^4) - 1
  function(p) drop(tally %*% (p^(cell %/% m^2) * (1 - p)^(cell %% m^2))) / nrow(arrivals)
}

# Whether a binary search of n items that ends after `passed` of them looks at `place`.
probed <- function(place, passed, n) {
  low <- 0 * passed
  high <- low + n
  met <- FALSE
  while (any(low < high)) {
    middle <- (low + high) %/% 2
    open <- low < high
    met <- met | (open & middle == place)
    low <- ifelse(open & middle < passed, middle + 1, low)
    high <- ifelse(open & middle >= passed, middle, high)
  }
  met
}

quicksort <- function(x, center, variant) {
  relative <- matrix(center[t(apply(x, 1, order))], nrow(x))
  sorts <- function(places, p) {
    if (length(places) < 2) return(rep(1, nrow(x)))
    total <- 0
    for (pivot in places) {
      chance <- sorts(places[places < pivot], p) * sorts(places[places > pivot], p)
      for (other in setdiff(places, pivot)) {
        chance <- chance * ifelse((relative[, other] < relative[, pivot]) == (other < pivot), p, 1 - p)
      }
      total <- total + chance
    }
    total / length(places)
  }
  function(p) sorts(seq_len(ncol(x)), p)
}

# The terms of a distance, one per position of the centre; r[j] is the rank given to its j-th item.
terms <- list(
  kendall = function(r) sapply(seq_along(r), function(j) sum(r[-seq_len(j)] < r[j])),
  cayley = function(r) sapply(seq_along(r), function(j) {
    k <- r[j]
    while (k < j) k <- r[k]
    as.numeric(k > j)
  }),
  hamming = function(r) as.numeric(r != seq_along(r)),
  footrule = function(r) abs(r - seq_along(r)),
  spearman = function(r) (r - seq_along(r))^2,
  ulam = function(r) {
    longest <- numeric(length(r))
    for (j in seq_along(r)) longest[j] <- 1 + max(0, longest[seq_along(r) < j & r < r[j]])
    c(length(r) - max(longest), numeric(length(r) - 1))
  }
)

mallows <- function(x, center, variant) {
  own <- t(apply(x[, order(center), drop = FALSE], 1, terms[[variant]]))
  all <- t(apply(all_rankings(ncol(x)), 1, terms[[variant]]))
  function(theta) {
    theta <- pmin(rep_len(theta, ncol(x)), 1e300)
    drop(exp(-own %*% theta)) / sum(exp(-all %*% theta))
  }
}

plackett_luce <- function(x, center, variant) {
  function(worth) apply(x, 1, function(r) {
    w <- worth[order(r)]
    prod(w / rev(cumsum(rev(w))))
  })
}

uniform <- function(x, center, variant) function(value) rep(1 / factorial(ncol(x)), nrow(x))

models <- list(ISR = isr, NoisyQuicksort = quicksort, Mallows = mallows,
               GeneralizedMallows = mallows, PlackettLuce = plackett_luce, Uniform = uniform)

# The rows' probabilities as a function of the parameter: sums over the rankings that each allows.
question_law <- function(question, spec) {
  seen <- apply(question$order, 1, function(o) paste(sort(o[o > 0]), collapse = " "))
  pieces <- lapply(split(seq_along(seen), seen), function(rows) {
    items <- sort(question$order[rows[1], question$order[rows[1], ] > 0])
    k <- length(items)
    if (k == 1) return(function(value) cbind(rows, 1))
    everything <- all_rankings(k)
    allowed <- lapply(rows, function(row) {
      group <- question$group[row, seq_len(k)]
      wanted <- group[match(items, question$order[row, ])]
      which(colSums(t(matrix(group[everything], ncol = k)) == wanted) == k)
    })
    needed <- unique(unlist(allowed))
    law <- models[[spec$model]](everything[needed, , drop = FALSE], rank(spec$center[items]), spec$variant)
    function(value) {
      if (spec$model == "PlackettLuce") value <- value[items]
      if (spec$model == "GeneralizedMallows") value <- c(value, 0)[sort(spec$center[items])]
      chance <- numeric(nrow(everything))
      chance[needed] <- law(value)
      cbind(rows, sapply(allowed, function(i) sum(chance[i])))
    }
  })
  function(value) {
    found <- do.call(rbind, lapply(pieces, function(piece) piece(value)))
    c(1, found[order(found[, 1]), 2])[question$answer + 1]
  }
}

answer <- function(request) {
  chance <- 0
  for (k in seq_along(request$components)) {
    joint <- request$proportions[k]
    for (q in seq_along(request$questions)) {
      spec <- request$components[[k]][[q]]
      law <- question_law(request$questions[[q]], spec)
      joint <- joint * law(spec$value)
    }
    chance <- chance + joint
  }
  llf <- function(chance) sum((request$counts * log(chance))[request$counts > 0])
  dispersion <- if (request$refit) {
    range <- if (spec$model == "Mallows") c(0, 2 * spec$value + 1) else c(0.5, 1)
    optimize(function(value) llf(law(value)), range, maximum = TRUE, tol = 1e-9)$maximum
  }
  list(log_p = log(chance), llf = llf(chance), dispersion = dispersion)
}
