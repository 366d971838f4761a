"""Counting, grouping and comparing judges."""

import numpy as np
import pandas as pd
import pytest

import rankmodels as rm
from rankmodels import MultiRankings, Rankings

FOUR = Rankings.from_orderings([list("abc"), list("abc"), list("cba"), list("bca")])


def test_rows_that_order_nothing_are_counted():
    rows = [["a", "b"], [{"a", "b"}], ["c"], [{"a", "b", "c"}], ["a", {"b", "c"}]]
    data = Rankings.from_orderings(rows, missing="absent", weights=[1, 2, 4, 8, 16])
    assert (data.nobs, data.n_informative, data.report["uninformative"]) == (31, 17, 14)
    assert (data.rows.informative == (data.rows.log_uniform < 0)).all()
    assert "16 top-k, 1 with absent items, 14 uninformative" in repr(data)
    assert "a = b = c" in repr(data)
    for text in (repr(data), str(rm.fit(rm.Mallows(), data).summary())):
        assert "14 rows order nothing" in text


def test_a_lone_tied_pair_is_not_top_k():
    data = Rankings.from_orderings([["a", "b"], [{"a", "b"}]])
    assert "(2 distinct rows; 1 complete, 1 uninformative)" in repr(data)


def test_a_judge_is_informative_through_any_question():
    first = Rankings.from_orderings([["a", "b"], [{"a", "b"}], [{"a", "b"}], [{"a", "b"}]])
    second = Rankings.from_orderings(pd.Series({1: ["x", "y"], 2: ["x"]}), missing="absent")
    data = MultiRankings({"first": first, "second": second})
    assert (data.n_informative, data.report["uninformative"]) == (2, 2)
    assert "2 rows order nothing" in repr(data)


@pytest.mark.parametrize(
    "by",
    [
        ["u", None, "v", "v"],
        ["u", np.nan, "v", "v"],
        ["u", " ", "v", "v"],
        np.array([1, np.nan, 2, 2]),
        pd.Categorical(["u", None, "v", "v"]),
        pd.Series([1, None, 2, 2], dtype="Int64"),
        [np.ones(4), pd.Series(["u", None, "v", "v"])],
    ],
)
def test_blanks_are_not_a_group(by):
    for split in (Rankings.groupby, rm.group_test):
        with pytest.raises(ValueError, match="blank in 1 of the 4 rows, first in row 1"):
            split(FOUR, by)


def test_a_number_and_its_text_are_two_groups():
    by = [1, 1, "1", "1"]
    assert {key: list(part.index) for key, part in FOUR.groupby(by).items()} == {
        1: [0, 1],
        "1": [2, 3],
    }
    table = rm.group_test(FOUR, by, 9).table
    assert table.loc["a", ["mean_rank[1]", "mean_rank['1']"]].tolist() == [1, 3]


def test_the_same_answers_paired_differently_are_other_data():
    def paired(*seconds):
        first = Rankings.from_orderings([list("ab"), list("ba")])
        return MultiRankings({"p": first, "q": Rankings.from_orderings(pd.Series(*seconds))})

    data = paired([list("xy"), list("yx")])
    assert not data.same_as(paired([list("yx"), list("xy")]))
    assert not paired([list("xy")], [0]).same_as(paired([list("xy")], [1]))
    assert not data.same_as(paired([list("xz"), list("zx")]))
    reordered = MultiRankings({"q": data["q"].select_items("yx"), "p": data["p"]}).take([1, 0])
    assert data.same_as(reordered) and reordered.same_as(data)
