"""Crowds on which a model of the workers goes wrong, through the commands."""

import numpy as np
import pandas as pd
import pytest

LABEL = "label votes.csv -q --no-report -o out"
AGGREGATE = "aggregate votes.csv --method ds -q -o out/labels.csv --workers out/workers.csv"


def save(answers):
    """A tasks × workers matrix as votes.csv; −1 is no vote."""
    task, worker = np.nonzero(answers >= 0)
    votes = pd.DataFrame({"task": task, "worker": worker, "label": answers[task, worker]})
    votes.to_csv("votes.csv", index=False)


def noisy(truth, n_workers, accuracy, n_classes, rng):
    shape = len(truth), n_workers
    mistakes = (rng.random(shape) > accuracy) * rng.integers(1, n_classes, size=shape)
    return (truth[:, None] + mistakes) % n_classes


def keep_some(answers, per_task, rng):
    return np.where(rng.random(answers.shape).argsort(axis=1) < per_task, answers, -1)


def accuracy(truth):
    labels = pd.read_csv("out/labels.csv")
    return (labels["label"] == truth[labels["task"]]).mean()


def workers():
    return pd.read_csv("out/workers.csv")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_workers_who_each_name_one_class_and_otherwise_skip(waum_command, rng):
    truth, own = rng.integers(2, size=2000), np.arange(8) % 2
    names_it = rng.random((2000, 8)) < np.where(truth[:, None] == own, 0.4, 0.05)
    save(np.where(names_it, own, -1))
    assert "warning" in waum_command(AGGREGATE)[2]
    np.save("x.npy", truth[:, None] + rng.standard_normal((2000, 2)))
    assert "unanimous" in waum_command("identify votes.csv --features x.npy --epochs 1 -q")[2]
    waum_command(f"{AGGREGATE} --method mv")
    counting = accuracy(truth)
    waum_command(LABEL)
    assert accuracy(truth) >= counting - 0.01 > 0.85


def test_one_good_worker_and_one_who_always_gives_the_same_answer(waum_command, rng):
    truth = rng.integers(2, size=300)
    good = noisy(truth, 1, 0.85, 2, rng)
    save(np.c_[good, np.zeros(300, dtype=int)])
    for line in (AGGREGATE, LABEL):
        waum_command(line)
        assert workers()["suspected_spammer"].tolist() == [False, True]
    assert accuracy(good[:, 0]) == 1


def test_aggregate_counts_where_workers_err_together(waum_command, rng):
    truth = rng.integers(3, size=1000)
    save(np.c_[noisy(truth, 4, 0.8, 3, rng), noisy(truth, 1, 0.6, 3, rng).repeat(3, axis=1)])
    assert "err together" in waum_command(f"{AGGREGATE} --method auto")[2]
    assert accuracy(truth) > 0.8
    assert workers()["bloc"].tolist() == [1] * 4 + [2] * 3


def test_a_well_voted_class_that_gets_no_label(waum_command, rng):
    truth = rng.integers(3, size=300)
    save(keep_some(noisy(truth, 300, 0.88, 3, rng), 3, rng))
    err = waum_command(f"{AGGREGATE} --method dirichlet")[2]
    assert ("warning" in err) == (pd.read_csv("out/labels.csv")["label"].nunique() < 3)
    assert waum_command(LABEL)[2] == "" and accuracy(truth) > 0.93


def test_rare_classes_make_no_good_worker_a_spammer(waum_command, rng):
    truth = rng.choice(3, 1000, p=[0.98, 0.01, 0.01])
    save(keep_some(noisy(truth, 8, 0.9, 3, rng), 3, rng))
    for line in (AGGREGATE, LABEL):
        waum_command(line)
        assert not workers()["suspected_spammer"].any()


def test_few_votes_give_a_wide_interval_and_lone_votes_no_accuracy(waum_command, rng):
    truth = rng.integers(3, size=200)
    answers = noisy(truth, 5, 0.9, 3, rng)
    answers[:, 4] = np.where(np.arange(200) < 4, (truth + 1) % 3, -1)
    for line in (AGGREGATE, LABEL):
        save(answers)
        waum_command(line)
        wrong = workers().iloc[4]
        assert wrong["accuracy_low"] < 0.1 and wrong["accuracy_high"] > 0.3
        assert not wrong["accuracy"] > 0.5
        save(keep_some(answers[:, :4], 1, rng))
        waum_command(line)
        assert workers()["accuracy"].isna().all()
