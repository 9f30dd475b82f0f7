import numpy as np
import pandas as pd
import pytest

from waum import Votes, WaumError, WaumWarning, naive_soft


def frame(label, task=(1, 1, 2, 2), worker="abab"):
    return pd.DataFrame({"task": task, "worker": list(worker), "label": label})


def mixed(*values):
    return pd.Series(values, dtype=object)


def rows(votes):
    return votes.to_frame().astype(object).to_numpy().tolist()


def test_integer_column_names_and_ids_come_back_as_given():
    table = pd.DataFrame([["7", 20, -1], ["007", 3, 1], ["007", 20, 0]])
    votes = Votes.from_frame(table, task=0, worker=1, label=2)
    assert rows(votes) == [["007", 3, 1], ["007", 20, 0], ["7", 20, -1]]
    assert votes.classes.tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("label", "classes"),
    [
        (pd.Categorical(["b", "a", None, "a"], ["z", "b", "a"]), ["a", "b"]),
        (pd.array([2, 1, None, 1], dtype="Int64"), [1, 2]),
        (pd.array([True, False, None, False], dtype="boolean"), [False, True]),
        (pd.array(["None", "NA", None, "NA"], dtype="string"), ["NA", "None"]),
        ([2.0, 1.0, np.nan, 1.0], [1, 2]),
        (np.float32([0.2, 0.1, np.nan, 0.1]), [0.1, 0.2]),
        (["b", "a", " ", "a"], ["a", "b"]),
        (mixed(1.0, "a", None, "a"), ["a", 1]),
        (mixed(2, True, pd.NA, 1), [1, 2]),
    ],
)
def test_every_column_type_with_a_blank(label, classes):
    with pytest.warns(WaumWarning, match="blank labels left out: 1"):
        votes = Votes.from_frame(frame(label))
    assert repr(votes.classes.tolist()) == repr(classes)
    assert votes.label.tolist() == [1, 0, 0]


def test_long_integers_beside_floats_stay_apart():
    ids = [1.5, 2, 2**60, 2**60 + 1]
    assert Votes.from_frame(frame([0, 1, 0, 1], task=mixed(*ids))).task_ids.tolist() == ids
    wide = pd.DataFrame({"a": ids[2:], "b": [np.nan, 1]})
    assert Votes.from_matrix(wide).classes.tolist() == [1, *ids[2:]]


def test_a_number_and_its_text_are_reported_and_keep_their_own_columns():
    with pytest.warns(WaumWarning, match="both 1 and the text '1'"):
        votes = Votes.from_frame(frame(mixed(1, "1", 1, 1)))
    assert naive_soft(votes).to_frame().columns.is_unique


def test_a_task_whose_only_label_is_blank_is_kept_without_a_label():
    with pytest.warns(WaumWarning, match="tasks without a vote: 1"):
        votes = Votes.from_frame(frame(["x", "y", None, ""]))
    assert naive_soft(votes).to_frame()["label"].isna().tolist() == [False, True]


@pytest.mark.parametrize(("repeats", "labels"), [("all", [0, 1, 2]), ("first", [2]), ("last", [1])])
def test_repeated_votes(repeats, labels):
    with pytest.warns(WaumWarning, match="repeated votes (kept|left out): 2"):
        votes = Votes.from_frame(frame([2, 0, 1, 0], [1, 1, 1, 2], "aaaa"), repeats=repeats)
    assert votes.label[votes.task == 0].tolist() == labels


def test_the_class_list_gives_the_order_and_a_set_is_sorted():
    table = frame(list("abab"))
    assert Votes.from_frame(table, classes=list("cba")).counts().tolist() == [[0, 1, 1]] * 2
    assert Votes.from_frame(table, classes=set("cba")).classes.tolist() == list("abc")


@pytest.mark.parametrize(
    "matrix",
    [
        [["y", -1], ["x", None]],
        np.array([["y", -1], ["x", np.nan]]),
        np.array([[1, -1], [0, np.nan]]),
        np.ma.masked_equal([[1, 9], [0, 9]], 9),
        pd.DataFrame({"b": pd.Categorical([1, 0]), "a": pd.array([-1, None], "Int8")}, [5, 3]),
    ],
)
def test_a_matrix_keeps_its_order_and_its_idle_worker(matrix):
    votes = Votes.from_matrix(matrix)
    assert votes.label.tolist() == [1, 0]
    assert votes.votes_per_worker.tolist() == [2, 0]


def test_minus_one_is_a_label_in_a_matrix_when_the_classes_say_so():
    assert Votes.from_matrix([[-1, 1, np.nan]], classes=[-1, 1]).counts().tolist() == [[1, 1]]


def test_keeping_tasks_keeps_workers_and_classes():
    kept = Votes.from_frame(frame(list("xyzz"), worker="abcc", task=[1, 1, 2, 3])).keep_tasks(
        np.array([False, False, True])
    )
    assert rows(kept) == [[3, "c", "z"]]
    assert (kept.n_workers, kept.n_classes) == (3, 3)


def test_votes_cannot_be_changed_and_leave_their_input_alone():
    task = np.array([1, 0])
    votes = Votes(task, task, task, ["a", "b"], ["c", "d"], [0, 1])
    assert task.tolist() == [1, 0] and task.flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        votes.task[0] = 1


GOOD = frame(list("abab"))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (GOOD.iloc[:0], {}, "no votes"),
        (frame([None] * 4), {}, "no votes"),
        ("votes.csv", {}, "read_votes"),
        (GOOD, {"task": "item"}, "'item' is missing"),
        (GOOD, {"task": ["task"]}, "is missing"),
        (GOOD, {"task": "label"}, "three different"),
        (GOOD[["task", "worker", "label", "label"]], {}, "appears twice"),
        (frame([[0]] * 4), {}, "numbers or text"),
        (frame([0] * 4, task=[1, 1, None, 2]), {}, "row 2 has a label"),
        (frame([0] * 4, worker="aabc"), {"repeats": "error"}, "row 1: worker a votes again"),
        (GOOD, {"repeats": "some"}, "repeats must be"),
        (GOOD, {"classes": ["a"]}, "row 1: the label 'b'"),
        (GOOD, {"classes": ["a", "b", "a"]}, "twice"),
        (GOOD, {"classes": ["a", "b", None]}, "blank"),
        (GOOD, {"classes": "ab"}, "list of the class names"),
        (GOOD, {"classes": 2}, "list of the class names"),
    ],
)
def test_bad_frames(table, options, message):
    with pytest.raises(WaumError, match=message):
        Votes.from_frame(table, **options)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([1, 2], "1-D"),
        ([[1, 2], [1]], "1-D"),
        ([[-1, np.nan]], "no votes"),
        (pd.DataFrame([[0], [1]], index=["t", "t"]), "task id t is used twice"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(WaumError, match=message):
        Votes.from_matrix(matrix)
