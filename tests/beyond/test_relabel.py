import numpy as np
import pytest

import waum
from waum.scoring.relabel import combine, relabel


def noisy(n_tasks=400, votes_per_task=2, right=0.7):
    """Four separate clusters, and ten workers who answer at random when they are not right."""
    rng = np.random.default_rng(0)
    y = np.arange(n_tasks) % 4
    matrix = np.where(
        rng.random((n_tasks, 10)) < right, y[:, None], rng.integers(4, size=(n_tasks, 10))
    )
    matrix[rng.random((n_tasks, 10)).argsort(axis=1) >= votes_per_task] = -1
    return np.eye(4)[y] + rng.normal(0, 0.2, (n_tasks, 4)), y, matrix


def test_features_correct_even_unanimous_votes():
    x, y, matrix = noisy()
    votes = waum.Votes.from_matrix(matrix)
    result = relabel(x * 1000 + 5000, votes)  # far from the scale that the network needs
    assert waum.accuracy(waum.dawid_skene(votes).proba, y) < 0.85
    assert waum.accuracy(result.proba, y) > 0.97
    nobody_right = votes.counts()[np.arange(len(y)), y] == 0
    assert (result.labels == y)[nobody_right].mean() > 0.8
    assert result.proba.sum(axis=1) == pytest.approx(1)
    assert result.converged
    assert result.diagonals.mean() == pytest.approx(0.7 + 0.3 / 4, abs=0.04)


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
@pytest.mark.parametrize("votes_per_task", [1, 3])
def test_useless_features_do_no_harm(votes_per_task):
    _, y, matrix = noisy(votes_per_task=votes_per_task)
    votes, x = waum.Votes.from_matrix(matrix), np.random.default_rng(1).normal(size=(400, 50))
    counted = waum.accuracy(waum.naive_soft(votes).proba, y)
    assert waum.accuracy(relabel(x, votes).proba, y) > counted - 0.02


def test_confident_predictions_that_explain_nothing_are_ignored():
    votes = waum.Votes.from_matrix(noisy(votes_per_task=3)[2])
    guesses = np.random.default_rng(1).dirichlet([0.2] * 4, 400)
    flat = combine(votes, np.full((400, 4), 0.25))
    assert np.abs(combine(votes, guesses).proba - flat.proba).mean() < 0.01
    assert (np.diff(flat.objective) > -1e-6).all()


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
def test_unvoted_tasks_idle_workers_and_unused_classes():
    x, y, matrix = noisy(200, 3)
    matrix[:20], matrix[:, 0] = -1, -1
    result = relabel(x, waum.Votes.from_matrix(matrix, classes=range(5)), rounds=1)
    assert np.isfinite(result.proba).all()
    assert (result.labels == y)[:20].mean() >= 0.9
    assert result.labels.max() == 3


def test_a_single_class_is_everyone_s_label():
    votes = waum.Votes.from_matrix(np.zeros((20, 2), dtype=int))
    assert relabel(np.arange(20), votes, rounds=1).proba.tolist() == [[1]] * 20


def test_the_seed_fixes_the_result():
    x, _, matrix = noisy(60)
    a, b, c = (relabel(x, waum.Votes.from_matrix(matrix), rounds=1, seed=s) for s in (1, 1, 2))
    assert np.array_equal(a.proba, b.proba)
    assert not np.array_equal(a.proba, c.proba)


@pytest.mark.parametrize(
    ("n_tasks", "options", "message"),
    [(8, {}, "10 tasks with a vote"), (40, {"rounds": 0}, "rounds"), (40, {"seed": -1}, "seed")],
)
def test_bad_input_is_named(n_tasks, options, message):
    x, _, matrix = noisy(n_tasks)
    with pytest.raises(waum.WaumError, match=message):
        relabel(x, waum.Votes.from_matrix(matrix), **options)
