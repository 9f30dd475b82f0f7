import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import waum
from waum.embed import backbones

QUICK = "identify votes.csv --features features.csv --epochs 10"
SCRIPT = "<script>alert(1)</script>"


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
def test_tasks_go_to_stdout_and_are_the_library_s(waum_command, crowd):
    status, out, err = waum_command(f"{QUICK} --no-stacked --alpha 0.2 --seed 3")
    assert status == 0 and "one network per worker" in err
    tasks = pd.read_csv(io.StringIO(out))
    scores = waum.identify(crowd.x, crowd.votes, False, seed=3, epochs=10)
    kept = waum.prune(crowd.votes, scores, 0.2)
    assert list(tasks)[:4] == ["task", "waum", "pruned", "label"]
    assert np.allclose(tasks["waum"], scores.waum, atol=1e-6)
    assert tasks["pruned"].tolist() == (~kept.kept).tolist()
    proba = tasks[["p_cat", "p_dog", "p_fox"]].to_numpy()
    assert np.allclose(proba[kept.rows], kept.proba) and np.allclose(proba.sum(axis=1), 1)


def test_the_options_that_go_beyond_the_paper(waum_command, crowd):
    line = f"{QUICK} --stacked --alpha auto --per-class --no-report -o out"
    status, _, err = waum_command(line)
    scores = waum.identify(crowd.x, crowd.votes, stacked=True, epochs=10)
    alpha = waum.choose_alpha(crowd.x, crowd.votes, scores, epochs=10)
    assert status == 0 and f"With alpha = {alpha:g}," in err
    assert "Choosing" in err and "Choosing" not in waum_command(line)[2]
    waum_command(line.replace("auto", "0.3"))
    kept = waum.prune(crowd.votes, scores, 0.3, per_class=True)
    assert pd.read_csv("out/tasks.csv")["pruned"].tolist() == (~kept.kept).tolist()


def test_saved_scores_are_used_only_while_they_hold(waum_command, crowd):
    line = f"{QUICK} --stacked --no-report -o out"
    assert "Training" in waum_command(line)[2]
    assert "Training" not in waum_command(f"{line} --alpha 0.3")[2]
    assert pd.read_csv("out/tasks.csv")["pruned"].sum() == 90
    assert "Training" in waum_command(f"{line} --seed 1")[2]
    Path("votes.csv").write_text(Path("votes.csv").read_text().replace("fox", "cat", 1))
    assert "Training" in waum_command(f"{line} --seed 1")[2]
    Path("out/scores.npz").write_bytes(b"PK\x03\x04 cut")
    assert "Training" in waum_command(f"{line} --seed 1")[2]


def test_saved_scores_do_not_outlive_a_change_of_the_code(waum_command, crowd, monkeypatch):
    code = Path("code/scoring/identify.py")
    code.parent.mkdir(parents=True)
    monkeypatch.setattr(waum, "__file__", "code/__init__.py")
    for source, trains in [("one", True), ("one", False), ("two", True)]:
        code.write_text(source)
        assert ("Training" in waum_command(f"{QUICK} --no-report -o out")[2]) == trains


def test_a_folder_of_waum_label_is_refused(waum_command, crowd):
    waum_command("label votes.csv --budget 3 -o out")
    page = Path("out/report.html").read_bytes()
    status, _, err = waum_command(f"{QUICK} -o out")
    assert status == 1 and "a folder of `waum label`" in err
    assert Path("out/report.html").read_bytes() == page


def test_the_report_is_whole_and_keeps_a_user_s_text_as_text(waum_command, read_page, tmp_path):
    tasks = [SCRIPT, "=1+1", "$\\bad{$", "**b**", *(f"t{n}" for n in range(16))]
    labels = ['"><img src=x>'] + ["=cmd", "$猫^$"] * 9 + ["=cmd"]
    rows = [(t, w, c) for t, c in zip(tasks, labels, strict=True) for w in (SCRIPT, "@v")]
    rows += [("t0", "w", "")]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("it's\"$1.csv", index=False)
    x = pd.DataFrame({"task": tasks, "f": np.arange(20) % 2, "g": 1.0})
    x.assign(f=x["f"].where(x.index > 0, 1)).to_csv("f.csv", index=False)

    status, out, err = waum_command("identify it's\"$1.csv --features f.csv --alpha 0.04 -o out")
    assert (status, out) == (0, ""), err
    names = ["report.html", "report.ipynb", "scores.npz", "tasks.csv", "workers.csv"]
    assert sorted(os.listdir("out")) == names
    assert "'=1+1" in pd.read_csv("out/tasks.csv")["task"].tolist()
    assert "'@v" in pd.read_csv("out/workers.csv")["worker"].tolist()

    report = read_page("out/report.html")
    for text in [
        SCRIPT,
        "$猫^$",
        "blank labels left out: 1",
        "stacked",
    ]:
        assert text in report.text
    assert str(tmp_path) not in report.text and "import" not in report.text
    assert not {"script", "link", "iframe"} & {tag for tag, _ in report.tags}
    assert not any("src" in attributes for _, attributes in report.tags)


def test_images_are_embedded_once_and_shown(waum_command, read_page, pictures, monkeypatch):
    assert "Embedding 12 images" in waum_command(pictures)[2]
    Image.new("RGB", (3, 4000), "red").save("pictures/p1.png")
    assert "Embedding 1 image " in waum_command(pictures)[2]
    monkeypatch.setattr(backbones, "image_network", None)
    status, _, err = waum_command(f"{pictures} --alpha auto --per-class -o out")
    assert status == 0 and "12 come from the cache" in err
    assert "chosen by cross-validation" in read_page("out/report.html").text
    shown = {attributes.get("alt") for _, attributes in read_page("out/report.html").tags}
    assert {f"p{n}.png" for n in range(12)} <= shown


def test_a_damaged_cache_is_only_a_warning(waum_command, pictures):
    Path("cache").mkdir()
    Path("cache/embeddings.sqlite").write_text("not a database" * 100)
    status, _, err = waum_command(pictures)
    assert status == 0 and "cannot be cached" in err


def test_bad_images(waum_command, pictures):
    def refusal(line):
        status, out, err = waum_command(f"{line} -q -o out")
        assert (status, out, err.count("\n")) == (1, "", 1) and not Path("out").exists()
        return err

    assert "timm has no model called 'best'" in refusal(pictures.replace(" net", " best"))
    assert "has no config.json" in refusal(pictures.replace(" net", " pictures"))
    whole = Path("pictures/p3.png").read_bytes()
    Path("pictures/p3.png").write_bytes(whole[:60])
    assert "p3.png: this image is damaged or cut short" in refusal(pictures)
    Path("pictures/p3.png").write_text("not a picture")
    assert re.search("p3.png: .*(damaged|not an image)", refusal(pictures))
    Path("pictures/p3.png").unlink()
    assert "the task 'p3' is not among the images" in refusal(pictures)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("votes.csv -o out", 2, "give --features FILE or --images DIR"),
        ("votes.csv --features features.csv --alpha 10 -o out", 2, "or a share from 0"),
        ("votes.csv --features short.csv -o out", 1, "the task '0' is not among the ids"),
        ("votes.csv --features features.csv -o short.csv", 1, "is a file"),
        ("votes.csv --features features.csv --device abacus -o out", 1, "abacus"),
        ("votes.csv --images out -o out", 1, "holds no images"),
        ("votes.csv --features features.csv --missing cat,dog -o out", 1, "two classes or more"),
    ],
)
def test_bad_input_leaves_earlier_results_alone(waum_command, crowd, line, status, cause):
    Path("short.csv").write_text("".join(Path("features.csv").read_text().splitlines(True)[:-1]))
    Path("out").mkdir()
    Path("out/tasks.csv").write_text("old")
    ended, _, err = waum_command(f"identify {line}")
    assert ended == status and cause in err.splitlines()[-1]
    assert os.listdir("out") == ["tasks.csv"] and Path("out/tasks.csv").read_text() == "old"


def test_features_that_say_nothing_are_told_of_on_every_run_and_in_the_report(
    waum_command, crowd, read_page
):
    np.save("noise.npy", np.random.default_rng(0).standard_normal((300, 5)))
    line = "identify votes.csv --features noise.npy --epochs 5 -q -o out"
    first = waum_command(f"{line} --no-report")[2]
    assert "the features seem to say nothing" in first
    assert waum_command(line)[2] == first  # the scores now come from scores.npz
    assert first.removeprefix("waum: warning: ")[:40] in read_page("out/report.html").text
    assert waum_command(f"{QUICK} -q")[2] == ""


def test_a_rare_class_loses_its_share_unless_the_paper_s_cut_is_asked_for(waum_command):
    rng = np.random.default_rng(0)
    truth = (np.arange(400) < 20).astype(int)
    pd.DataFrame({f"rater{j}": truth for j in range(3)}).to_csv("v.csv", index_label="task")
    np.save("x.npy", truth[:, None] + rng.standard_normal((400, 2)))
    line = "identify v.csv --features x.npy --epochs 3 --no-report -o out"
    assert "stacked" in waum_command(line)[2]
    assert pd.read_csv("out/tasks.csv")["pruned"][:20].sum() <= 2
    waum_command(f"{line} --no-per-class")
    assert pd.read_csv("out/tasks.csv")["pruned"][:20].sum() > 15


def test_a_task_without_votes_is_flagged_and_has_no_label(waum_command, crowd):
    votes = crowd.votes.to_frame()
    votes.assign(label=votes["label"].where(votes["task"] > 0)).to_csv("votes.csv", index=False)
    status, _, err = waum_command(f"{QUICK} -o out")
    assert status == 0 and "stacked" in err and "of 299 tasks" in err
    first = pd.read_csv("out/tasks.csv").iloc[0]
    assert first["pruned"] and first[["waum", "label"]].isna().all()


def test_the_notebook_gives_the_same_scores(waum_command, crowd, run_notebook):
    waum_command(f"{QUICK} --exclude-workers w11 --alpha 0.2 -o out")
    again, tasks = run_notebook("out/report.ipynb"), pd.read_csv("out/tasks.csv")
    assert np.allclose(again.scores.waum, tasks["waum"])
    assert (again.kept.kept != tasks["pruned"]).all()
