import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

import rankmodels as rm
from rankmodels.datasets import catalog


@pytest.fixture
def no_local_copy(monkeypatch, tmp_path):
    monkeypatch.delenv("RANKMODELS_DATA", raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")


@pytest.fixture
def serve(monkeypatch):
    """A loopback server that answers every path with the same bytes, and lists the paths."""
    asked, content = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(content[-1])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(catalog, "HOST", f"http://127.0.0.1:{server.server_port}")
        yield lambda body: content.append(body) or asked
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "shape"), [("rugby", (20, 4)), ("grunfeld", (20, 11)), ("elnino", (61, 12))]
)
def test_built_in_sets(name, shape):
    data = rm.datasets.load(name)
    assert (data.nobs, data.n_items) == shape and data.credit


def test_every_set_loads_with_its_credit(shared):
    for name in rm.datasets.names():
        assert rm.datasets.load(name).credit
    assert rm.datasets.load("football").items == ("France", "Germany", "Brazil", "Italy")
    beans = rm.datasets.load("beans")
    assert (
        beans.to_orderings().iloc[0] == ["PM2 Don Rey", "SJC 730-79", "BRT 103-182"]
        and "maxTN" in beans.attributes
    )


def test_apa_holds_the_published_ballots(shared):
    data = rm.datasets.load("APA")
    assert data.describe()["first"].tolist() == [1053, 775, 1609, 1172, 1129]
    assert rm.fit(rm.Mallows(), data).llf == pytest.approx(-27408.490, abs=1e-3)
    assert rm.fit(rm.ISR(), data).llf == pytest.approx(-27422.947, abs=1e-3)


def test_sports_has_the_mean_ranks_of_consranks_copy(shared):
    means = rm.datasets.load("sports").mean_ranks()["mean_rank"]
    assert means.tolist() == pytest.approx([3.79, 4.29, 3.74, 3.86, 3.59, 3.78, 4.95], abs=0.005)


def test_no_country_ranks_its_own_song_last(shared):
    contests = rm.datasets.load("eurovision")
    for year in contests:
        assert contests[year].describe()["judges"].tolist() == [33] * 8
        assert contests[year].to_ranks().loc["Spain", "Spain"] == "absent"


def test_a_download_is_cached(shared, no_local_copy, serve):
    asked = serve((shared / "r/words.rda").read_bytes())
    assert rm.datasets.load("words").nobs == rm.datasets.load("words").nobs == 98
    assert asked == ["/cran/Rankcluster/4a98e0f1e903fe881e98f4f900650274d2fee85c/data/words.rda"]


def test_wrong_bytes_are_refused(no_local_copy, serve, monkeypatch, tmp_path):
    serve(b"something else")
    with pytest.raises(ValueError, match="SHA256"):
        rm.datasets.load("words")
    (tmp_path / "words.rda").write_bytes(b"something else")
    monkeypatch.setenv("RANKMODELS_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="not the published file"):
        rm.datasets.load("words")


def test_offline_error_says_what_to_do(no_local_copy, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(catalog, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(OSError, match=r"words\.rda.*RANKMODELS_DATA"):
            rm.datasets.load("words")


def test_unknown_name():
    with pytest.raises(ValueError, match="rugby"):
        rm.datasets.load("cricket")
