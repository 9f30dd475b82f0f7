import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from scipy import stats

import waum
from companion import replay
from companion.plots import means_figure
from waum.evaluation import Difference


def test_draws_are_shown_as_their_mean_and_its_student_interval():
    values = [1.0, 2.0, 6.0, 10.0, 10.5, 12.0]
    table = pd.DataFrame({"WDS": values}, pd.Index([10, 10, 10, 3, 3, 3], name="votes"))
    figure = means_figure({"a crowd": table}, 3, "accuracy")
    plt.close(figure)
    (ax,) = figure.axes
    means, _, (bars,) = ax.containers[0]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["10", "3"]
    assert list(means.get_ydata()) == pytest.approx([3, 32.5 / 3])
    for bar, draws in zip(bars.get_segments(), [values[:3], values[3:]], strict=True):
        assert bar[:, 1] == pytest.approx(stats.ttest_1samp(draws, 0).confidence_interval())


def test_a_written_interval_shows_whether_it_holds_zero():
    assert Difference(0.0123, -0.0001, 0.025).in_points() == "+1.2 [-0.0, +2.5]"
    assert Difference(-0.006, -0.011, -0.0001).in_points() == "-0.6 [-1.1, -0.0]"
    assert str(Difference(-0.0001, -0.02, 0.02)) == "+0.000 [-0.020, +0.020]"
    assert str(Difference(0, -1e-17, 1e-17)) == "+0.000 [+0.000, +0.000]"


def test_the_long_tail_has_the_shares_asked_for_and_equally_easy_classes():
    crowd = waum.simulate.long_tail(n_tasks=7003, n_classes=3, imbalance=4)
    assert np.bincount(crowd.y_train).tolist() == [4001, 2001, 1001]
    assert np.bincount(crowd.y_test).tolist() == [50] * 3
    truth = crowd.y_train[crowd.votes.task]
    accuracy = np.bincount(truth, crowd.votes.label == truth) / np.bincount(truth)
    assert np.ptp(accuracy) < 0.03
    with pytest.raises(waum.WaumError, match="imbalance"):
        waum.simulate.long_tail(imbalance=0.5)


def test_a_share_of_the_long_tail_can_have_one_vote():
    votes = waum.simulate.long_tail(n_tasks=4000, single=0.8).votes
    assert np.bincount(votes.votes_per_task) / 4000 == pytest.approx([0, 0.8, 0, 0.2], abs=0.02)


def test_a_replay_spends_its_budget_on_real_votes_of_the_first_tasks():
    answers = np.random.default_rng(0).integers(3, size=(10, 5))
    in_order = replay.buy_votes(waum.Votes.from_matrix(answers), 0.52, lambda _: np.arange(10))
    assert in_order.votes_per_task.tolist() == [5, 5] + [2] * 8
    assert np.array_equal(in_order.label, answers[in_order.task, in_order.worker])
