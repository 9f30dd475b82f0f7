import io
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import waum
from waum.embed import backbones
from waum.tool.cli import label as command
from waum.tool.report.summary import krippendorff_alpha

QUICK = "label votes.csv --budget 20 --no-report -o out"
SCRIPT = "<script>alert(1)</script>"


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def labels(folder="out"):
    return pd.read_csv(f"{folder}/labels.csv", index_col="task")


def test_the_files_hold_the_library_s_results(waum_command, crowd):
    status, out, err = waum_command(f"{QUICK} --features features.csv")
    assert (status, out) == (0, "") and "--known out/review.csv" in err
    names = ["labels.csv", "review.csv", "state.json", "summary.json", "workers.csv"]
    assert sorted(os.listdir("out")) == names
    result = waum.label(crowd.votes, crowd.x.astype(np.float32))
    assert np.allclose(labels()[["p_cat", "p_dog", "p_fox"]], result.proba, atol=1e-6)

    queue = pd.read_csv("out/review.csv")
    assert list(queue)[:5] == ["task", "label", "true_label", "confidence", "action"]
    assert queue["task"].tolist() == waum.review(result, 20)["task"].tolist()
    assert queue["true_label"].isna().all()
    workers = pd.read_csv("out/workers.csv")
    assert workers["accuracy"].between(workers["accuracy_low"], workers["accuracy_high"]).all()
    assert set(workers.nsmallest(2, "spam_score")["worker"]) == {"w11", "w12"}
    said = summary()
    assert (said["tasks"], said["workers"], said["votes"]) == (300, 12, 1200)
    assert said["features"] == {"source": "features.csv", "dimensions": 2, "helped": True}
    assert said["labels_per_class"] == labels()["label"].value_counts().to_dict()
    assert said["suspected_spammers"] == workers["suspected_spammer"].sum() == 2


def test_labels_go_to_stdout(waum_command, crowd):
    table = pd.read_csv(io.StringIO(waum_command("label votes.csv")[1]))
    assert np.allclose(table["confidence"], waum.label(crowd.votes).confidence)


def test_krippendorff_s_alpha_on_his_own_example():
    """Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): 0.743 for nominal data."""
    observers = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, -1, -1, -1],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, -1, 3],
        [-1, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, -1],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, -1],
    ]
    votes = waum.Votes.from_matrix(np.transpose(observers))
    assert krippendorff_alpha(votes) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha(waum.Votes.from_matrix([[0], [1]])) is None


@pytest.mark.parametrize("folders", [("out", "out", "out"), ("out", "second", "third")])
def test_three_rounds_lose_no_known_label(waum_command, fill_in, folders):
    waum_command(QUICK)
    given = {}
    for last, this in zip(folders, folders[1:], strict=False):
        before = labels(last)
        new = fill_in(f"{last}/review.csv", 12)
        assert not new.keys() & given.keys()
        given |= new
        status, _, err = waum_command(f"{QUICK} --known {last}/review.csv -o {this}")
        after = labels(this)
        assert status == 0 and after["label"][after["known"]].to_dict() == given
        changed = after.index[after["label"] != before["label"]].tolist()
        assert changed and pd.read_csv(f"{this}/changes.csv")["task"].tolist() == changed
        assert "Since the last run: 12 new known labels" in err and "warning" not in err

    # The same command again, with a list that is still blank; then with none.
    status, _, err = waum_command(f"{QUICK} --known {this}/review.csv -o {this}")
    assert status == 0 and "nothing is filled in yet" in err
    assert "0 labels changed" in waum_command(f"{QUICK} -o {this}")[2]
    assert summary(this)["known_labels"] == 24


def test_a_later_label_corrects_an_earlier_one_and_absent_tasks_keep_theirs(waum_command, crowd):
    Path("a.csv").write_text("task,label\n0,cat\n299,fox\n")
    Path("b.csv").write_text("task,label\n0,dog\n")
    waum_command(f"{QUICK} --known a.csv")
    crowd.votes.to_frame().query("task < 200").to_csv("some.csv", index=False)
    err = waum_command(f"{QUICK.replace('votes', 'some')} --known b.csv")[2]
    assert "100 fewer tasks" in err
    waum_command(QUICK)
    assert labels().query("known")["label"].to_dict() == {0: "dog", 299: "fox"}


def test_a_filled_in_list_is_never_lost(waum_command, fill_in, monkeypatch):
    waum_command(QUICK)
    waum_command(QUICK)
    assert not list(Path("out/earlier").glob("review*"))

    fill_in("out/review.csv", 5)
    first = Path("out/review.csv").read_bytes()
    err = waum_command(QUICK)[2]  # --known is forgotten
    assert "--known out/earlier/review-1.csv" in err and summary()["known_labels"] == 0

    def save_meanwhile(*_, **__):
        fill_in("out/review.csv", 7)

    with monkeypatch.context() as patch:
        patch.setattr(command, "write_report", save_meanwhile)
        assert "--known out/earlier/review-2.csv" in waum_command(QUICK)[2]
    assert Path("out/earlier/review-1.csv").read_bytes() == first
    waum_command(f"{QUICK} --known out/earlier/review-2.csv")
    assert summary()["known_labels"] == 7


def test_new_votes_and_workers_left_out(waum_command, crowd):
    table = crowd.votes.to_frame()
    table[table["task"] < 250].to_csv("monday.csv", index=False)
    table[table["task"] >= 250].to_csv("tuesday.csv", index=False)
    waum_command("label monday.csv --no-report -o out")
    line = "label monday.csv tuesday.csv --exclude-workers w11,w12 --no-report -o out"
    assert "votes of 'w11', 'w12'" in waum_command(line)[2]
    honest = crowd.votes.keep_votes(crowd.votes.worker < 10)
    assert np.allclose(labels()["confidence"], waum.label(honest).confidence)
    changes = summary()["changes"]
    assert (changes["new_tasks"], changes["votes"]) == (50, honest.n_votes - 1000)
    assert "new votes" in waum_command(f"{QUICK} --forget exclude-workers")[2]
    assert summary()["votes"] == 1200


def test_a_random_sample_is_audited_and_the_review_list_is_not_taken_for_one(
    waum_command, crowd, fill_in
):
    waum_command(f"{QUICK} --sample 100")
    gold = fill_in("out/sample.csv")
    filled = Path("out/sample.csv").read_bytes()
    err = waum_command(f"{QUICK} --sample 100 --gold out/sample.csv")[2]
    assert "warning" not in err and Path("out/sample.csv").read_bytes() == filled
    audit, said = waum.audit(waum.label(crowd.votes), gold), summary()["audit"]
    assert said["accuracy"] == pytest.approx(audit.accuracy) and said["sample_size"] == 100
    assert said["interval"][0] < (labels()["label"] == crowd.truth).mean() < said["interval"][1]
    assert np.allclose(labels()["confidence"], audit.calibrated.confidence)

    fill_in("out/review.csv")
    err = waum_command(f"{QUICK} --gold out/review.csv")[2]
    assert "warning" in err and "no random sample" in err
    assert not summary()["audit"]["random_sample"] and not summary()["calibrated"]
    assert Path("out/earlier/review-1.csv").exists()


def test_awkward_ids_come_back_from_our_own_files(waum_command):
    tasks, classes = ["=1+1", "007", "7", "é", "-x", "NA"], ["+", "-", "é"]
    rows = [(t, w, classes[(n + w // 2) % 3]) for n, t in enumerate(tasks) for w in range(3)]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("votes.csv", index=False)
    waum_command(QUICK)
    assert Path("out/review.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    queue = pd.read_csv("out/review.csv", dtype=str, keep_default_na=False)
    queue.assign(true_label=queue["label"]).to_csv("out/review.csv", index=False)
    for line in (f"{QUICK} --known out/review.csv", QUICK):
        status, _, err = waum_command(line)
        assert status == 0 and "0 labels changed" in err and "task." not in err
        assert summary()["known_labels"] == len(pd.read_csv("out/known.csv")) == 6


def test_long_ids_survive_a_program_that_takes_numbers_for_floats(waum_command, crowd):
    first = 1_234_567_890_123_456_789
    crowd.votes.to_frame().eval(f"task = task + {first}").to_csv("votes.csv", index=False)
    waum_command(QUICK)
    queue = pd.read_csv("out/review.csv")
    assert pd.to_numeric(queue["task"], errors="coerce").isna().all()
    queue.assign(true_label="fox").to_csv("out/review.csv", index=False)
    listed = labels()["confidence"].nsmallest(20).index
    for line in (f"{QUICK} --known out/review.csv", QUICK):
        assert "warning" not in waum_command(line)[2]
        assert set(labels().query("known").index) == set(listed)
        assert len(pd.read_csv("out/known.csv")) == 20


def test_a_thousand_classes(waum_command):
    rng = np.random.default_rng(0)
    task = np.repeat(np.arange(2000), 3)
    answer = np.where(rng.random(6000) < 0.9, task % 1000, rng.integers(1000, size=6000))
    worker = (task + np.tile([0, 7, 19], 2000)) % 30
    pd.DataFrame({"task": task, "worker": worker, "label": answer}).to_csv("votes.csv", index=False)
    status, _, err = waum_command(QUICK)
    assert status == 0 and "--probabilities" in err and list(labels())[-1] == "known"
    assert (labels()["label"] == labels().index % 1000).mean() > 0.95
    assert summary()["krippendorff_alpha"] == pytest.approx(0.81, abs=0.03)


def test_texts_are_embedded_and_can_be_saved(waum_command, crowd, monkeypatch):
    def network(texts):
        return crowd.x[[int(text.split()[1]) for text in texts]].astype(np.float32)

    monkeypatch.setattr(backbones, "text_network", lambda *_: network)
    texts = pd.DataFrame({"task": range(300), "text": [f"point {n} here" for n in range(300)]})
    texts[::-1].to_csv("texts.csv", index=False)
    embedded = waum_command("label votes.csv --text texts.csv --save-features x.parquet")[1]
    assert embedded == waum_command("label votes.csv --features x.parquet")[1] != ""
    assert embedded == waum_command("label votes.csv --features features.csv")[1]


def test_the_report_and_its_notebook(waum_command, crowd, fill_in, read_page, run_notebook):
    np.save("noise.npy", np.random.default_rng(0).standard_normal((300, 5)))
    texts = [f"{SCRIPT} costs ${n}$" for n in range(300)]
    pd.DataFrame({"task": range(300), "text": texts}).to_csv("texts.csv", index=False)
    waum_command(QUICK)
    fill_in("out/review.csv")
    line = "label votes.csv --features noise.npy --text texts.csv --known out/review.csv -q -o out"
    status, _, err = waum_command(f"{line} --budget 20 --exclude-workers w12")
    assert status == 0 and "did not help" in err

    page, queue = read_page("out/report.html"), pd.read_csv("out/review.csv")
    headings = ["did not help", "Whom to", "What changed", "What to do next", "The tasks to check"]
    assert sorted(headings, key=page.text.index) == headings and "pruning" not in page.text
    first = queue["task"][0]
    assert queue["text"][0] == texts[first] and all(text in page.text for text in queue["text"])
    votes = crowd.votes.to_frame().query("task == @first and worker != 'w12'")
    for answer, who in votes.groupby("label")["worker"]:
        count, names = len(who), ", ".join(who)
        assert re.search(rf"{count} votes? for {answer}\s+\(workers? {names}\)", page.text)
    assert [tag for tag, _ in page.tags].count("script") == 1

    with pytest.warns(waum.WaumWarning, match="did not help"):
        again = run_notebook("out/report.ipynb", budget=7)
    assert np.allclose(again.result.confidence, labels()["confidence"])
    assert waum.review(again.result, again.budget)["task"].tolist() == queue["task"][:7].tolist()


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("--exclude-workers w99", 1, "no worker 'w99'"),
        ("--known absent.csv", 1, "absent.csv: No such file"),
        ("--known typo.csv", 1, "'kat' is not among the classes"),
        ("--known out/labels.csv", 1, "would be overwritten"),
        ("--images . --text typo.csv", 2, "not both"),
        ("--save-features x.csv", 2, "goes with --images or --text"),
        ("--budget 0", 2, "not a whole number"),
    ],
)
def test_bad_input_leaves_the_folder_alone(waum_command, crowd, line, status, cause):
    Path("typo.csv").write_text("task,true_label\n1,kat\n")
    Path("out").mkdir()
    Path("out/labels.csv").write_text("old")
    ended, _, err = waum_command(f"{QUICK} -q {line}")
    assert ended == status and cause in err and err.count("\n") == 1
    assert os.listdir("out") == ["labels.csv"] and Path("out/labels.csv").read_text() == "old"
