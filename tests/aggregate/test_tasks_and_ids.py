"""What every caller shares: how values meet their tasks, and what a task without a vote gets."""

import numpy as np
import pandas as pd
import pytest

import waum
from waum.aggregate.methods import METHODS
from waum.ids import match

pytestmark = pytest.mark.filterwarnings("ignore::waum.WaumWarning")


def test_ids_match_or_it_is_an_error():
    assert match(np.array([7, 3]), ["3", "5", "7"], "these").tolist() == [2, 0]
    with pytest.raises(waum.WaumError, match="'007' is not among these, which begin with 7, 3"):
        match(np.array(["007"]), [7, 3], "these")
    with pytest.raises(waum.WaumError, match="3 is twice among these"):
        match(np.array([7, 3]), [3, 7, 3], "these")


def test_a_series_of_scores_whose_ids_are_text_is_matched_by_id():
    votes = waum.Votes.from_labels([0, 1] * 10)
    scores = pd.Series(np.arange(20.0), map(str, range(20))).iloc[::-1]
    kept = waum.prune(votes, scores, 0.1, per_class=False)
    assert kept.task_ids.tolist() == list(range(2, 20))


@pytest.mark.parametrize("method", [*METHODS.values(), waum.label])
def test_a_task_without_a_vote_has_a_label_that_is_no_class(method):
    votes = waum.Votes.from_matrix([[0, 0, 1], [1, 1, 1], [-1, -1, -1], [0, 0, 0]])
    result = method(votes)
    assert votes.voted.tolist() == result.has_label.tolist() == [True, True, False, True]
    assert result.labels[votes.voted].min() >= 0 > result.labels[2]
    with pytest.raises(IndexError):
        votes.classes[result.labels]


def test_an_aggregation_checks_its_shape():
    votes = waum.Votes.from_matrix([[0, 1], [1, 1], [0, 0]])
    with pytest.raises(waum.WaumError, match=r"\(3, 2\), tasks × classes, and not \(2, 2\)"):
        waum.Aggregation(votes, np.eye(2))
    with pytest.raises(waum.WaumError, match="marks 2 tasks"):
        waum.Aggregation(votes, np.full((3, 2), 0.5), kept=np.array([True, False, True]))


def test_confusions_fitted_on_other_tasks_label_these_tasks(two_circles):
    first = np.arange(350) < 150
    a, b = two_circles.votes.keep_tasks(first), two_circles.votes.keep_tasks(~first)
    fitted = waum.dawid_skene(a)
    renamed = b.to_frame().sort_values("worker", ascending=False)
    b = waum.Votes.from_matrix(renamed.pivot(index="task", columns="worker").iloc[:, ::-1]["label"])
    result = waum.weighted_dawid_skene(b, estimator=lambda _: fitted)
    assert result.task_ids.tolist() == list(range(150, 350))
    assert np.array_equal(result.diagonals, fitted.diagonals[::-1])


def test_one_label_a_task():
    votes = waum.Votes.from_labels(pd.Series({"b": "dog", "a": None, "c": "cat"}))
    assert votes.task_ids.tolist() == ["b", "a", "c"] and votes.n_workers == 1
    assert votes.to_frame()[["task", "label"]].to_numpy().tolist() == [["b", "dog"], ["c", "cat"]]
    assert waum.Votes.from_labels(np.array([-1, 1, 0])).classes.tolist() == [-1, 0, 1]
    assert waum.Votes.from_labels([1, 1], classes=[1, 0]).label.tolist() == [0, 0]
    with pytest.raises(waum.WaumError, match="from_matrix"):
        waum.Votes.from_labels([[0, 1]])
