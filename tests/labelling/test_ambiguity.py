"""`ambiguity`, held against crowds whose true chance of disagreement is known."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import spearmanr

import waum

pytestmark = pytest.mark.filterwarnings("error")


def voting(theta, per_task, seed=0):
    """Votes drawn from each task's shares, and the true chance that two of them differ."""
    below = np.random.default_rng(seed).random((len(theta), per_task, 1))
    answers = (below > theta.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    return waum.Votes.from_matrix(answers, range(theta.shape[1])), 1 - (theta**2).sum(axis=1)


@pytest.fixture(scope="module")
def plane():
    """Points in a plane, with shares that change smoothly between three classes."""
    x = np.random.default_rng(1).normal(size=(400, 2))
    return x, softmax(3 * x @ [[1, -1, 0], [0.5, 0.5, -1]], axis=1)


def test_it_is_the_posterior_mean_on_a_dirichlet_crowd():
    """Among the tasks that got the same votes, the mean true chance is what it should give."""
    votes, truth = voting(np.random.default_rng(5).dirichlet([1.0, 0.4, 0.2], 60_000), 3)
    found = pd.DataFrame({"truth": truth, "chance": waum.ambiguity(votes)})
    by_votes = found.groupby(votes.counts() @ [16, 4, 1]).mean()
    assert len(by_votes) == 10
    assert np.allclose(by_votes["chance"], by_votes["truth"], atol=0.01)


def test_agreement_counts_for_more_in_a_class_that_is_never_mistaken():
    """Class 0 is plain to all, and 1 and 2 are a toss-up. Each gets a third of the votes."""
    votes, _ = voting(np.tile([[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]], (500, 1)), 3)
    chance, unanimous = waum.ambiguity(votes), votes.counts() == 3
    assert chance[unanimous[:, 0]] == pytest.approx(0, abs=0.02)
    assert chance[unanimous[:, 1]] == pytest.approx(0.5, abs=0.1)


def test_many_votes_speak_for_themselves():
    votes = waum.Votes.from_matrix([[0] * 900, [0, 1] * 450, [0, 1, 2] * 300])
    assert waum.ambiguity(votes) == pytest.approx([0, 1 / 2, 2 / 3], abs=0.01)


@pytest.mark.parametrize(("per_task", "error"), [(1, 0.05), (3, 0.03)])
def test_features_find_the_boundaries(plane, per_task, error):
    x, theta = plane
    votes, truth = voting(theta, per_task)
    chance = waum.ambiguity(votes, x)
    assert spearmanr(chance, truth).statistic > 0.85
    assert chance.mean() == pytest.approx(truth.mean(), abs=error)
    shuffled = pd.DataFrame(x).rename_axis("task").sample(frac=1, random_state=0)
    assert np.allclose(waum.ambiguity(votes, shuffled), chance)


def test_tasks_without_a_vote_get_a_chance_and_change_no_other(plane):
    x, theta = plane
    votes, truth = voting(theta, 3)
    voted = np.arange(400) < 300
    some = votes.keep_votes(voted[votes.task])
    assert np.allclose(waum.ambiguity(some)[voted], waum.ambiguity(votes.keep_tasks(voted)))
    assert spearmanr(waum.ambiguity(some, x)[~voted], truth[~voted]).statistic > 0.85


@pytest.mark.parametrize("kind", ["noise", "constant"])
def test_useless_features_change_nothing(plane, kind):
    votes, _ = voting(plane[1], 1)
    x = np.random.default_rng(2).normal(size=(400, 5)) * (kind != "constant")
    with pytest.warns(waum.WaumWarning, match="did not help"):
        assert np.array_equal(waum.ambiguity(votes, x), waum.ambiguity(votes))


def test_a_row_listed_twice_does_not_vouch_for_its_copy(plane):
    votes, _ = voting(plane[1], 1)
    twice = waum.Votes.from_labels(np.tile(votes.label, 2))
    noise = np.tile(np.random.default_rng(2).normal(size=(400, 5)), (2, 1))
    with pytest.warns(waum.WaumWarning, match="did not help"):
        assert np.array_equal(waum.ambiguity(twice, noise), waum.ambiguity(twice))


def test_a_worker_who_answers_again_counts_once(plane):
    votes, _ = voting(plane[1], 2)
    twice = {name: np.tile(getattr(votes, name), 2) for name in ("task", "worker", "label")}
    assert np.array_equal(waum.ambiguity(replace(votes, **twice)), waum.ambiguity(votes))
    nameless = replace(votes, worker=0 * votes.worker, worker_ids=np.array(["everyone"]))
    assert np.array_equal(waum.ambiguity(nameless), waum.ambiguity(votes))


@pytest.mark.parametrize("n_tasks", [1, 10, 40])
def test_nobody_can_disagree_about_one_class(n_tasks):
    votes = waum.Votes.from_matrix(np.zeros((n_tasks, 2), dtype=int))
    assert waum.ambiguity(votes).tolist() == [0] * n_tasks
    with pytest.warns(waum.WaumWarning, match="did not help"):
        assert waum.ambiguity(votes, np.arange(n_tasks)).tolist() == [0] * n_tasks


def test_without_features_memory_follows_the_votes():
    rng = np.random.default_rng(0)
    answers = np.repeat(rng.integers(1000, size=(100_000, 1)), 3, axis=1)
    answers[::2, 0] = rng.integers(1000, size=50_000)
    votes = waum.Votes.from_matrix(answers)
    tracemalloc.start()
    chance = waum.ambiguity(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # a dense table would take 800 MB
    assert chance.mean() == pytest.approx(1 / 3, abs=0.01)


def test_bad_arguments_are_named(plane):
    x, theta = plane
    votes, _ = voting(theta, 2)
    for arguments, message in [
        ((x, votes), "wrong way round"),
        ((theta,), "must be a waum.Votes"),
        ((votes, x[:9]), "9 rows"),
        ((votes, x * np.nan), "NaN"),
    ]:
        with pytest.raises(waum.WaumError, match=message):
            waum.ambiguity(*arguments)


def test_it_needs_no_torch():
    program = (
        "import sys, waum; y = [0] * 50 + [1] * 50;"
        "waum.ambiguity(waum.Votes.from_labels(y), range(100)); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
