from dataclasses import replace

import numpy as np
import pytest

import waum
from waum import choose_alpha
from waum.scoring.pruning import _out_of_fold
from waum.train import Recipe

SMALL = Recipe(epochs=30, hidden=(16,), batch_size=32)


def crowd(labels, values):
    votes = waum.Votes.from_matrix(np.column_stack([labels, labels]))
    unused = np.zeros(votes.n_votes)
    return votes, waum.Scores(votes, values, unused, unused, unused, True)


def test_nothing_is_pruned_when_the_lowest_scores_are_a_class():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(-1.5, 0.2, (10, 2)), rng.normal(1, 0.2, (190, 2))]
    votes, scores = crowd(1 * (np.arange(200) >= 10), np.arange(200.0))
    assert choose_alpha(x, votes, scores, recipe=SMALL, per_class=False) == 0


def test_wrong_labels_that_a_network_would_memorise_are_pruned():
    rng = np.random.default_rng(0)
    y, wrong = np.arange(300) % 2, rng.random(300) < 0.25
    x = rng.normal(size=(300, 60)) + 0.4 * (2 * y[:, None] - 1)
    votes, scores = crowd(y ^ wrong, rng.random(300) - wrong)
    assert choose_alpha(x, votes, scores, recipe=SMALL) >= 0.2


def test_auto_prunes_at_the_chosen_alpha_and_needs_the_features():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2))
    votes, scores = crowd(1 * (x[:, 0] > 0) ^ (rng.random(40) < 0.2), rng.random(40))
    by_hand = waum.prune(votes, scores, choose_alpha(x, votes, scores))
    assert np.array_equal(waum.prune(votes, replace(scores, x=x), "auto").kept, by_hand.kept)
    with pytest.raises(waum.WaumError, match="needs the features"):
        waum.prune(votes, scores, "auto")
    with pytest.raises(waum.WaumError, match="39 rows"):
        waum.prune(votes, scores, "auto", x=x[1:])


def test_a_prediction_does_not_depend_on_the_task_s_own_label():
    x, labels = np.eye(30, dtype=np.float32), np.arange(30) % 2  # each task could be memorised
    votes = crowd(labels, None)[0]
    (predicted,) = _out_of_fold(x, votes, [waum.naive_soft(votes)], Recipe(), 0, "cpu")
    assert (predicted == labels).mean() < 0.75
