"""Rows of features find their tasks, and features that say nothing are named."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import waum
from waum.features import other_orders, task_features, task_rows
from waum.scoring import learning

pytestmark = pytest.mark.filterwarnings("error::waum.WaumWarning")

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=300)
X = (np.eye(3)[Y] + 0.5 * RNG.normal(size=(300, 3))).astype(np.float32)
ANSWERS = np.where(RNG.random((300, 3)) < 0.8, Y[:, None], RNG.integers(3, size=(300, 3)))
NUMBERED = np.array([f"img{n}" for n in range(300)])
UNRELATED = np.array([f"{n:06x}" for n in RNG.permutation(10**6)[:300]])


def table(ids):
    columns = {"task": np.repeat(ids, 3), "worker": [0, 1, 2] * 300, "label": ANSWERS.ravel()}
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    "votes",
    [
        waum.Votes.from_frame(table(np.arange(300)).sample(frac=1, random_state=0)),
        waum.Votes.from_frame(table(np.arange(300) * 7 + 1)),
        waum.Votes.from_frame(table(np.sort(UNRELATED))),
        waum.Votes.from_matrix(pd.DataFrame(ANSWERS, UNRELATED)),
        waum.Votes.from_matrix(pd.DataFrame(ANSWERS, NUMBERED)),
        waum.Votes.from_frame(table(NUMBERED)).in_order(np.sort(NUMBERED)),
    ],
)
def test_orders_that_leave_no_doubt(votes):
    assert other_orders(votes) == []


@pytest.mark.parametrize(
    "call",
    [
        partial(waum.identify),
        partial(waum.aumc),
        lambda x, votes: waum.label(votes, x),
        lambda x, votes: waum.label(votes, sparse.coo_array(x), classifier=LogisticRegression()),
    ],
)
@pytest.mark.parametrize(
    ("ids", "frame"),
    [
        (NUMBERED, table(NUMBERED).sort_values("task")),
        (NUMBERED, table(NUMBERED).sample(frac=1, random_state=0)),
        (UNRELATED, table(UNRELATED)),
    ],
)
def test_rows_in_another_order_than_the_sorted_ids_are_refused(call, ids, frame):
    with pytest.raises(waum.WaumError, match=f"better in the order.*'{ids[2]}'.*in_order"):
        call(X, waum.Votes.from_frame(frame))


@pytest.mark.parametrize("ids", [NUMBERED, UNRELATED])
def test_three_ways_to_say_the_order_give_the_same_scores(ids, monkeypatch):
    monkeypatch.setattr(learning, "FEWEST_TASKS", np.inf)  # three steps are enough to compare
    votes, order = waum.Votes.from_frame(table(ids)), np.argsort(ids)
    identify = partial(waum.identify, epochs=3, batch_size=300)
    expected = identify(X[order], votes).waum  # the votes confirm this order
    assert np.array_equal(identify(pd.DataFrame(X, ids), votes).waum, expected)
    assert identify(X, votes.in_order(ids)).waum[order] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("x", [RNG.normal(size=(300, 20)), ["some text"] * 300])
def test_an_order_that_the_votes_cannot_confirm_is_named(x):
    votes = waum.Votes.from_frame(table(NUMBERED))
    with pytest.warns(waum.WaumWarning, match="taken to follow.*'img1', 'img10'"):
        task_rows(x, votes)
    assert task_rows(x, votes.in_order(votes.task_ids)) is x


def test_a_table_is_matched_by_id_in_any_order_and_may_hold_more():
    shuffled, votes = (
        pd.DataFrame(X).sample(frac=1, random_state=0),
        waum.Votes.from_matrix(ANSWERS),
    )
    assert np.array_equal(task_features(shuffled, votes), X)
    assert np.array_equal(task_features(shuffled.rename(index=str), votes), X)
    assert np.array_equal(task_features(shuffled, votes.keep_tasks(Y > 0)), X[Y > 0])


def test_an_index_of_row_numbers_is_not_taken_for_ids():
    order = np.random.default_rng(0).permutation(300)
    shuffled = pd.DataFrame(X).iloc[order]
    with pytest.raises(waum.WaumError, match="to_numpy"):
        task_rows(shuffled, waum.Votes.from_matrix(ANSWERS[order]))
    part = shuffled[:200]
    with pytest.raises(waum.WaumError, match="is not among the ids.*to_numpy"):
        task_rows(part, waum.Votes.from_matrix(ANSWERS[order][:200]))
    from_one = waum.Votes.from_frame(table(np.arange(1, 301)))
    assert np.array_equal(task_features(pd.DataFrame(X), from_one), X)
    with pytest.raises(waum.WaumError, match="300 rows but the votes have 299"):
        task_rows(pd.DataFrame(X), from_one.keep_tasks(np.arange(300) < 299))
    with pytest.raises(waum.WaumError, match="the task 1 is not among"):
        task_rows(pd.DataFrame(X, order + 2), from_one)


def test_votes_in_their_own_order_find_the_rows_of_a_numbered_table():
    answers = pd.DataFrame(ANSWERS).sample(frac=1, random_state=0)
    found = task_features(pd.DataFrame(X), waum.Votes.from_matrix(answers))
    assert np.array_equal(found, X[answers.index])


@pytest.mark.parametrize("last", ["other", "img0"])
def test_an_index_that_lacks_a_task_is_refused(last):
    with pytest.raises(waum.WaumError, match="task 'img(299|0)' is"):
        task_rows(pd.DataFrame(X, [*NUMBERED[:-1], last]), waum.Votes.from_frame(table(NUMBERED)))


def test_features_of_other_tasks_say_nothing(two_circles):
    waum.identify(two_circles.x_train, two_circles.votes)
    with (
        pytest.warns(waum.WaumWarning, match="say nothing"),
        pytest.raises(waum.WaumError, match="has learnt nothing"),
    ):
        waum.identify(np.roll(two_circles.x_train, 1, axis=0), two_circles.votes)


@pytest.mark.filterwarnings("ignore:the labels of")
def test_labelme_in_the_order_of_its_files(real_data):
    crowd = waum.datasets.labelme()
    waum.identify(crowd.x_train, crowd.votes)
    frame = crowd.votes.to_frame().assign(task=[f"img{n}" for n in crowd.votes.task])
    with pytest.raises(waum.WaumError, match="better in the order"):
        waum.label(waum.Votes.from_frame(frame), crowd.x_train)
