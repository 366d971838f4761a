"""Every writer replaces its file whole or not at all."""

import os
import signal
import stat
from contextlib import contextmanager

import pytest

import r_compat
import rankmodels as rm

resource = pytest.importorskip("resource", reason="needs POSIX limits, links and permissions")

DATA = rm.Rankings.from_orderings([list("abc"), list("cab")])
WRITERS = {
    "x.json": lambda path: rm.save(rm.Mallows(list("abc"), 1.0), path),
    "x.soc": lambda path: rm.write_preflib(DATA, path),
    "x.rds": lambda path: r_compat.write_rds(DATA, path),
    "x.rda": lambda path: r_compat.write_rda({"x": DATA}, path),
}


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    return tmp_path / request.param


def write(path):
    WRITERS[path.name](path)


@contextmanager
def room_for(n_bytes):
    """Writes fail part of the way through, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_failed_write_keeps_the_old_file(path):
    write(path)
    path.write_text("precious")
    with pytest.raises(OSError, match=path.name), room_for(20):
        write(path)
    assert path.read_text() == "precious" and list(path.parent.iterdir()) == [path]


def test_a_name_that_cannot_be_encoded_keeps_the_old_file(tmp_path):
    (tmp_path / "x.soc").write_text("precious")
    with pytest.raises(UnicodeError):
        rm.write_preflib(rm.Rankings.from_orderings([["\udc80", "b"]]), tmp_path / "x.soc")
    assert (tmp_path / "x.soc").read_text() == "precious"


def test_links_and_permissions_stay(path):
    target = path.with_name("target")
    target.write_text("old")
    target.chmod(0o640)
    path.symlink_to(target)
    write(path)
    assert path.is_symlink() and target.read_bytes() != b"old"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_new_file_gets_the_usual_permissions(path):
    path.with_name("plain").touch()
    write(path)
    assert path.stat().st_mode == path.with_name("plain").stat().st_mode


def test_a_read_only_file_is_refused(path):
    path.touch(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("this user may write to any file")
    with pytest.raises(PermissionError):
        write(path)


def test_a_pipe_is_written_to(path):
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write(path)
        assert pipe.read() and path.is_fifo()
