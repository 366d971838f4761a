"""Published data against independently computed maxima."""

import pandas as pd
import pytest

import r_compat
import rankmodels as rm
from rankmodels.data.tables import ordering_text

MODELS = {"isr": rm.ISR(), "plackett_luce": rm.PlackettLuce()} | {
    n: rm.Mallows(distance=n) for n in rm.distances.BY_NAME
}
SETS = ["rugby", "words", "sports", "APA", "quiz/football", "quiz/cinema", "big4/uefa"]
SETS += ["00024-00000001.soc", "00028-00000001.soi", "00005-00000002.toi"]


def load(shared, name, missing="below"):
    if name[0] == "0":
        return rm.read_preflib(shared / "preflib" / name, missing=missing)
    if name in ("APA", "sports", "eurovision"):
        # The references are for these matrices as Rankcluster reads them: ranks, with 0 below.
        return r_compat.read_rda(shared / "r" / f"{name}.rda", "Rankcluster", missing=missing)
    return rm.datasets.load(name)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("method", ["em", "mle"])
def test_maxima(shared, reference, name, method):
    data, entry = load(shared, name), reference["mle"][name]
    assert (data.n_items, data.nobs) == (entry["items"], entry["nobs"])
    for key, model in MODELS.items():
        result, best = rm.fit(model, data, method=method), entry[key]
        assert (
            result.llf == pytest.approx(best["llf"], abs=1e-4)
            and result.proved_optimal
            and result.exact
        )
        if "worth" in best:
            assert result.distribution.worth.tolist() == pytest.approx(best["worth"], abs=1e-4)
        else:
            assert result.params.iloc[0] == pytest.approx(
                best.get("p", best.get("theta")), abs=1e-4
            )
            assert sorted(
                [data.items.index(i) + 1 for i in c] for c in result.tied_centers
            ) == sorted(best["centers"])


@pytest.mark.parametrize("name", ["APA", "sports", "quiz", "big4"])
@pytest.mark.parametrize("key", ["isr", "kendall"])
def test_mixture_floors(shared, reference, name, key):
    data = load(shared, name)
    model = rm.Independent(MODELS[key]) if isinstance(data, rm.MultiRankings) else MODELS[key]
    for k, floor in reference["mixture_llf_at_least"][name][key].items():
        assert rm.fit(rm.Mixture(model, int(k)), data).llf >= floor


@pytest.mark.parametrize(
    ("name", "center", "expected"),
    [
        ("words", "25431", {"14532": 0.8019, "14352": 0.1567}),
        ("sports", "1324576", {"2314576": 0.3285, "2315476": 0.3147}),
    ],
)
def test_the_common_presentation_order(shared, name, center, expected):
    data = load(shared, name)
    fitted = rm.fit(rm.ISR([data.items[int(i) - 1] for i in center]), data).distribution
    top = fitted.presentation_posterior(data).head(2)
    found = {"".join(str(data.items.index(i) + 1) for i in order): p for order, p in top.to_numpy()}
    assert found == pytest.approx(expected, abs=2e-4)


def test_larger_sets(shared):
    assert rm.fit(rm.Independent(rm.ISR()), load(shared, "eurovision")).llf >= -1133.96
    assert rm.fit(rm.ISR(), load(shared, "potato_visual")).llf >= -306.44
    nascar = load(shared, "nascar")
    with pytest.raises(
        rm.FitError,
        match="'Andy Hillenburg', 'Gary Bradberry', 'Jason Hedlesky' and 'Randy Renfrow' never beat",
    ):
        rm.fit(rm.PlackettLuce(), nascar)
    assert rm.fit(rm.PlackettLuce(), nascar.select_items(nascar.items[:83])).llf == pytest.approx(
        -4191.097, abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "items", "voters"),
    [
        ("00009-00000001.soc", 9, 146),
        ("00035-00000002.soc", 15, 42),
        ("00006-00000011.soc", 20, 9),
        ("00006-00000001.toc", 30, 9),
        ("00001-00000002.soi", 9, 29_988),
        ("00002-00000005.toc", 9, 482),
        ("00052-00000071.soi", 23, 17),
        ("00034-00000001.soi", 36, 392),
    ],
)
def test_preflib_counts(shared, name, items, voters):
    data = load(shared, name)
    assert (data.n_items, data.nobs) == (items, voters)


@pytest.mark.parametrize(
    "name", ["00006-00000001.toc", "00006-00000011.soc", "00052-00000071.soi", "00034-00000001.soi"]
)
def test_many_items(shared, name):
    data = load(shared, name, "absent")
    isr = rm.ISR(max_states=2**14, n_particles=256)
    table = rm.compare(data, [isr, rm.Mallows(), rm.PlackettLuce(prior=0.1), rm.Uniform()])
    assert (table["llf"].iloc[:3] > table["llf"].iloc[3] + 50).all()
    assert table.loc["Mallows (kendall)", "proved_optimal"]


def test_survey_exports(shared):
    stars = rm.read_table(
        shared / "exports/surveymonkey_starwars_ranks.csv", layout="ranks", missing="unknown"
    )
    assert (stars.nobs, stars.report["blank"], stars.n_items) == (836, 350, 6)
    assert stars.items[3] == "Star Wars: Episode IV A New Hope"
    path = shared / "exports/qualtrics_fruit_vegetables.csv"
    with pytest.raises(ValueError, match=r"Vegetable.*Fruits"):
        rm.read_table(path, layout="ranks")
    ranks = pd.read_csv(path, skiprows=[1, 2]).filter(regex=r"Fruits_\d$")
    with pytest.raises(
        ValueError, match=f"^{(ranks.max(axis=1) > ranks.count(axis=1)).sum()} rows skip a rank"
    ):
        rm.read_table(path, layout="ranks", question="Fruits", missing="below")
    fruit = rm.read_table(
        path, layout="ranks", question="best fruits", missing="below", skipped="close"
    )
    assert fruit.items == (
        "Apple",
        "Banana",
        "Kiwi",
        "Watermelon",
        "Strawberry",
        "Grapefruit",
        "Write-In",
    )
    assert fruit.nobs == 26 and fruit.attributes["Duration (in seconds)"].dtype.kind == "i"
    assert (
        rm.read_table(path, layout="ranks", question="Vegetable", missing="below").items[0]
        == "Lettuce"
    )
    breakfast = rm.read_table(
        shared / "preflib/00035-00000001.csv", layout="delimited", columns="Overall preference"
    )
    assert (breakfast.n_items, breakfast.nobs) == (15, 41)  # the file lacks one of the 42 judges
    assert {*breakfast.frequencies()["ordering"]} < {
        *map(ordering_text, load(shared, "00035-00000002.soc").rows.order + 1)
    }


def test_ballots_and_races(shared):
    path, options = (
        shared / "exports/cvr_minneapolis_2013_counts.csv.gz",
        {"layout": "orderings", "weights": "count", "missing": "below"},
    )
    with pytest.raises(ValueError, match=r"(?s)1,627 rows repeat.*292 rows skip.*189 rows hold"):
        rm.read_table(path, **options)
    report = rm.read_table(
        path, **options, repeated="first", skipped="close", overvote="skip"
    ).report
    assert report[["kept", "blank", "dropped"]].sum() == 80_101
    path, options = (
        shared / "exports/f1_2021_long.csv",
        {
            "layout": "long",
            "judge": "round",
            "item": "driverId",
            "rank": "position",
            "missing": "absent",
        },
    )
    with pytest.raises(ValueError, match=r"'DNF' \(46\), 'DNS' \(3\), 'DSQ' \(1\).*codes="):
        rm.read_table(path, **options)
    races = rm.read_table(path, **options, codes={"DNF": "below", "DSQ": "below", "DNS": "absent"})
    assert (races.nobs, races.n_items, list(races.attributes)) == (22, 21, ["race"])
    assert rm.fit(rm.PlackettLuce(), races).distribution.mode()[0] in (
        "lewis-hamilton",
        "max-verstappen",
    )
