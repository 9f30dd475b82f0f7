import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import waum
from waum.aggregate.methods import METHODS
from waum.tool.cli import aggregate
from waum.tool.report.workers import workers_table


def test_labels_go_to_stdout_and_are_the_library_s(waum_command, crowd):
    status, out, err = waum_command("aggregate votes.csv --method ds")
    assert status == 0 and "1,200 votes of 12 workers" in err
    expected = waum.dawid_skene(crowd.votes).to_frame()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected, check_dtype=False)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_writes_labels_and_workers(waum_command, crowd, method):
    line = f"aggregate votes.csv --method {method} -o new/labels.tsv --workers workers.csv"
    assert waum_command(line)[:2] == (0, "")
    labels, workers = pd.read_csv("new/labels.tsv", sep="\t"), pd.read_csv("workers.csv")
    assert np.allclose(labels[["p_cat", "p_dog", "p_fox"]].sum(axis=1), 1)
    assert set(workers["worker"][workers["suspected_spammer"]]) <= {"w11", "w12"}
    assert set(workers.nsmallest(2, "spam_score")["worker"]) == {"w11", "w12"}
    assert np.allclose(workers[["cat->cat", "cat->dog", "cat->fox"]].sum(axis=1), 1)


def test_the_workers_table_by_hand():
    truth = np.arange(40) % 2
    answers = np.c_[truth, truth, truth, 1 - truth, np.zeros(40), np.full(40, -1)]
    with np.errstate(all="raise"):
        table = workers_table(waum.dawid_skene(waum.Votes.from_matrix(answers)))
    assert table["votes"].tolist() == [40] * 5 + [0]
    assert np.allclose(table["accuracy"], [1, 1, 1, 0, 0.5, np.nan], equal_nan=True)
    assert np.allclose(table["spam_score"], [1, 1, 1, 1, 0, np.nan], equal_nan=True, atol=1e-6)
    assert table["suspected_spammer"].tolist() == [0, 0, 0, 0, 1, 0]
    assert np.allclose(table["1->0"][:5], [0, 0, 0, 1, 1])


def test_a_good_crowd_has_no_suspects(crowd):
    good = crowd.votes.keep_votes(crowd.votes.worker < 10)
    assert not workers_table(waum.dawid_skene(good))["suspected_spammer"].any()


def test_reading_flags_known_labels_and_exact_ids(waum_command):
    Path("v.csv").write_text("a;b;c\n=1+1;u;x\n=1+1;v;x\n007;u;NA\n007;v;y\n007;v;x\n")
    Path("gold.csv").write_text("task,label\n=1+1,z\n")
    line = "aggregate v.csv --task a --worker b --label c --missing NA --classes z,y,x"
    line += " --repeats first --known gold.csv -q"
    status, out, err = waum_command(line)
    assert status == 0 and "blank labels left out: 1; repeated votes left out: 1" in err
    assert "Read" not in err
    assert out.splitlines()[2] == "'=1+1,z,1,2,False,1,0,0"
    waum_command(f"{line} -o labels.parquet --no-probabilities")
    labels = pd.read_parquet("labels.parquet")
    assert labels["task"].tolist() == ["007", "=1+1"] and list(labels)[-1] == "tied"


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("empty.csv -o old.csv", 1, "empty.csv: it is empty"),
        ("absent.csv -o old.csv", 1, "absent.csv: it cannot be read"),
        ("votes.csv --label kind -o old.csv", 1, "the column 'kind' is missing"),
        ("votes.csv -o votes.csv", 1, "would be overwritten"),
        ("votes.csv -o old.csv --workers old.csv", 1, "named for two outputs"),
        ("votes.csv -o old.csv --workers empty.csv/w.csv", 1, "is a file, not a folder"),
        ("votes.csv -o .", 1, "is a folder"),
        ("votes.csv -q -o labels.xlsx", 1, ".csv, .tsv or .parquet"),
        ("votes.csv --method glad --known old.csv", 1, "--known needs one of these methods: ds"),
        ("votes.csv --encoding klingon", 1, "no text encoding called 'klingon'"),
        ("votes.csv --method best", 2, "invalid choice"),
        ("votes.csv --seed -1", 2, "not a whole number"),
    ],
)
def test_one_message_and_no_output(waum_command, crowd, line, status, cause):
    Path("empty.csv").touch()
    Path("old.csv").write_text("old")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    ended, out, err = waum_command(f"aggregate {line}")
    assert (ended, out) == (status, "")
    assert cause in err and err.count("\n") == 1 and "in Python" not in err
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(28, "No space left on device"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_replaces_neither_file(waum_command, crowd, monkeypatch, fault, status):
    def write(frame, path):
        path.write_text("half")
        if "label" in frame:
            raise fault

    monkeypatch.setattr(aggregate, "write_table", write)
    Path("w.csv").write_text("old")
    assert waum_command("aggregate votes.csv -o l.csv --workers w.csv")[0] == status
    assert sorted(os.listdir()) == ["features.csv", "votes.csv", "w.csv"]
    assert Path("w.csv").read_text() == "old"


@pytest.mark.parametrize("command", ["", "label", "aggregate", "identify"])
def test_help_has_examples(waum_command, command):
    status, out, _ = waum_command(f"{command} --help")
    assert status == 0 and f"examples:\n  waum {command}" in out


def test_nothing_heavy_is_imported_and_an_ascii_terminal_gets_utf8(tmp_path):
    (tmp_path / "v.csv").write_text("task,worker,label\n1,u,é\n1,v,é\n2,u,e\n", "utf-8")
    script = """
import sys
from waum.tool.cli import main
assert main(["aggregate", "v.csv", "--workers", "w.csv"]) == 0
assert not {"torch", "matplotlib", "sklearn", "papermill", "openpyxl"} & set(sys.modules)
"""
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True)
    assert ran.returncode == 0, ran.stderr
    assert "1,é," in ran.stdout.decode()


def test_the_default_method_does_not_collapse_when_workers_have_few_votes(waum_command):
    rng = np.random.default_rng(0)
    truth, task = rng.integers(5, size=1000), np.repeat(np.arange(1000), 3)
    label = np.where(rng.random(3000) < 0.8, truth[task], rng.integers(5, size=3000))
    worker = rng.random((1000, 300)).argsort(axis=1)[:, :3].ravel()
    pd.DataFrame({"task": task, "worker": worker, "label": label}).to_csv("v.csv", index=False)

    def accuracy(flags):
        out = waum_command(f"aggregate v.csv {flags}")[1]
        return (pd.read_csv(io.StringIO(out))["label"] == truth).mean()

    assert accuracy("") >= accuracy("--method mv") - 0.01 > accuracy("--method ds")


def test_the_workers_table_grows_with_the_votes():
    """With 500 workers and 40 classes, its 3,000 votes would fill 800,000 cells of confusions."""
    rng = np.random.default_rng(0)
    task = np.repeat(np.arange(1000), 3)
    columns = {"task": task, "worker": rng.permutation(3000) % 500, "label": task % 40}
    votes = pd.DataFrame(columns).drop_duplicates()
    result = waum.majority_vote(waum.Votes.from_frame(votes))
    table = workers_table(result)
    assert table.shape[1] < 10
    # Each worker is always right on the m classes that they met; their other rows are uniform.
    met = votes.groupby("worker")["label"].unique()
    rows = [np.where(np.isin(np.arange(40), own)[:, None], np.eye(40), 1 / 40) for own in met]
    assert np.allclose(table["spam_score"], waum.spam_score(np.array(rows)))
