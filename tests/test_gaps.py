"""A gap keeps its meaning when items are named later."""

import numpy as np
import pandas as pd
import pytest

import rankmodels as rm
from rankmodels import Rankings


def ballots(rows, missing="below", **options):
    return Rankings.from_orderings(rows, missing=missing, **options)


def texts(data):
    return [data.take([i]).frequencies()["ordering"][0] for i in range(len(data))]


@pytest.mark.parametrize("missing", ["below", "unknown"])
def test_a_lone_first_choice_has_the_chance_of_being_first(missing):
    model = rm.fit(rm.PlackettLuce(), rm.datasets.load("rugby")).distribution
    chance = model.pmf(ballots([["Ireland"]], missing)).iloc[0]
    assert chance == pytest.approx(model.worth["Ireland"])
    assert chance == pytest.approx(0.120, abs=5e-4)
    assert model.pmf(ballots([["Ireland"]], "absent")).iloc[0] == pytest.approx(1)


def test_one_new_ballot_moves_a_mixture_from_its_prior():
    worths = [{"a": 8, "b": 1, "c": 1}, {"a": 2, "b": 4, "c": 4}]
    model = rm.Mixture([rm.PlackettLuce(worth) for worth in worths], proportions=[0.5, 0.5])
    result = rm.fit(model, model.sample(50, rng=0))
    assert result.predict(ballots([["a"]])).to_numpy()[0] == pytest.approx([0.8, 0.2])


def test_rows_that_are_equal_so_far_part_when_an_item_is_added():
    data = ballots([["a", "b"], ["a", "b", "c"], ["a"], ["a", {"b", "c"}], [{"a", "b", "c"}]])
    assert len(data.rows) == 3
    assert texts(data.over_items("dcba")) == [
        "a > b > ...",
        "a > b > c > d",
        "a > ...",
        "a > c = b > d",
        "c = b = a > d",
    ]


def test_a_lone_unknown_item_shares_its_position_with_new_ones():
    data = ballots([["a", None, "b"], ["a", "c", "b"]], "unknown")
    assert texts(data.over_items("abcd")) == ["a > ? > b > ?", "a > c > b > d"]


def test_each_part_keeps_its_meaning_through_later_steps():
    parts = [ballots([["a", "b"]], missing) for missing in ("below", "absent", None, "unknown")]
    data = Rankings.concat(parts)
    expected = ["a > b > ...", "a > b", "a > b", "a > b > ..."]
    assert texts(data.over_items("abcd")) == expected
    assert texts(data.over_items("abc").over_items("abcd")) == expected
    assert texts(data.select_items("ba").over_items("abcd")) == expected
    assert texts(data.take([1, 0]).over_items("abcd")) == expected[1::-1]
    assert texts(data.unmerged(pd.DataFrame({"x": range(4)})).over_items("abcd")) == expected
    assert texts(data.truncate(1).over_items("abcd")) == ["a > ...", "a > b", "a > b", "a > ..."]


def test_an_item_that_was_left_out_does_not_come_back_as_unranked():
    assert texts(ballots([["c", "a", "b"]]).select_items("ab").over_items("abc")) == ["a > b"]


def test_coded_cells_keep_their_own_meaning():
    frame = pd.DataFrame({"a": [1], "b": ["below"], "c": ["absent"]})
    for missing, expected in [("below", ["a", {"b", "d"}]), ("absent", ["a", "b"])]:
        data = Rankings.from_ranks(frame, missing=missing).over_items("abcd")
        assert data.to_orderings()[0] == expected


def test_items_cannot_be_lost_by_adding_others():
    with pytest.raises(ValueError, match=r"lack \['b'\].*select_items"):
        ballots([["a", "b"]]).over_items("ac")


def test_several_questions_remember_their_gaps():
    drinks = ballots(pd.Series({"ann": ["a"], "bo": ["a", "b"], "cy": ["b"]}))
    pets = ballots(pd.Series({"bo": ["x", "y"]}), "absent")
    data = rm.MultiRankings({"drinks": drinks, "pets": pets}).select_rows(["bo", "ann"])
    assert texts(data["drinks"].over_items("abc")) == ["a > b > c", "a > ..."]
    wider = data.over_items({"drinks": tuple("abc"), "pets": tuple("xyz")})
    assert texts(wider["drinks"]) == ["a > b > c", "a > ..."] and texts(wider["pets"]) == ["x > y"]
    assert rm.Independent(rm.Uniform()).pmf(wider).tolist() == pytest.approx([1 / 12, 1 / 3])


@pytest.mark.parametrize("missing", ["below", "absent", "unknown"])
@pytest.mark.parametrize("spare", [[None], ["undervote", "undervote"], [np.nan] * 5])
def test_more_positions_than_items(missing, spare):
    rows = [["a", "b", "c"], ["b"], [{"a", "c"}], ["c", "a"]]
    padded = [row + spare for row in rows]
    assert ballots(padded, missing).same_as(ballots(rows, missing))
    grid = pd.DataFrame(map(dict, map(enumerate, padded)))
    assert ballots(grid, missing).same_as(ballots(rows, missing))


def test_spare_positions_filled_by_spoiled_marks():
    data = ballots([["a", "a", "overvote", "b"], ["b"]], repeated="first", overvote="skip")
    assert texts(data) == texts(ballots([["a", "b", None], ["b"]])) == ["a > b", "b > a"]
