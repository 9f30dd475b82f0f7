"""`identify` never returns the scores of a network that has learnt nothing."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from torch import nn

import waum
from waum.scoring.identify import identify_many

RNG = np.random.default_rng(0)
Y = RNG.integers(4, size=400)
X = RNG.normal(size=(4, 60))[Y] + RNG.normal(size=(400, 60))
WRONG = RNG.random(400) < 0.15
VOTES = waum.Votes.from_matrix(np.column_stack([(Y + WRONG) % 4] * 2))


def test_a_run_that_is_too_short_is_made_longer():
    (as_asked,) = identify_many([X], [VOTES], [0], stacked=True, epochs=5)
    assert roc_auc_score(WRONG, -as_asked.waum) < 0.65
    with pytest.warns(waum.WaumWarning, match="epochs=5 the network had no time"):
        scores = waum.identify(X, VOTES, epochs=5)
    assert roc_auc_score(WRONG, -scores.waum) > 0.9


@pytest.mark.filterwarnings("error")
def test_a_short_run_that_learns_is_left_as_it_is():
    (as_asked,) = identify_many([X], [VOTES], [0], stacked=True, epochs=60)
    assert np.array_equal(waum.identify(X, VOTES, epochs=60).waum, as_asked.waum)


@pytest.mark.filterwarnings("ignore:.* had no time to learn")
@pytest.mark.parametrize("epochs", [10, 20])
def test_a_few_epochs_on_labelme_find_wrong_labels(real_data, epochs):
    crowd = waum.datasets.labelme()
    wrong = waum.majority_vote(crowd.votes).labels != crowd.y_train
    scores = waum.identify(crowd.x_train, crowd.votes, epochs=epochs)
    assert roc_auc_score(wrong, -scores.waum) > 0.75


@pytest.mark.filterwarnings("ignore:the features seem to say nothing")
@pytest.mark.parametrize(
    ("x", "options"),
    [
        (np.ones((400, 2)), {}),
        (np.ones((400, 2)), {"stacked": False}),
        (X, {"lr": 1e-6, "epochs": 3}),
        (X, {"lr": 1e-6, "epochs": 3, "model": lambda: nn.Linear(60, 4)}),
    ],
)
def test_a_network_that_cannot_learn_is_an_error(x, options):
    with pytest.raises(waum.WaumError, match="has learnt nothing"):
        waum.identify(x, VOTES, **options)
