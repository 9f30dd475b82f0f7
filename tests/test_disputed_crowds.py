"""CIFAR-10S and CEBaB, downloaded from a server on loopback."""

import hashlib
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from test_datasets import serve, server  # noqa: F401

import waum
from companion.images import cifar10h
from waum import datasets
from waum.errors import MissingData

pytestmark = pytest.mark.filterwarnings("error")
downloading = pytest.mark.usefixtures("server")


@downloading
@pytest.mark.parametrize("name", ["cebab", "cifar10s"])
def test_a_missing_file_says_where_to_put_it(tmp_path, name):
    with pytest.raises(MissingData, match="404.*save it as") as error:
        getattr(datasets, name)()
    assert str(tmp_path.resolve() / "data" / name) in str(error.value)


@downloading
def test_cebab_has_one_text_for_each_original_with_its_own_votes(shared, tmp_path):
    serve(tmp_path, datasets.CEBAB, shared / "cebab")
    crowd = datasets.cebab()
    assert [len(y) for y in (crowd.y_train, crowd.y_valid, crowd.y_test)] == [1755, 272, 272]
    with zipfile.ZipFile(shared / "cebab" / "CEBaB-v1.1.zip") as archive:
        reviews = json.loads(archive.read("CEBaB-v1.1/train_inclusive.json"))
    by_id = {review["id"]: review for review in reviews}
    for task, text, counts in zip(
        crowd.votes.task_ids, crowd.x_train, crowd.votes.counts(), strict=True
    ):
        review = by_id[f"{task}_000000"]
        assert text == review["description"]
        assert counts.tolist() == [review["review_label_distribution"].get(k, 0) for k in "12345"]
    assert waum.accuracy(waum.naive_soft(crowd.votes).proba, crowd.y_train) > 0.45


def test_cifar10s_agrees_with_cifar10h(real_data):
    crowd = datasets.cifar10s(n_test=5)
    assert repr(crowd.votes) == "Votes(6,200 votes, 1,000 tasks, 248 workers, 10 classes)"
    assert crowd.x_train.shape == (1000, 32, 32, 3) and len(crowd.x_test) == 5
    assert np.array_equal(crowd.y_train, cifar10h.true_labels()[crowd.votes.task_ids])
    majority = cifar10h.vote_counts()[crowd.votes.task_ids].argmax(axis=1)
    assert waum.accuracy(waum.naive_soft(crowd.votes).proba, majority) > 0.85


@downloading
def test_cifar10s_keeps_only_first_answers_and_no_comment_or_id(shared, tmp_path, monkeypatch):
    def answer(name):
        return json.dumps({"classSelect": f"mostProb{name}", "prob": "80"})

    rows = [
        ["zq81", None, None, None],
        ["zq81", "spec_conf", 17.0, answer("Horse")],
        ["zq81", "spec_conf", 4.0, answer("Frog")],
        ["zq81", "spec_conf", 17.0, answer("Deer")],
        ["zq81", "rerun_spec_conf", 4.0, answer("Cat")],
        ["zq81", None, None, '{"Q2": "my eyes are tired,\nsorry"}'],
        ["ab34", "spec_conf", 4.0, answer("Automobile")],
    ]
    (folder := tmp_path / "served" / datasets.CIFAR10S).mkdir(parents=True)
    published = folder / "raw_human_data.csv"
    pd.DataFrame(rows, columns=["subject", "task", "img_id", "response"]).to_csv(published)
    checksum = hashlib.sha256(published.read_bytes()).hexdigest()
    monkeypatch.setattr(datasets, "CIFAR10S_SHA256", checksum)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / datasets.STAND_IN).symlink_to(shared / datasets.STAND_IN)

    crowd = datasets.cifar10s(n_test=5)
    expected = [[4, "W000", "frog"], [4, "W001", "automobile"], [17, "W000", "horse"]]
    assert crowd.votes.to_frame().to_numpy().tolist() == expected
    assert not re.search("zq81|tired", repr(vars(crowd)) + repr(vars(crowd.votes)))
    assert crowd.y_test.tolist() == cifar10h.true_labels()[[0, 1, 2, 3, 5]].tolist()

    (tmp_path / "data" / "cifar10s" / published.name).write_text("subject\n")
    with pytest.raises(waum.WaumError, match="damaged"):
        datasets.cifar10s()
