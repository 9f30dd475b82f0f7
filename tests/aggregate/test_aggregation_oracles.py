"""Each method against something independent: a peer, plain loops, or finite differences."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.special import expit

import waum
from waum import Votes, WaumError
from waum.aggregate import glad
from waum.aggregate.auto import bwa
from waum.aggregate.pooled import pooled_dawid_skene, strength
from waum.aggregate.sparse import sparse_dawid_skene
from waum.aggregate.variants import clustered_dawid_skene, dirichlet_dawid_skene, fast_dawid_skene


def real(shared, name):
    table = pd.read_csv(shared / "votes" / name / "label.csv").rename(columns={"item": "task"})
    return table, pd.read_csv(shared / "votes" / name / "truth.csv", index_col="item")["truth"]


def joint(votes, confusions, prevalence):
    table = np.tile(prevalence, (votes.n_tasks, 1))
    for i, j, k in zip(votes.task, votes.worker, votes.label, strict=True):
        table[i] *= confusions[j][:, k]
    return table


def tallies(votes, proba):
    counts = np.zeros((votes.n_workers, votes.n_classes, votes.n_classes))
    for i, j, k in zip(votes.task, votes.worker, votes.label, strict=True):
        counts[j, :, k] += proba[i]
    return counts


def rows_to_one(table):
    return table / table.sum(axis=-1, keepdims=True)


def test_counting_by_hand():
    votes = Votes.from_matrix([[0, 0, 1], [2, -1, -1], [1, 2, -1]])
    assert_allclose(waum.naive_soft(votes).proba, [[2 / 3, 1 / 3, 0], [0, 0, 1], [0, 0.5, 0.5]])
    assert_allclose(waum.naive_soft(votes).worker_accuracy, [13 / 18, 7 / 12, 1 / 3])
    assert_array_equal(waum.majority_vote(votes).proba[:2], [[1, 0, 0], [0, 0, 1]])


def test_weighted_votes_by_hand():
    confusions = np.array([[[0.9, 0.1], [1, 0]], [[0, 1], [0.7, 0.3]]])
    votes = Votes.from_matrix([[0, 1], [1, 0]])
    result = waum.weighted_dawid_skene(votes, estimator=lambda _: confusions)
    assert_allclose(result.proba, [[0.75, 0.25], [0.5, 0.5]])  # the second task's weights are 0


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (waum.glad, "no confusions"),
        (lambda _: np.eye(2), "workers × classes × classes"),
        (lambda _: np.full((2, 2, 2), np.nan), "probabilities"),
    ],
)
def test_bad_estimators(estimator, message):
    with pytest.raises(WaumError, match=message):
        waum.weighted_dawid_skene(Votes.from_matrix([[0, 1], [1, 1]]), estimator=estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "n_known"), [("duck", 0), ("face", 0), ("face", 50)])
def test_dawid_skene_agrees_with_crowd_kit(shared, name, n_known):
    peer = pytest.importorskip("crowdkit.aggregation").DawidSkene(n_iter=15, tol=-np.inf)
    table, truth = real(shared, name)
    known = truth.iloc[:n_known] if n_known else None
    theirs = peer.fit_predict_proba(table, known).sort_index().sort_index(axis=1)
    ours = waum.dawid_skene(Votes.from_frame(table), max_iter=15, tol=0, known=known)
    # crowd-kit's floor on the counts skips the answers that a worker never gave; ours does not.
    assert_allclose(ours.proba, theirs, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "prior"), [(waum.dawid_skene, 0), (dirichlet_dawid_skene, 1 / 3)]
)
def test_an_iteration_against_plain_loops(method, prior, draw):
    votes = Votes.from_frame(draw()[0])
    start = rows_to_one(votes.counts())
    confusions = rows_to_one(tallies(votes, start) + prior)
    prevalence = rows_to_one(start.sum(axis=0) + prior)
    table = joint(votes, confusions, prevalence)
    log_prior = np.log(confusions).sum() + np.log(prevalence).sum() if prior else 0
    result = method(votes, max_iter=1, tol=0)
    assert_allclose(result.confusions, confusions, atol=1e-9)
    assert_allclose(result.proba, rows_to_one(table), atol=1e-8)
    assert_allclose(result.objective, [np.log(table.sum(axis=1)).sum() + prior * log_prior])


def test_dawid_skene_finds_the_confusions_that_made_the_votes():
    rng = np.random.default_rng(0)
    confusions = rows_to_one(3 * np.eye(3) + 2 * rng.random((5, 3, 3)))
    truth = rng.choice(3, 20_000, p=[0.6, 0.3, 0.1])
    matrix = (rng.random((5, len(truth), 1)) > confusions.cumsum(axis=2)[:, truth]).sum(axis=2).T
    for method in (waum.dawid_skene, dirichlet_dawid_skene):
        result = method(Votes.from_matrix(matrix))
        assert_allclose(result.confusions, confusions, atol=0.06)
        assert_allclose(result.prevalence, [0.6, 0.3, 0.1], atol=0.02)


def test_fast_dawid_skene_ends_on_hard_labels_that_their_own_counts_choose(draw):
    votes = Votes.from_frame(draw(n_tasks=200)[0])
    result = fast_dawid_skene(votes)
    assert set(result.proba.ravel()) == {0, 1}
    table = joint(votes, rows_to_one(tallies(votes, result.proba)), result.proba.mean(axis=0))
    assert_array_equal(result.labels, table.argmax(axis=1))


def test_one_cluster_is_dawid_skene_with_one_worker(draw):
    table, _ = draw()
    with pytest.warns(waum.WaumWarning, match="repeated"):
        merged = Votes.from_frame(table.assign(worker=0))
    ours = clustered_dawid_skene(Votes.from_frame(table), n_clusters=1, max_iter=9, tol=0)
    plain = waum.dawid_skene(merged, max_iter=9, tol=0)
    assert_allclose(ours.proba, plain.proba)
    assert_allclose(ours.objective, plain.objective)


def test_clusters_tell_spammers_from_workers():
    rng = np.random.default_rng(0)
    truth, good = rng.integers(3, size=(100, 1)), np.arange(20) % 4 == 0
    matrix = np.where(rng.random((100, 20)) < 0.8 * good, truth, rng.integers(3, size=(100, 20)))
    result = clustered_dawid_skene(Votes.from_matrix(matrix), n_clusters=2)
    assert_array_equal(result.cluster == result.cluster[0], good)
    assert len(np.unique(result.confusions, axis=0)) == 2


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [(dirichlet_dawid_skene, "prior", bad) for bad in (0, np.nan, np.inf)]
    + [(clustered_dawid_skene, "n_clusters", bad) for bad in (0, 1.5)],
)
def test_bad_settings(method, option, value):
    with pytest.raises(WaumError, match=option):
        method(Votes.from_matrix([[0, 1]]), **{option: value})


def test_sparse_labels_are_the_posterior_of_its_confusions_among_the_voted_classes(draw):
    votes = Votes.from_frame(draw(n_tasks=80, n_classes=5)[0])
    result = sparse_dawid_skene(votes)
    assert 0 < result.confusions.own.nnz < votes.n_workers * votes.n_classes
    assert_allclose(np.asarray(result.confusions).sum(axis=2), 1)
    table = joint(votes, result.confusions, result.prevalence) * (votes.counts() > 0)
    assert_allclose(result.proba, rows_to_one(table))


def test_lone_votes_do_not_make_a_sparse_worker_look_good():
    matrix = [[0, 0, 1], [1, 1, 0]] * 4
    before, after = (
        sparse_dawid_skene(Votes.from_matrix(m), max_iter=20, tol=0)
        for m in (matrix, matrix + [[-1, -1, 0]] * 50)
    )
    assert_allclose(before.diagonals, after.diagonals)


def glad_chances(votes, theta):
    """Votes × true classes: the model of Algorithm 3, written out."""
    alpha, log_beta = np.split(theta, [votes.n_workers])
    right = expit(alpha[votes.worker] * np.exp(log_beta[votes.task]))[:, None]
    is_right = votes.label[:, None] == np.arange(votes.n_classes)
    return np.where(is_right, right, (1 - right) / (votes.n_classes - 1))


def glad_objective(votes, theta):
    table = np.full((votes.n_tasks, votes.n_classes), 1 / votes.n_classes)
    np.multiply.at(table, votes.task, glad_chances(votes, theta))
    return np.log(table.sum(axis=1)).sum() - ((theta - 1) ** 2).sum() / 2


def central_differences(function, theta):
    steps = 1e-5 * np.eye(len(theta))
    return np.array([function(theta + h) - function(theta - h) for h in steps]) / 2e-5


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_glad_gradients_against_finite_differences(n_classes, draw):
    votes = Votes.from_frame(draw(n_tasks=15, n_classes=n_classes)[0], classes=range(n_classes))
    rng = np.random.default_rng(0)
    theta = rng.normal(0.3, 0.6, votes.n_workers + votes.n_tasks)
    proba = rng.dirichlet(np.ones(n_classes), votes.n_tasks)

    def q(theta):
        expected = proba[votes.task] * np.log(glad_chances(votes, theta))
        return expected.sum() + stats.norm.logpdf(theta, 1).sum()

    point = glad.at(votes, *np.split(theta, [votes.n_workers]))
    right = proba[votes.task, votes.label]
    ours = [glad.derivatives(votes, right, point, block)[0] for block in ("alpha", "log_beta")]
    assert_allclose(np.concatenate(ours), central_differences(q, theta), atol=1e-6)
    assert_allclose(glad.e_step(votes, point)[1], glad_objective(votes, theta))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_glad_ends_where_a_general_optimiser_does(n_classes, draw):
    votes = Votes.from_frame(draw(n_tasks=20, n_classes=n_classes)[0])
    start = np.ones(votes.n_workers + votes.n_tasks)
    best = optimize.minimize(lambda t: -glad_objective(votes, t), start, method="L-BFGS-B")
    result = waum.glad(votes, tol=1e-13)
    assert_allclose(np.r_[result.ability, np.log(result.easiness)], best.x, atol=2e-3)


@pytest.mark.parametrize(("name", "published"), [("dog", 83.1), ("web", 82.2), ("music", 78.6)])
def test_bwa_gives_its_published_accuracy(shared, name, published):
    table, truth = real(shared, name)
    labels = bwa(Votes.from_frame(table)).to_frame().set_index("task")["label"]
    assert 100 * (labels[truth.index] == truth).mean() == pytest.approx(published, abs=0.1)


@pytest.mark.parametrize("drawn_with", [2, 16, 128])
def test_the_pull_towards_the_mean_is_the_one_that_made_the_rows(drawn_with):
    rng, mean = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    counts = rng.multinomial(100, rng.dirichlet(drawn_with * mean, 1000))
    assert strength(counts, mean) == drawn_with


def test_one_coin_leaves_each_vote_out_of_its_workers_accuracy(draw, monkeypatch):
    monkeypatch.setattr("waum.aggregate.pooled.SETTLED", 0)  # to reach the fixed point
    votes = Votes.from_frame(draw(n_tasks=100)[0])
    proba = pooled_dawid_skene(votes, "one coin").proba
    right = proba[votes.task, votes.label]
    mean = (right.sum() + 1) / (len(right) + 2)
    counts = [np.bincount(votes.worker, side) for side in (right, 1 - right)]
    pull = strength(np.column_stack(counts), np.array([mean, 1 - mean]))
    table = np.ones(proba.shape)
    for v, k in itertools.product(range(len(votes)), range(3)):
        others = right[(votes.worker == votes.worker[v]) & (np.arange(len(votes)) != v)]
        accuracy = (others.sum() + pull * mean) / (len(others) + pull)
        table[votes.task[v], k] *= accuracy if k == votes.label[v] else (1 - accuracy) / 2
    assert_allclose(proba, rows_to_one(table), atol=1e-3)
