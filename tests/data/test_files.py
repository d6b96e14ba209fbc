"""Downloads, against a server on this machine."""

import gzip
import hashlib
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from mllib import cli, data
from mllib.data import files

CONTENT = bytes(range(256)) * 40
MD5 = hashlib.md5(CONTENT).hexdigest()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        behaviour = self.path.split("/")[1]
        self.server.requests += 1
        if behaviour == "busy" and self.server.requests < 3:
            return self.send_error(429)
        if behaviour == "dropped" and self.server.requests < 3:
            return self.connection.close()
        if behaviour == "flaky" and self.server.requests < 3:
            behaviour = "short"
        if behaviour == "missing":
            return self.send_error(404)
        body = {"wrong": gzip.compress(b"other"), "portal": b"<html>"}.get(
            behaviour, gzip.compress(CONTENT)
        )
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:50] if behaviour in ("short", "stall") else body)
        if behaviour == "stall":
            self.server.finished.wait(10)

    def log_message(self, *_):
        pass


@pytest.fixture
def archive(monkeypatch, tmp_path):
    monkeypatch.setenv("MLLIB_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("MLLIB_OFFLINE")
    monkeypatch.setattr(files, "TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.finished, server.requests = threading.Event(), 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        home = f"http://127.0.0.1:{server.server_port}"
        yield lambda *ways: files.Archive("set/a.gz", MD5, tuple(f"{home}/{w}/" for w in ways))
        server.finished.set()
        server.shutdown()


@pytest.mark.parametrize("fault", ["missing", "short", "stall", "wrong", "portal"])
def test_a_bad_mirror_leaves_nothing_and_the_next_is_tried(archive, tmp_path, fault):
    with pytest.raises(data.DataError, match=r"(?s)a\.gz is missing.*save it as.*MLLIB_OFFLINE"):
        archive(fault).read()
    assert list((tmp_path / "set").iterdir()) == []
    assert archive(fault, "good").read() == {"a": CONTENT}
    assert [path.name for path in (tmp_path / "set").iterdir()] == ["a.gz"]
    assert archive("missing").read() == {"a": CONTENT}  # now it is on disk


@pytest.mark.parametrize("trouble", ["busy", "dropped", "flaky"])
def test_passing_trouble_is_tried_again(archive, trouble):
    assert archive(trouble).read() == {"a": CONTENT}


def test_every_address_in_a_repository_names_a_commit():
    mirrors = [
        file._at(m) for files in data.DOWNLOADS.values() for file in files for m in file.mirrors
    ]
    in_git = [mirror for mirror in mirrors if "github" in mirror]
    assert in_git
    assert all(re.search("/[0-9a-f]{40}[/.]", mirror) for mirror in in_git)


@pytest.mark.parametrize(
    "damage", [b"", b"junk", gzip.compress(CONTENT)[:-20], gzip.compress(b"x")], ids=len
)
def test_a_damaged_file_is_named_and_kept(archive, damage):
    source = archive("good")
    source.path.parent.mkdir()
    source.path.write_bytes(damage)
    with pytest.raises(data.DataError, match=r"a\.gz is damaged") as error:
        source.read()
    assert str(source.path) in str(error.value)
    assert source.path.read_bytes() == damage


def test_offline_downloads_nothing_and_substitutes_nothing(archive, monkeypatch):
    monkeypatch.setenv("MLLIB_OFFLINE", "1")
    for load in (archive("good").read, lambda: data.load("mnist"), data.omniglot):
        with pytest.raises(data.DataError, match="MLLIB_OFFLINE forbids"):
            load()


def test_order_and_stray_entries_do_not_change_an_archive(tmp_path):
    def members(*names):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
            for name in names:
                packed.writestr(name, name)
        return list(files.unpack(tmp_path / "a.zip").items())

    stray = ("__MACOSX/a/._1.png", "a/.DS_Store", "a/")
    assert members("b/2.png", *stray, "a/1.png") == members("a/1.png", "b/2.png")


def test_the_download_command(archive, monkeypatch, capsys):
    monkeypatch.setitem(data.DOWNLOADS, "mnist", (archive("good"),))
    cli.main(["download", "mnist"])
    assert archive("good").path.exists()
    assert "mnist: verified" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="1"):
        cli.main(["download", "cifar"])
    assert "must be one of" in capsys.readouterr().err
