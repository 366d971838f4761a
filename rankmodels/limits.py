"""Every budget and tolerance, with its reason.

Names that end in NS are estimated nanoseconds, not clock time, so that no answer depends on the
machine or its load.
"""

# ---- What is refused

# Item numbers are 16-bit, and pairwise tables are square.
MAX_ITEMS = 10_000
# The footrule's recursion spans 2^m, which a double holds up to here.
FOOTRULE_ITEMS = 1000
# Doubles count exactly up to here.
LARGEST_TOTAL_WEIGHT = 2.0**53
# Judges × items that fit in a few gigabytes: drawn, simulated for a test, or with covariates.
MAX_SAMPLE_CELLS = 2 * 10**9
MAX_SIMULATED_CELLS = 10**8
MAX_PAIRS, MAX_DESIGN_ENTRIES = 10**7, 5 * 10**7
# Partial orders: sets of items are 64-bit masks, and their tables take some hundred megabytes.
MENTIONED_ITEMS, MAX_STATED_PAIRS, STORED_OPEN_SETS = 62, 10**8, 2**22
# A fit takes tens to hundreds of passes over them.
LONGEST_OPEN_PASS_NS, OPEN_STEP_NS = 3e9, 2.0
# numpy's limit for hypergeometric draws.
MAX_DEALT_JUDGES = 10**9 - 1
# Past these, a search or a list of all orders would not end.
MAX_COMPONENTS = 200
PRESENTATION_ITEMS = 9
# A simulation's spread stops measuring its error past this relative error, or this size of tie.
LARGEST_ROW_ERROR = 0.5
LARGEST_DRAWN_TIE = 64
# Rows this long may pass that error, so a few are tried before a search.
PROBED_ITEMS, PROBED_ROWS = 70, 4

# ---- Where exact gives way to simulated

# 8! orders can be listed in milliseconds, and 2²⁰ subsets fit in memory.
TABLE_ITEMS = 8
MAX_LISTED = 40_320
RECURSION_ITEMS = 20
MAX_STATES = 2**20
# A row's completions are listed, or summed by a recursion, while that takes milliseconds.
ROW_NS = 5e6
KENDALL_STATES = 2**15
QUICKSORT_STATES = 2**16
# Its ties: longer rows would underflow, and the table of a longer tie's parts would not fit the cache.
QUICKSORT_TIED_ITEMS, QUICKSORT_TIE = 60, 10
CAYLEY_STEPS, CAYLEY_TIED_ITEMS = 2e6, 160
ULAM_TAIL_ITEMS = 18
SPEARMAN_TIE_ITEMS = 16
LUCE_GROUPED_ITEMS = 15
BENTER_TIE_ITEMS = 16
# One table of all top-k lists serves every row, and may take half a second.
TOP_ENTRIES = 2e7
# Normalisers, marginals and divergences are exact while that takes seconds.
SPEARMAN_ITEMS = 22
ULAM_ITEMS = 60
SORT_MARGINAL_ITEMS = 13
LUCE_MARGINAL_ITEMS = 18
LOGIT_MARGINAL_CELLS = 2e7
MARGINAL_NS = 5e9
DIVERGENCE_OUTCOMES = 400_000
# Each resample needs its expected counts, so they are exact only where that is instant.
RESAMPLED_MARGINAL_ITEMS = 6

# ---- How much is simulated

# Independent repeats, from whose spread an error is estimated.
REPLICATES = 16
ISLANDS = 8
# Draws for a row, enough for an error of a few percent in its probability.
FEWEST_COMPLETIONS = 512
MOST_COMPLETIONS = 4096
FEWEST_PARTICLES = 128
MOST_PARTICLES = 2048
ROUGH_PARTICLES, ROUGH_ROWS = 32, 500
# Long rows need more: one for so many of k² under binary insertion, and under linear.
PAIRS_PER_PARTICLE = (2.5, 40)
CAYLEY_JOININGS = 512
LUCE_RACES = 1024
# A pass over all rows aims at a second or two.
PARTICLE_PASS_NS = 2e9
GAINS_NS, GAINS_DRAWS = 1.5e9, 150_000
# Past this many times the cost of an untied row, more draws beat summing the other ties exactly.
DEAREST_TIES = 4
# A guide's rungs are close enough, in levels and in log density, for their draws to overlap.
GUIDE_LEVELS = 128
WIDEST_STRIDE = 12
RUNG_GAP = 0.7
# Each rung keeps a pool of draws; chains are dearer than exact ones, and a pilot places the next.
RUNG_DRAWS = 1024
RUNG_CHAINS = 128
RUNG_PILOT = 128
# Extensions of partial orders: the guides' θ in units of a moderate one, and their chances of error.
EXTENSION_RUNGS = (0.0, 0.25, 0.5, 0.8, 1.15, 1.6, 2.4, 4.0)
EXTENSION_ERRORS = (0.3, 0.12, 0.04)
# They take tens of megabytes and a fraction of a second; a search for a centre keeps a few of each row.
EXTENSION_CELLS, EXTENSION_PASS_NS, EXTENSION_NS = 1e7, 1e8, 500.0
THINNED_EXTENSIONS, KEPT_EXTENSIONS = 12, 6
# Their errors grow by this times their variance, as measured beside far larger samples.
HEAVY_TAILS = 5.0
# A leaderboard's critical value is simulated to about 1%, while that takes a fraction of a second.
SIMULTANEOUS_ITEMS, SIMULTANEOUS_CELLS, SIMULTANEOUS_DRAWS = 500, 1e8, (2000, 20_000)
# Draws for tables: two or three decimals to show, and less for each of many resamples.
ULAM_BATCHES = 16
ULAM_DRAWS = 2000
MARGINAL_DRAWS = (2000, 100_000)
MARGINAL_CELLS = 1e7
DISPLAYED_DRAWS = 200_000
RESAMPLED_DRAWS = 4000

# ---- The search for a centre

# Proofs are sought while they take about a second.
PROVED_CAYLEY_ITEMS = 10
PROVED_STAGES_ITEMS = 14
STAGES_LISTING_NS = 2e8
MAX_GRIDS = 400
# A resample needs none. Past so many look-ups, it drops the centres that trail by so many standard
# errors on a sample of rows.
RACED_LOOKUPS, RACED_ROWS, RACE_MARGIN = 2e7, 256, 4.0
# Past this, a table of items × items takes more time and memory than all the rest.
PAIRED_ITEMS = 2000
# The integer program gives up after some seconds' work.
PROGRAM_ITEMS = 150
PROGRAM_ROUNDS = 40
PROGRAM_CONSTRAINTS = 6000
SIMPLEX_STEPS = 6000
BRANCHING_ITEMS = 45
BRANCHING_NODES = 50
# Ties are kept up to a number, and a search that is proved lists them all up to a size.
MAX_TIES = 1000
ALL_TIES_ITEMS = 12
# Local search: all of it, one sweep of moves, the restarts after a gain, and a cluster's climb.
SEARCH_NS = 1e10
SWEEP_NS = 1.5e9
RESTART_NS = 1.2e8
CLIMB_NS = 3e8
STAGES_SWEEP_NS = 2e7
# A θ for each place: the time to fit one, and Hamming's sweeps for many centres and for one.
STAGE_FIT_NS, HAMMING_SWEEPS = 300.0, (4, 50)
# It takes the best of a batch of moves, and ends after so many failures or returns to one optimum.
BATCH_NS = 4e6
QUICK_MOVES = 4
PATIENCE = 30
RETURNS = 5
# A rugged centre is clear if it gains so many times log m!. If not, it is annealed.
CLEAR_CENTER = 3.0
ANNEALING_NS, FIRST_SWEEPS, ANNEALED_ITEMS = 2e9, 16, 62
# Kemeny's order is shaken this much as a start, and for this many steps as an answer.
KICKS, KICKED_ITEMS = 50, 100
KICK_STEPS, QUICK_KICK_STEPS, GUESS_KICKS = 2e8, 3e7, 3
# Past this, estimating every move's gain beats scoring it. Gains below NOISY_GAIN are noise.
DEAR_SWEEP_NS = 3e8
NOISY_SWEEPS = 40
NOISY_GAIN = 0.2
# Past this, each pass over the rows counts. A move estimated to lose less than this is tried.
DEAR_PASS_NS = 2e7
CLOSE_CALL = 1.0
# Past this, draws find the centre and particles its t, so that one exact survey may confirm both.
DEAR_SURVEY_NS, SURVEY_PARTICLES = 3e8, 256
NEAR_SWEEP_NS = 2e6
# Times t², for each judge: measured as 0.012 to 0.019 from p = 0.6 to 0.9. It only ranks moves.
ISR_INTERACTION = 0.016
# Simulated quicksort rows up to this size are steady enough to score neighbours by.
STEADY_ITEMS = 20
# A model with only a formula pays for each call, so few centres are listed and fewer refitted.
CALL_NS, BATCH_CALL_NS = 5e4, 100.0
REFITTED_ITEMS, REFITTED_CENTERS = 6, 12
# Concentrations, in units of a moderate one: the first grid of a proof, and the cached tables.
T_GRID = (0.0, 0.2, 0.45, 0.8, 1.3, 2.1, 3.6)
MATRIX_LEVELS = (0.06, 0.15, 0.3, 0.5, 0.8, 1.25, 2.0, 3.5)
MATRIX_CELLS = 1_500_000

# ---- The sum over centres

# It should cost less than the search did, and is bounded rather than estimated past the longest.
SUM_NS = 5e7
LONGEST_SUM_NS = 5e9
SUM_PARTICLES = 256
ADDITIVE_STEP_NS = 15.0
# A simulated score takes a second, and each island needs one.
SIMULATED_ISLANDS = 4
# Most particles near a sharp peak are equal, and are scored once.
DISTINCT_SHARE = 0.25
# Losses in log-likelihood at which these stop mattering: distant peaks, a move, all 10! centres.
CLEAR_LEAD = 3.0
HOPELESS_MOVE = 15.0
HOPELESS_CENTER = 30.0
# An interval skips the sums if uniformity is ruled out and they shift it by few standard errors.
RULED_OUT = 12.0
# Intervals for a θ at each place are averaged over so many centres, unless the shortfall is this small.
PLAUSIBLE_CENTERS, SETTLED_CENTER = 64, 0.02
# And over swaps of neighbours, since refitting those θ can win back nine tenths of what a swap loses.
RIVAL_SWAPS, HOPELESS_SWAP = 24, 100.0
NEGLIGIBLE_SHIFT = {"exact": 1e-3, "estimated": 0.1, "bound": 0.1}

# ---- The drivers

# Optimisers stop at LARGE, as e^-30 is near a double's precision; an end is tried from NEAR it.
LARGE = 30.0
NEAR_INFINITY, NEAR_END = 8.0, 1e-3
# Stands for θ = ∞ in tables: e^-1000 is 0 to a double.
CERTAIN = 1e3
# Wider ratios of worths underflow in products, and wider intervals mean nothing.
WIDEST_LOG_RATIO = 150.0
WIDEST_INTERVAL = 1e6
# Steps of differences, relative to the value, that balance rounding against curvature.
GRADIENT_STEP, HESSIAN_STEP = 1e-6, 1e-4
PARABOLA_STEP = 3e-4
# L-BFGS-B runs to rounding error, but an M-step need only improve.
QUASI_NEWTON = {"ftol": 1e-13, "gtol": 1e-8, "maxls": 12, "maxcor": 30}
M_STEP_ITERATIONS = 10
# Newton's steps are capped and halved; ones that gain nothing go on until they are short.
LONGEST_STEP, SHORT_STEP = 20.0, 1e-3
MAX_HALVINGS, MAX_LEVEL_STEPS = 40, 40
# Past so many pairs within rows, L-BFGS-B is done before one Hessian would be.
NEWTON_PAIRS, NEWTON_ROW_ITEMS, NEWTON_CONTEST_ITEMS = 1e8, 200, 300
# Conjugate gradients need only point the way, since Newton's next step mends what they leave.
NEWTON_SOLVE_ERROR = 1e-3
# Past this, a table of items × items for rankings takes gigabytes.
LUCE_RANKED_ITEMS = 5000
# EM that takes this many iterations is crawling, and gets a burst of quasi-Newton steps.
SLOW_ITERATIONS, BURST_STEPS = 15, 100
# Centre and dispersion alternate a few times as a rule. A run is dropped if it lags too far.
MAX_ROUNDS, LONG_ROUNDS, ROUNDS_AHEAD = 50, 30, 5
ASCENT_ROUNDS, PASSES_PER_MOVE = 100, 10
# Up to so many rows × items², a compiled ascent that tries every move is quicker. Its spline of the
# log normaliser is right to about seven digits.
COMPILED_CLIMB_CELLS, COMPILED_CELL_NS, NORMALIZER_KNOTS = 5e5, 5.0, 128
# Choice models are stacked if their completions fit in memory and cost less than the lanes save.
STACKED_CELLS, STACKING_GAIN = 3e7, 8
# Their L-BFGS: its memory, its most steps, and the longest, which keeps a small cluster alive.
SECANTS, SECANT_STEPS, LONGEST_SECANT = 10, 2000, 5.0
# Its gains are uneven, so it judges a few steps together, and drops a run that needs many such spells.
SECANT_SPELL, SPELLS_AHEAD = 5, 30
# Its exponentials have nine digits, so a driver takes the last steps.
SMOOTH_SLACK, POLISHING_STEPS = 1e-7, 3
# Few judges are annealed with their centres: steps for each pair of clusters, and the heats between
# which good partitions were seen to form.
PARTITIONED_JUDGES, PARTITION_STEPS, PARTITION_HEATS = 100, 50_000, (1.1, 0.55)
# So are weak Ulam clusters, between these heats in units of 1 / θ. The largest cluster that was found
# blurs several, so θ is some times its own, once that is within a range.
ULAM_PARTITION_HEATS, ULAM_PARTITION_FACTORS = (2.0, 0.7), (1.2, 1.5, 1.9)
ULAM_PARTITION_THETAS = (0.2, 0.8)
# Starts: for a likelihood of unknown shape, for a resample, and for Luce's unknown positions.
BLIND_STARTS, BLIND_NS = 8, 1e10
WARM_STARTS = 3
# Mixtures with many peaks get twice the starts and more patience, where a climb is this quick.
CHEAP_CLIMB_NS, RUGGED_PATIENCE = 2e7, 4
LUCE_NOISY_STARTS = 12
LUCE_END_STARTS = 100
# Starts climb roughly, and look far only within a reach of the best, for each judge.
SLACK, REACH, EXPLORING_SWEEP_NS = 1e-2, 3e-3, 5e6
# They try bold moves a few at a time, and stop when at least so many agree.
MOVES_AT_ONCE, AGREEING_STARTS, MAX_PATIENCE = 3, 3, 1000
# Then dear moves from the best peak, until so many fail in a row.
DEAR_MOVES = 2
# One move in so many is a climb without this share of the rows.
THINNING_CHANCE, THINNED_SHARE = 0.15, 0.3
# Recombining ends after so many idle climbs for each start: if they have not agreed, and if they have.
RECOMBINING_PATIENCE = (8, 0.5)
# It scores so many teams for each climb, in a table of clusters × judges that stays in the cache.
TEAMS_PER_PROPOSAL, ARCHIVED_CELLS = 3, 100_000
# Up to so many judges, the table has a cluster at each, this many times as sharp as a start.
CLIQUE_JUDGES, CLIQUE_FACTOR = 64, 4.0
# If so many climbs for each start cost too much, a sample of rows picks some finalists.
FEWEST_CLIMBS, EXPLORED_ROWS, FINALISTS = 3, 300, 3
# A climb's passes over the rows, with or without an ascent of its own; Python's time for each.
ASCENT_PASSES, STACKED_PASSES, EM_PASSES, CENTERED_EM_PASSES, PASS_NS = 40, 200, 100, 140, 2.5e4
# The last climb stops at gains that change no conclusion, if passes are dear.
FINAL_SLACK, POLISHED_PASS_NS = 2e-3, 5e5
# Gaps in log-worth that EM would be slow to close, and that may be running off to infinity.
RESEATED_GAP = 3.0
SUSPECT_GAP = 4.0
# Differences too small to matter: between maxima, peaks in t, vectors, and log-worths' digits.
SAME_MAXIMUM = 0.25
SAME_PEAK = 1e-6
SAME_VECTOR = 1e-10
EQUAL_WORTH_DIGITS = 6
# Relative sizes at which a direction has no information, or columns are dependent.
NEGLIGIBLE_INFORMATION = 1e-9
COLLINEAR = 1e-11

# ---- Posteriors

# A coefficient's prior allows odds of 100 to 1 for each standard deviation of its column.
SIGNED_PRIOR_SD = 2.5
# The sampler keeps a table of parameters × parameters.
POSTERIOR_PARAMETERS = 1000
# Up to here, a table of all the sets of items is quicker than most rows.
TOTALLED_LUCE_ITEMS = 12
# The integral over a dispersion drops nodes this far down, and halves its step to this change.
NEGLIGIBLE_NODE, QUADRATURE_ERROR = 18.0, 1e-4
# Chains have converged by the usual standards, and roughly agree under a looser one.
R_HAT, LEAST_ESS, ROUGH_R_HAT = 1.01, 200, 1.1
# Their work for 4,000 draws; Python's time for each pass, and the passes that a gradient is worth.
SAMPLER_NS, POSTERIOR_CALL_NS, GRADIENT_PASSES = 2e10, 5e4, 3
WARM_UP_SWEEPS, FEWEST_SWEEPS, MAX_STAGES = (30, 60, 120), 12, 12
# A surrogate learns from as many of its latest trials as make this many pairs of items.
SURROGATE_CELLS = 10**6
# Below this share of independent proposals accepted, Hamiltonian steps are added. A few
# coordinates move one at a time instead, which is cheaper and so begins at twice that share.
GOOD_ACCEPTANCE, FEW_COORDINATES, MAX_LEAPFROGS, N_HEATS = 0.3, 8, 8, 4
# Enough rows to match clusters by, and enough draws for two digits of a prediction or a completion.
LABELLING_ROWS, PREDICTIVE_DRAWS, COMPLETING_DRAWS = 300, 1000, 40

# ---- Trees

# A test looks at so many cuts of an attribute, under so many random signs. The best few are refitted.
TESTED_CUTS, SPLIT_DRAWS, REFITTED_CUTS = 64, 999, 4
# All ways to part a factor's levels are tried up to here.
LISTED_LEVELS = 10

# ---- How work is divided. None of these changes an answer beyond rounding

# Threads pay from this much work; on smaller data a task holds the GIL most of the time.
WORTH_THREADS_NS = 1e6
WORTH_THREADS_JOBS = 16
WORTH_THREADS_CELLS, CELL_NS = 40_000, 10.0
# Short slices keep Ctrl-C prompt, and short work shows no progress bar.
LONGEST_SLICE_NS = 5e7
QUIET_SECONDS, SECONDS_BETWEEN_LINES = 2.0, 10.0
# Batches that fit in the cache or in memory, and scratch space that is worth keeping.
COMPLETED_CELLS, RENAMED_CELLS = 4e6, 4_000_000
RELATIVE_CELLS, CACHED_CELLS = 1_000_000, 100_000
HESSIAN_CELLS = 200_000
IMPUTED_ROWS = 200_000
REUSED_DOUBLES = (2**16, 2**23 + 8)
# Every pass visits all the patterns of ties in turn, so a cache that holds fewer is of no use.
CACHED_PATTERNS = 2**15
# A formula is evaluated on so many pairs at once, and its scales are learnt from a few judges.
PAIRS_AT_ONCE, SPANNING_CELLS, SPANNING_JUDGES = 100_000, 2_000_000, 30
DENSE_DESIGN_CELLS = 4_000_000
# Sizes at which one exact method becomes quicker than another.
WORTH_SPLITTING, WORTH_TABLE_NS = 11, 2e5
DENSE_CAYLEY_ITEMS = 8
LEADING_STATES, POOLED_PATTERN_ROWS = 256, 32
RADIX_ROWS, INDEXED_ITEMS = 4000, 12
TABLED_SHAPES = 40_000
SHORT_ROW_ITEMS, TABLED_PATTERNS, LOOKUP_NS = 7, 32, 4.0
FEW_LUCE_COMPLETIONS, FEW_LUCE_FREE = 24, 7


def tolerance(score: float) -> float:
    """How close two centres' scores of this size must be to count as tied."""
    return 1e-11 * abs(score) + 1e-9


def negligible(objective: float, total_weight: float = 1.0) -> float:
    """A gain in the objective that is not worth another step."""
    return 1e-12 * abs(objective) + 1e-10 * min(1.0, total_weight)


def mixture_starts(n_clusters: int, n_questions: float) -> int:
    """Several questions make two clusters easier to tell apart, and more clusters harder to find."""
    return min(round(6 + 3 * (n_clusters - 2) * n_questions**0.5), 48)


def agreeing_starts(n_starts: int) -> int:
    """Among the many peaks of four or more clusters, three starts often agree on a lower one."""
    return max(AGREEING_STARTS, min(n_starts - 6, n_starts // 2))


def patience(n_starts: int, n_lower: int, factor: int) -> int:
    """Bold moves that must fail at the best peak: more, the more starts have ended below it."""
    return min(factor * (n_starts // 2 + 3 * n_lower), MAX_PATIENCE)


def most_climbs(n_starts: int) -> int:
    """More clusters have more starts, and far more peaks."""
    return 2 * n_starts * min(n_starts, 20)


def exploring_ns(n_starts: int) -> float:
    return 5e7 * n_starts * min(n_starts, 20)
