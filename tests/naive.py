"""Literal, slow versions of the models. An ordering is a tuple of items, best first."""

import math
from functools import cache
from itertools import combinations, pairwise, permutations, product

import numpy as np

import rankmodels as rm
from rankmodels.core.distribution import tie


def isr_counts(x, center, arrival, insertion="forward"):
    """Replay the sort that turns ``arrival`` into x, counting good and bad comparisons."""
    verdicts, listed = [], []

    def ahead(a, b):
        verdicts.append((x.index(a) < x.index(b)) == (center.index(a) < center.index(b)))
        return x.index(a) < x.index(b)

    for item in arrival:
        low, high = 0, len(listed)
        while low < high:
            probe = {"forward": low, "backward": high - 1, "binary": (low + high) // 2}[insertion]
            low, high = (low, probe) if ahead(item, listed[probe]) else (probe + 1, high)
        listed.insert(low, item)
    assert tuple(listed) == tuple(x)
    return sum(verdicts), len(verdicts) - sum(verdicts)


def isr(x, center, p, insertion="forward"):
    counts = [isr_counts(x, center, arrival, insertion) for arrival in permutations(x)]
    return np.mean([p**good * (1 - p) ** bad for good, bad in counts])


def quicksort(x, center, p):
    total = 0.0
    for k, pivot in enumerate(x):
        pairs = [(a, pivot) for a in x[:k]] + [(pivot, b) for b in x[k + 1 :]]
        judged = math.prod(p if center.index(a) < center.index(b) else 1 - p for a, b in pairs)
        total += judged * quicksort(x[:k], center, p) * quicksort(x[k + 1 :], center, p)
    return total / len(x) if x else 1.0


def terms(x, center, name):
    """The distance, split by position of the centre where it can be."""
    r = [x.index(item) for item in center]
    m = len(r)
    if name == "kendall":
        return [sum(r[i] < r[j] for i in range(j + 1, m)) for j in range(m)]
    if name == "cayley":
        cycles = [{j} for j in range(m)]
        for _ in range(m):
            cycles = [cycle | {r[i] for i in cycle} for cycle in cycles]
        return [int(max(cycle) != j) for j, cycle in enumerate(cycles)]
    if name == "ulam":
        kept = max(n for n in range(1, m + 1) for c in combinations(r, n) if list(c) == sorted(c))
        return [m - kept] + [0] * (m - 1)
    cost = {"hamming": bool, "footrule": abs, "spearman": lambda gap: gap**2}[name]
    return [cost(r[j] - j) for j in range(m)]


@cache
def _normalizer(name, thetas):
    center = tuple(range(len(thetas)))
    return sum(math.exp(-np.dot(thetas, terms(x, center, name))) for x in permutations(center))


def mallows(x, center, thetas, name):
    return math.exp(-np.dot(thetas, terms(x, center, name))) / _normalizer(name, tuple(thetas))


def plackett_luce(x, worth):
    return math.prod(worth[a] / sum(worth[b] for b in x[i:]) for i, a in enumerate(x))


@cache
def pmf(model, x):
    """Any built-in model's probability of an ordering of some of its items."""
    if isinstance(model, rm.Mixture):
        return sum(s * pmf(c, x) for s, c in zip(model.proportions, model.components, strict=True))
    if isinstance(model, rm.Uniform):
        return 1 / math.factorial(len(x))
    if isinstance(model, rm.PlackettLuce):
        return plackett_luce(x, model.worth.to_dict())
    center = tuple(item for item in model.center if item in x)
    if isinstance(model, rm.ISR):
        return isr(x, center, model.p, model.insertion)
    if isinstance(model, rm.NoisyQuicksort):
        return quicksort(x, center, model.p)
    if isinstance(model, rm.Mallows):
        return mallows(x, center, [model.theta] * len(x), model.distance)
    thetas = [(*model.theta, 0.0)[model.center.index(item)] for item in center]
    return mallows(x, center, thetas, model.distance)


def completions(cells):
    """The orderings that a row of ranks allows. Cells may be "below", "absent" or "unknown"."""
    seen = {item: cell for item, cell in cells.items() if cell != "absent"}
    rank = {i: math.inf if c == "below" else c for i, c in seen.items() if c != "unknown"}
    for x in permutations(seen):
        if "unknown" in seen.values():
            tied = list(rank.values())
            if all(r <= x.index(item) + 1 < r + tied.count(r) for item, r in rank.items()):
                yield x
        elif all(rank[a] <= rank[b] for a, b in pairwise(x)):
            yield x


def family(center):
    """One of each model, about a centre."""
    m = len(center)
    thetas = np.linspace(1.4, 0.2, m)
    models = [rm.ISR(center, 0.8, way) for way in ("forward", "backward", "binary")]
    models += [rm.NoisyQuicksort(center, 0.75), rm.Uniform(items=center)]
    models += [rm.Mallows(center, 0.6, name) for name in rm.distances.BY_NAME]
    for name in ("kendall", "cayley", "hamming"):
        models.append(rm.GeneralizedMallows(center, thetas[: m - (name != "hamming")], name))
    models.append(rm.PlackettLuce(dict(zip(center, np.exp(2 * thetas), strict=True))))
    return [*models, rm.Mixture([models[0], models[-1]], proportions=[0.3, 0.7])]


def unfitted(model):
    if isinstance(model, rm.Mixture):
        return rm.Mixture([unfitted(part) for part in model.components])
    return type(model)(**model.options)


def everything(items):
    return rm.Rankings.from_orderings(list(permutations(items)), items=items)


def tie_orders(blocks):
    return [sum(parts, ()) for parts in product(*map(permutations, blocks))]


def name(model):
    return getattr(model, "name", None)


def likelihood(model, data):
    """What the drivers see of a model and data, and the rows' weights."""
    tied, data = tie(model, data)
    return tied, data.counts


def family_of(model):
    return likelihood(unfitted(model), everything("ab"))[0].family


def objective_and_gradient(tied, values, weights):
    """As functions of the vector."""

    def at(vector):
        return tied.parameters.from_vector(vector, values)

    return lambda v: tied.objective(at(v), weights), lambda v: tied.gradient(at(v)).given(weights)
