"""How the same answers are split, ordered, weighted or typed changes neither data nor fits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rankmodels as rm
from rankmodels import MultiRankings, Rankings

ITEMS = list("abcde")
SEEDS = st.integers(0, 2**32)
MEANINGS = st.sampled_from(["below", "absent", "unknown"])
DTYPES = ["float32", "Int8", "UInt8", "object", "category", "string", "int16[pyarrow]"]


@st.composite
def ballots(draw):
    """An ordering of some of the items, with ties."""
    order = draw(st.permutations(ITEMS))[: draw(st.integers(1, len(ITEMS)))]
    ties = [{order[0]}]
    for item in order[1:]:
        if draw(st.integers(0, 3)) == 0:
            ties[-1].add(item)
        else:
            ties.append({item})
    return ties


BALLOTS = st.lists(ballots(), min_size=1, max_size=6)


def assert_same_rows(first, second):
    assert len(first) == len(second)
    assert all(first.take([i]).same_as(second.take([i])) for i in range(len(first)))


@given(BALLOTS, MEANINGS)
def test_ballots_read_one_by_one_join_to_the_same_data(rows, missing):
    whole = Rankings.from_orderings(rows, items=ITEMS, missing=missing)
    joined = Rankings.concat([Rankings.from_orderings([row], missing=missing) for row in rows])
    assert_same_rows(joined.over_items(ITEMS), whole)
    model = rm.PlackettLuce(dict(zip(ITEMS, [5, 4, 3, 2, 1], strict=True)))
    assert model.logpmf(joined).tolist() == pytest.approx(model.logpmf(whole).tolist())


@given(st.lists(st.tuples(ballots(), MEANINGS), min_size=1, max_size=5), st.integers(1, 5))
def test_items_may_be_named_before_or_after_joining_and_truncating(rows, k):
    def joined(items):
        parts = [Rankings.from_orderings([row], items=items, missing=gap) for row, gap in rows]
        return Rankings.concat(parts).take(np.arange(len(rows))[::-1]).truncate(k)

    assert_same_rows(joined(None).over_items([*ITEMS, "z"]), joined([*ITEMS, "z"]))


@given(st.permutations(ITEMS), st.sets(st.integers(0, 4), min_size=1))
def test_items_may_be_named_later_among_unknown_positions(order, known):
    row = [item if position in known else None for position, item in enumerate(order)]
    early, late = (
        Rankings.from_orderings([row], items=items, missing="unknown")
        for items in ([*ITEMS, "y", "z"], ITEMS)
    )
    assert late.over_items(early.items).same_as(early)


@given(BALLOTS, MEANINGS, st.sampled_from(DTYPES))
def test_a_dtype_changes_nothing(rows, missing, dtype):
    data = Rankings.from_orderings(rows, items=ITEMS, missing=missing, weights=[100] * len(rows))
    frame = data.to_ranks().assign(count=100).astype("Int64").astype(dtype)
    assert Rankings.from_ranks(frame, missing=missing, weights="count").same_as(data)
    options = {"layout": "ranks", "columns": ITEMS, "missing": missing, "weights": "count"}
    assert rm.read_table(frame, **options).same_as(data)


@given(BALLOTS, BALLOTS, SEEDS)
def test_several_questions_may_come_in_any_order(first, second, seed):
    rng = np.random.default_rng(seed)
    parts = {
        "p": Rankings.from_orderings(first, missing="below"),
        "q": Rankings.from_orderings(second, missing="absent"),
    }
    shuffled = {name: parts[name].take(rng.permutation(len(parts[name]))) for name in "qp"}
    assume(any(not part.index.is_monotonic_increasing for part in shuffled.values()))
    data, other = MultiRankings(parts), MultiRankings(shuffled)
    assert data.same_as(other) and data.n_informative == other.n_informative


@pytest.mark.parametrize("model", [rm.ISR(), rm.Mallows(), rm.PlackettLuce()], ids=repr)
@settings(max_examples=8)
@given(SEEDS, st.sampled_from(["below", "absent"]), st.sampled_from([1e-3, 0.3, 1e6]))
def test_estimates_depend_only_on_the_share_of_each_answer(model, seed, missing, scale):
    rng = np.random.default_rng(seed)
    orders = rm.Mallows(ITEMS, 0.5).sample(30, rng).to_orderings()
    rows = pd.Series([order[: rng.integers(2, 6)] for order in orders] + [ITEMS, ITEMS[::-1]])
    weights = rng.integers(1, 4, len(rows))

    def read(at, counts):
        return Rankings.from_orderings(rows[at], missing=missing, weights=counts)

    data, shuffle = read(rows.index, weights), rng.permutation(len(rows))
    forms = {
        "reordered": read(shuffle, weights[shuffle]),
        "repeated": read(rows.index.repeat(weights), None),
        "read one by one": Rankings.concat([read([i], weights[[i]]) for i in shuffle]),
        "split and joined": Rankings.concat(list(data.groupby(shuffle % 3).values())),
    }
    assert all(form.same_as(data) for form in forms.values())
    forms["rescaled"] = read(rows.index, weights * scale)
    expected = rm.fit(model, data)
    for name, form in forms.items():
        result = rm.fit(model, form)
        assert result.llf / form.nobs == pytest.approx(expected.llf / data.nobs, abs=1e-7), name
        assert result.params.to_dict() == pytest.approx(expected.params.to_dict(), abs=1e-4), name
        means = form.mean_ranks()["mean_rank"].to_dict()
        assert means == pytest.approx(data.mean_ranks()["mean_rank"].to_dict()), name
