import numpy as np
import pandas as pd
import pytest

import waum


def by_hand(rows, proba):
    """A result on these rows of votes, and on a hundred tasks on which twelve workers agree."""
    matrix = [row + [-1] * (12 - len(row)) for row in rows] + [[0] * 12, [1] * 12] * 50
    proba = np.r_[proba, np.tile(np.eye(2), (50, 1))]
    return waum.Aggregation(waum.Votes.from_matrix(matrix), proba)


def test_the_list_by_hand():
    rows = [[0, 1], [0, 1] * 5, [0, 0, 0], [0] * 10]
    result = by_hand(rows, [[0.6, 0.4], [0.45, 0.55], [0.3, 0.7], [0.8, 0.2]])
    queue = waum.review(result, budget=4)
    assert list(queue) == ["task", "label", "confidence", "action", "votes"]
    assert queue["task"].tolist() == [1, 0, 2, 3]
    assert queue["label"].tolist() == [1, 0, 1, 0]
    assert queue["action"].tolist() == ["ambiguous", "more votes", "expert", "expert"]


def called_ambiguous(result, *arguments, **options):
    queue = waum.review(result, result.votes.n_tasks, *arguments, **options)
    return set(queue["task"][queue["action"] == "ambiguous"])


def test_the_split_tasks_of_the_highest_ambiguity_are_ambiguous(simulate):
    votes, x, _ = simulate([0.8] * 5, 3, n_tasks=200)
    result = waum.majority_vote(votes)
    highest = np.argsort(waum.ambiguity(votes, x))[-20:]
    expected = set(highest[votes.counts().max(axis=1)[highest] < 3])
    assert expected and called_ambiguous(result, x=x) == expected
    assert called_ambiguous(result) != expected


def test_scores_bring_their_column_and_their_features(simulate):
    votes, x, _ = simulate([0.8] * 5, 3, n_tasks=200)
    result = waum.majority_vote(votes)
    scores = waum.identify(x[::-1], votes.in_order(votes.task_ids[::-1]))
    queue = waum.review(result, 200, scores).set_index("task").sort_index()
    assert np.array_equal(queue["waum"], scores.waum[::-1])
    assert called_ambiguous(result, scores) == called_ambiguous(result, x=x)
    with pytest.raises(waum.WaumError, match="x="):
        waum.review(result, 10, x)


def test_tasks_without_a_vote_do_not_move_the_cut(simulate):
    votes, _, _ = simulate([0.7] * 5, 5, n_tasks=200)
    expected = called_ambiguous(waum.majority_vote(votes))
    assert expected and called_ambiguous(waum.majority_vote(votes.in_order(range(300)))) == expected


def test_nothing_is_ambiguous_in_a_crowd_that_always_agrees(simulate):
    votes, x, _ = simulate([1.0] * 5, 3, n_tasks=100)
    assert not called_ambiguous(waum.majority_vote(votes), x=x)


def test_known_tasks_are_left_out_and_tasks_without_a_vote_come_first(simulate):
    votes, _, truth = simulate([0.7] * 5, 3, n_tasks=100)
    result = waum.label(votes.keep_votes(votes.task != 99), known=pd.Series(truth[:40]))
    queue = waum.review(result, budget=1000)
    assert sorted(queue["task"]) == list(range(40, 100))
    assert queue["task"][0] == 99 and queue["label"][0] is None
    assert (np.diff(queue["confidence"][1:]) > -1e-9).all()
    assert waum.review(result, budget=0).empty
    for bad in (-1, 0.1):
        with pytest.raises(waum.WaumError, match="budget"):
            waum.review(result, budget=bad)
    with pytest.raises(waum.WaumError, match="must come from"):
        waum.review(votes)
