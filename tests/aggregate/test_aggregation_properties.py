"""What holds for every method."""

import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import waum
from waum import Votes, WaumError, WaumWarning
from waum.aggregate.dawid_skene import Answers
from waum.aggregate.methods import METHODS

EM = ["ds", "glad", "hard", "dirichlet", "sparse", "clustered"]
ESTIMATORS = ["ds", "hard", "dirichlet", "sparse", "clustered", "auto"]


def assert_probabilities(array):
    assert (array >= 0).all()
    assert_allclose(array.sum(axis=-1), 1)


def test_row_order_changes_nothing(method, draw):
    table, _ = draw()
    shuffled = table.sample(frac=1, random_state=0)
    first, second = (method(Votes.from_frame(t)).to_frame() for t in (table, shuffled))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("seed", range(3))
def test_renaming_only_renames(method, draw, seed):
    table, _ = draw(seed)
    rng = np.random.default_rng(seed)
    new = {column: rng.permutation(table[column].max() + 1) for column in table}
    renamed = pd.DataFrame({column: new[column][table[column]] for column in table})
    before, after = method(Votes.from_frame(table)), method(Votes.from_frame(renamed))
    assert_array_equal(after.tied[new["task"]], before.tied)
    fixed = ~before.tied if method is waum.majority_vote else slice(None)
    assert_allclose(after.proba[new["task"]][fixed][:, new["label"]], before.proba[fixed], 0, 1e-6)


@pytest.mark.parametrize("name", EM)
@pytest.mark.parametrize("seed", range(6))
def test_em_never_lowers_its_objective(name, seed, draw):
    table, _ = draw(seed, n_classes=2 + seed, seen=[0.15, 0.9][seed % 2])
    result = METHODS[name](Votes.from_frame(table), max_iter=40, tol=0)
    assert result.n_iter == 40
    assert np.diff(result.objective).min() > -1e-7
    assert result.objective[-1] >= result.objective[0]


@pytest.mark.parametrize("name", EM)
def test_convergence_is_reported(name, draw):
    votes = Votes.from_frame(draw()[0])
    assert METHODS[name](votes).converged
    with pytest.warns(WaumWarning, match="not converged after 1 "):
        assert not METHODS[name](votes, max_iter=1).converged
    for bad in ({"max_iter": 0}, {"tol": -1}, {"tol": np.nan}):
        with pytest.raises(WaumError, match="max_iter must be"):
            METHODS[name](votes, **bad)


def test_the_seed_decides_the_ties_and_nothing_else():
    votes = Votes.from_matrix([[0, 1, 2]] * 300 + [[1, 1, 0]])
    first, again, other = (waum.majority_vote(votes, seed) for seed in (0, 0, 1))
    assert_array_equal(first.proba, again.proba)
    assert (first.labels != other.labels).any() and first.labels[-1] == other.labels[-1] == 1
    assert first.tied.tolist() == [True] * 300 + [False]
    assert np.bincount(first.labels).min() > 70


@pytest.mark.parametrize("name", [*EM, "wds", "auto"])
def test_modelling_the_workers_beats_counting_their_votes(name, draw):
    table, truth = draw(n_tasks=2000, seen=0.8)
    votes = Votes.from_frame(table)
    counted = waum.accuracy(waum.naive_soft(votes).proba, truth)
    assert waum.accuracy(METHODS[name](votes).proba, truth) > counted + 0.01


def test_five_thousand_votes_on_a_task(method, draw):
    table, truth = draw(n_tasks=4, n_workers=5000, seen=1)
    options = {"tol": 1e-5} if method is METHODS["clustered"] else {}  # groups settle slowly here
    result = method(Votes.from_frame(table, classes=range(3)), **options)
    assert_probabilities(result.proba)
    assert_array_equal(result.labels, truth)


@pytest.mark.filterwarnings("ignore::waum.WaumWarning")
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("matrix", "n_classes"),
    [
        ([[0]], 1),
        ([[1]], 2),
        ([[0, 0], [0, 0]], 1),
        ([[0, 0], [1, 1]], 2),
        ([[0, 1], [1, 0]], 2),
        ([[-1, -1, -1], [0, 1, -1], [1, -1, -1], [0, 0, -1], [-1, -1, -1]], 4),
    ],
)
def test_tiny_crowds_idle_workers_and_unused_classes(method, matrix, n_classes):
    result = method(Votes.from_matrix(matrix, classes=range(n_classes)))
    short = result.to_frame(proba=False)  # before `proba` is built, if it is held sparsely
    accuracy = result.worker_accuracy
    assert result.proba.shape == (len(matrix), n_classes)
    assert_probabilities(result.proba)
    pd.testing.assert_frame_equal(short, result.to_frame().iloc[:, :5])
    assert_allclose(accuracy, result.worker_accuracy)
    if result.confusions is not None:
        assert_probabilities(np.asarray(result.confusions))


@pytest.mark.parametrize("name", [*EM, "wds", "auto"])
def test_one_warning_when_no_task_has_two_votes(name):
    with pytest.warns(WaumWarning, match="no task has two votes") as caught:
        result = METHODS[name](Votes.from_matrix([[0, -1], [-1, 1], [1, -1], [-1, 0]]))
    assert len(caught) == 1
    assert result.labels.tolist() == [0, 1, 1, 0]


@pytest.mark.filterwarnings("error")
def test_labels_without_workers_get_no_warning(method):
    labels = np.arange(60) % 3
    assert_array_equal(method(Votes.from_labels(labels)).labels, labels)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_serves_algorithm_1(name, draw):
    votes = Votes.from_frame(draw()[0])
    result = pickle.loads(pickle.dumps(METHODS[name](votes)))
    assert_allclose(result.diagonals, np.einsum("jll->jl", np.asarray(result.confusions)))
    weights = votes.counts(result.diagonals[votes.worker, votes.label])
    weighted = waum.weighted_dawid_skene(votes, estimator=METHODS[name])
    assert_allclose(weighted.proba, weights / weights.sum(axis=1, keepdims=True))


def peak_megabytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def wide_crowd(n_classes, n=20_000):
    task = np.repeat(np.arange(n), 2)
    return pd.DataFrame({"task": task, "worker": np.roll(task, 1), "label": task % n_classes})


def test_memory_follows_the_votes(method):
    """Tasks × workers would take 400 MB as single bytes."""
    assert peak_megabytes(lambda: method(Votes.from_frame(wide_crowd(2)))) < 150


@pytest.mark.parametrize("name", ["mv", "soft", "sparse", "auto"])
def test_memory_does_not_follow_the_classes(name):
    """Tasks × classes would take 800 MB."""
    votes = Votes.from_frame(wide_crowd(5000))

    def run():
        result = replace(METHODS[name](votes), method="a copy")
        assert_array_equal(result.to_frame(proba=False)["label"], np.arange(20_000) % 5000)
        assert_allclose(result.worker_accuracy, 1)

    assert peak_megabytes(run) < 30


@pytest.mark.parametrize("name", ["ds", "glad", "wds", "hard", "dirichlet", "clustered"])
def test_dense_methods_refuse_many_classes_before_they_allocate(name):
    votes = Votes.from_frame(wide_crowd(5000))

    def run():
        with pytest.raises(WaumError, match="use sparse_dawid_skene"):
            METHODS[name](votes)

    assert peak_megabytes(run) < 5


def test_aggregation_loads_no_heavy_library():
    code = """
import sys, waum
from waum.aggregate.methods import METHODS
for method in METHODS.values():
    method(waum.Votes.from_matrix([[0, 0, 1], [1, 1, 1]])).to_frame()
print(*{"torch", "matplotlib", "sklearn"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("many", [200, 10])
def test_bands_of_tasks_give_the_dense_products(monkeypatch, many):
    monkeypatch.setattr("waum.aggregate.dawid_skene.MANY_VOTES", many)
    rng = np.random.default_rng(0)
    matrix = rng.integers(-1, 3, (101, 5))
    matrix[:30] = -1  # a band without a vote
    with pytest.warns(WaumWarning):
        answers = Answers(waum.Votes.from_matrix(matrix))
    dense = (matrix[:, :, None] == np.arange(3)).reshape(101, 15)
    per_task, per_answer = rng.random((101, 3)), rng.random((15, 3))
    assert len(answers.bands) == {200: 2, 10: 4}[many]
    assert np.allclose(answers.sum_by_task(per_answer), dense @ per_answer)
    assert np.allclose(answers.sum_by_answer(per_task), dense.T @ per_task)
