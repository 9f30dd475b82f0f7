import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import waum
from companion.images.ambiguity import (
    auroc,
    compare_aurocs,
    draw_votes,
    most_disputed,
    other_votes,
    without_ids,
)


def test_a_draw_splits_the_votes_and_holds_the_smaller_draws():
    answers = np.random.default_rng(0).integers(-1, 3, size=(200, 6))
    votes = waum.Votes.from_matrix(answers)
    one, three = draw_votes(votes, 1, seed=4), draw_votes(votes, 3, seed=4)
    others = other_votes(votes, 3, seed=4)
    assert np.array_equal(three.votes_per_task, votes.votes_per_task.clip(max=3))
    assert np.array_equal(three.counts() + others.counts(), votes.counts())
    assert np.array_equal(three.label, answers[three.task, three.worker])
    assert set(zip(one.task, one.worker, strict=True)) < set(
        zip(three.task, three.worker, strict=True)
    )


def test_a_draw_may_take_every_vote():
    votes = waum.Votes.from_matrix([[0, 1, 1], [1, -1, 0]])
    assert draw_votes(votes, 3, seed=0).counts().tolist() == [[1, 2], [1, 1]]


def test_votes_that_are_sorted_by_class_are_drawn_and_dealt_evenly():
    votes = waum.Votes.from_matrix(np.tile([0, 0, 0, 1], (2000, 1)))
    assert draw_votes(votes, 1, seed=0).label.mean() == pytest.approx(0.25, abs=0.03)
    dealt = without_ids(votes, seed=0)
    assert np.array_equal(dealt.counts(), votes.counts())
    assert np.bincount(dealt.worker, dealt.label) / 2000 == pytest.approx([0.25] * 4, abs=0.03)


def test_tasks_with_the_same_split_are_equally_disputed():
    rows = [[0] * 7, [0, 0, 0, 0, 1, 1, 2], [2, 2, 2, 2, 0, 0, 1], [1] * 6 + [0]]
    assert most_disputed(waum.Votes.from_matrix(rows), 0.25).tolist() == [0, 1, 1, 0]


def test_the_auroc_is_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    scores, positive = rng.integers(4, size=(90, 2)), rng.random(90) < 0.3
    expected = [roc_auc_score(positive, column) for column in scores.T]
    assert auroc(scores, positive) == pytest.approx(expected)


def test_the_interval_of_a_useless_score_is_mann_and_whitneys():
    noise, positive = np.random.default_rng(0).random(500), np.arange(500) < 100
    table = pd.DataFrame({"noise": noise, "same order": 2 * noise, "perfect": 1.0 * positive})
    aurocs, leads = compare_aurocs([table], [positive])
    half = 1.96 * np.sqrt((100 + 400 + 1) / (12 * 100 * 400))
    assert aurocs["noise"].high - aurocs["noise"].mean == pytest.approx(half, rel=0.15)
    assert leads["same order"] == (0, 0, 0) and aurocs["perfect"] == pytest.approx((1, 1, 1))
    assert leads["perfect"].mean == pytest.approx(aurocs["noise"].mean - 1)
