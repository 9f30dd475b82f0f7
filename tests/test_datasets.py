import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import waum
from waum import datasets
from waum.errors import MissingData

CONTENT = b"0 1 -1\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The address of a loopback server for tmp_path/served, with an empty data folder."""
    (tmp_path / "served").mkdir()
    monkeypatch.setenv("WAUM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_file_is_downloaded_once(server, tmp_path):
    (served := tmp_path / "served" / "a.txt").write_bytes(CONTENT)
    assert datasets.fetch("set/a.txt", f"{server}/a.txt", SHA256).read_bytes() == CONTENT
    served.unlink()
    assert datasets.fetch("set/a.txt", f"{server}/a.txt", SHA256).read_bytes() == CONTENT


def test_a_damaged_download_is_refused_and_not_kept(server, tmp_path):
    (tmp_path / "served" / "a.txt").write_bytes(CONTENT[:-2])
    with pytest.raises(waum.WaumError, match="damaged.*checksum") as error:
        datasets.fetch("set/a.txt", f"{server}/a.txt", SHA256)
    assert not isinstance(error.value, MissingData)
    assert list((tmp_path / "data" / "set").iterdir()) == []


def test_a_damaged_file_in_the_folder_is_named_and_left(server, tmp_path):
    (path := tmp_path / "data" / "a.txt").parent.mkdir()
    path.write_bytes(b"mine")
    with pytest.raises(waum.WaumError, match="a.txt is damaged"):
        datasets.fetch("a.txt", f"{server}/a.txt", SHA256)
    assert path.read_bytes() == b"mine"


@pytest.mark.parametrize("name", ["labelme", "music"])
def test_a_missing_file_says_where_to_put_it(server, tmp_path, monkeypatch, name):
    monkeypatch.setattr(datasets, "HOST", server)
    with pytest.raises(MissingData, match="save it as") as error:
        getattr(datasets, name)()
    assert str(tmp_path.resolve() / "data" / name) in str(error.value)


def test_labelme_through_a_download(shared, server, tmp_path, monkeypatch):
    (folder := tmp_path / "served" / datasets.LABELME).parent.mkdir(parents=True)
    folder.symlink_to(shared / "labelme")
    monkeypatch.setattr(datasets, "HOST", server)
    crowd = datasets.labelme()
    assert repr(crowd.votes) == "Votes(2,547 votes, 1,000 tasks, 59 workers, 8 classes)"
    assert [len(y) for y in (crowd.y_train, crowd.y_valid, crowd.y_test)] == [1000, 500, 1188]
    assert (waum.naive_soft(crowd.votes).labels == crowd.y_train).mean() == pytest.approx(0.769)


def test_music_rows_follow_the_task_ids(shared, monkeypatch):
    monkeypatch.setenv("WAUM_DATA", str(shared))
    crowd = datasets.music()
    assert crowd.x_train.shape == (700, 124) and crowd.x_test.shape == (300, 124)
    genres = [song.split(".")[0] for song in crowd.votes.task_ids]
    assert crowd.votes.classes[crowd.y_train].tolist() == genres
