import numpy as np
import pytest
from sklearn.calibration import calibration_curve

import waum
from waum.metrics import reliability


def test_a_tie_counts_for_its_share():
    assert waum.accuracy([[0.5, 0.5, 0], [0.1, 0.2, 0.7], [0.5, 0.5, 0]], [1, 2, 2]) == 0.5


def test_ece_by_hand():
    proba = [[0.55, 0.45]] * 2 + [[0.1, 0.9]] * 4
    assert waum.ece(proba, [0, 1, 1, 1, 1, 0]) == pytest.approx(2 / 6 * 0.05 + 4 / 6 * 0.15)


def test_bins_are_closed_on_the_right():
    assert reliability([[0.6, 0.4], [1, 0], [0.61, 0.39]], [0, 0, 0]).index.tolist() == [9, 10, 15]


def test_reliability_is_scikit_learns():
    rng = np.random.default_rng(0)
    proba, truth = rng.dirichlet(np.ones(4), 500), rng.integers(4, size=500)
    right, confidence = calibration_curve(
        proba.argmax(axis=1) == truth, proba.max(axis=1), n_bins=15
    )
    np.testing.assert_allclose(
        reliability(proba, truth)[["accuracy", "confidence"]].T, [right, confidence]
    )


@pytest.mark.parametrize("metric", [waum.accuracy, waum.ece])
@pytest.mark.parametrize(
    ("proba", "truth"),
    [([[1, 0]], [0, 1]), ([[np.nan, 1]], [0]), ([[1, 0]], [2]), ([[3, -2]], [0])],
)
def test_bad_input(metric, proba, truth):
    with pytest.raises(waum.WaumError):
        metric(proba, truth)


@pytest.mark.parametrize("proba", [[[0.9], [0.2]], [[0.9, 0.8], [0.2, 0.8]]])
def test_rows_that_do_not_sum_to_one_have_no_calibration(proba):
    with pytest.raises(waum.WaumError, match="must sum to 1, and row 0"):
        waum.ece(proba, [0, 0])


def test_rounded_probabilities_have_one():
    assert waum.ece([[0.33, 0.33, 0.33]], [0]) == pytest.approx(1 / 3 - 0.33)
