"""What a newcomer passes by mistake gets a clear error, and what they may pass works."""

import re
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from torch import nn

import waum
from waum import WaumError
from waum.aggregate.methods import METHODS

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=300)
X = np.eye(2)[Y] + 0.3 * RNG.normal(size=(300, 2))
FLIPPED = np.arange(300) < 15
VOTES = waum.Votes.from_matrix(np.c_[Y ^ FLIPPED, Y ^ FLIPPED])
identify = partial(waum.identify, stacked=True, epochs=30)


def found(scores):
    return FLIPPED[np.argsort(scores.waum)[:30]].sum()


@pytest.mark.parametrize("method", [*METHODS.values(), partial(identify, X)])
def test_a_table_is_not_votes(method):
    with pytest.raises(WaumError, match="must be a waum.Votes, not DataFrame"):
        method(VOTES.to_frame())


class Wrapped(nn.Linear):
    def forward(self, x):
        return {"logits": super().forward(x)}


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"estimator": "ds"}, "estimator must be a function"),
        ({"progress": True}, "progress must be a function"),
        ({"hidden": 16}, "hidden lists the layers' widths"),
        ({"model": Wrapped(2, 2)}, "a tensor of logits, not a dict"),
    ],
)
def test_bad_options(option, cause):
    with pytest.raises(WaumError, match=cause):
        identify(X, VOTES, **option)


def test_a_result_is_not_its_arrays():
    result = waum.dawid_skene(VOTES)
    with pytest.raises(WaumError, match="result.proba"):
        waum.accuracy(result, Y)
    with pytest.raises(WaumError, match="result.confusions"):
        waum.spam_score(result)


@pytest.mark.parametrize(
    ("call", "order"),
    [
        (lambda: waum.identify(VOTES, X), "identify(x, votes)"),
        (lambda: waum.aumc(VOTES, X), "aumc(x, votes)"),
        (lambda: waum.read_features(VOTES, "a.csv"), "read_features(path, votes)"),
        (lambda: waum.read_known(VOTES, "a.csv"), "read_known(path, votes)"),
        (lambda: waum.prune(identify(X, VOTES), VOTES), "prune(votes, scores)"),
        (lambda: waum.choose_alpha(VOTES, X, Y), "choose_alpha(x, votes, scores)"),
        (lambda: waum.choose_alpha(X, Y, VOTES), "choose_alpha(x, votes, scores)"),
        (lambda: waum.choose_alpha(identify(X, VOTES), VOTES, X), "choose_alpha(x, "),
    ],
)
def test_arguments_the_wrong_way_round(call, order):
    with pytest.raises(WaumError, match="wrong way round; the order is " + re.escape(order)):
        call()


def test_features_with_an_offset_or_in_a_sparse_array():
    assert found(identify(1 + 0.01 * X, VOTES)) >= 12
    assert np.allclose(identify(sparse.csr_array(X), VOTES).waum, identify(X, VOTES).waum)


def test_models_of_tokens_and_of_doubles():
    tokens = 5 * Y[:, None] + np.random.default_rng(1).integers(5, size=(300, 3))

    def embedding():
        return nn.Sequential(nn.Embedding(10, 4), nn.Flatten(), nn.Linear(12, 2))

    assert found(identify(tokens, VOTES, model=embedding)) >= 12
    assert found(identify(X, VOTES, model=lambda: nn.Linear(2, 2).double(), record="batch")) >= 12


def test_a_known_task_may_be_pruned():
    scores = identify(X, VOTES)
    lowest = int(scores.waum.argmin())
    with pytest.warns(waum.WaumWarning, match="known labels left out: 1"):
        kept = waum.prune(VOTES, scores, estimator=partial(waum.dawid_skene, known={lowest: 0}))
    assert not kept.kept[lowest]
