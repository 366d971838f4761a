import pytest

import rankmodels as rm
from rankmodels import Rankings

HEADER = [
    "FILE NAME",
    "TITLE",
    "DESCRIPTION",
    "DATA TYPE",
    "MODIFICATION TYPE",
    "RELATES TO",
    "RELATED FILES",
    "PUBLICATION DATE",
    "MODIFICATION DATE",
    "NUMBER ALTERNATIVES",
    "NUMBER VOTERS",
    "NUMBER UNIQUE ORDERS",
]


def orders(path):
    return sorted(line for line in path.read_text("utf-8").split("\n")[:-1] if line[0] != "#")


@pytest.mark.parametrize(
    ("rows", "missing", "suffix", "lines"),
    [
        ([list("bca")], None, ".soc", ["2: 2,3,1"]),
        ([["b"], list("cab")], "below", ".soi", ["2: 2", "2: 3,1,2"]),
        ([["b", "a"], list("cab")], "absent", ".soi", ["2: 2,1", "2: 3,1,2"]),
        ([["b", {"a", "c"}]], None, ".toc", ["2: 2,{1,3}"]),
        ([["b", {"a", "c"}]], "below", ".toc", ["2: 2,{1,3}"]),
        ([["b", {"a", "c"}], ["b"]], "below", ".toi", ["2: 2", "2: 2,{1,3}"]),
        ([[{"a", "c"}], ["b", {"a", "c"}]], "absent", ".toi", ["2: 2,{1,3}", "2: {1,3}"]),
    ],
)
def test_the_most_restrictive_type_is_written(tmp_path, rows, missing, suffix, lines):
    data = Rankings.from_orderings(rows * 2, missing=missing)
    path = rm.write_preflib(data, tmp_path / "poll.2020")
    assert path.name == f"poll.2020{suffix}" and orders(path) == lines
    assert [line[2:].split(":")[0] for line in path.read_text().splitlines()[:12]] == HEADER
    again = rm.read_preflib(path, missing=missing)
    assert again.same_as(data) and orders(rm.write_preflib(again, path)) == lines
    instances = pytest.importorskip("preflibtools.instances")
    from preflibtools.instances import sanity

    oracle = instances.OrdinalInstance(str(path))
    assert sanity.metadata(oracle) == sanity.orders(oracle) == []
    assert (oracle.num_voters, oracle.alternatives_name[2]) == (data.nobs, "b")


def test_unranked_items_tie_in_a_toc_file_and_beside_absent_ones(tmp_path):
    top = Rankings.from_orderings([list("bac")]).truncate(1)
    assert orders(rm.write_preflib(top, tmp_path / "x.soi")) == ["1: 2"]
    path = rm.write_preflib(top, tmp_path / "x.toc")
    assert orders(path) == ["1: 2,{1,3}"] and "MODIFICATION TYPE: imbued" in path.read_text()
    mixed = Rankings.concat([top, Rankings.from_orderings([list("ab")])])
    assert orders(rm.write_preflib(mixed, tmp_path / "x.toi")) == ["1: 1,2", "1: 2,{1,3}"]


@pytest.mark.parametrize(
    ("rows", "suffix", "right"),
    [
        ([["a"]], ".soc", ".soi"),
        ([list("abc")], ".toi", ".soc"),
        ([["a", {"b", "c"}]], ".soi", ".toc"),
    ],
)
def test_another_suffix_is_refused(tmp_path, rows, suffix, right):
    data = Rankings.from_orderings(rows, items="abc", missing="below")
    with pytest.raises(ValueError, match=rf"end the name in \{right}"):
        rm.write_preflib(data, tmp_path / f"x{suffix}")
    assert not list(tmp_path.iterdir())


def test_only_line_feeds_and_returns_end_a_line(tmp_path):
    data = Rankings.from_orderings([["Ã\x85sa", "a\u2028b", "c\x0cd"]])
    path = rm.write_preflib(data, tmp_path / "x.soc")
    content = path.read_bytes()
    for ending in (b"\n", b"\r\n", b"\r"):
        path.write_bytes(content.replace(b"\n", ending))
        assert rm.read_preflib(path).same_as(data)
    with pytest.raises(ValueError, match="single lines"):
        rm.write_preflib(Rankings.from_orderings([["a\n1: 2", "b"]]), path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# NUMBER ALTERNATIVES: 1000000000\n1: 1,2\n", "10,000"),
        ("# NUMBER ALTERNATIVES: 2\n1000000000000000000: 1,2\n", "line 2.*limit"),
        ("# NUMBER ALTERNATIVES: 2\n# NUMBER VOTERS: 5\n1: 1,2\n", "cut short"),
        ("# NUMBER ALTERNATIVES: 2\n1: 1,3\n", "row 2, position 2 holds 3"),
        ("# NUMBER ALTERNATIVES: 2\n1: 1,{2\n", "line 2"),
        ("# NUMBER ALTERNATIVES: 3\n1: 1\n", "missing="),
    ],
)
def test_bad_preflib_files(tmp_path, text, message):
    (tmp_path / "x.soi").write_text(text)
    with pytest.raises(ValueError, match=message):
        rm.read_preflib(tmp_path / "x.soi")
