"""Where EM starts decides which optimum of Dawid–Skene it reaches."""

import numpy as np
import pytest

import waum

ANSWERS = np.array([[0, 0, 1], [1, 1, 1], [0, 1, 0], [1, 0, 1], [0, 0, 0]])
VOTES = waum.Votes.from_matrix(ANSWERS)


def test_the_first_step_is_bayes_rule_and_then_counting():
    odds = (0.8 / 0.2) ** (2 * ANSWERS.sum(axis=1) - 3)
    labels = np.c_[np.ones(5), odds] / (1 + odds[:, None])
    counts = np.einsum("il,ijk->jlk", labels, np.eye(2)[ANSWERS])
    fit = waum.dawid_skene(VOTES, start=0.8, max_iter=1, tol=0)
    assert fit.confusions == pytest.approx(counts / counts.sum(axis=2, keepdims=True))
    assert fit.prevalence == pytest.approx(labels.mean(axis=0))


def test_an_accuracy_stands_for_one_matrix_or_one_per_worker():
    matrix = [[0.8, 0.2], [0.2, 0.8]]
    expected = waum.dawid_skene(VOTES, start=0.8).proba
    for start in (matrix, [matrix] * 3):
        assert waum.dawid_skene(VOTES, start=start).proba == pytest.approx(expected)


@pytest.mark.parametrize("start", [0.4, 0.6, 0.8])
def test_three_circles_has_a_likelier_optimum_with_worse_labels(three_circles, start):
    usual, other = (waum.dawid_skene(three_circles.votes, start=s) for s in (None, start))
    assert [usual.objective[-1], other.objective[-1]] == pytest.approx([-1015.1, -974.5], abs=0.3)
    recovered = [waum.accuracy(fit.proba, three_circles.y_train) for fit in (usual, other)]
    assert recovered == pytest.approx([0.918, 0.735], abs=0.001)


def test_a_fit_can_be_restarted_from_its_confusions(three_circles):
    fit = waum.dawid_skene(three_circles.votes, start=0.7)
    again = waum.dawid_skene(three_circles.votes, start=fit.confusions)
    assert (again.labels == fit.labels).all()


def test_perfect_workers_who_disagree_give_finite_labels_and_known_labels_hold():
    fit = waum.dawid_skene(VOTES, start=1, known={1: 0})
    assert np.isfinite(fit.proba).all() and fit.proba[1].tolist() == [1, 0]


def test_a_start_at_chance_warns():
    with pytest.warns(waum.WaumWarning, match="at chance"):
        waum.dawid_skene(VOTES, start=0.5)


@pytest.mark.parametrize(
    "start",
    [70, -0.1, np.nan, True, "0.7", [0.7, 0.8], np.eye(3), np.ones((2, 2)), [[1, 0], [1]]],
)
def test_a_bad_start_is_refused(start):
    with pytest.raises(waum.WaumError, match="start"):
        waum.dawid_skene(VOTES, start=start)
