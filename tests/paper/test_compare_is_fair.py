"""The rows of `compare` differ by their labels, and by nothing else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import waum

pytestmark = pytest.mark.filterwarnings("ignore::waum.WaumWarning")
QUICK = {"repetitions": 2, "epochs": 5}


def crowd_on(x, y, accuracy=0.8):
    """The first half trains, with three workers who err at random."""
    n, rng = len(y) // 2, np.random.default_rng(0)
    guesses = rng.integers(y.max() + 1, size=(n, 3))
    answers = np.where(rng.random((n, 3)) < accuracy, y[:n, None], guesses)
    votes = waum.Votes.from_matrix(answers, classes=range(y.max() + 1))
    return waum.Crowd("mine", x[:n], y[:n], x[n:], y[n:], votes)


@pytest.fixture(scope="module")
def blobs():
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=400)
    return crowd_on(2 * np.eye(3)[y] + rng.normal(size=(400, 3)), y)


@pytest.mark.parametrize("kind", ["positive", "mixed units", "imbalanced"])
def test_true_labels_do_as_well_as_a_plain_regression(kind):
    rng = np.random.default_rng(0)
    y = (rng.random(1000) < (0.08 if kind == "imbalanced" else 0.5)).astype(int)
    noise = rng.normal(size=(1000, 3))
    x = {
        "positive": 10 + 5 * y[:, None] + noise,
        "mixed units": (noise + [3, 0, 0] * y[:, None]) * [0.5, 20, 20] + 7,
        "imbalanced": y[:, None] + noise,
    }[kind]
    crowd = crowd_on(x, y)
    plain = LogisticRegression().fit(crowd.x_train, crowd.y_train).score(crowd.x_test, crowd.y_test)
    assert waum.compare({}, crowd, **QUICK).of("True labels").min() > plain - 0.015


def test_true_training_labels_tune_nothing(blobs):
    table = waum.compare({}, blobs, **QUICK)
    shuffled = waum.compare({}, replace(blobs, y_train=blobs.y_train[::-1]), **QUICK)
    without = waum.compare({}, replace(blobs, y_train=None), **QUICK)
    assert list(without.labels) == [name for name in table.labels if name != "True labels"]
    for name in without.labels:
        assert np.array_equal(table.of(name, "ECE"), shuffled.of(name, "ECE"))
        assert np.array_equal(table.of(name, "ECE"), without.of(name, "ECE"))
    assert "own labels" in without.to_latex() and "train accuracy &" not in without.to_latex()


def test_each_repetition_chooses_c_anew_and_the_caption_says_on_what(blobs):
    validated = replace(blobs, x_valid=blobs.x_test[:30], y_valid=blobs.y_test[:30])
    for crowd, words in [(blobs, "own labels"), (validated, "true labels of the validation")]:
        table = waum.compare({}, crowd, repetitions=6, epochs=5)
        assert len(set(table.of("WDS", "C"))) > 1
        assert words in table.to_latex() and words in repr(table)


@pytest.mark.parametrize("classifier", ["network", "linear"])
def test_no_row_trains_on_a_task_without_a_vote(blobs, classifier):
    votes = blobs.votes.keep_votes(blobs.votes.task >= 80)
    crowd = replace(blobs, votes=votes)
    table = waum.compare({}, crowd, alpha=0, stacked=True, classifier=classifier, **QUICK)
    for name in ("WAUM α=0 (stacked)", "Random pruning α=0"):
        assert np.array_equal(table.of(name, "ECE"), table.of("WDS", "ECE"))
    assert table.of("MV", "train accuracy").min() > 0.85


def test_scores_whose_ids_are_text_prune_their_own_tasks(blobs):
    scores = pd.Series(np.arange(200.0), map(str, range(200))).sample(frac=1, random_state=0)
    table = waum.compare({"mine": lambda x, votes: scores}, blobs, **QUICK)
    assert table.labels["mine"][0].rows.tolist() == list(range(20, 200))
    with pytest.raises(waum.WaumError, match="'mine': the task 0 is not among the ids"):
        waum.compare({"mine": lambda x, votes: scores.add_prefix("t")}, blobs, **QUICK)


@pytest.mark.parametrize("per_class", [False, True])
def test_the_caller_chooses_the_cut(blobs, per_class):
    scores = blobs.x_train[:, 0]  # the lowest lie outside class 0
    table = waum.compare({"mine": lambda x, votes: scores}, blobs, per_class=per_class, **QUICK)
    expected = waum.prune(blobs.votes, scores, per_class=per_class)
    assert np.array_equal(table.labels["mine"][0].rows, expected.rows)


@pytest.mark.parametrize(
    ("crowd", "message"),
    [
        (waum.datasets.music, r"pass waum.datasets.music\(\)"),
        ({"scenes": waum.datasets.labelme}, r"pass waum.datasets.labelme\(\)"),
        (lambda: None, "must take a seed"),
        (np.zeros(3), "must be a Crowd"),
    ],
)
def test_what_is_no_crowd_is_named(crowd, message):
    with pytest.raises(waum.WaumError, match=message):
        waum.compare({}, crowd)


def test_several_named_crowds_give_what_each_gives_alone(blobs):
    crowds = {"blobs": blobs, "moons": waum.simulate.two_moons}
    tables = waum.compare({}, crowds, **QUICK)
    for name, crowd in crowds.items():
        alone = waum.compare({}, crowd, **QUICK)
        assert tables[name].to_frame().equals(alone.to_frame())
        assert tables.to_frame().at[(name, "MV"), "gain low"] == alone.gain("MV", "WDS").low
        assert str(alone.gain("MV", "WDS")) in tables.to_latex()


def test_crowds_with_different_classes_train_as_they_would_alone(blobs):
    def draw(seed):
        return crowd_on(blobs.x_train, blobs.y_train % (2 + seed % 2))

    table = waum.compare({}, draw, 3, epochs=5, classifier="network")
    for seed in range(3):
        alone = waum.compare({}, draw(seed), 1, seed=seed, epochs=5, classifier="network")
        assert table.of("WAUM α=0.1", "ECE")[seed] == pytest.approx(alone.of("WAUM α=0.1", "ECE"))


def test_dawid_skene_is_fitted_once_on_all_the_votes(blobs, monkeypatch):
    sizes = []

    def counted(votes):
        sizes.append(votes.n_tasks)
        return waum.dawid_skene(votes)

    monkeypatch.setattr("waum.evaluation.compare.dawid_skene", counted)
    waum.compare({}, blobs, classifier="network", **QUICK)
    assert sizes.count(200) == 1


def test_only_the_papers_own_three_circles_repeat_points():
    def repeated(crowd):
        return len({*map(tuple, crowd.x_train)} & {*map(tuple, crowd.x_test)})

    assert repeated(waum.simulate.three_circles()) == 45
    assert [repeated(waum.simulate.three_circles(seed)) for seed in (0, 100)] == [0, 0]
