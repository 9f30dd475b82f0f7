"""Faults that users of other tools have reported, each followed from the file to the labels."""

import numpy as np
import pytest

import waum
from waum.aggregate.methods import METHODS
from waum.aggregate.reuse import reuse_confusions
from waum.scoring.scores import Scores
from waum.tool.read import read_known

HEAD = "task,worker,label\n"
pytestmark = pytest.mark.filterwarnings("ignore::waum.WaumWarning")
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def test_integer_column_names_and_ids(read):
    _, votes = read("0,1,2\n10,u,5\n10,v,5\n9,u,6\n", task=0, worker=1, label=2)
    labels = waum.dawid_skene(votes).to_frame()
    assert labels[["task", "label"]].to_numpy().tolist() == [[9, 6], [10, 5]]


@every_method
def test_row_order_changes_nothing_and_ties_are_flagged(read, method):
    rows = ["a,u,x", "a,v,y", "b,u,y", "b,v,x", "c,u,x", "c,v,x", "d,u,y", "d,v,y"]
    one, other = (method(read(HEAD + "\n".join(r))[1]).to_frame() for r in (rows, rows[::-1]))
    assert one.equals(other)
    assert waum.majority_vote(read(HEAD + "\n".join(rows))[1]).tied.tolist() == [1, 1, 0, 0]


def test_minus_one_is_a_label(read):
    _, votes = read(HEAD + "a,u,-1\na,v,-1\nb,u,0\nb,v,0\nc,u,1\nc,v,1\n")
    labels = waum.dawid_skene(votes).to_frame()
    assert labels["label"].tolist() == [-1, 0, 1]
    assert list(labels)[-3:] == ["p_-1", "p_0", "p_1"]


@every_method
def test_unequal_votes_a_blank_task_a_silent_worker_and_a_rare_class(read, method):
    _, votes = read("task,u,v,w,silent\na,x,x,rare,\nb,y,,,\nc,,,,\nd,x,x,x,\ne,y,y,y,\n")
    assert votes.notes == {"tasks without a vote": 1, "workers without a vote": 1}
    labels = method(votes).to_frame()
    assert labels["task"].tolist() == list("abcde")
    assert labels["label"].isna().tolist() == [False, False, True, False, False]
    assert np.allclose(labels[["p_rare", "p_x", "p_y"]].sum(axis=1), 1)


def test_a_task_whose_only_label_is_blank_is_reported(file):
    with pytest.warns(waum.WaumWarning, match="blank labels left out: 1; tasks without a vote: 1"):
        assert waum.read_votes(file(HEAD + "a,u,x\nb,u,\n")).task_ids.tolist() == ["a", "b"]


def test_a_class_that_pruning_removes_keeps_its_column(read):
    _, votes = read("task,u,v\na,rare,rare\nb,x,x\nc,y,y\n")
    scores = Scores(votes, np.array([0.0, 1, 1]), np.ones(6), np.ones(6), np.ones((3, 3)), True)
    kept = waum.prune(votes, scores, alpha=0.3, per_class=False).to_frame()
    assert kept["task"].tolist() == ["b", "c"]
    assert kept["p_rare"].tolist() == [0, 0]


@pytest.mark.parametrize("n", [500, 5000])
def test_thousands_of_votes_on_a_task(read, n):
    rows = [f"{t},{j},{(t + (j % 3 == 0)) % 2}" for t in range(2) for j in range(n)]
    for method in (waum.dawid_skene, waum.glad, waum.weighted_dawid_skene):
        assert np.allclose(method(read(HEAD + "\n".join(rows))[1]).proba.sum(axis=1), 1)


def test_no_task_has_two_votes(read):
    with pytest.warns(waum.WaumWarning, match="(?i)no task has two votes"):
        waum.dawid_skene(read(HEAD + "a,u,x\nb,v,y\n")[1])


def test_a_worker_votes_twice(read):
    table = HEAD + "a,u,y\na,u,x\n"
    for policy, labels in {"all": ["x", "y"], "first": ["y"], "last": ["x"]}.items():
        triples, votes = read(table, repeats=policy)
        assert [label for *_, label in triples] == labels
        assert votes.notes == {f"repeated votes {'kept' if policy == 'all' else 'left out'}": 1}
    with pytest.raises(waum.WaumError, match="votes.csv: row 3: worker u votes again on task a"):
        read(table, repeats="error")


def test_known_labels_are_held_fixed(read, samples, file):
    _, votes = read(samples / "long.csv")
    known = read_known(file("Item;Gold\n2.0;cat\n3;\n", "gold.csv"), votes)
    assert known.labels == {2: "cat"}
    assert waum.dawid_skene(votes, known=known.labels).proba[1].tolist() == [1, 0, 0]
    with pytest.raises(waum.WaumError, match="gold.csv: the votes have no task '9'"):
        read_known(file("task,label\n9,cat\n", "gold.csv"), votes)


def test_fitted_confusions_label_new_tasks(read):
    rows = [f"{t},{w},{(t + (w == 'liar')) % 2}" for t in range(8) for w in ("u", "v", "liar")]
    fitted = waum.dawid_skene(read(HEAD + "\n".join(rows))[1])
    new = reuse_confusions(fitted, read(HEAD + "new,liar,0\n")[1])
    assert new.to_frame()["label"].tolist() == [1]
