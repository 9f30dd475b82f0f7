import hashlib
import json
import pickle
import shutil
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
import pytest
from PIL import Image

import waum
from companion.images import cifar10h, records
from companion.images.cifar10h import CLASSES
from companion.notebook import Notebook
from waum import datasets
from waum.datasets import cifar10, downloads
from waum.datasets.cifar10 import BATCHES
from waum.errors import MissingData

N = 40
TRUTH = np.arange(N) * 7 % 10
PIXELS = np.random.default_rng(0).integers(256, size=(N, 32, 32, 3), dtype=np.uint8)


def raw_trials(image_column="cifar10_test_test_idx"):
    """The official layout. Worker 2 calls image 0 a cat, and fails two attention checks in four."""
    rows = []
    for worker in range(3):
        trials = [(i, TRUTH[i], 3 if (worker, i) == (2, 0) else TRUTH[i]) for i in range(N)]
        trials[10:10] = [(-99999, 1, 5 if worker == 2 and n < 2 else 1) for n in range(4)]
        for n, (image, true, chosen) in enumerate(trials[::-1]):
            rows.append(
                {
                    "annotator_id": worker,
                    "trial_index": n,
                    "is_attn_check": int(image < 0),
                    "true_category": CLASSES[true],
                    "chosen_category": CLASSES[chosen],
                    "true_label": true,
                    "chosen_label": chosen,
                    "correct_guess": int(true == chosen),
                    image_column: image,
                    "image_filename": f"tabby_s_{n:06}.png",
                    "subcategory": "tabby",
                    "reaction_time": 1200,
                    "time_elapsed": 3000 * n,
                }
            )
    return pd.DataFrame(rows)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """An empty data folder, and a server on loopback in the place of both download sites."""
    (root := tmp_path / "site").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    host = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(datasets.downloads, "HOST", host)
    monkeypatch.setattr(
        datasets, "CIFAR10_URLS", [f"{host}/gone", f"{host}/cifar-10-python.tar.gz"]
    )
    monkeypatch.setattr(downloads, "RETRIES", 0)
    monkeypatch.setenv("WAUM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield root
    server.shutdown()
    server.server_close()


@pytest.fixture
def folder(tmp_path):
    for number, (pixels, label) in enumerate(zip(PIXELS, TRUTH, strict=True)):
        (own := tmp_path / "pictures" / CLASSES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(own / f"{number}.png")
    (tmp_path / "pictures" / "cat" / "._9.png").write_bytes(b"left by macOS")
    return tmp_path / "pictures"


@pytest.fixture
def csv(tmp_path):
    raw_trials().to_csv(tmp_path / "votes.csv", index=False)
    return str(tmp_path / "votes.csv")


def check(crowd):
    assert np.array_equal(crowd.x_train, PIXELS[:38]) and np.array_equal(crowd.x_valid, PIXELS[38:])
    assert np.array_equal(np.r_[crowd.y_train, crowd.y_valid], TRUTH)
    expected = 3 * np.eye(10)[TRUTH[:38]]
    expected[0, [0, 3]] = 2, 1
    assert np.array_equal(crowd.votes.counts(), expected)
    for pixels, label in zip(crowd.x_test, crowd.y_test, strict=True):
        assert TRUTH[(pixels == PIXELS).all(axis=(1, 2, 3))].tolist() == [label]


@pytest.mark.filterwarnings("error::waum.WaumWarning")
@pytest.mark.parametrize("column", ["cifar10_test_test_idx", "cifar10_test_set_idx"])
def test_the_official_layout_with_its_attention_checks(tmp_path, column):
    raw_trials(column).to_csv(path := tmp_path / "cifar10h-raw.zip", index=False)
    votes, note = cifar10h.worker_votes(str(path))
    assert votes.task_ids.tolist() == list(range(N)) and tuple(votes.classes) == CLASSES
    assert votes.n_votes == 3 * N and votes.notes == {"attention checks left out": 12}
    assert note == "the workers of cifar10h-raw.zip, not the official file's"


def test_the_defaults_download_the_official_files(site, tmp_path, monkeypatch):
    def batch(name, content):
        (tmp_path / BATCHES).mkdir(exist_ok=True)
        (tmp_path / BATCHES / name).write_bytes(data := pickle.dumps(content, protocol=2))
        return {name: hashlib.md5(data).hexdigest()}

    planes = PIXELS.transpose(0, 3, 1, 2).reshape(N, -1)
    voted = batch("test_batch", {"data": planes, "labels": TRUTH.tolist()})
    others = batch("data_batch_1", {"data": planes[:7], "labels": TRUTH[:7].tolist()})
    monkeypatch.setattr(cifar10, "TEST_MD5", voted)
    monkeypatch.setattr(cifar10, "TRAIN_MD5", others)
    shutil.make_archive(site / "cifar-10-python", "gztar", tmp_path, BATCHES)
    (raw := site / cifar10h.REPOSITORY / cifar10h.VOTES).parent.mkdir(parents=True)
    raw_trials().to_csv(raw, index=False)
    archive = str(site / "cifar-10-python.tar.gz")
    monkeypatch.setattr(cifar10h, "VOTES_SHA256", pooch.file_hash(str(raw)))
    monkeypatch.setattr(datasets, "CIFAR10_SHA256", pooch.file_hash(archive))

    assert cifar10h.pictures_at_hand([3]) is None
    for given in [(), (str(raw), archive, str(tmp_path)), ("", str(tmp_path / BATCHES), "")]:
        crowd, note = cifar10h.load(*given)
        check(crowd)
        assert note == "" and len(crowd.y_test) == 7
    assert np.array_equal(cifar10h.pictures_at_hand([3, 1])[0], PIXELS[[3, 1]])
    (tmp_path / BATCHES / "test_batch").write_bytes(b"cut short")
    with pytest.raises(waum.WaumError, match="not a whole copy"):
        cifar10h.load("", str(tmp_path))


def test_the_batches_checksums_are_torchvisions():
    from torchvision.datasets import CIFAR10

    assert dict(CIFAR10.train_list) == cifar10.TRAIN_MD5
    assert dict(CIFAR10.test_list) == cifar10.TEST_MD5


def test_a_lacking_file_is_named(csv, folder):
    with pytest.raises(MissingData, match=r"cifar-10-python\.tar\.gz"):
        cifar10h.load(csv)
    with pytest.raises(MissingData, match="votes: there is no file"):
        cifar10h.load("$WAUM_DATA/absent.zip", str(folder), str(folder))
    with pytest.raises(waum.WaumError, match="test_images: there is no file") as mistake:
        cifar10h.load(csv, str(folder), str(folder / "typo"))
    assert not isinstance(mistake.value, MissingData)


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_other_files_are_read_and_named_as_stand_ins(csv, folder, packing):
    path = shutil.make_archive(folder, packing, folder) if packing else str(folder)
    crowd, note = cifar10h.load(csv, path, path, n_test=20)
    check(crowd)
    assert np.bincount(crowd.y_test).tolist() == [2] * 10
    assert note.startswith("the workers of votes.csv, not the official file's; copies of")


def test_peerannots_answers_on_some_images_and_some_classes(tmp_path, folder):
    some = [i for i in range(5, N) if TRUTH[i] != 2]
    answers = {i: {"a": int(TRUTH[i]), "b": int(TRUTH[i])} for i in some}
    (path := tmp_path / "answers.json").write_text(json.dumps(answers))
    crowd, _ = cifar10h.load(str(path), str(folder), str(folder), n_images=20)
    assert np.array_equal(crowd.x_train, PIXELS[some[:19]]) and len(crowd.y_valid) == 1
    assert np.array_equal(crowd.votes.counts(), 2 * np.eye(10)[crowd.y_train])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "airplane/0.png").unlink(), "lacks 1 of the voted images, first image 0"),
        (
            lambda f: (f / "airplane/0.png").write_bytes(b"text"),
            "airplane/0.png: it is not an image",
        ),
        (lambda f: Image.new("RGB", (8, 9)).save(f / "airplane/0.png"), "8 × 9 pixels"),
        (lambda f: shutil.copy(f / "airplane/0.png", f / "cat/cat-0.png"), "both .* are image 0"),
        (lambda f: (f / "airplane/0.png").rename(f / "airplane/jet.png"), "must end in"),
        (lambda f: (f / "airplane").rename(f / "jets"), "its class's folder"),
        (lambda f: shutil.rmtree(f) or f.write_text("text"), "not a folder, zip or tar"),
        (lambda f: shutil.rmtree(f) or f.mkdir(), "holds no images"),
    ],
)
def test_bad_pictures(csv, folder, spoil, cause):
    spoil(folder)
    with pytest.raises(waum.WaumError, match=cause):
        cifar10h.load(csv, str(folder), str(folder))


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"img_1": {"a": 1}}, "'img_1' is not an image's number"),
        ({"1": {"a": "zebra"}}, "'zebra' is not one of"),
        ({"1": {"a": 1}}, "needs 20 or more"),
        ({i: {"a": int(TRUTH[i - 1])} for i in range(N)}, "agree .* on 0%"),
    ],
)
def test_bad_votes(tmp_path, folder, answers, cause):
    (path := tmp_path / "answers.json").write_text(json.dumps(answers))
    with pytest.raises(waum.WaumError, match=cause):
        cifar10h.load(str(path), str(folder), str(folder))


def test_the_real_files_agree_with_each_other(shared, real_data):
    counts = cifar10h.vote_counts()
    assert np.array_equal(cifar10h.pooled_votes().counts(), counts)
    real, _ = cifar10h.worker_votes(str(shared / "cifar10h" / "answers_9500_9999.json"))
    extra = real.counts() - counts[real.task_ids]  # the counts leave out a few workers
    absent = np.bincount(real.worker, extra[real.task, real.label] == 0) == 0
    the_others = real.keep_votes(~absent[real.worker])
    assert absent.sum() == 16 and np.array_equal(the_others.counts(), counts[real.task_ids])

    pictures, note = cifar10h.any_voted_pictures()
    assert np.array_equal(cifar10h.true_labels(), pictures.labels) and note == cifar10h.COPIES
    named = pd.read_csv(shared / cifar10h.AUTHORS_SCORES)["task"].str.extract(r"(\w+)-(\d+)")
    assert (
        named[0].map(cifar10h.SPELLINGS).tolist() == pictures.labels[named[1].astype(int)].tolist()
    )
    assert cifar10h.authors_scores().index.tolist() == list(range(9500))


def test_the_counts_serve_without_a_file_of_workers(shared, real_data):
    copies = str(shared / datasets.COPY_OF_TEST)
    crowd, note = cifar10h.load("counts", "", copies, 40, 10)
    assert np.array_equal(crowd.votes.counts(), cifar10h.vote_counts()[:38])
    assert crowd.votes.n_workers == 1 and note == f"{cifar10h.POOLED}; {cifar10h.COPIES}"


def run_notebook(name, **parameters):
    """Run the notebook's cells in this process, and return its variables."""
    notebook, variables = Notebook(Path(__file__).parents[2] / "notebooks" / f"{name}.py"), {}
    for cell in notebook.source.cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
        if "parameters" in cell.metadata.get("tags", []):
            variables |= parameters
    return variables


def test_table_4_trains_records_and_resumes(csv, folder, tmp_path, monkeypatch, capsys):
    before = pd.read_csv(shutil.copy(records.RUNS, tmp_path / "runs.csv"))
    monkeypatch.setattr(records, "RUNS", tmp_path / "runs.csv")
    monkeypatch.setattr(records, "SCORES", tmp_path / "scores.csv")
    files = {"votes": csv, "images": str(folder), "test_images": str(folder)}
    tiny = {"device": "cpu", "epochs": 1, "repetitions": 2, "jobs": 1, "alpha": 0.1}
    tiny |= {"train": True, "record": True}
    folders = {"cache": tmp_path / "cache", "output": tmp_path / "results"}

    first = run_notebook("11_appendix_f_cifar10h", **files, **tiny, **folders)
    told = capsys.readouterr().err
    assert told.index("18 networks (resnet18-quarter)") < told.index("runs are done")
    table = pd.read_csv(tmp_path / "results" / "tables" / "table_04.csv")
    assert len(table) == 8 and "epochs 1, not 150" in table["stand_in"][0]
    assert "recorded" not in table["stand_in"][0]

    run_notebook("11_appendix_f_cifar10h", **files, **tiny, **folders)
    assert "runs are done" not in capsys.readouterr().err
    after, (runs, scores) = pd.read_csv(records.RUNS), records.read()
    assert len(after) == len(before) + 16 and list(after) == list(before)
    pd.testing.assert_frame_equal(runs, first["runs"], check_like=True)
    assert scores.shape == (38, 2)


def test_the_notebook_on_the_votes_with_a_file_of_workers(csv, tmp_path, real_data):
    with zipfile.ZipFile(path := tmp_path / "cifar10h-raw.zip", "w") as archive:
        archive.writestr("__MACOSX/._cifar10h-raw.csv", "left by macOS")
        archive.write(csv, "cifar10h-raw.csv")
    numbers = run_notebook("11_appendix_f_cifar10h_votes", votes=str(path))["run"].numbers
    ours = {row: found["ours"] for (_, row, _), found in numbers.items() if found["stand_in"]}
    assert ours["workers"] == 3 and ours["trials per attention check"] == 10
    assert ours["workers who failed the attention checks"] == 1
    right = 100 * np.mean(cifar10h.true_labels()[:N] == TRUTH)
    assert [ours[row] for row in ("MV", "Naive soft", "GLAD")] == pytest.approx([right] * 3)
