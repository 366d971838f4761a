import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rankmodels as rm
from rankmodels import Rankings
from rankmodels.data.rows import distinct_rows
from tests import naive

FRAME = pd.DataFrame({"a": [2, 1, 2], "b": [3, 3, 3], "c": [1, 2, 1]}, ["x", "y", "z"])


def orderings(data):
    return data.to_orderings().tolist()


def test_all_forms_agree_and_round_trip():
    data = Rankings.from_ranks(FRAME, weights=[1, 2, 3])
    assert orderings(data) == [["c", "a", "b"], ["a", "c", "b"], ["c", "a", "b"]]
    assert (len(data), len(data.rows), data.nobs) == (3, 2, 6)
    pd.testing.assert_frame_equal(data.to_ranks(), FRAME)
    assert Rankings.from_orderings(data.to_orderings(), weights=data.weights).same_as(data)
    assert Rankings.from_scores(data.to_scores(), weights=data.weights[::-1]).same_as(data)
    assert Rankings.from_scores(
        FRAME.assign(n=[1, 2, 3]), higher_is_better=False, weights="n"
    ).same_as(data)
    assert Rankings.from_long(
        data.to_long(), judge="judge", item="item", rank="rank", weights="weight"
    ).same_as(data)
    assert not Rankings.from_ranks(FRAME).same_as(data)


@pytest.mark.parametrize(
    "row", [[1, 1, 3], [1, 1, 2], [1.5, 1.5, 3], [2, 2, 3], ["1st", "1,0", " 3rd choice "]]
)
def test_codings_of_a_tie(row):
    assert orderings(Rankings.from_ranks([row])) == [[{1, 2}, 3]]


@pytest.mark.parametrize(
    "dtype",
    ["Int64", "Float64", "category", "string", "object", "int64[pyarrow]", "string[pyarrow]"],
)
def test_column_types(dtype):
    frame = FRAME.astype("Int64").mask(FRAME == 3).astype(dtype)
    assert Rankings.from_ranks(frame, missing="below").same_as(Rankings.from_ranks(FRAME))
    positions = pd.DataFrame([[1, 2], [2, None]], dtype="Int64").astype(dtype)
    data = Rankings.from_orderings(positions, missing="absent")
    assert data.n_items == 2 and data.rows.size.tolist() == [2, 1]


def test_the_three_meanings_of_a_gap():
    frame = pd.DataFrame({"a": [1], "b": [np.nan], "c": [2], "d": [np.nan]})
    chances = [
        rm.Uniform().pmf(Rankings.from_ranks(frame, missing=m)).iloc[0]
        for m in ("below", "absent", "unknown")
    ]
    assert_allclose(chances, [1 / 12, 1 / 2, 1 / 12])
    assert orderings(Rankings.from_ranks(frame.assign(c=3), missing="unknown")) == [
        ["a", None, "c", None]
    ]
    with pytest.raises(ValueError, match=r"row 0.*'b'.*below.*absent.*unknown"):
        Rankings.from_ranks(frame)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (4, "row 'y', column 'b' holds 4.*from_scores"),
        (0, "row 'y', column 'b' holds 0.*na_values"),
        (-1, "row 'y', column 'b' holds -1"),
        (2.3, "row 'y', column 'b' holds 2.3"),
        (np.inf, "row 'y', column 'b' holds inf"),
        ("DNF", r"row 'y', column 'b' holds 'DNF'.*'DNF' \(1\).*codes="),
        ([1], "one number"),
    ],
)
def test_bad_cells(cell, message):
    frame = FRAME.astype(object)
    frame.at["y", "b"] = cell
    with pytest.raises(ValueError, match=message):
        Rankings.from_ranks(frame)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rankings.from_ranks(FRAME.head(0)), "empty"),
        (
            lambda: Rankings.from_ranks(FRAME, weights=[1, -2, 1]),
            "row 'y', column 'weights' holds -2",
        ),
        (lambda: Rankings.from_ranks(FRAME, weights=[1, 10**18, 1]), "2\\*\\*53"),
        (lambda: Rankings.from_ranks(FRAME, weights=[0, 0, 0]), "add up to 0"),
        (lambda: Rankings.from_ranks(FRAME, weights=pd.Series([1, 2, 3])), "index"),
        (lambda: Rankings.from_ranks(FRAME, missing="top"), "missing must be"),
        (lambda: Rankings.from_ranks(FRAME.set_axis(list("aab"), axis=1)), "'a' is named twice"),
        (lambda: Rankings.from_ranks([[1, 2], [1]]), "row 1"),
        (lambda: Rankings.from_ranks([1, 2, 3]), "wrap"),
        (lambda: Rankings.from_ranks([[1, 1, 4, 4]]), "skips a rank"),
        (lambda: Rankings.from_ranks([[2, 2, 2, 3, None]], missing="unknown"), "overlap"),
        (lambda: Rankings.from_orderings([list("aba")]), r"row 0 \('a' at rank 3\).*repeated="),
        (
            lambda: Rankings.from_orderings([list("ab"), list("az")], items="ab"),
            "row 1, position 2 holds 'z'.*items",
        ),
        (lambda: Rankings.from_orderings(["abc"]), "list of such lists"),
        (lambda: Rankings.from_orderings([]), "no orderings"),
        (lambda: Rankings.from_orderings([[0]], items=range(10**9), missing="below"), "limit"),
        (
            lambda: Rankings.from_long(
                pd.DataFrame({"j": 1, "i": ["a", "a"], "r": [1, 2]}), judge="j", item="i", rank="r"
            ),
            "row 1.*again",
        ),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


BALLOTS = [
    ["a", "b", "a", "c"],
    ["b", None, "c"],
    ["c", "overvote", "a"],
    ["undervote"],
    ["d", "a"],
]


def test_ballots_need_policies():
    with pytest.raises(
        ValueError,
        match=r"(?s)2 rows repeat.*repeated=.*3 rows skip.*skipped=.*4 rows hold an overvote.*overvote=",
    ):
        Rankings.from_orderings(BALLOTS, missing="below", weights=[2, 3, 4, 5, 6])


@pytest.mark.parametrize(
    ("policies", "expected", "dropped"),
    [
        (("first", "close", "skip"), ["abcd", "bc", "ca", "da"], 0),
        (("stop", "stop", "stop"), ["ab", "b", "c", "da"], 0),
        (("drop", "drop", "drop"), ["da"], 3),
    ],
)
def test_ballot_policies(policies, expected, dropped):
    named = dict(zip(["repeated", "skipped", "overvote"], policies, strict=True))
    data = Rankings.from_orderings(BALLOTS, missing="below", **named)
    assert ["".join(x) for x in orderings(data)] == expected
    assert data.report.to_dict() == {
        "kept": 4 - dropped,
        "uninformative": 0,
        "blank": 1,
        "dropped": dropped,
        **dict.fromkeys(named, 1),
        "write_in_again": 0,
    }
    assert "Left out: 1 blank" in repr(data)


def test_two_write_ins_are_not_a_repeated_name():
    data = rm.Rankings.from_orderings([["Write-in", "a", "Write-in", "b"]])
    assert orderings(data) == [["Write-in", "a", "b"]] and data.report["write_in_again"] == 1


def test_descriptive_tables():
    data = Rankings.from_orderings([["a"], ["b", {"a", "c"}, "d"]], missing="below", weights=[3, 2])
    assert data.pairwise_counts().to_numpy().tolist() == [
        [0, 3, 3, 5],
        [2, 0, 2, 2],
        [0, 0, 0, 2],
        [0, 0, 0, 0],
    ]
    assert data.rank_counts().to_numpy().tolist() == [
        [3, 1, 1, 0],
        [2, 1, 1, 1],
        [0, 2, 2, 1],
        [0, 1, 1, 3],
    ]
    assert data.rank_counts(spread_ties=False).sum().tolist() == [5, 0, 0, 2]
    assert_allclose(data.mean_ranks()["mean_rank"], [1.6, 2.2, 2.8, 3.4])
    assert data.frequencies().to_numpy().tolist() == [["a > ...", 3], ["b > a = c > d", 2]]
    assert data.describe()["judges"].tolist() == [5] * 4


@given(st.permutations("abcde"), st.integers(1, 6), st.sets(st.sampled_from("abcde"), min_size=1))
def test_truncating_and_selecting(order, k, chosen):
    data = Rankings.from_orderings([order])
    assert data.truncate(k).same_as(
        Rankings.from_orderings([order[:k]], items=order, missing="below")
    )
    assert orderings(data.select_items(chosen)) == [[item for item in order if item in chosen]]
    assert Rankings.from_orderings(
        data.truncate(k).to_orderings(), items=order, missing="below"
    ).same_as(data.truncate(k))


def test_truncating_unknown_positions():
    data = Rankings.from_orderings([["a", None, "b", "c", None]], items="abcde", missing="unknown")
    assert orderings(data.truncate(3)) == [["a", None, "b", None, None]]
    assert orderings(data.truncate(2)) == [["a"]]
    with pytest.raises(ValueError, match="unknown"):
        data.select_items("abd")


def test_concat_and_groups():
    first = Rankings.from_orderings([["a"]], items="abc", missing="below")
    both = Rankings.concat([first, Rankings.from_orderings([["d", "a"]])])
    assert orderings(both) == [["a", {"b", "c", "d"}], ["d", "a"]]
    data = Rankings.from_ranks(FRAME).with_attributes(
        pd.DataFrame({"g": ["v", "u", "u"], "h": 1}, ["z", "y", "x"])
    )
    assert [list(part.index) for part in data.groupby("g").values()] == [["x", "y"], ["z"]]
    assert next(iter(data.groupby(["g", "h"]))) == ("u", 1)


@given(st.integers(0, 2**32), st.integers(1, 40), st.sampled_from([1, 9, 9000]))
def test_distinct_rows_against_numpy(seed, width, largest):
    rng = np.random.default_rng(seed)
    table = rng.choice([-1, 0, largest], (30, width), p=[0.05, 0.05, 0.9])[
        rng.integers(30, size=60)
    ]
    first, inverse = distinct_rows(table, largest)
    assert (table[first] == np.unique(table, axis=0)).all() and (
        table[first][inverse] == table
    ).all()


CELLS = st.sampled_from(
    [
        1,
        1,
        2,
        2,
        3,
        4,
        1.5,
        None,
        None,
        np.nan,
        0,
        -1,
        1e300,
        "2",
        "x",
        "",
        "below",
        "absent",
        "unknown",
        "overvote",
        True,
        frozenset({1, 2}),
        frozenset(),
        pd.NA,
        pd.Timestamp(0),
    ]
)
POLICY = st.sampled_from([None, "stop", "drop"])


@settings(max_examples=400)
@given(
    st.integers(0, 4).flatmap(
        lambda w: st.lists(st.lists(CELLS, min_size=w, max_size=w), max_size=3)
    ),
    st.sampled_from([None, "below", "absent", "unknown"]),
    POLICY,
)
def test_malformed_tables_give_an_error_or_valid_rows(table, missing, policy):
    frame = pd.DataFrame(table, dtype=object)
    for make in (
        lambda: Rankings.from_ranks(frame, missing=missing, skipped=policy),
        lambda: Rankings.from_scores(frame, missing=missing),
        lambda: Rankings.from_orderings(
            frame, missing=missing, skipped=policy, repeated=policy, overvote=policy
        ),
        lambda: Rankings.from_orderings(
            table, missing=missing, skipped=policy, repeated=policy, overvote=policy
        ),
        lambda: Rankings.from_long(frame, judge=0, item=1, rank=2, missing=missing, skipped=policy),
    ):
        data = None
        with contextlib.suppress(ValueError):
            data = make()
        if data is not None:
            for _, _, order in data.rows.patterns:
                assert (np.diff(np.sort(order), axis=1) > 0).all() and order.min() >= 0
            assert -np.inf < rm.fit(rm.ISR(), data).llf <= 1e-9


@given(st.integers(0, 2**32), st.sampled_from(["below", "absent", "unknown"]))
def test_uniform_probability_counts_completions(seed, missing):
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(5) + 1.0
    hidden = (
        ranks > rng.integers(1, 5) if missing == "below" else rng.permutation(5) < rng.integers(5)
    )
    cells = {
        i: missing if gap else rank for i, (rank, gap) in enumerate(zip(ranks, hidden, strict=True))
    }
    data = Rankings.from_ranks([np.where(hidden, np.nan, ranks)], missing=missing)
    allowed = list(naive.completions(cells))
    assert rm.Uniform().pmf(data).iloc[0] == pytest.approx(
        len(allowed) / np.prod(range(1, len(allowed[0]) + 1))
    )


def test_renaming_items():
    games = pd.DataFrame(
        {"home": ["a", "b", "a"], "away": ["b", "a", "b"], "won": ["home", "home", "away"]}
    )
    data = rm.Rankings.from_pairs(games, first="home", second="away", winner="won")
    renamed = data.rename_items({"a": "b", "b": "a"})
    assert renamed.to_pairs()["first"].tolist() == ["b", "a", "b"] and data.items == ("a", "b")
    both = rm.MultiRankings({"x": data, "y": data.rename_items({"b": "c"})}).rename_items(
        {"c": "z"}
    )
    assert both.items == {"x": ("a", "b"), "y": ("a", "z")}
    for names in ({"a": "b"}, {"typo": "b"}):
        with pytest.raises(ValueError, match=r"'b'|typo"):
            data.rename_items(names)


@pytest.mark.parametrize("m", [3, 8, 9])
def test_many_complete_rows_merge_in_order(m):
    orders = np.random.default_rng(m).permuted(np.tile(np.arange(m), (6000, 1)), axis=1)
    rows, inverse = rm.data.rows.Rows.complete(orders).distinct()
    expected, places = np.unique(orders, axis=0, return_inverse=True)
    assert (rows.order == expected).all() and (inverse == places).all()
