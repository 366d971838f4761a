"""Where each data set comes from, whose it is, and what its items are called."""

import calendar
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from rdata.conversion import SimpleConverter, convert, convert_attrs
lazy from statsmodels.datasets import elnino, grunfeld

from rankmodels.data.multi import MultiRankings
from rankmodels.data.rankings import Rankings

HOST = "https://raw.githubusercontent.com"
_RANKCLUSTER = "cran/Rankcluster/4a98e0f1e903fe881e98f4f900650274d2fee85c"
_BAYESMALLOWS = "ocbe-uio/BayesMallows/b1f045fd38e229bfa3c0e1bcdec20b97e0f4c123"
_PLACKETTLUCE = "hturner/PlackettLuce/411b1ef67e906ecad0b820dd54504712307cc14f"


@dataclass(frozen=True)
class Remote:
    commit: str
    name: str
    sha256: str
    attribute: str | None = None

    @property
    def file(self) -> str:
        return f"{self.name}.rda"

    @property
    def url(self) -> str:
        return f"{HOST}/{self.commit}/data/{self.file}"

    def extract(self, parsed: Any) -> Any:
        """The R object, paired with one of its attributes if that is asked for."""
        value = convert(parsed)[self.name]
        if self.attribute is None:
            return value
        return value, convert_attrs(parsed.object.value[0], SimpleConverter().convert)[
            self.attribute
        ]


class Entry(NamedTuple):
    build: Callable[..., Any]
    credit: str
    remote: Remote | None = None


_RUGBY = """
    1883 ESIW  1884 ESWI  1885 ESWI  1887 SWIE  1891 SEWI  1892 ESIW  1893 WSEI
    1894 IESW  1895 SEWI  1896 ISEW  1899 ISWE  1900 WESI  1901 SWIE  1902 WEIS
    1903 SWIE  1904 SWEI  1905 WISE  1907 SWIE  1908 WSEI  1909 WSEI
"""


def _rugby() -> Rankings:
    teams = {team[0]: team for team in ("England", "Scotland", "Ireland", "Wales")}
    words = _RUGBY.split()
    seasons = pd.Index([int(year) for year in words[::2]], name="season")
    tables = pd.Series([[teams[initial] for initial in table] for table in words[1::2]], seasons)
    return Rankings.from_orderings(tables, items=teams.values())


def _grunfeld() -> Rankings:
    table = grunfeld.load_pandas().data.astype({"year": int})
    return Rankings.from_scores(table.pivot(index="year", columns="firm", values="invest"))


def _elnino() -> Rankings:
    table = elnino.load_pandas().data.astype({"YEAR": int}).set_index("YEAR").rename_axis("year")
    return Rankings.from_scores(table.set_axis(list(calendar.month_name)[1:], axis=1))


def _matrix(value: Any) -> pd.DataFrame:
    matrix = value["data"] if isinstance(value, dict) else value
    rows = matrix.coords["dim_0"].to_numpy() if "dim_0" in matrix.coords else None
    return pd.DataFrame(matrix.to_numpy(), rows, matrix.coords["dim_1"].to_numpy())


def _ranks(items: Sequence[Hashable] | None, value: Any) -> Rankings:
    table = _matrix(value)
    return Rankings.from_ranks(table if items is None else table.set_axis(items, axis=1))


def _orderings(items: Sequence[Hashable], value: Any) -> Rankings:
    """A matrix of items' numbers, best first, though Rankcluster's manual calls it ranks."""
    labels = np.array(items)[_matrix(value).to_numpy(int) - 1]
    return Rankings.from_orderings(labels, items=items)


def _blocks(questions: dict[str, list[str]], value: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    table, start = _matrix(value), 0
    for name, items in questions.items():
        yield name, table.iloc[:, start : start + len(items)].set_axis(items, axis=1)
        start += len(items)


def _questions(questions: dict[str, list[str]], value: Any) -> MultiRankings:
    blocks = _blocks(questions, value)
    return MultiRankings({name: Rankings.from_ranks(ranks) for name, ranks in blocks})


def _eurovision(value: Any) -> MultiRankings:
    """A 0 is a song that got no points, unless it is the voter's own, which cannot get any."""
    contests = {}
    for year, ranks in _blocks({str(year): _FINALISTS for year in range(2007, 2013)}, value):
        is_own = ranks.index.to_numpy()[:, None] == ranks.columns.to_numpy()
        ranks = ranks.astype(object).mask(is_own, "absent")
        contests[year] = Rankings.from_ranks(ranks, missing="below", na_values=[0])
    return MultiRankings(contests)


def _nascar(value: tuple[Any, Any]) -> Rankings:
    races, drivers = value[0].to_numpy().astype(int), [str(name) for name in value[1]]
    return Rankings.from_orderings(np.array(drivers)[races - 1], items=drivers, missing="absent")


def _beans(table: pd.DataFrame) -> Rankings:
    varieties = table[["variety_a", "variety_b", "variety_c"]].to_numpy(object)
    best, worst = (table[end].map("ABC".index).to_numpy(int) for end in ("best", "worst"))
    order = np.take_along_axis(varieties, np.column_stack([best, 3 - best - worst, worst]), axis=1)
    data = Rankings.from_orderings(pd.DataFrame(order, table.index), missing="absent")
    planted = pd.to_datetime(table["planting_date"], unit="D")
    return data.with_attributes(
        table[["season", "year", "maxTN", "lon", "lat"]].assign(planting_date=planted)
    )


def _whole_beans(table: pd.DataFrame) -> Rankings:
    """Each farmer's ranking, and then each of its varieties against the local one."""
    ranked, pairs = _beans(table), []
    for plot in "abc":
        variety, is_better = table[f"variety_{plot}"].astype(str), table[f"var_{plot}"] == "Better"
        orders = pd.DataFrame(
            {1: variety.where(is_better, "Local"), 2: variety.mask(is_better, "Local")}
        )
        pairs.append(
            Rankings.from_orderings(orders, missing="absent").with_attributes(ranked.attributes)
        )
    data = Rankings.concat([ranked, *pairs])
    answers = ["ranking", "a against local", "b against local", "c against local"]
    data.index = pd.MultiIndex.from_product(
        [answers, table.index], names=["answer", "farmer"]
    ).swaplevel()
    return data.take(np.arange(len(data)).reshape(4, -1).T.ravel()).with_design(judge="farmer")


def _pudding(table: pd.DataFrame) -> Rankings:
    results = {"w_ij": "i", "w_ji": "j", "t_ij": "draw"}
    counts = (
        table.astype(int).rename(columns=str).melt(["i", "j"], list(results), "winner", "count")
    )
    counts["winner"] = counts["winner"].map(results)
    return Rankings.from_pairs(counts, first="i", second="j", winner="winner", weights="count")


def _preferences(table: pd.DataFrame) -> Rankings:
    table = table.astype(int).rename(columns=str)
    return Rankings.from_preferences(
        table, judge="assessor", better="top_item", worse="bottom_item"
    )


_CLUBS = ["Manchester United", "Liverpool", "Arsenal", "Chelsea"]
_FINALISTS = [
    "France",
    "Germany",
    "Greece",
    "Romania",
    "Russia",
    "Spain",
    "Ukraine",
    "United Kingdom",
]
_SPORTS = ["Baseball", "Football", "Basketball", "Tennis", "Cycling", "Swimming", "Jogging"]
_QUIZ = {
    "literature": ["Hugo", "Molière", "Camus", "Rousseau"],
    "football": ["France", "Germany", "Brazil", "Italy"],
    "mathematics": ["pi/3", "log(1)", "exp(2)", "(1+sqrt(5))/2"],
    "cinema": ["Inglourious Basterds", "Pulp Fiction", "Reservoir Dogs", "Jackie Brown"],
}

_BEANS = Remote(
    _PLACKETTLUCE, "beans", "bdf799913727b3d0e75c5a4276f77fe8e0abdc9605707c7755ccb04e33ef9b6c"
)

QUESTIONS = {"football": "quiz/football", "cinema": "quiz/cinema"}
CATALOG = {
    "rugby": Entry(
        _rugby,
        "A reconstruction from match results: the Home Nations seasons of 1883-1909 with four teams "
        "and a sole winner. Lower places level on points are split by score difference.",
    ),
    "grunfeld": Entry(
        _grunfeld,
        "Eleven US firms by gross investment, largest first, 1935-1954. Grunfeld (1958), in the "
        "version of Kleiber and Zeileis, through statsmodels.",
    ),
    "elnino": Entry(
        _elnino,
        "Months by Pacific sea surface temperature, warmest first, 1950-2010. NOAA National "
        "Weather Service, through statsmodels.",
    ),
    "words": Entry(
        partial(_ranks, ["Thought", "Play", "Theory", "Dream", "Attention"]),
        "Fligner and Verducci (1986), through Rankcluster. Rank 1 is least associated with 'Idea'.",
        Remote(
            _RANKCLUSTER,
            "words",
            "298e949d053a2919a90d36811606cc60effdcfbe932f86e302f575b10dc01ddf",
        ),
    ),
    "sports": Entry(
        partial(_orderings, _SPORTS),
        "L. Roussos, in Marden (1995), through Rankcluster.",
        Remote(
            _RANKCLUSTER,
            "sports",
            "226f4e319217051fed7f720f353d34b3e81609c02aa40b587aaf13cb5152fda3",
        ),
    ),
    "APA": Entry(
        partial(_orderings, list("ABCDE")),
        "The complete ballots of the 1980 election. Diaconis (1988), through Rankcluster.",
        Remote(
            _RANKCLUSTER, "APA", "d6493447e32b2a13dbef034a890c7aeaf2cc33b3c6f38b664d3abd0f1df41521"
        ),
    ),
    "quiz": Entry(
        partial(_questions, _QUIZ),
        "J. Jacques, through Rankcluster. Seventy students' answers to four questions.",
        Remote(
            _RANKCLUSTER, "quiz", "6aec77334cade49219bb09b6ef5bc325ccd7a884fc5ab96f45a04d5775d9b368"
        ),
    ),
    "big4": Entry(
        partial(_questions, {"uefa": _CLUBS, "premier_league": _CLUBS}),
        "UEFA and Premier League standings, 1993-2013, through Rankcluster.",
        Remote(
            _RANKCLUSTER, "big4", "14823d2f5794adcbc69695421928423627a47ea1ae8ed29920d10d87bf5590d9"
        ),
    ),
    "eurovision": Entry(
        _eurovision,
        "Votes in the Eurovision Song Contests of 2007-2012, through Rankcluster.",
        Remote(
            _RANKCLUSTER,
            "eurovision",
            "8b524ace4c9490f3e3b87d5dc2add9cb886b010c52127e8a06046058195c99c1",
        ),
    ),
    "potato_visual": Entry(
        partial(_ranks, None),
        "Twenty potatoes by apparent weight. Liu et al. (2019), through BayesMallows.",
        Remote(
            _BAYESMALLOWS,
            "potato_visual",
            "5693cc4acb0766e7103b001c45a71d07d5f103d08a89d87db7c2d1ff21eebff7",
        ),
    ),
    "beach": Entry(
        _preferences,
        "Sixty people's preferences among some pairs of fifteen pictures of beaches. Vitelli et al. "
        "(2018), through BayesMallows.",
        Remote(
            _BAYESMALLOWS,
            "beach_preferences",
            "54a0015fb9a4793115dd26651b38fe2ffdbe21b72dcbdc04554c1c081b3dd335",
        ),
    ),
    "sounds": Entry(
        _preferences,
        "Which of two sounds, out of twelve, was more human, with cycles. Barrett and Crispino (2018), "
        "through BayesMallows.",
        Remote(
            _BAYESMALLOWS,
            "sounds",
            "091b8e7c7cf074ef9256059c912105a20306d4fd74e364d708ffdfd8e4d82d49",
        ),
    ),
    "nascar": Entry(
        _nascar,
        "The 2002 NASCAR season. Hunter (2004), through PlackettLuce.",
        Remote(
            _PLACKETTLUCE,
            "nascar",
            "d0d99e9e2781d24555396758c192d196c9efcf65f8680efb5336d9c054339363",
            "drivers",
        ),
    ),
    "salad": Entry(
        Rankings.from_ranks,
        "Four dressings, most tart first. Vargo (1989), through PlackettLuce.",
        Remote(
            _PLACKETTLUCE,
            "salad",
            "1bb609f043ec66ef77599d6fa2fcefc6afcd17a728d4b4b2e3dde30460a0a6a9",
        ),
    ),
    "pudding": Entry(
        _pudding,
        "Six brands of chocolate pudding, tasted in pairs, with draws. Davidson (1970), through "
        "PlackettLuce.",
        Remote(
            _PLACKETTLUCE,
            "pudding",
            "3870ea271c4f476002dc3b8cdbe4351259468299287f06afd8fba31a50338af7",
        ),
    ),
    "beans": Entry(
        _beans,
        "Farmers' rankings of three of ten bean varieties. It leaves out each farmer's three "
        "comparisons with the local variety, which beans_with_local has. Van Etten et al. (2019), "
        "through PlackettLuce.",
        _BEANS,
    ),
    "beans_with_local": Entry(
        _whole_beans,
        "Four rows for each farmer: a ranking of three of ten bean varieties, and each of them "
        "against the local variety. Van Etten et al. (2019), through PlackettLuce.",
        _BEANS,
    ),
}
