"""Pruning by any scores and before any aggregator, and the AUMC."""

import numpy as np
import pandas as pd
import pytest

import waum
from waum import algorithm
from waum.train import Recipe

VOTES = waum.Votes.from_frame(
    pd.DataFrame({"task": list("aabbccdd"), "worker": list("uvuvuvuv"), "label": list("xxxyyyyx")})
)
SCORES = [0.9, 0.1, 0.8, 0.4]


@pytest.mark.parametrize(
    "scores", [SCORES, np.array(SCORES), pd.Series(SCORES, list("abcd")).iloc[::-1], [9, 1, 8, 4]]
)
def test_any_scores_prune_their_lowest(scores):
    assert waum.prune(VOTES, scores, 0.25).task_ids.tolist() == ["a", "c", "d"]


def test_any_aggregator_labels_the_kept_tasks():
    result = waum.prune(VOTES, SCORES, 0.25, aggregate=waum.naive_soft)
    assert result.rows.tolist() == [0, 2, 3]
    assert result.proba.tolist() == [[1, 0], [0, 1], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (SCORES[:3], {}, "one number per task"),
        ([0.9, np.nan, 0.8, 0.4], {}, "task b is NaN"),
        (pd.Series(SCORES, list("abce")), {}, "the task 'd' is not among the ids"),
        (SCORES, {"aggregate": "ds"}, "aggregate must be a function"),
        (SCORES, {"alpha": "auto"}, "needs the features"),
    ],
)
def test_bad_scores_are_refused(scores, options, message):
    with pytest.raises(waum.WaumError, match=message):
        waum.prune(VOTES, scores, **options)


@pytest.mark.filterwarnings("error::waum.WaumWarning")
def test_the_aumc_is_the_aum_of_the_majoritys_label(three_circles):
    x, votes, recipe = (
        three_circles.x_train,
        three_circles.votes,
        Recipe(epochs=56, dtype="float64"),
    )
    majority = waum.majority_vote(votes, seed=2).labels
    expected = algorithm.aum(algorithm.train(x, majority, 3, recipe, seed=2), majority)
    for options in ({}, {"stacked": False}):
        assert waum.aumc(x, votes, 2, recipe=recipe, **options) == pytest.approx(expected, abs=1e-4)


def test_a_thousand_classes_need_no_option():
    """Dense confusions would take 20 GB."""
    crowd = waum.simulate.long_tail(
        n_tasks=3000, n_classes=1000, imbalance=300, n_workers=2500, single=0.8
    )
    scores = waum.identify(crowd.x_train, crowd.votes, epochs=25)
    assert len(waum.prune(crowd.votes, scores).rows) == 2700
    assert len(waum.prune(crowd.votes, scores.waum).rows) == 2700


def test_a_borrowed_estimator_keeps_the_ids_of_the_pruned_votes(three_circles):
    x, votes = three_circles.x_train, three_circles.votes
    first_half = np.arange(votes.n_tasks) % 2 == 0
    fitted, other_half = (
        waum.dawid_skene(votes.keep_tasks(first_half)),
        votes.keep_tasks(~first_half),
    )
    scores = waum.identify(x[~first_half], other_half, estimator=lambda _: fitted)
    kept = waum.prune(other_half, scores)
    assert kept.task_ids.tolist() == other_half.task_ids[kept.rows].tolist()
    assert kept.proba == pytest.approx(algorithm.soft_labels(kept.votes, fitted.diagonals))


def test_borrowed_sparse_confusions_stay_sparse():
    """As an array, they would take 20 GB."""
    votes = waum.simulate.long_tail(n_tasks=9000, n_classes=1000, n_workers=2500).votes
    fitted = waum.sparse_dawid_skene(votes)
    kept = waum.prune(votes, np.arange(9000), estimator=lambda _: fitted)
    assert kept.task_ids.tolist() == kept.rows.tolist()
    assert np.array_equal(kept.diagonals, fitted.diagonals)


def test_borrowed_sparse_confusions_follow_the_workers_and_the_classes():
    fitted = waum.sparse_dawid_skene(waum.simulate.long_tail(n_classes=5).votes)
    workers, classes = np.array([7, 2, 4]), np.array([3, 0, 4])
    expected = np.asarray(fitted.confusions)[np.ix_(workers, classes, classes)]
    assert np.array_equal(fitted.confusions.of(workers, classes), expected)
