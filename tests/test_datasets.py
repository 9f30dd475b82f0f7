import hashlib
import io
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

import waum
from waum import datasets
from waum.datasets import cifar10, downloads
from waum.datasets.downloads import RETRIES
from waum.errors import MissingData

CONTENT = b"0 1 -1\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder, after it has played out the `mishaps`, one for each request."""

    mishaps, requests = [], []

    def do_GET(self):
        self.requests.append(self.path)
        if "python-requests" in self.headers["User-Agent"]:  # as Zenodo has done
            return self.send_error(403)
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if mishap == "busy":
            return self.send_error(503)
        if mishap == "cut":
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            return self.wfile.write(b"0")
        if mishap == "slow":
            time.sleep(0.2)
        super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server for tmp_path/served in the place of every host, and no data yet."""
    (tmp_path / "served").mkdir()
    monkeypatch.setenv("WAUM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "RETRIES", 0)
    monkeypatch.setattr(Handler, "mishaps", [])
    monkeypatch.setattr(Handler, "requests", [])
    handler = partial(Handler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setattr(datasets.downloads, "HOST", address)
        monkeypatch.setattr(datasets, "CIFAR10_URLS", [f"{address}/cifar"])
        yield address
        running.shutdown()


def serve(tmp_path, source, folder):
    (link := tmp_path / "served" / source).parent.mkdir(parents=True)
    link.symlink_to(folder)


def test_a_file_is_downloaded_once(server, tmp_path):
    (served := tmp_path / "served" / "a.txt").write_bytes(CONTENT)
    assert datasets.fetch("set/a.txt", f"{server}/a.txt", SHA256).read_bytes() == CONTENT
    served.unlink()
    assert datasets.fetch("set/a.txt", f"{server}/a.txt", SHA256).read_bytes() == CONTENT


@pytest.mark.parametrize(("folder", "file"), [(0o755, 0o644), (0o750, 0o640), (0o700, 0o600)])
def test_a_download_can_be_read_by_all_who_can_read_its_folder(server, tmp_path, folder, file):
    (tmp_path / "served" / "a.txt").write_bytes(CONTENT)
    (tmp_path / "data").mkdir()
    (tmp_path / "data").chmod(folder)
    assert datasets.fetch("a.txt", f"{server}/a.txt", SHA256).stat().st_mode & 0o777 == file


def test_a_download_shows_its_progress_on_stderr(server, tmp_path, capsys):
    (tmp_path / "served" / "big").write_bytes(content := bytes(300_000))
    datasets.fetch("big", f"{server}/big", hashlib.sha256(content).hexdigest())
    said = capsys.readouterr()
    assert "300k/300k" in said.err and not said.out


def test_a_download_is_tried_three_times(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "RETRIES", RETRIES)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    (tmp_path / "served" / "a.txt").write_bytes(CONTENT)
    Handler.mishaps += ["cut", "busy", "busy", "cut", "busy"]
    with pytest.raises(MissingData, match="503"):
        datasets.fetch("a.txt", f"{server}/a.txt", SHA256)
    assert datasets.fetch("a.txt", f"{server}/a.txt", SHA256).read_bytes() == CONTENT
    assert len(Handler.requests) == 6
    assert [file.name for file in (tmp_path / "data").iterdir()] == ["a.txt"]


def test_a_mirror_serves_when_the_first_address_has_no_file_or_another(server, tmp_path):
    (tmp_path / "served" / "other").write_bytes(b"a page that asks to log in")
    (tmp_path / "served" / "mirror").write_bytes(CONTENT)
    mirrors = [f"{server}/other", f"{server}/mirror"]
    assert datasets.fetch("a.txt", f"{server}/gone", SHA256, mirrors).read_bytes() == CONTENT
    assert Handler.requests == ["/gone", "/other", "/mirror"]


def test_two_readers_at_once_both_get_the_whole_file(server, tmp_path):
    (tmp_path / "served" / "a.txt").write_bytes(CONTENT)
    Handler.mishaps.append("slow")
    with ThreadPoolExecutor(2) as pool:
        both = [pool.submit(datasets.fetch, "a.txt", f"{server}/a.txt", SHA256) for _ in range(2)]
    assert [each.result().read_bytes() for each in both] == [CONTENT] * 2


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


@pytest.mark.parametrize("name", ["labelme", "music", "sentiment", "cifar10n"])
def test_a_missing_file_says_where_to_put_it(server, tmp_path, name):
    with pytest.raises(MissingData, match="404.*save it as") as error:
        getattr(datasets, name)()
    assert str(tmp_path.resolve() / "data" / name) in str(error.value)


def test_labelme_through_a_download(shared, server, tmp_path):
    serve(tmp_path, datasets.LABELME, shared / "labelme")
    crowd = datasets.labelme()
    assert repr(crowd.votes) == "Votes(2,547 votes, 1,000 tasks, 59 workers, 8 classes)"
    assert [len(y) for y in (crowd.y_train, crowd.y_valid, crowd.y_test)] == [1000, 500, 1188]
    assert (waum.naive_soft(crowd.votes).labels == crowd.y_train).mean() == pytest.approx(0.769)


def test_music_rows_follow_the_task_ids(real_data):
    crowd = datasets.music()
    assert crowd.x_train.shape == (700, 124) and crowd.x_test.shape == (300, 124)
    genres = [song.split(".")[0] for song in crowd.votes.task_ids]
    assert crowd.votes.classes[crowd.y_train].tolist() == genres


def test_music_downloads_its_votes_and_hides_the_workers_ids(shared, server, tmp_path, monkeypatch):
    (folder := tmp_path / "served" / datasets.MUSIC).mkdir(parents=True)
    for name in datasets.MUSIC_FILES:
        (folder / name).symlink_to(shared / "music" / name)
    table = pd.read_csv(anonymous := shared / "music" / "mturk_answers.csv")
    table["WorkerID"] = [f"A{int(worker[1:]) * 7 % 44}XQ" for worker in table["WorkerID"]]
    table.to_csv(published := folder / "mturk_answers.csv", index=False, lineterminator="\r")
    checksum = hashlib.sha256(published.read_bytes()).hexdigest()
    monkeypatch.setattr(datasets, "MUSIC_VOTES_SHA256", checksum)
    expected = datasets.music(anonymous).votes.to_frame()
    assert datasets.music().votes.to_frame().equals(expected)
    assert datasets.music(published).votes.to_frame().equals(expected)

    table[:-1].to_csv(tmp_path / "data" / "music" / "mturk_answers.csv", index=False)
    with pytest.warns(waum.WaumWarning, match="does not have the checksum"):
        assert datasets.music().votes.n_votes == 2944


def test_sentiment_through_a_download(shared, server, tmp_path):
    serve(tmp_path, datasets.SENTIMENT, shared / "sentiment")
    crowd = datasets.sentiment()
    assert repr(crowd.votes) == "Votes(27,746 votes, 4,999 tasks, 203 workers, 2 classes)"
    assert len(crowd.x_train) == 4999 and len(crowd.x_test) == len(crowd.y_test) == 3999
    assert crowd.x_train[0].startswith("the cast is phenomenal")
    assert crowd.votes.classes[crowd.y_train[0]] == "positive"
    assert waum.accuracy(waum.naive_soft(crowd.votes).proba, crowd.y_train) > 0.88


def test_cifar10n_with_the_copies_of_its_images(shared, server, tmp_path):
    serve(tmp_path, datasets.CIFAR10N, shared / "cifar10n")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / datasets.STAND_IN).symlink_to(shared / datasets.STAND_IN)
    crowd = datasets.cifar10n(600, n_test=5)
    assert "stand-in" in crowd.name and crowd.x_train.shape == (600, 32, 32, 3)
    assert crowd.y_train[:5].tolist() == [6, 9, 9, 4, 1]  # how CIFAR-10's two splits begin
    assert crowd.y_test.tolist() == [3, 8, 8, 0, 6]
    assert crowd.votes.votes_per_task.tolist() == [3] * 600
    assert crowd.worker_accuracy() == pytest.approx(0.82, abs=0.04)  # Wei et al.: 17 to 18% wrong
    blue = (crowd.x_train[..., 2] - crowd.x_train[..., 0].astype(float)).mean(axis=(1, 2))
    assert blue[crowd.y_train == 8].mean() > 0 > blue[crowd.y_train == 6].mean()  # ships, frogs
    with pytest.raises(waum.WaumError, match="n_tasks must be a whole number"):
        datasets.cifar10n(0)


def test_cifar10n_with_cifar10s_own_files(shared, server, tmp_path, monkeypatch):
    serve(tmp_path, datasets.CIFAR10N, shared / "cifar10n")
    (folder := tmp_path / "data" / cifar10.BATCHES).mkdir(parents=True)
    (tmp_path / "data" / datasets.STAND_IN).symlink_to(shared / datasets.STAND_IN)
    planes = np.repeat(np.arange(12, dtype=np.uint8), 1024).reshape(4, 3072)
    (folder / "batch").write_bytes(
        batch := pickle.dumps({"data": planes, "labels": [6, 9, 9, 4]}, 2)
    )
    for split in ("TRAIN_MD5", "TEST_MD5"):
        monkeypatch.setattr(cifar10, split, {"batch": hashlib.md5(batch).hexdigest()})
    crowd = datasets.cifar10n(3, n_test=2)
    assert crowd.name == "CIFAR-10N" and crowd.y_train.tolist() == [6, 9, 9]
    assert crowd.x_train[2, 0, 0].tolist() == [6, 7, 8] and len(crowd.x_test) == 2


def test_a_pickle_may_hold_arrays_and_nothing_else():
    with pytest.raises(waum.WaumError, match="builtins.print"):
        cifar10.ArrayUnpickler(io.BytesIO(pickle.dumps({"labels": print}))).load()
