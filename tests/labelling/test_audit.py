from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import waum


@pytest.fixture(scope="module")
def too_sure():
    """Probabilities whose log-odds are three times the true ones, and the truth."""
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(3000, 4))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    votes = waum.Votes.from_matrix(logits.argmax(axis=1)[:, None])
    return waum.Aggregation(votes, softmax(3 * logits, axis=1)), pd.Series(truth)


def test_the_interval_is_clopper_and_pearsons():
    result = waum.naive_soft(waum.Votes.from_matrix([[0]] * 50, classes=[0, 1]))
    audit = waum.audit(result, {task: 0 for task in range(10)} | {10: None})
    assert (audit.accuracy, audit.n) == (1, 10)
    assert audit.interval == pytest.approx((0.025 ** (1 / 10), 1))


def test_intervals_hold_and_calibration_keeps_the_labels(too_sure):
    result, truth = too_sure
    audits = [waum.audit(result, truth.sample(100, random_state=seed)) for seed in range(40)]
    accuracy = (result.labels == truth).mean()
    assert sum(audit.interval[0] <= accuracy <= audit.interval[1] for audit in audits) >= 36
    assert waum.ece(result.proba, truth) > 0.15
    assert np.mean([waum.ece(audit.calibrated.proba, truth) for audit in audits]) < 0.06
    for audit in audits:
        assert np.array_equal(audit.calibrated.labels, result.labels)
        assert np.allclose(audit.calibrated.proba.sum(axis=1), 1)


def test_sparse_hard_labels_are_calibrated_as_dense_ones(too_sure):
    result, truth = too_sure
    sparse = waum.audit(waum.majority_vote(result.votes), truth[:500]).calibrated
    dense = waum.audit(replace(result, table=np.eye(4)[result.labels]), truth[:500]).calibrated
    assert np.allclose(sparse.confidence, (result.labels == truth)[:500].mean(), atol=0.01)
    assert np.allclose(sparse.proba, dense.proba)


def test_the_review_list_is_no_random_sample(too_sure):
    result, truth = too_sure
    with pytest.warns(waum.WaumWarning, match="review list"):
        audit = waum.audit(result, truth[waum.review(result, 20)["task"]])
    assert not audit.random_sample and audit.calibrated is result


def test_known_labels_do_not_count(simulate):
    votes, _, truth = simulate([0.7] * 5, 3, n_tasks=100)
    result = waum.label(votes, known=pd.Series(truth[:30]))
    with pytest.warns(waum.WaumWarning, match="were known"):
        audit = waum.audit(result, pd.Series(truth[:60]))
    assert (audit.n, audit.accuracy) == (30, (result.labels == truth)[30:60].mean())
    assert (audit.calibrated.confidence[:30] == 1).all()
    with pytest.raises(waum.WaumError, match="no task to check"):
        waum.audit(result, pd.Series(truth[:30]))


def test_an_audit_calibrates_another_result_but_for_its_known_rows(too_sure):
    result, truth = too_sure
    audit, known = waum.audit(result, truth[:200]), np.arange(len(truth)) < 10
    other = audit.calibrate(replace(result, known=known))
    assert np.allclose(other.proba, np.where(known[:, None], result.proba, audit.calibrated.proba))


def test_arguments_the_wrong_way_round(too_sure):
    result, truth = too_sure
    for function, *arguments in [
        (waum.label, result.proba, result.votes),
        (waum.review, 10, result),
        (waum.audit, truth, result),
        (waum.majority_vote, 0, result.votes),
        (waum.reuse_confusions, result.votes, result),
    ]:
        with pytest.raises(waum.WaumError, match=f"wrong way round.* {function.__name__}"):
            function(*arguments)
