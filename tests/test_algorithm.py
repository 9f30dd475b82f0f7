"""Algorithm 1 as printed: its equations by hand, and the fast path against it."""

import numpy as np
import pytest

import waum
from waum import algorithm
from waum.train import Recipe


def test_the_margin_is_zero_when_the_label_comes_second():
    softmax = np.tile([0.6, 0.3, 0.1], (3, 1))
    assert algorithm.margin(softmax, np.arange(3)) == pytest.approx([0.3, 0, -0.2])


def test_the_aum_is_the_mean_margin_over_the_epochs():
    softmaxes = np.array([[[0.5, 0.5]], [[0.7, 0.3]], [[0.9, 0.1]]])
    assert algorithm.aum(softmaxes, np.array([0])) == pytest.approx([(0 + 0.4 + 0.8) / 3])


def test_trust_weighs_the_aums_and_the_diagonals_weigh_the_votes():
    votes = waum.Votes.from_matrix([[0, 1]])
    assert algorithm.trust(np.array([0.9, 0.5]), np.array([0.25, 0.75])) == pytest.approx(0.6)
    weighted = algorithm.weighted_aum(votes, aums=np.array([0.8, 0]), trusts=np.array([0.6, 0.2]))
    assert weighted == pytest.approx([0.6])
    diagonals = np.array([[0.9, 0.1], [0.2, 0.3]])
    assert algorithm.soft_labels(votes, diagonals)[0] == pytest.approx([0.75, 0.25])


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
@pytest.mark.parametrize("share_of_votes", [1, 0.55])
def test_identify_and_prune_give_the_numbers_of_the_plain_loop(three_circles, share_of_votes):
    x, votes = three_circles.x_train, three_circles.votes
    votes = votes.keep_votes(np.random.default_rng(0).random(votes.n_votes) < share_of_votes)
    recipe = Recipe(epochs=9)
    scores, kept, soft_labels = algorithm.algorithm_1(x, votes, alpha=0.1, recipe=recipe, seed=3)
    fast = waum.identify(x, votes, stacked=False, seed=3, recipe=recipe)
    pruned = waum.prune(votes, fast, 0.1, per_class=False)
    assert fast.waum == pytest.approx(scores, abs=1e-4)
    assert np.array_equal(pruned.kept, kept)
    assert pruned.proba == pytest.approx(soft_labels)


def test_the_plain_loop_follows_the_recipe_into_float64(three_circles):
    x, votes, recipe = three_circles.x_train, three_circles.votes, Recipe(9, dtype="float64")
    scores, _, _ = algorithm.algorithm_1(x, votes, recipe=recipe)
    fast = waum.identify(x, votes, stacked=False, recipe=recipe)
    assert fast.waum == pytest.approx(scores, abs=1e-6)
