"""waum.compare, and the two protocols under it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import ttest_rel
from sklearn.linear_model import LogisticRegression

import waum
from companion import beyond
from waum.evaluation import linear as real
from waum.evaluation import protocol as experiment
from waum.evaluation.paired import gain
from waum.train import Recipe

QUICK = {"repetitions": 2, "epochs": 15}


@pytest.fixture(scope="module")
def moons():
    return waum.simulate.two_moons()


def test_the_papers_rows_are_those_of_section_4(three_circles):
    ours = waum.compare({"mine": lambda x, votes: waum.dawid_skene(votes)}, three_circles, **QUICK)
    _, section_4 = experiment.experiment(three_circles, range(2), Recipe(epochs=15), alphas=[0.1])
    frame = ours.to_frame()
    assert list(frame.index) == ["mine", *section_4.labels]
    for method in section_4.labels:
        assert ours.of(method) == pytest.approx(section_4.of(method), abs=0.01)
    assert ours.gain("mine", "DS") == pytest.approx((0, 0, 0), abs=0.01)
    assert frame.at["mine", "gain over WDS"] == pytest.approx(
        frame.at["mine", "test accuracy"] - frame.at["WDS", "test accuracy"]
    )
    assert ours.gains("mine").at["WDS", "gain low"] == frame.at["mine", "gain low"]


def test_each_kind_of_answer_gives_the_labels_that_it_stands_for(moons):
    scores = np.arange(moons.votes.n_tasks, dtype=float)
    mask = scores >= np.quantile(scores, 0.2)
    shares = pd.DataFrame(waum.naive_soft(moons.votes).proba, moons.votes.task_ids)
    table = waum.compare(
        {
            "scores": lambda x, votes: scores,
            "mask": lambda x, votes: mask,
            "subset": lambda x, votes: waum.weighted_dawid_skene(votes.keep_tasks(mask)),
            "array": lambda x, votes: shares.to_numpy(),
            "frame": lambda x, votes: shares.iloc[::-1, ::-1],
            "seeded": lambda x, votes, seed: waum.prune(votes, np.roll(scores, 50 * seed)),
        },
        moons,
        alpha=0.2,
        **QUICK,
    )
    first = {name: results[0] for name, results in table.labels.items()}
    for name in ("scores", "mask", "subset"):
        assert np.array_equal(first[name].rows, np.flatnonzero(mask))
        assert np.allclose(first[name].proba, first["scores"].proba)
    for name in ("array", "frame"):
        assert np.allclose(first[name].proba, first["Naive soft"].proba)
    assert not np.array_equal(*(result.rows for result in table.labels["seeded"]))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"mine": lambda x, votes: votes.votes_per_task}, "could be labels or scores"),
        ({"mine": lambda x, votes: votes.counts()}, "sum to 1"),
        ({"mine": lambda x, votes: None}, "'mine': it returned NoneType"),
        ({"mine": lambda x, votes: np.zeros(3)}, "350 tasks"),
        ({"MV": lambda x, votes: waum.naive_soft(votes)}, "another name"),
        ([waum.naive_soft], "must name functions"),
    ],
)
def test_a_bad_method_is_named(moons, methods, message):
    with pytest.raises(waum.WaumError, match=message):
        waum.compare(methods, moons, **QUICK)


def test_labels_of_a_subset_meet_their_own_features(three_circles):
    """By position they would meet other tasks' features, and the accuracy would be about 1/3."""
    mask = np.arange(three_circles.votes.n_tasks) % 5 > 0
    subset = waum.weighted_dawid_skene(three_circles.votes.keep_tasks(mask))
    labels = {"subset": [subset], "pruned": [replace(subset, kept=mask)]}
    table = experiment.compare(three_circles, labels, [0], Recipe(epochs=60))
    assert table.of("subset") == table.of("pruned") > 0.6
    assert table.of("subset", "train accuracy") == waum.accuracy(
        subset.proba, three_circles.y_train[mask]
    )
    one = [{name: results[0] for name, results in labels.items()}]
    right = beyond.tested([three_circles], one, [0], Recipe(epochs=60))
    assert right["subset"].mean() == pytest.approx(table.of("pruned")[0], abs=0.01)


def test_a_real_crowd_gets_the_linear_classifier_chosen_without_test_labels(moons):
    crowd = replace(moons, simulated=False)
    mine = {"mine": lambda x, votes: waum.naive_soft(votes)}
    table = waum.compare(mine, crowd, **QUICK)
    assert table.crowd.votes.n_tasks == 300 and not table.networks
    assert table.to_frame().at["mine", "test accuracy"] > 0.8
    flipped = waum.compare(mine, replace(crowd, y_test=1 - crowd.y_test), **QUICK)
    assert np.array_equal(flipped.runs["C"], table.runs["C"])
    assert np.allclose(flipped.runs["test accuracy"], 1 - table.runs["test accuracy"])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_fit_linear_is_scikit_learns_balanced_logistic_regression(n_classes):
    rng = np.random.default_rng(0)
    x = rng.normal(1, 1, (200, 5))
    y = (x[:, :n_classes] + rng.normal(size=(200, n_classes)) + np.arange(n_classes) / 2).argmax(1)
    weights, intercepts = real.fit_linear(x, np.eye(n_classes)[y], strength=0.1)
    # For two classes scikit-learn keeps one vector, the difference of our two.
    peer = LogisticRegression(C=0.2 if n_classes == 2 else 0.1, class_weight="balanced", tol=1e-8)
    expected = peer.fit(x, y).predict_proba(x)
    assert softmax(x @ weights + intercepts, axis=1) == pytest.approx(expected, abs=1e-3)


def test_fit_linear_never_predicts_a_class_without_a_label():
    x = np.random.default_rng(0).normal(size=(20, 2))
    weights, intercepts = real.fit_linear(x, np.eye(3)[np.where(x[:, 0] > 0, 2, 0)], 1.0)
    assert set((x @ weights + intercepts).argmax(axis=1)) == {0, 2}


def test_one_test_task_is_not_a_significant_loss():
    """Ten seeds that all differ on the same task tell no more than one seed does."""
    a, b = np.ones((2, 10, 1188))
    a[:, 0] = 0
    gap = gain(a, b, same_tasks=True)
    assert (gap.low, gap.high) == pytest.approx(ttest_rel(a[0], b[0]).confidence_interval())
    assert gap.verdict() == "undecided"
