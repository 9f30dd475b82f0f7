import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import waum
from waum import Aggregation, Votes, WaumError, WaumWarning
from waum.aggregate.reuse import reuse_confusions
from waum.aggregate.sparse import sparse_dawid_skene
from waum.aggregate.variants import dirichlet_dawid_skene


def table(*rows):
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


@pytest.fixture
def liars():
    """Two of three workers always give the wrong answer. Even tasks are cats."""
    answers = [["cat", "dog", "dog"], ["dog", "cat", "cat"]] * 20
    return Votes.from_matrix(pd.DataFrame(answers, [f"t{i}" for i in range(40)]))


@pytest.mark.parametrize("method", [waum.dawid_skene, dirichlet_dawid_skene])
def test_known_labels_stay_and_unmask_a_wrong_majority(method, liars):
    known = {f"t{i}": ["cat", "dog"][i % 2] for i in range(20)}
    assert method(liars).labels.tolist() == [1, 0] * 20
    result = method(liars, known=known | {"t39": None})
    assert result.labels.tolist() == [0, 1] * 20
    assert result.proba[:20].tolist() == [[1, 0], [0, 1]] * 10
    assert result.known.tolist() == [True] * 20 + [False] * 20
    assert np.diff(result.objective).min() > -1e-8


@pytest.mark.parametrize("method", [waum.dawid_skene, waum.aggregate_auto])
def test_a_known_task_needs_no_vote(method):
    with pytest.warns(WaumWarning):
        votes = Votes.from_matrix([[0, 0], [-1, -1], [-1, -1]], classes=[0, 1])
    labels = method(votes, known=pd.Series({1: 1.0})).to_frame()["label"]
    assert labels.tolist()[1:] == [1, None]


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({0: "cat"}, "no task 0; the ids look like 't0'"),
        ({"t0": "cow"}, "'cow' of task 't0' is not among the classes"),
        (pd.Series(["cat", "dog"], ["t0", "t0"]), "two different labels"),
        (["cat"], "must map task ids"),
    ],
)
def test_bad_known_labels(liars, known, message):
    with pytest.raises(WaumError, match=message):
        waum.dawid_skene(liars, known=known)


@pytest.mark.parametrize("method", [waum.dawid_skene, sparse_dawid_skene])
def test_reuse_matches_workers_and_classes_by_name(method, draw):
    votes, _ = draw(n_tasks=100)
    fitted = method(Votes.from_frame(votes))
    # Tasks that lack the first worker and the first class, so that every position moves.
    some = votes.groupby("task").filter(lambda t: t.worker.min() > 0 and t.label.min() > 0)
    again = reuse_confusions(fitted, Votes.from_frame(some.assign(task=some.task + 1000)))
    assert_allclose(again.proba, fitted.proba[again.task_ids - 1000], atol=1e-12)
    assert_allclose(again.diagonals, fitted.diagonals[again.votes.worker_ids])


@pytest.fixture
def fitted():
    votes = Votes.from_frame(table((0, "ann", "x"), (0, "bob", "y")))
    confusions = np.array([[[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.4, 0.6]]])
    return Aggregation(votes, np.eye(1, 2), "by hand", confusions, np.array([0.25, 0.75]))


def test_a_new_worker_counts_as_the_average_one(fitted):
    votes = Votes.from_frame(table((1, "ann", "x"), (2, "eve", "x")))
    with pytest.warns(WaumWarning, match="not seen: 1, such as 'eve'"):
        result = reuse_confusions(fitted, votes)
    assert_allclose(result.proba[:, 0], [0.225 / (0.225 + 0.15), 0.175 / (0.175 + 0.225)])
    with pytest.raises(WaumError, match="'eve'"):
        reuse_confusions(fitted, votes, new_workers="error")


def test_a_new_worker_has_no_sparse_rows_of_their_own(draw):
    fitted = sparse_dawid_skene(Votes.from_frame(draw(n_tasks=100)[0]))
    with pytest.warns(WaumWarning, match="such as 99"):
        result = reuse_confusions(fitted, Votes.from_frame(table((0, 6, 0), (0, 99, 1))))
    assert np.ptp(result.diagonals[1]) == 0
    assert_allclose(np.asarray(result.confusions).sum(axis=2), 1)


def test_what_cannot_be_reused(fitted):
    votes = Votes.from_frame(table((1, "ann", "z")))
    with pytest.raises(WaumError, match="label 'z' is not among the fitted"):
        reuse_confusions(fitted, votes)
    with pytest.raises(WaumError, match="no confusions"):
        reuse_confusions(waum.naive_soft(votes), votes)
