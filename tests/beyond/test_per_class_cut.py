import numpy as np
import pytest

import waum


def scored(labels, values):
    """Two workers who agree on `labels` (−1: no vote), and scores with the WAUM `values`."""
    votes = waum.Votes.from_matrix(np.column_stack([labels, labels]), classes=range(3))
    unused = np.zeros(votes.n_votes)
    return votes, waum.Scores(votes, np.array(values, dtype=float), unused, unused, unused, True)


def test_a_global_cut_removes_the_rare_class_and_a_cut_per_class_does_not():
    votes, scores = scored([0] * 9 + [1] * 2 + [2], [5, 6, 7, 8, 9, 10, 11, 12, 13, 1, 2, 3])
    assert np.flatnonzero(~waum.prune(votes, scores, 0.25, per_class=False).kept).tolist() == [
        9,
        10,
        11,
    ]
    assert np.flatnonzero(~waum.prune(votes, scores, 0.2).kept).tolist() == [0, 1]


@pytest.mark.parametrize("alpha", [0, 0.1, 0.5, 0.99, 1])
def test_each_class_loses_its_lowest_tasks_and_alpha_to_within_one(alpha):
    rng = np.random.default_rng(0)
    labels, values = rng.permutation([0] * 80 + [1] * 7 + [2]), rng.random(88)
    kept = waum.prune(*scored(labels, values), alpha, per_class=True).kept
    for k in range(3):
        own, size = labels == k, (labels == k).sum()
        assert alpha * size - 1 <= (own & ~kept).sum() < min(alpha * size + 1, size)
        assert values[own & kept].min() > values[own & ~kept].max(initial=-1)


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
def test_a_task_without_a_vote_is_in_no_class():
    votes, scores = scored([0, 0, 0, -1, -1, 1], [1, 2, 3, -1, -1, 0])
    assert waum.prune(votes, scores, 0.4).rows.tolist() == [1, 2, 5]


@pytest.mark.parametrize("alpha", [-0.1, 2, float("nan"), "half", None])
def test_a_bad_alpha_is_refused(alpha):
    with pytest.raises(waum.WaumError, match="from 0 to 1"):
        waum.prune(*scored([0, 1, 2], [1, 2, 3]), alpha, per_class=True)


@pytest.mark.parametrize("size", [2, 4, 10, 19])
def test_many_small_classes_lose_alpha_together(size):
    labels = np.repeat(np.arange(100), size)
    votes = waum.Votes.from_matrix(np.column_stack([labels, labels]))
    pruned = ~waum.prune(votes, np.random.default_rng(0).random(len(labels)), 0.1).kept
    assert pruned.sum() == 10 * size
    assert np.ptp(np.bincount(labels, pruned)) <= 1


def test_tasks_that_tie_are_all_kept():
    assert waum.prune(*scored([0] * 5 + [1] * 5, [1, 1, 2, 3, 4] + [7] * 5), 0.1).kept.all()
    assert waum.prune(*scored([0, 1], [1, 2]), 1).kept.all()


def test_a_rare_class_that_the_weighted_label_hides_loses_alpha():
    """Workers find the rare class half of the time, so a vote for it weighs half of another."""
    rng = np.random.default_rng(0)
    y = 1 * (np.arange(4000) < 200)
    matrix = y[:, None] ^ (rng.random((4000, 5)) < np.where(y, 0.5, 0.03)[:, None])
    votes, seen = waum.Votes.from_matrix(matrix), matrix.sum(axis=1) >= 3
    assert waum.weighted_dawid_skene(votes).labels[seen].mean() < 0.5
    scores = rng.random(4000) - y
    assert not waum.prune(votes, scores, per_class=False).kept[y == 1].any()
    assert waum.prune(votes, scores).kept[seen].mean() == pytest.approx(0.9, abs=0.01)
