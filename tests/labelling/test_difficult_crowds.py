"""Crowds that break the models of the workers, and what is said about those workers."""

import warnings

import numpy as np
import pytest

import waum
from waum.labelling.workers import worker_quality

pytestmark = pytest.mark.filterwarnings("ignore::waum.WaumWarning")


def test_workers_who_each_name_one_class_and_skip_the_rest():
    rng = np.random.default_rng(0)
    truth, own = rng.integers(2, size=2000), np.arange(8) % 2
    answers = np.where(rng.random((2000, 8)) < np.where(truth[:, None] == own, 0.4, 0.05), own, -1)
    votes = waum.Votes.from_matrix(answers)
    with pytest.warns(waum.WaumWarning, match="overturns .* unanimous tasks"):
        waum.dawid_skene(votes)
    for method in (waum.aggregate_auto, waum.label):
        with pytest.warns(waum.WaumWarning, match="always give the same answer"):
            result = method(votes)
        counted = waum.naive_soft(votes)
        assert waum.accuracy(result.proba, truth) == waum.accuracy(counted.proba, truth)
    assert not result.blocs and not worker_quality(result)["suspected_spammer"].any()


@pytest.mark.parametrize("share", [0.5, 0.7])
def test_a_constant_worker_beside_a_good_one(simulate, share):
    good, _, _ = simulate([0.85], 1, n_classes=2, shares=[share, 1 - share])
    votes = waum.Votes.from_matrix(np.c_[good.label, np.zeros(good.n_tasks, dtype=int)])
    with pytest.warns(waum.WaumWarning, match="one answer whatever the task"):
        result = waum.label(votes)
    assert np.array_equal(result.labels, good.label)
    for each in (result, waum.dawid_skene(votes), waum.aggregate_auto(votes)):
        assert worker_quality(each)["suspected_spammer"].tolist() == [False, True]


def test_three_votes_a_worker_are_too_few_for_a_matrix_each(simulate):
    votes, _, truth = simulate([0.9] * 400, 3, shares=[0.45, 0.45, 0.1])
    with pytest.warns(waum.WaumWarning, match="doubtful"):
        waum.dirichlet_dawid_skene(votes)
    assert waum.accuracy(waum.label(votes).proba, truth) > 0.95


def test_a_sound_crowd_gets_no_warning(simulate):
    votes, _, _ = simulate(np.linspace(0.4, 0.9, 10), 3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for method in (waum.dawid_skene, waum.glad, waum.aggregate_auto, waum.label):
            method(votes)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", [waum.dawid_skene, waum.majority_vote])
def test_rare_classes_make_no_spammers(simulate, method, seed):
    votes, _, _ = simulate([0.9] * 8, 3, n_tasks=1000, shares=[0.98, 0.01, 0.01], seed=seed)
    assert not worker_quality(method(votes))["suspected_spammer"].any()


@pytest.mark.parametrize("shares", [None, [0.9, 0.05, 0.05]])
def test_a_guesser_is_a_spammer(simulate, shares):
    votes, _, _ = simulate([1 / 3] + [0.85] * 7, 4, shares=shares)
    assert worker_quality(waum.label(votes))["suspected_spammer"].tolist() == [True] + [False] * 7


def test_a_guesser_who_favours_the_common_class_is_a_spammer(simulate):
    shares = [0.8, 0.1, 0.1]
    answers = simulate([0.9] * 4, 4, shares=shares)[0].label.reshape(-1, 4)
    guesses = np.random.default_rng(1).choice(3, len(answers), p=shares)
    result = waum.label(waum.Votes.from_matrix(np.c_[answers, guesses]))
    assert worker_quality(result)["suspected_spammer"].tolist() == [False] * 4 + [True]


def test_a_crowd_of_mostly_spammers(simulate):
    votes, _, _ = simulate([0.9] * 8 + [1 / 3] * 17, 12)
    flagged = worker_quality(waum.dawid_skene(votes))["suspected_spammer"]
    assert flagged.tolist() == [False] * 8 + [True] * 17


def test_intervals_hold_the_true_accuracies(simulate):
    accuracies = np.linspace(0.4, 0.95, 60)
    table = worker_quality(waum.label(simulate(accuracies, 4, n_tasks=900)[0]))
    low, high = table["accuracy_low"], table["accuracy_high"]
    assert ((low <= accuracies) & (accuracies <= high)).mean() > 0.9
    assert (high - low).max() < 0.5 and table["accuracy"].between(low, high).all()


def test_a_worker_cannot_vouch_for_their_own_votes(simulate):
    votes, _, truth = simulate([0.9] * 3, 3)
    answers = np.c_[votes.label.reshape(-1, 3), np.full(len(truth), -1)]
    answers[:4] = np.c_[truth[:4], np.full((4, 2), -1), (truth[:4] + 1) % 3]
    votes = waum.Votes.from_matrix(answers)
    proba = np.eye(3)[np.r_[answers[:4, 3], truth[4:]]]  # labels that follow the wrong worker
    wrong = worker_quality(waum.Aggregation(votes, proba)).iloc[3]
    assert np.isnan(wrong["accuracy"]) and wrong["accuracy_low"] < 0.05

    lone = worker_quality(waum.dawid_skene(simulate([0.7] * 3, 1)[0]))
    assert lone["accuracy"].isna().all()
