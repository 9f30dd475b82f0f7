import numpy as np
import pytest
from scipy import stats

import waum
from companion import beyond
from companion.plots.beyond import line_colours
from companion.plots.style import METHOD_COLOURS
from waum.evaluation import linear as real
from waum.evaluation.protocol import compare
from waum.simulate import long_tail
from waum.train import Recipe

SHORT = Recipe(epochs=6)


@pytest.fixture(scope="module")
def crowds():
    return [long_tail(s, n_tasks=n, n_classes=3, imbalance=3) for s, n in [(0, 90), (1, 140)]]


def test_scoring_crowds_together_is_scoring_each_alone(crowds):
    together = beyond.stacked_scores(crowds, [3, 4], SHORT)
    for crowd, seed, scores in zip(crowds, [3, 4], together, strict=True):
        alone = waum.identify(crowd.x_train, crowd.votes, True, seed, recipe=SHORT)
        assert scores.waum == pytest.approx(alone.waum, abs=1e-5)


def test_testing_crowds_together_is_the_paper_s_protocol_on_each(crowds):
    labels = [{"soft": waum.naive_soft(c.votes), "MV": waum.majority_vote(c.votes)} for c in crowds]
    recipe = Recipe(epochs=30, hidden=(8,))
    right = beyond.tested(crowds, labels, [3, 4], recipe)
    for n, (crowd, own) in enumerate(zip(crowds, labels, strict=True)):
        alone = compare(crowd, {m: [result] for m, result in own.items()}, [3 + n], recipe)
        found = beyond.recovered([crowd], [own])
        for method in own:
            assert right[method][n].mean() == pytest.approx(alone.of(method)[0], abs=0.01)
            assert found[method].mean() == pytest.approx(alone.of(method, "train accuracy")[0])


def test_the_interval_covers_the_sample_of_tasks_when_they_repeat():
    a, b = (np.tile(row, (4, 1)) for row in np.random.default_rng(0).random((2, 50)))
    expected = stats.ttest_rel(a[0], b[0]).confidence_interval()
    assert beyond.gain(a, b, same_tasks=True)[1:] == pytest.approx(expected)
    assert beyond.gain(a.T, b.T)[1:] == pytest.approx(expected)


def test_the_long_tail_has_the_shares_asked_for_and_equally_easy_classes():
    crowd = long_tail(n_tasks=7003, n_classes=3, imbalance=4)
    assert np.bincount(crowd.y_train).tolist() == [4001, 2001, 1001]
    assert np.bincount(crowd.y_test).tolist() == [50] * 3
    truth = crowd.y_train[crowd.votes.task]
    accuracy = np.bincount(truth, crowd.votes.label == truth) / np.bincount(truth)
    assert np.ptp(accuracy) < 0.03
    with pytest.raises(waum.WaumError, match="imbalance"):
        long_tail(imbalance=0.5)


def test_the_linear_judge_is_the_one_of_the_real_crowds():
    crowd = real.unit_length(real.hold_out(long_tail(n_tasks=200, n_classes=4), every=4))
    soft = waum.naive_soft(crowd.votes)
    labels = [{"MV": waum.majority_vote(crowd.votes, s), "soft": soft} for s in range(3)]
    runs = real.grid(crowd, {(m, 0.0): [own[m] for own in labels] for m in labels[0]})
    right = beyond.tested_linear(crowd, labels)
    for method, own in real.chosen(runs).groupby("method"):
        assert right[method].mean(axis=1) == pytest.approx(own["test accuracy"].to_numpy())


def test_a_method_keeps_its_colour_and_lends_it_to_no_other_line():
    names = ["AUM", "GLAD", "entropy", "WAUM stacked, one cut", "CROWDLAB"]
    colours = line_colours(names)
    assert colours[1::2] == [METHOD_COLOURS["GLAD"], METHOD_COLOURS["WAUM stacked"]]
    assert len(set(colours[::2]) - set(METHOD_COLOURS.values())) == 3
