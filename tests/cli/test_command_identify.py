import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import waum
from waum.scoring.pruning import choose_alpha
from waum.scoring.relabel import relabel
from waum.scoring.scores import Scores
from waum.tool.embed import backbones
from waum.tool.report import page
from waum.tool.report.findings import findings
from waum.tool.report.scoring import variant
from waum.train import Recipe

QUICK = "identify votes.csv --features features.csv --epochs 10"
SCRIPT = "<script>alert(1)</script>"


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
def test_tasks_go_to_stdout_and_are_the_library_s(waum_command, crowd):
    status, out, err = waum_command(f"{QUICK} --no-stacked --alpha 0.2 --seed 3")
    assert status == 0 and "one network per worker" in err
    tasks = pd.read_csv(io.StringIO(out))
    scores = waum.identify(crowd.x, crowd.votes, seed=3, epochs=10)
    kept = waum.prune(crowd.votes, scores, 0.2)
    assert list(tasks)[:4] == ["task", "waum", "pruned", "label"]
    assert np.allclose(tasks["waum"], scores.waum, atol=1e-6)
    assert tasks["pruned"].tolist() == (~kept.kept).tolist()
    proba = tasks[["p_cat", "p_dog", "p_fox"]].to_numpy()
    assert np.allclose(proba[kept.rows], kept.proba) and np.allclose(proba.sum(axis=1), 1)


def test_the_options_that_go_beyond_the_paper(waum_command, crowd):
    line = f"{QUICK} --stacked --alpha auto --per-class --relabel --no-report -o out"
    status, _, err = waum_command(line)
    scores = waum.identify(crowd.x, crowd.votes, stacked=True, epochs=10)
    alpha = choose_alpha(crowd.x, crowd.votes, scores, per_class=True, recipe=Recipe(epochs=10))
    assert status == 0 and f"With alpha = {alpha:g}," in err
    proba = pd.read_csv("out/tasks.csv")[["p_cat", "p_dog", "p_fox"]]
    assert np.allclose(proba, relabel(crowd.x, crowd.votes).proba, atol=1e-4)
    again = waum_command(line)[2]
    assert "Choosing" not in again and "Labelling" not in again
    waum_command(line.replace("auto", "0.3"))
    kept = waum.prune(crowd.votes, scores, 0.3, per_class=True)
    assert pd.read_csv("out/tasks.csv")["pruned"].tolist() == (~kept.kept).tolist()


def test_the_stacked_variant_is_picked_when_workers_have_few_votes(two_circles):
    votes = two_circles.votes  # 350 votes a worker, for two classes
    assert not variant(votes)[0]
    stacked, why = variant(votes.keep_tasks(np.arange(350) < 150))
    assert stacked and "stacked" in why and "too few" in why
    assert variant(votes, True)[0]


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


def test_an_emptied_class_is_warned_of_and_a_task_without_votes_is_listed():
    with pytest.warns(waum.WaumWarning):
        votes = waum.Votes.from_matrix([[2, 2], [0, 0], [1, 1], [0, 0], [1, 1], [-1, -1]])
    scores = Scores(
        votes, np.array([0.0, 1, 1, 1, 1, -1]), np.ones(10), np.ones(10), np.eye(3), True
    )
    found = findings(scores, waum.prune(votes, scores, 0.2))
    assert found.cautions == ["Pruning empties the class '2': it had 1 of the tasks."]
    assert found.classes["kept"].tolist() == [2, 2, 0]
    assert found.tasks["pruned"].tolist() == [1, 0, 0, 0, 0, 1]
    assert found.tasks["label"].tolist() == [2, 0, 1, 0, 1, None]


def test_the_report_is_whole_and_keeps_a_user_s_text_as_text(
    waum_command, read_page, tmp_path, monkeypatch
):
    tasks = [SCRIPT, "=1+1", "$\\bad{$", "**b**", *(f"t{n}" for n in range(16))]
    labels = ['"><img src=x>'] + ["=cmd", "$猫^$"] * 9 + ["=cmd"]
    rows = [(t, w, c) for t, c in zip(tasks, labels, strict=True) for w in (SCRIPT, "@v")]
    rows += [("t0", "w", "")]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("it's\"$1.csv", index=False)
    x = pd.DataFrame({"task": tasks, "f": np.arange(20) % 2, "g": 1.0})
    x.assign(f=x["f"].where(x.index > 0, 1)).to_csv("f.csv", index=False)
    # A kernel called python3 that belongs to another environment must not be used.
    (kernel := tmp_path / "jupyter" / "kernels" / "python3").mkdir(parents=True)
    other = {"argv": ["false"], "display_name": "other", "language": "python"}
    (kernel / "kernel.json").write_text(json.dumps(other))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))

    status, out, err = waum_command("identify it's\"$1.csv --features f.csv --alpha 0.04 -o out")
    assert (status, out) == (0, ""), err
    assert "Pruning empties the class" in err
    names = ["report.html", "report.ipynb", "scores.npz", "tasks.csv", "workers.csv"]
    assert sorted(os.listdir("out")) == names
    assert "'=1+1" in pd.read_csv("out/tasks.csv")["task"].tolist()
    assert "'@v" in pd.read_csv("out/workers.csv")["worker"].tolist()

    report = read_page("out/report.html")
    for text in [
        SCRIPT,
        "Pruning empties the class",
        "$猫^$",
        "blank labels left out: 1",
        "stacked",
    ]:
        assert text in report.text
    assert str(tmp_path) not in report.text and "import" not in report.text
    assert not {"script", "link", "iframe"} & {tag for tag, _ in report.tags}
    sources = [attributes["src"] for _, attributes in report.tags if "src" in attributes]
    assert len(sources) == 3 and all(source.startswith("data:image/png") for source in sources)


def test_images_are_embedded_once_and_shown(waum_command, read_page, pictures, monkeypatch):
    assert "Embedding 12 images" in waum_command(pictures)[2]
    Image.new("RGB", (3, 4000), "red").save("pictures/p1.png")
    assert "Embedding 1 image " in waum_command(pictures)[2]
    monkeypatch.setattr(backbones, "image_network", None)
    status, _, err = waum_command(f"{pictures} --alpha auto --per-class --relabel -o out")
    assert status == 0 and "from the cache" in err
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
    assert "p3.png: it is not an image" in refusal(pictures)
    Path("pictures/p3.png").unlink()
    assert "no image for the task 'p3'" in refusal(pictures)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("votes.csv -o out", 2, "give --features FILE or --images DIR"),
        ("votes.csv --features features.csv --alpha 10 -o out", 2, "or a share from 0"),
        ("votes.csv --features short.csv -o out", 1, "no features for the task '0'"),
        ("votes.csv --features features.csv -o short.csv", 1, "is a file"),
        ("votes.csv --features features.csv --device abacus -o out", 1, "abacus"),
        ("votes.csv --images out -o out", 1, "holds no images"),
        ("votes.csv --features features.csv --missing cat,dog -o out", 1, "the same class"),
    ],
)
def test_bad_input_leaves_earlier_results_alone(waum_command, crowd, line, status, cause):
    Path("short.csv").write_text("".join(Path("features.csv").read_text().splitlines(True)[:-1]))
    Path("out").mkdir()
    Path("out/tasks.csv").write_text("old")
    ended, _, err = waum_command(f"identify {line}")
    assert ended == status and cause in err.splitlines()[-1]
    assert os.listdir("out") == ["tasks.csv"] and Path("out/tasks.csv").read_text() == "old"


def test_a_failed_report_writes_nothing(waum_command, crowd, monkeypatch):
    Path("broken.py").write_text('# %% tags=["parameters"]\nseed = 0\n\n# %%\n1 / 0\n')
    monkeypatch.setattr(page, "SCRIPTS", [Path("broken.py").absolute()])
    status, _, err = waum_command(f"{QUICK} --stacked -q -o out")
    assert status == 1 and "ZeroDivisionError" in err and err.count("\n") == 1
    assert not Path("out").exists()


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
