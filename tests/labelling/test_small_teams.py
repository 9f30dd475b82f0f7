"""One, two or three annotators, and tasks that are listed more than once."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

import waum
from waum.labelling.workers import worker_quality

pytestmark = pytest.mark.filterwarnings("ignore::waum.WaumWarning")

BOTH = pytest.mark.parametrize("method", [waum.aggregate_auto, waum.label])


def team(accuracies, n_tasks=600, shares=(0.5, 0.5), apart=3.5, seed=0):
    """Each worker's answers, features whose class means are `apart`, and the truth.

    With two even classes, the best classifier is right 96% of the time at 3.5, and 66% at 0.8.
    """
    rng, n_classes = np.random.default_rng(seed), len(shares)
    truth = rng.choice(n_classes, n_tasks, p=shares)
    wrong = rng.random((n_tasks, len(accuracies))) > accuracies
    answers = (truth[:, None] + wrong * rng.integers(1, n_classes, wrong.shape)) % n_classes
    x = rng.normal(size=(n_tasks, 6)) + apart / np.sqrt(2) * np.eye(6)[truth]
    return answers, x, truth


def right(result, truth):
    return waum.accuracy(result.proba, truth)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.85, 0.15), (0.25,) * 4])
def test_features_correct_one_annotator(shares):
    answers, x, truth = team([0.8], n_tasks=1000, shares=shares)
    result = waum.label(waum.Votes.from_labels(answers[:, 0]), x)
    assert right(result, truth) > 0.94
    assert result.expected_wrong == pytest.approx((answers[:, 0] != truth).sum(), rel=0.2)


def test_one_feature_is_enough_to_correct_one_annotator():
    answers, x, truth = team([0.8])
    assert right(waum.label(waum.Votes.from_labels(answers[:, 0]), x[:, 0] - x[:, 1]), truth) > 0.94


def test_a_yes_or_no_feature_does_not_overrule_one_annotator():
    feature, _, truth = team([0.75])
    assert right(waum.label(waum.Votes.from_labels(truth), feature), truth) == 1


@pytest.mark.parametrize("seed", range(4))
def test_weak_features_do_not_spoil_a_good_annotator(seed):
    answers, x, truth = team([0.95], apart=0.8, seed=seed)
    votes = waum.Votes.from_labels(answers[:, 0])
    assert right(waum.label(votes, x), truth) > right(waum.label(votes), truth) - 0.03


@pytest.mark.parametrize("rounding", [0, 1e-6])
def test_copies_of_a_task_do_not_vouch_for_each_other(rounding):
    answers, x, truth = team([0.75], n_tasks=400, shares=(0.25,) * 4)
    thrice = np.tile(np.arange(400), 3)
    votes = waum.Votes.from_labels(answers[thrice, 0])
    rng = np.random.default_rng(0)
    jitter = rounding * rng.normal(size=x[thrice].shape)
    once = right(waum.label(waum.Votes.from_labels(answers[:, 0]), x), truth)
    assert right(waum.label(votes, x[thrice] + jitter), truth[thrice]) > once - 0.02 > 0.85
    assert not waum.label(votes, rng.normal(size=x.shape)[thrice] + jitter).features_helped


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame, sparse.csr_matrix])
def test_copies_share_a_fold_of_the_users_classifier(table):
    answers, noise, _ = team([0.75], n_tasks=100, apart=0)
    votes, x = waum.Votes.from_labels(np.tile(answers[:, 0], 3)), table(np.tile(noise, (3, 1)))
    assert not waum.label(votes, x, classifier=KNeighborsClassifier(1)).features_helped


def test_a_row_that_many_tasks_share_is_a_category():
    answers, _, truth = team([0.7, 0.7], n_tasks=300, shares=(0.25,) * 4)
    assert right(waum.label(waum.Votes.from_matrix(answers), np.eye(4)[truth]), truth) > 0.95


@BOTH
@pytest.mark.parametrize("shares", [(0.5, 0.5), (1 / 3,) * 3])
@pytest.mark.parametrize("seed", range(2))
def test_two_workers_tie_where_they_disagree(method, shares, seed):
    answers, _, _ = team([0.95, 0.7], shares=shares, seed=seed)
    result = method(waum.Votes.from_matrix(answers))
    assert np.array_equal(result.tied, answers[:, 0] != answers[:, 1])
    workers = worker_quality(result)
    assert (workers["accuracy_low"] < 0.72).all() and (workers["accuracy_high"] > 0.93).all()


def test_each_of_several_pairs_ties_and_a_visitor_changes_nothing():
    answers, _, _ = team([0.95, 0.7, 0.8])
    matrix = np.full((600, 5), -1)
    matrix[:300, :2], matrix[300:, 2:4] = answers[:300, :2], answers[300:, :2]
    matrix[:5, 4] = answers[:5, 2]
    tied = waum.aggregate_auto(waum.Votes.from_matrix(matrix)).tied
    assert np.array_equal(tied[5:], (answers[:, 0] != answers[:, 1])[5:])


def test_features_known_labels_or_uneven_classes_decide_between_two_workers():
    answers, x, truth = team([0.95, 0.7], apart=2)
    votes = waum.Votes.from_matrix(answers)
    assert right(waum.label(votes, x), truth) > 0.93
    assert right(waum.label(votes, known=pd.Series(truth[:60])), truth) > 0.93
    answers, _, truth = team([0.95, 0.7], shares=(0.9, 0.1))
    assert right(waum.label(waum.Votes.from_matrix(answers)), truth) > 0.93


@pytest.mark.parametrize("shares", [(0.5, 0.5), (1 / 3,) * 3])
def test_the_best_of_three_workers_overrules_two_whose_errors_are_noise(shares):
    answers, x, truth = team([0.97, 0.65, 0.65], n_tasks=1000, shares=shares, apart=2)
    votes = waum.Votes.from_matrix(answers)
    assert right(waum.naive_soft(votes), truth) < 0.9
    for result in (waum.aggregate_auto(votes), waum.label(votes), waum.label(votes, x)):
        assert right(result, truth) > 0.95


def test_features_or_known_labels_vouch_for_the_best_of_three_when_the_others_are_biased():
    answers, x, truth = team([0.97, 0.55, 0.55], n_tasks=1000, apart=2)
    answers[(truth == 0) & (np.arange(1000) % 3 > 0), 1:] = 0
    votes = waum.Votes.from_matrix(answers)
    assert right(waum.label(votes), truth) == right(waum.naive_soft(votes), truth) < 0.9
    assert right(waum.label(votes, x), truth) > 0.95
    assert right(waum.label(votes, known=pd.Series(truth[:100])), truth) > 0.93


@pytest.mark.parametrize("name", ["two_circles", "two_moons", "make_classification"])
def test_the_papers_three_classifiers_do_no_worse_than_counting(name):
    crowd = getattr(waum.simulate, name)()
    votes, truth = crowd.votes, crowd.y_train
    counted = right(waum.naive_soft(votes), truth)
    for result in (waum.aggregate_auto(votes), waum.label(votes), waum.label(votes, crowd.x_train)):
        assert right(result, truth) >= counted
