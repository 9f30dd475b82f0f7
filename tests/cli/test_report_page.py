"""report.html: what it says, what it keeps to itself, and a whole round in a real browser."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

TRAP = '"><img src=x onerror=alert(1)>'


def test_a_whole_round_in_the_browser(waum_command, page, save):
    classes, rng = ["=cat", TRAP, "é,f"], np.random.default_rng(0)
    tasks = [f"https://x.org/telling/{n}.png?signature=s3cret{n}" for n in range(40)]
    rows = [
        (t, f"w{j}", classes[n % 3 if rng.random() < 0.8 else j])
        for n, t in enumerate(tasks)
        for j in range(3)
    ]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("votes.csv", index=False)
    Path("pictures/telling").mkdir(parents=True)
    for n in range(40):
        Image.new("RGB", (1600, 900), (6 * n, 0, 0)).save(f"pictures/telling/{n}.png")
    pd.DataFrame({"task": tasks, "f": rng.random(40)}).to_csv("x.csv", index=False)
    waum_command(
        "label votes.csv --features x.csv --images pictures --budget 15 --sample 10 -o out"
    )
    queue, drawn = pd.read_csv("out/review.csv")["task"], pd.read_csv("out/sample.csv")["task"]
    assert "s3cret" not in Path("out/report.html").read_text("utf-8")

    page.goto(Path("out/report.html").absolute().as_uri())
    page.get_by_text("0 of 15 answered").wait_for()
    review, sample = page.locator("#review article"), page.locator("#sample article")
    assert (review.count(), sample.count(), page.locator("img").count()) == (15, 10, 25)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert review.first.locator("img").bounding_box()["width"] > 300
    assert review.first.locator("img").evaluate("image => image.naturalWidth") == 640
    assert not re.search("telling|Label|w0|sure", page.locator("#sample .cards").inner_text())

    for card, name in [(0, "=cat"), (1, "=cat"), (1, TRAP), (2, "é,f"), (3, TRAP), (3, TRAP)]:
        review.nth(card).get_by_role("button", name=name).click()
    for card, task in enumerate(drawn[:4]):
        sample.nth(card).get_by_role("button", name=classes[tasks.index(task) % 3]).click()
    page.reload()
    page.get_by_text("3 of 15 answered").wait_for()
    save(page, "#review", "known.csv")
    save(page, "#sample", "gold.csv")

    status, _, err = waum_command("label votes.csv --known known.csv --gold gold.csv -o out")
    assert status == 0, err
    known = pd.read_csv("out/labels.csv", index_col="task").query("known")["label"]
    assert known.to_dict() == dict(zip(queue, ["'=cat", TRAP, "é,f"], strict=False))
    audit = json.loads(Path("out/summary.json").read_text())["audit"]
    assert (audit["sample_size"], audit["left_blank"]) == (4, 6)
    page.reload()
    page.get_by_text("0 of 6 answered").wait_for()
    assert sample.count() == 6 and page.locator("[aria-pressed=true]").count() == 0


def test_one_of_very_many_classes_is_typed(waum_command, page, save):
    rows = [(task, worker, f"c{task % 120}") for task in range(240) for worker in "uv"]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("votes.csv", index=False)
    waum_command("label votes.csv --budget 3 -o out")
    page.goto(Path("out/report.html").absolute().as_uri())
    page.get_by_text("0 of 3 answered").wait_for()
    page.locator("#review input").first.press_sequentially("c119")
    page.reload()
    page.get_by_text("1 of 3 answered").wait_for()
    save(page, "#review", "known.csv")
    waum_command("label votes.csv --known known.csv -o out")
    assert pd.read_csv("out/known.csv")["true_label"].tolist() == ["c119"]


def test_no_address_or_path_leaks_and_an_alias_can_be_excluded(waum_command, crowd, tmp_path):
    votes = crowd.votes.to_frame()
    constant = votes.drop_duplicates("task").assign(worker="w13", label="cat")
    Path("private").mkdir()
    for worker, theirs in pd.concat([votes, constant]).groupby("worker"):
        theirs[["task", "label"]].to_csv(f"private/{worker}@uni.org.csv", index=False)
    Path("private/a.pdf").touch()
    line = f"label {tmp_path}/private --features {tmp_path}/features.csv --budget 5 -o out"
    assert "w13@uni.org" in waum_command(line)[2]
    alias = pd.read_csv("out/workers.csv", index_col="worker")["alias"]
    assert alias["w12@uni.org"] in Path("out/report.html").read_text("utf-8")

    waum_command(f"{line} --exclude-workers {alias['w11@uni.org']},w12@uni.org")
    assert pd.read_csv("out/workers.csv")["votes"].tolist()[10:12] == [0, 0]
    for name in ("summary.json", "report.html", "report.ipynb"):
        text = Path("out", name).read_text("utf-8")
        assert "uni.org" not in text and tmp_path.name not in text
    assert not re.search(r"person-|w1\d", Path("out/summary.json").read_text())


def test_the_least_accurate_workers_are_the_least_accurate(waum_command):
    """The worst has few votes and a wide interval; a busy one is only a little under the best."""
    rng, accuracies = np.random.default_rng(0), [0.95] * 5 + [0.92, 0.7, 0.5]
    truth = rng.integers(4, size=600)
    rows = [
        (task, f"w{j}", k if rng.random() < accuracy else (k + rng.integers(1, 4)) % 4)
        for j, accuracy in enumerate(accuracies)
        for task, k in enumerate(truth[: 18 if j == 7 else 600])
    ]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv("votes.csv", index=False)
    waum_command("label votes.csv --budget 1 -o out")
    table = Path("out/report.html").read_text("utf-8").partition('id="least-accurate"')[2]
    assert re.findall(r"<td>(w\d)</td>", table) == ["w7", "w6"]


def test_workers_who_err_together_are_named(waum_command, read_page):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1000)

    def copy(source, accuracy):
        return np.where(
            rng.random(1000) < accuracy, source, (source + rng.integers(1, 3, 1000)) % 3
        )

    model = copy(truth, 0.75)
    answers = {f"model{j}": copy(model, 0.97) for j in range(3)}
    answers |= {f"person{j}": copy(truth, 0.92) for j in range(3)}
    votes = (
        pd.DataFrame(answers)
        .rename_axis("task")
        .melt(var_name="worker", value_name="label", ignore_index=False)
    )
    votes.to_csv("votes.csv")
    named = "model0, model1, model2"
    assert named in waum_command("label votes.csv -o out")[2]
    assert named in read_page("out/report.html").text
    text = Path("out/summary.json").read_text()
    assert json.loads(text)["blocs"] == [3, 3] and "model0" not in text

    queue = pd.read_csv("out/review.csv")
    queue.assign(true_label=truth[queue["task"]]).to_csv("out/review.csv", index=False)
    waum_command("label votes.csv --known out/review.csv --budget 5 -o out")
    assert (
        "favour 'person0', 'person1', 'person2' over 'model0'" in read_page("out/report.html").text
    )


@pytest.mark.parametrize("command", ["label", "identify --epochs 10"])
def test_no_folder_above_the_inputs_is_named(waum_command, crowd, run_notebook, command):
    Path("ann.lee").mkdir()
    Path("votes.csv").rename("ann.lee/bo@uni.org.csv")
    Path("features.csv").rename("ann.lee/features.csv")
    line = f"{command} ann.lee/bo@uni.org.csv --features ann.lee/features.csv -o far/out"
    assert waum_command(line)[0] == 0
    for name in ("report.html", "report.ipynb"):
        assert not re.search(r"ann\.lee|uni\.org|far/", Path("far/out", name).read_text("utf-8"))
    assert run_notebook("far/out/report.ipynb").x.shape == (300, 2)


def test_a_card_says_why_it_has_a_label_that_nobody_gave(waum_command, read_page):
    """Task 0 lies among the foxes, and its two votes are for a cat and a dog."""
    rng, names = np.random.default_rng(0), np.array(["fox", "cat", "dog"])
    truth = np.arange(300) % 3
    answers = np.where(rng.random((300, 2)) < 0.6, truth[:, None], rng.integers(3, size=(300, 2)))
    answers[0] = 1, 2
    votes = {
        "task": np.repeat(range(300), 2),
        "worker": [19, 39] * 300,
        "label": names[answers.flat],
    }
    pd.DataFrame(votes).to_csv("votes.csv", index=False)
    np.save("x.npy", np.eye(3)[truth] + 0.1 * rng.standard_normal((300, 3)))
    waum_command("label votes.csv --features x.npy --budget 300 -o out")
    card = " ".join(read_page("out/report.html").text.split()).split("Task 0 ")[1][:200]
    assert "1 vote for cat (worker 19) 1 vote for dog (worker 39) Our label: fox" in card
    assert "Nobody gave this label. We chose it from the labels of similar tasks, and" in card


@pytest.mark.parametrize("command", ["label", "identify --epochs 20"])
def test_labels_without_workers_say_nothing_of_workers(waum_command, crowd, read_page, command):
    crowd.truth.rename("label").to_csv("given.csv", index_label="task")
    status, _, err = waum_command(f"{command} given.csv --features features.csv -o out")
    assert status == 0 and "'task'" in err and "'label'" in err
    text = read_page("out/report.html").text.partition("Your own labels")[2]
    assert "Given label: " in text and not re.search("worker|crowd|unknown", text + err)
    assert pd.read_csv("out/workers.csv").empty
