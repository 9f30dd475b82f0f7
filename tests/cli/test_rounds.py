"""Later rounds of `waum label`: what the folder remembers, and that nobody's work is lost."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

from waum.files import locked
from waum.tool.cli import label as command

QUICK = "label votes.csv --budget 20 --no-report -o out"


def summary():
    return json.loads(Path("out/summary.json").read_text())


def labels():
    return pd.read_csv("out/labels.csv", index_col="task")


def known():
    return labels().query("known")["label"].to_dict()


def files():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def write_labels(path, answers):
    pd.Series(answers, name="true_label").to_csv(path, index_label="task")


def test_only_the_column_of_true_labels_is_read(waum_command, crowd):
    waum_command(QUICK)
    queue = pd.read_csv("out/review.csv", dtype={"true_label": object})
    queue.loc[:2, "true_label"] = "fox"
    typed = dict.fromkeys(queue["task"][:3], "fox")
    queue.insert(2, "correct?", "cat")
    queue.rename(columns={"true_label": "true_label (expert)"}).to_csv("a.csv", index=False)
    assert waum_command(f"{QUICK} --known a.csv")[0] == 0 and known() == typed
    queue.rename(columns={"true_label": "mine"}).to_csv("b.csv", index=False)
    assert waum_command(f"{QUICK} --known b.csv")[0] == 1 and known() == typed


def test_ids_that_differ_only_as_text_survive_a_spreadsheet(waum_command, crowd):
    """A spreadsheet saves 1.10 as 1.1, unless an apostrophe comes first."""
    votes = crowd.votes.to_frame()
    ids = {task: f"{task // 20}.{task % 20 + 1}" for task in range(300)}
    votes.assign(task=votes["task"].map(ids)).to_csv("votes.csv", index=False)
    waum_command(QUICK.replace("20", "300"))
    queue = pd.read_csv("out/review.csv", dtype=str)
    assert pd.to_numeric(queue["task"], errors="coerce").isna().all()
    chosen = queue[queue["task"].isin(["'1.1", "'2.10"])].assign(true_label="fox")
    chosen.to_csv("out/review.csv", index=False)
    for line in (f"{QUICK} --known out/review.csv", QUICK):
        waum_command(line)
        table = pd.read_csv("out/labels.csv", dtype={"task": str})
        assert table.query("known")["task"].tolist() == ["1.1", "2.10"]
    chosen.assign(task="1.1")[:1].to_csv("out/review.csv", index=False)
    assert waum_command(f"{QUICK} --known out/review.csv")[0] == 1


def test_the_folder_remembers_its_inputs_until_told_otherwise(waum_command, crowd, fill_in):
    numbered = crowd.votes.to_frame().assign(label=crowd.votes.label)
    numbered[:900].to_csv("votes.csv", index=False)
    numbered[900:].to_csv("more.csv", index=False)
    flags = "--features features.csv --exclude-workers w12 --classes cat,dog,fox"
    waum_command(f"label votes.csv more.csv {flags} --sample 50 --no-report -o out")
    fill_in("out/sample.csv")
    waum_command(f"label votes.csv more.csv {flags} --gold out/sample.csv --no-report -o out")
    first, said = labels(), summary()

    # The project moves, and the round is run from elsewhere.
    Path("moved").mkdir()
    for name in ("votes.csv", "more.csv", "features.csv", "out"):
        shutil.move(name, "moved")
    status, _, err = waum_command("label moved/votes.csv --no-report -o moved/out")
    assert status == 0 and "more.csv" in err and "warning" not in err
    os.chdir("moved")
    pd.testing.assert_frame_equal(labels(), first)
    assert summary() == said and said["calibrated"] and said["workers"] == 11

    Path("features.csv").unlink()
    status, _, err = waum_command(QUICK)
    assert status == 1 and "features.csv: it cannot be read" in err and "--forget them" in err
    forget = "--forget features --forget more.csv --forget gold"
    assert waum_command(f"{QUICK} {forget} --exclude-workers w10,w11")[0] == 0
    waum_command(QUICK)
    now = summary()
    assert (now["tasks"], now["workers"], now["features"], now["audit"]) == (225, 10, None, None)
    assert "no such file or flag" in waum_command(f"{QUICK} --forget features")[2]


@pytest.mark.parametrize("change", ["labels", "workers", "tasks"])
def test_another_crowd_is_refused(waum_command, crowd, fill_in, change):
    waum_command(QUICK)
    fill_in("out/review.csv")
    waum_command(f"{QUICK} --known out/review.csv")
    before, votes = files(), crowd.votes.to_frame()
    other = {
        "labels": votes.assign(label=np.roll(votes["label"], 4)),  # those of the task before
        "workers": votes.assign(worker="other " + votes["worker"]),
        "tasks": votes.assign(task=votes["task"] + 300),
    }
    other[change].to_csv("votes.csv", index=False)
    status, _, err = waum_command(QUICK)
    assert status == 1 and "another crowd" in err and files() == before


def test_a_later_export_with_a_few_corrections_is_the_same_crowd(waum_command, crowd):
    votes = crowd.votes.to_frame()
    votes[:600].to_csv("votes.csv", index=False)
    waum_command(QUICK)
    votes.loc[::40, "label"] = "cat"
    votes[::-1].to_csv("later.csv", index=False)
    status, _, err = waum_command(QUICK.replace("votes", "later"))
    assert status == 0 and "warning" not in err and summary()["votes"] == 1200


def test_naming_the_classes_changes_no_label(waum_command, crowd):
    crowd.votes.to_frame().assign(label=crowd.votes.label).to_csv("votes.csv", index=False)
    write_labels("a.csv", {5: 2})
    waum_command(f"{QUICK} --known a.csv")
    for flags, name in [
        ("--classes a,b,c", "c"),
        ("--classes 0=x,1=y,2=z", "z"),
        ("--forget classes", 2),
    ]:
        assert "0 labels changed" in waum_command(f"{QUICK} {flags}")[2]
        assert known() == {5: name}


def test_two_runs_at_once_keep_the_labels_of_both(waum_command, crowd):
    write_labels("a.csv", {1: "cat"})
    write_labels("b.csv", {2: "dog"})
    with locked(Path("out")):
        lines = [
            [sys.executable, "-m", "waum", *QUICK.split(), "--known", f"{n}.csv"] for n in "ab"
        ]
        runs = [subprocess.Popen(line, stderr=subprocess.PIPE, text=True) for line in lines]
        assert all("Waiting" in run.stderr.readline() for run in runs)
        Path("out/notes.txt").touch()
    for run in runs:
        run.communicate()
    assert [run.returncode for run in runs] == [0, 0] and known() == {1: "cat", 2: "dog"}


def test_rows_that_are_saved_during_the_run_are_named(waum_command, fill_in, monkeypatch):
    waum_command(QUICK)
    fill_in("out/review.csv", 3)
    with monkeypatch.context() as patch:
        patch.setattr(command, "write_report", lambda *_, **__: fill_in("out/review.csv", 9))
        err = waum_command(f"{QUICK} --known out/review.csv")[2]
    assert len(known()) == 3 and "--known out/earlier/review-1.csv" in err
    waum_command(f"{QUICK} --known out/earlier/review-1.csv")
    assert len(known()) == 9


@pytest.mark.parametrize("name", ["summary.json", "state.json", "labels.csv"])
def test_known_labels_outlive_the_other_files(waum_command, fill_in, name):
    waum_command(QUICK)
    given = fill_in("out/review.csv")
    waum_command(f"{QUICK} --known out/review.csv")
    Path("out", name).unlink()
    assert waum_command(QUICK)[0] == 0 and known() == given


@pytest.mark.parametrize(
    "record",
    [
        '{"version": 2}',
        '{"version": 1, "cro',
        "[]",
        '{"version": 1, "samples": [{"tasks": 3}]}',
        '{"version": 1, "some_votes": [["a"]]}',
        '{"version": 1, "inputs": {"votes": 5}}',
        '{"version": 1, "inputs": {"encoding": ["x"]}}',
        '{"version": 1, "inputs": {"colour": "red"}}',
        '{"version": 1, "inputs": {"seed": 3}}',
    ],
)
def test_a_record_that_cannot_be_read_stops_the_run(waum_command, crowd, record):
    Path("out").mkdir()
    Path("out/state.json").write_text(record)
    status, _, err = waum_command(QUICK)
    assert status == 1 and "state.json is damaged or too new" in err


def test_changes_stay_on_record_and_the_last_label_can_be_taken_back(waum_command, crowd):
    waum_command(QUICK)
    first = labels()
    write_labels("a.csv", {0: "cat" if first["label"][0] != "cat" else "dog"})
    waum_command(f"{QUICK} --known a.csv")
    changes = Path("out/changes.csv").read_text()
    assert "0 labels changed" in waum_command(QUICK)[2]
    assert Path("out/changes.csv").read_text() == changes and "\n0," in changes
    Path("out/known.csv").write_text("task,true_label\n")
    assert "1 fewer known label" in waum_command(QUICK)[2]
    pd.testing.assert_frame_equal(labels(), first)


@pytest.mark.parametrize("name", ["review.csv", "labels.csv"])
def test_a_file_that_excel_holds_open_leaves_all_as_they_were(
    waum_command, fill_in, monkeypatch, name
):
    def replace(source, target, replace=os.replace):
        if Path(target).name == name:
            raise PermissionError(13, "Permission denied")
        replace(source, target)

    waum_command(QUICK)
    fill_in("out/review.csv")
    before = files()
    monkeypatch.setattr(os, "replace", replace)
    status, _, err = waum_command(f"{QUICK} --known out/review.csv")
    assert status == 1 and f"out/{name}: it cannot be written" in err
    assert files() == before | {Path("out/earlier/review-1.csv"): before[Path("out/review.csv")]}


@pytest.mark.parametrize("recorded", [True, False])
def test_an_audit_covers_the_tasks_that_its_sample_was_drawn_from(
    waum_command, crowd, fill_in, recorded
):
    votes = crowd.votes.to_frame()
    votes[:800].to_csv("votes.csv", index=False)
    votes[800:].to_csv("more.csv", index=False)
    waum_command(f"{QUICK} --sample 60")
    fill_in("out/sample.csv")
    shutil.move("out/sample.csv", "sample.csv")
    if not recorded:
        shutil.rmtree("out")
    waum_command(QUICK.replace("votes.csv", "votes.csv more.csv"))
    err = waum_command(f"{QUICK} --gold sample.csv")[2]
    assert summary()["audit"]["tasks_covered"] == 200 and "only the 200 tasks" in err
    calibrated = labels()["confidence"]
    waum_command(f"{QUICK} --forget gold")
    assert set(calibrated.index[calibrated != labels()["confidence"]]) <= set(range(200))


@pytest.mark.parametrize("gold_first", [True, False])
def test_mending_the_errors_of_a_sample_does_not_raise_its_audit(waum_command, fill_in, gold_first):
    waum_command(f"{QUICK} --sample 150")
    gold, before = fill_in("out/sample.csv"), labels()["label"]
    errors = {task: truth for task, truth in gold.items() if before[task] != truth}
    write_labels("errors.csv", errors)
    rounds = ["--gold out/sample.csv", "--known errors.csv"]
    for flags in rounds if gold_first else rounds[::-1]:
        waum_command(f"{QUICK} {flags}")
    audit = summary()["audit"]
    assert errors and known() == errors and summary()["calibrated"]
    assert audit["accuracy"] == pytest.approx(1 - len(errors) / 150)
    assert audit["sample_size"] == 150 and audit["before_known_labels"]


def test_skipped_rows_of_a_sample_widen_its_interval(waum_command, fill_in):
    waum_command(f"{QUICK} --sample 100")
    gold, before = fill_in(shutil.copy("out/sample.csv", "."), 80), labels()["label"]
    answered = dict(list(gold.items())[10:])
    write_labels("sample.csv", answered)
    assert "Rows left blank: 30" in waum_command(f"{QUICK} --gold sample.csv")[2]
    right, audit = sum(before[task] == k for task, k in answered.items()), summary()["audit"]
    assert (audit["sample_size"], audit["left_blank"]) == (70, 30)
    # Clopper and Pearson's, on 80 rows, with the ten skipped all wrong, and then all right.
    interval = beta.ppf(0.025, right, 81 - right), beta.ppf(0.975, right + 11, 70 - right)
    assert audit["interval"] == pytest.approx(interval)


def test_a_filled_sample_is_audited_without_being_named(waum_command, fill_in):
    waum_command(f"{QUICK} --sample 40")
    assert waum_command(QUICK)[0] == 0 and summary()["audit"] is None
    fill_in("out/sample.csv")
    waum_command(QUICK)
    assert summary()["audit"]["sample_size"] == 40


def test_the_folder_s_sample_and_a_saved_one_are_read_together(waum_command, crowd, fill_in):
    waum_command(f"{QUICK} --sample 40")
    fill_in("out/sample.csv", 25)
    write_labels("a.csv", crowd.truth[pd.read_csv("out/sample.csv", sep=";")["task"][25:]])
    assert "warning" not in waum_command(f"{QUICK} --gold a.csv")[2]
    assert summary()["audit"]["sample_size"] == 40


def test_a_sample_may_come_back_in_several_files(waum_command, fill_in):
    waum_command(f"{QUICK} --sample 40")
    answers = list(fill_in("out/sample.csv").items())
    write_labels("a.csv", dict(answers[:25]))
    write_labels("b.csv", dict(answers[25:]))
    waum_command(f"{QUICK} --gold a.csv --gold b.csv")
    assert (summary()["audit"]["sample_size"], summary()["audit"]["left_blank"]) == (40, 0)


def test_answers_typed_into_the_labels_are_kept(waum_command, crowd):
    waum_command(QUICK)
    labels().assign(true_label=pd.Series({3: "fox"})).to_csv("out/labels.csv")
    assert "--known out/earlier/labels-1.csv" in waum_command(QUICK)[2]
    assert "warning" not in waum_command(f"{QUICK} --known out/earlier/labels-1.csv")[2]
    assert known() == {3: "fox"}


def test_a_column_that_is_left_out_is_not_named_in_the_summary(waum_command):
    header = "id,a@lab.example,o'b@lab.example,a@lab.example_confidence\n"
    Path("votes.csv").write_text(header + "0,x,x,0.5\n1,y,y,0.7\n2,x,y,0.6\n")
    waum_command(QUICK)
    assert summary()["reading_notes"] == {"columns that are not workers left out": 1}
    assert "lab.example" not in json.dumps(summary())
    assert pd.read_csv("out/workers.csv")["alias"].str.fullmatch(r"person-\w+").all()


def test_a_saved_list_brings_nothing_else_from_its_folder(waum_command, crowd):
    Path("downloads").mkdir()
    write_labels("downloads/review.csv", {1: "cat"})
    write_labels("downloads/known.csv", {2: "dog"})
    waum_command(f"{QUICK} --known downloads/review.csv")
    assert known() == {1: "cat"}


def test_our_own_files_are_read_whatever_the_encoding_of_the_votes(waum_command, crowd):
    votes = crowd.votes.to_frame().replace({"cat": "кошка"})
    votes.to_csv("votes.csv", index=False, encoding="cp1251")
    Path("a.csv").write_text("task,true_label\n1,кошка\n", "cp1251")
    waum_command(f"{QUICK} --encoding cp1251 --known a.csv")
    assert "0 labels changed" in waum_command(QUICK)[2] and known() == {1: "кошка"}


def test_the_export_s_own_labels_are_known_until_corrected(waum_command):
    rows = [(f"t{n}", worker, "cat", "dog" if n < 2 else "") for n in range(9) for worker in "uv"]
    columns = ["INPUT:image", "ASSIGNMENT:worker_id", "OUTPUT:result", "GOLDEN:result"]
    table = pd.DataFrame([*rows, ("t9", "u", "dog", "")], columns=columns)
    table.to_csv("toloka.tsv", sep="\t", index=False)
    write_labels("a.csv", {"t1": "cat"})
    waum_command("label toloka.tsv --known a.csv --no-report -o out")
    assert known() == {"t0": "dog", "t1": "cat"}
    assert "\nt0,dog,1," in waum_command("aggregate toloka.tsv")[1]


def test_the_budget_the_votes_and_a_private_mode_are_kept(waum_command, crowd):
    waum_command(QUICK)
    Path("out/state.json").chmod(0o600)
    assert waum_command("label --no-report -o out")[0] == 0
    assert summary()["review"]["tasks"] == 20
    assert Path("out/state.json").stat().st_mode & 0o777 == 0o600
    waum_command("label --forget budget --no-report -o out")
    assert summary()["review"]["tasks"] == 100
    assert waum_command("label -o new")[0] == 2 and not Path("new").exists()


def test_the_next_command_that_is_printed_runs(waum_command, fill_in):
    printed = waum_command(f"{QUICK} --seed 3")[2].splitlines()[-1]
    given = fill_in("out/review.csv", 4)
    assert waum_command(printed.removeprefix("  waum "))[0] == 0
    assert known() == given and summary()["seed"] == 3


@pytest.mark.parametrize("file", ["out/review.csv", "returned.csv"])
def test_answers_typed_over_our_labels_stop_the_run_and_are_named(waum_command, crowd, file):
    waum_command(QUICK)
    queue = pd.read_csv("out/review.csv", dtype={"true_label": object})
    queue.loc[0, "true_label"] = "cat"
    queue.loc[[3, 5], "label"] = queue["label"].map({"cat": "dog", "dog": "fox", "fox": "cat"})
    queue.to_csv(file, index=False, sep=";")
    before = files()
    status, _, err = waum_command(f"{QUICK} --known {file}")
    assert status == 1 and f"the task '{queue['task'][3]}', '{queue['task'][5]}'." in err
    assert files() == before


@pytest.mark.parametrize("column", ["confidence", "action", "mine", ""])
def test_answers_in_any_other_column_are_named(waum_command, crowd, column):
    waum_command(QUICK)
    queue = pd.read_csv("out/review.csv", dtype=object)
    queue.loc[0, "true_label"] = "cat"
    queue.loc[2, column] = "Fox"
    queue.to_csv("out/review.csv", index=False)
    err = waum_command(f"{QUICK} --known out/review.csv")[2]
    assert f"holds a class for the task '{queue['task'][2]}', but only true_label is read" in err


def test_an_older_list_is_not_taken_for_one_that_was_typed_over(waum_command, fill_in):
    waum_command(f"{QUICK} --budget 300")
    given, first = fill_in("out/review.csv", 3), labels()["label"]
    waum_command(f"{QUICK} --budget 300 --features features.csv")
    assert (labels()["label"] != first).sum() > 3
    assert waum_command(f"{QUICK} --known out/earlier/review-1.csv")[0] == 0 and known() == given


def test_a_new_sample_stays_until_it_is_answered(waum_command, fill_in, read_page):
    line = "label votes.csv --budget 5 --sample 30 -o out"
    waum_command(line)
    fill_in("out/sample.csv")
    shutil.move("out/sample.csv", "old.csv")
    for _ in range(2):
        waum_command(f"{line.replace('30', '20')} --gold old.csv")
        assert "20 tasks of the sample" in read_page("out/report.html").text
    fill_in("out/sample.csv")
    for _ in range(2):
        waum_command(f"{line} --gold old.csv")
        assert summary()["audit"]["sample_size"] == 20


def test_a_sample_that_is_replaced_corrects_the_labels(waum_command, fill_in):
    waum_command(f"{QUICK} --sample 40")
    gold = fill_in("out/sample.csv")
    filled = Path("out/sample.csv").read_bytes()
    assert "Today's labels are" in waum_command(QUICK)[2] and not known()
    err = waum_command(f"{QUICK} --new-sample 25")[2]
    assert "Before the corrections" in err and "warning" not in err and known() == gold
    assert Path("out/earlier/sample-1.csv").read_bytes() == filled
    drawn = Path("out/sample.csv").read_bytes()
    waum_command(f"{QUICK} --new-sample 25")  # nobody has answered it yet
    assert Path("out/sample.csv").read_bytes() == drawn
    assert not fill_in("out/sample.csv").keys() & gold.keys()
    waum_command(QUICK)
    assert summary()["audit"]["sample_size"] == 25 and not summary()["audit"]["before_known_labels"]


def test_a_run_that_draws_a_sample_prints_the_command_that_reads_it(waum_command, crowd):
    _, _, said = waum_command("label votes.csv --sample 40 -o out")
    assert "waum label votes.csv --gold out/sample.csv -o out" in said
