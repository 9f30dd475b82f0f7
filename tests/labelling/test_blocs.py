"""Workers who err together, and teams that share out sorted tasks."""

import numpy as np
import pandas as pd
import pytest

import waum
from waum.labelling.workers import worker_quality

pytestmark = pytest.mark.filterwarnings("ignore::waum.WaumWarning")

N = 1000


def noisy(rng, labels, accuracy, n_classes):
    wrong = rng.random(len(labels)) > accuracy
    return (labels + wrong * rng.integers(1, n_classes, len(labels))) % n_classes


def crowd(blocs, others, per_task=3, n_classes=3):
    """Each bloc is (workers, its source's accuracy, their faithfulness), and votes on every task.
    So do `per_task` of the `others`, who are independent and given by their accuracies."""
    rng = np.random.default_rng(0)
    truth, columns = rng.integers(n_classes, size=N), []
    for size, accuracy, faithfulness in blocs:
        source = noisy(rng, truth, accuracy, n_classes)
        columns += [noisy(rng, source, faithfulness, n_classes) for _ in range(size)]
    asked = rng.random((len(others), N)).argsort(axis=0) < per_task
    for accuracy, tasks in zip(others, asked, strict=True):
        columns.append(np.where(tasks, noisy(rng, truth, accuracy, n_classes), -1))
    return waum.Votes.from_matrix(np.transpose(columns)), truth


def gain(result, truth):
    counted = waum.naive_soft(result.votes)
    return waum.accuracy(result.proba, truth) - waum.accuracy(counted.proba, truth)


def reviewed(result, truth):
    return pd.Series(truth)[waum.review(result, 100)["task"]]


COPIES = (3, 0.75, 0.97)
CROWDS = {  # the crowd, the sizes of its sides, and the side that is most often right
    "three copies": (([COPIES], [0.92] * 5), [3, 5], 1),
    "two classes": (([COPIES], [0.92] * 5, 3, 2), [3, 5], 1),
    "ten classes": (([(4, 0.7, 0.9)], [0.85] * 4, 4, 10), [4, 4], 1),
    "a bloc that outvotes the rest": (([(6, 0.75, 0.95)], [0.9] * 3), [6, 3], 1),
    "others who are weak": (([(3, 0.62, 0.97)], [0.68] * 8, 6, 2), [3, 8], 1),
    "others with few votes each": (([COPIES], [0.9] * 150), [3, 150], 1),
    "the first bloc is the better": (([(3, 0.92, 0.97), (3, 0.7, 0.95)], []), [3, 3], 0),
    "two blocs and others": (([COPIES, (3, 0.7, 0.95)], [0.9] * 3), [3, 3, 3], 2),
}


@pytest.mark.parametrize("name", CROWDS)
def test_blocs_are_named_and_counted_until_known_labels_settle_it(name):
    arguments, sizes, best = CROWDS[name]
    votes, truth = crowd(*arguments)
    with pytest.warns(waum.WaumWarning, match=r"err together, in blocs \(0, 1, 2"):
        result = waum.label(votes)
    sides = np.split(np.arange(votes.n_workers), np.cumsum(sizes)[:-1])
    assert result.blocs == [side.tolist() for side in sides] and result.believed is None
    assert abs(gain(result, truth)) < 0.005
    first, last = (votes.counts(np.isin(votes.worker, sides[i])) for i in (0, -1))
    split = last[np.arange(N), first.argmax(axis=1)] < last.max(axis=1)
    assert result.confidence[split].mean() < 0.65 < result.confidence[~split].mean()

    taught = waum.label(votes, known=reviewed(result, truth))
    assert taught.believed == best and gain(taught, truth) > 0.04


def test_auto_treats_blocs_as_label_does():
    votes, truth = crowd([(3, 0.6, 1)], [0.8] * 4, per_task=4)
    with pytest.warns(waum.WaumWarning, match="err together"):
        result = waum.aggregate_auto(votes)
    assert result.blocs == [[0, 1, 2], [3, 4, 5, 6]] and abs(gain(result, truth)) < 0.005
    assert waum.ece(result.proba, truth) < 0.15
    assert result.diagonals[:3].mean() < 0.85  # the model alone takes the bloc to be always right
    assert gain(waum.aggregate_auto(votes, known=reviewed(result, truth)), truth) > 0.04


def test_the_workers_table_waits_for_known_labels():
    votes, truth = crowd([COPIES], [0.92] * 5)
    result = waum.label(votes)
    table = worker_quality(result)
    assert table["bloc"].tolist() == [1] * 3 + [2] * 5 and table["accuracy"].isna().all()
    table = worker_quality(waum.label(votes, known=reviewed(result, truth)))
    assert table["accuracy"][:3].max() < 0.8 < table["accuracy"][3:].min()


def test_features_do_not_side_with_a_bloc_that_is_a_model_of_them():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=400)
    x = 1.5 * np.eye(3)[truth] + rng.normal(size=(400, 3))
    columns = [noisy(rng, *each, 3) for each in [(x.argmax(axis=1), 0.97), (truth, 0.92)] * 3]
    assert gain(waum.label(waum.Votes.from_matrix(np.transpose(columns)), x), truth) > -0.01


def test_unequal_workers_and_repeated_votes_make_no_bloc():
    votes, truth = crowd([], [0.95, 0.9, 0.6, 0.6, 0.5, 0.5], per_task=6)
    result = waum.label(votes)
    assert result.blocs == [] and gain(result, truth) > 0.05
    table = votes.to_frame()
    assert waum.label(waum.Votes.from_frame(pd.concat([table, table]))).blocs == []


@pytest.mark.parametrize("name", ["duck", "face", "web"])
def test_real_crowds_have_no_blocs(shared, name):
    table = pd.read_csv(shared / "votes" / name / "label.csv")
    assert waum.label(waum.Votes.from_frame(table, task="item")).blocs == []


@pytest.mark.parametrize(("size", "n_classes"), [(3, 2), (3, 3), (5, 3)])
@pytest.mark.parametrize("method", [waum.label, waum.aggregate_auto])
def test_teams_on_tasks_sorted_by_class_do_no_worse_than_counting(method, size, n_classes):
    rng = np.random.default_rng(0)
    truth, task = np.sort(rng.integers(n_classes, size=N)), np.repeat(np.arange(N), size)
    worker = task // 100 * size + np.tile(np.arange(size), N)
    table = {"task": task, "worker": worker, "label": noisy(rng, truth[task], 0.85, n_classes)}
    assert gain(method(waum.Votes.from_frame(pd.DataFrame(table))), truth) >= 0
