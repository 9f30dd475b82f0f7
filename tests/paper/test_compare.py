"""waum.compare, and the protocol under it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.linear_model import LogisticRegression

import waum
from waum.evaluation import experiment, fit_linear, gain, paper_recipe, score_crowds, train_and_test
from waum.train import Recipe

QUICK = {"repetitions": 2, "epochs": 15}


@pytest.fixture(scope="module")
def moons():
    return waum.simulate.two_moons()


def test_the_papers_rows_are_those_of_section_4(three_circles):
    ours = waum.compare({"mine": lambda x, votes: waum.dawid_skene(votes)}, three_circles, **QUICK)
    _, section_4 = experiment(three_circles, range(2), paper_recipe(15), alphas=[0.1])
    frame = ours.to_frame()
    assert list(frame.index.drop("WAUM α=0.1 (stacked)")) == ["mine", *section_4.labels]
    for method in section_4.labels:
        assert ours.of(method) == pytest.approx(section_4.of(method))
    assert ours.gain("mine", "DS") == pytest.approx((0, 0, 0))
    assert frame.at["mine", "gain over WDS"] == pytest.approx(
        frame.at["mine", "test accuracy"] - frame.at["WDS", "test accuracy"]
    )
    assert ours.gains("mine").at["WDS", "gain low"] == frame.at["mine", "gain low"]


def test_only_the_users_own_method_may_warn(recwarn):
    crowd = waum.simulate.three_circles(105)  # Dawid–Skene overturns its unanimous tasks
    waum.compare({}, crowd, **QUICK)
    assert not recwarn.list
    with pytest.warns(waum.WaumWarning, match="doubtful"):
        waum.compare({"mine": lambda x, votes: waum.dawid_skene(votes)}, crowd, **QUICK)


def test_each_kind_of_answer_gives_the_labels_that_it_stands_for(moons):
    scores = np.arange(moons.votes.n_tasks, dtype=float)
    mask = scores >= np.quantile(scores, 0.2)
    shares = pd.DataFrame(waum.naive_soft(moons.votes).proba, moons.votes.task_ids)
    table = waum.compare(
        {
            "scores": lambda x, votes: scores,
            "mask": lambda x, votes: mask,
            "subset": lambda x, votes: waum.weighted_dawid_skene(votes.keep_tasks(mask)),
            "array": lambda x, votes: shares.to_numpy(),
            "frame": lambda x, votes: shares.iloc[::-1, ::-1],
            "seeded": lambda x, votes, seed: waum.prune(votes, np.roll(scores, 50 * seed)),
        },
        moons,
        alpha=0.2,
        **QUICK,
    )
    first = {name: results[0] for name, results in table.labels.items()}
    for name in ("scores", "mask", "subset"):
        assert np.array_equal(first[name].rows, np.flatnonzero(mask))
        assert np.allclose(first[name].proba, first["scores"].proba)
    for name in ("array", "frame"):
        assert np.allclose(first[name].proba, first["Naive soft"].proba)
    assert not np.array_equal(*(result.rows for result in table.labels["seeded"]))


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"mine": lambda x, votes: votes.votes_per_task}, "could be labels or scores"),
        ({"mine": lambda x, votes: votes.counts()}, "sum to 1"),
        ({"mine": lambda x, votes: None}, "'mine': it returned NoneType"),
        ({"mine": lambda x, votes: np.zeros(3)}, "350 tasks"),
        ({"MV": lambda x, votes: waum.naive_soft(votes)}, "another name"),
        ([waum.naive_soft], "the methods come first"),
    ],
)
def test_a_bad_method_is_named(moons, methods, message):
    with pytest.raises(waum.WaumError, match=message):
        waum.compare(methods, moons, **QUICK)


def test_labels_of_a_subset_meet_their_own_features(three_circles):
    """By position they would meet other tasks' features, and the accuracy would be about 1/3."""
    mask = np.arange(three_circles.votes.n_tasks) % 5 > 0
    subset = waum.weighted_dawid_skene(three_circles.votes.keep_tasks(mask))
    labels = {"subset": [subset], "pruned": [replace(subset, kept=mask)]}
    table = train_and_test(three_circles, labels, [0], Recipe(epochs=60))
    assert table.of("subset") == table.of("pruned") > 0.6
    assert table.of("subset", "train accuracy") == waum.accuracy(
        subset.proba, three_circles.y_train[mask]
    )


def test_draws_in_one_batch_equal_draws_one_by_one(three_circles):
    crowds = [waum.simulate.thin(three_circles, 2), waum.simulate.three_circles(seed=1)]
    seeds, recipe = [3, 4], paper_recipe(15)
    scores = score_crowds(crowds, seeds, recipe, stacked=False)
    labels = [waum.naive_soft(crowd.votes) for crowd in crowds]
    together = train_and_test(crowds, {"soft": labels}, seeds, recipe)
    for n, crowd in enumerate(crowds):
        alone = waum.identify(crowd.x_train, crowd.votes, False, seeds[n], recipe=recipe)
        np.testing.assert_allclose(scores[n].waum, alone.waum, atol=1e-9)
        single = train_and_test(crowd, {"soft": [labels[n]]}, [seeds[n]], recipe)
        assert together.of("soft", "ECE")[n] == pytest.approx(single.of("soft", "ECE")[0])


@pytest.mark.parametrize("classifier", ["network", "linear"])
def test_a_simulator_draws_a_crowd_per_repetition(classifier):
    seen = []

    def simulator(seed):
        seen.append(seed)
        return waum.simulate.two_circles(seed)

    table = waum.compare({}, simulator, 3, seed=7, epochs=15, classifier=classifier)
    assert seen == [7, 8, 9]
    for crowd, labels in zip(table.crowds, table.labels["True labels"], strict=True):
        assert np.array_equal(labels.labels, crowd.y_train)
    interval = ttest_rel(table.of("MV"), table.of("DS")).confidence_interval()
    assert table.gain("MV", "DS")[1:] == pytest.approx(interval)


def test_several_alphas_and_the_stacked_row(moons):
    few = waum.simulate.thin(moons, 2)
    methods = {
        "mine": lambda x, votes: np.arange(350.0),
        "soft": lambda x, votes: waum.naive_soft(votes),
    }
    table = waum.compare(methods, few, alpha=[0.1, 0.2], **QUICK)
    kept = {name: len(results[0].rows) for name, results in table.labels.items()}
    for name in ("mine α={}", "Random pruning α={}"):
        assert [kept[name.format(0.1)], kept[name.format(0.2)]] == [315, 280]
    for name in ("WAUM α={}", "WAUM α={} (stacked)"):  # tasks that tie at the cut are kept
        assert kept[name.format(0.1)] > kept[name.format(0.2)] >= 280
    assert kept["soft"] == 350


def test_the_latex_has_the_papers_rounding(moons):
    table = waum.compare({"50% of x_1": lambda x, votes: waum.naive_soft(votes)}, moons, **QUICK)
    right, ece = table.of("MV"), table.of("MV", "ECE")
    cells = [
        rf"{each.mean():.3f} \ensuremath{{\pm}} {each.std(ddof=1):.3f}" for each in (right, ece)
    ]
    latex = table.to_latex(label="tab:mine")
    assert f"MV & 0.917 & {cells[0]} & {cells[1]} & {table.gain('MV', 'WDS')}" in latex
    assert r"50\% of x\_1" in latex and r"\label{tab:mine}" in latex


def test_the_network_takes_texts(moons, monkeypatch):
    def as_text(x):
        return np.array([f"{a} {b}" for a, b in x], dtype=object)

    monkeypatch.setattr("waum.evaluation.linear.text_vectors", lambda x, **_: np.loadtxt(x))
    texts = replace(moons, x_train=as_text(moons.x_train), x_test=as_text(moons.x_test))
    tables = [waum.compare({}, crowd, classifier="network", **QUICK) for crowd in (texts, moons)]
    assert tables[0].of("MV") == pytest.approx(tables[1].of("MV"), abs=0.01)


def test_a_real_crowd_gets_the_linear_classifier_chosen_without_test_labels(moons):
    crowd = replace(moons, simulated=False)
    mine = {"mine": lambda x, votes: waum.naive_soft(votes)}
    table = waum.compare(mine, crowd, **QUICK)
    assert table.crowd.votes.n_tasks == 350 and not table.networks
    assert table.to_frame().at["mine", "test accuracy"] > 0.8
    flipped = waum.compare(mine, replace(crowd, y_test=1 - crowd.y_test), **QUICK)
    assert np.array_equal(flipped.runs["C"], table.runs["C"])
    assert np.allclose(flipped.runs["test accuracy"], 1 - table.runs["test accuracy"])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_fit_linear_is_scikit_learns_balanced_logistic_regression(n_classes):
    rng = np.random.default_rng(0)
    x = rng.normal(1, 1, (200, 5))
    y = (x[:, :n_classes] + rng.normal(size=(200, n_classes)) + np.arange(n_classes) / 2).argmax(1)
    model = fit_linear(x, np.eye(n_classes)[y], strength=0.1)
    # For two classes scikit-learn keeps one vector, the difference of our two.
    peer = LogisticRegression(C=0.2 if n_classes == 2 else 0.1, class_weight="balanced", tol=1e-8)
    expected = peer.fit(x, y).predict_proba(x)
    assert model.predict(x) == pytest.approx(expected, abs=1e-3)


def test_fit_linear_never_predicts_a_class_without_a_label():
    x = np.random.default_rng(0).normal(size=(20, 2))
    model = fit_linear(x, np.eye(3)[np.where(x[:, 0] > 0, 2, 0)], 1.0)
    assert set(model.predict(x).argmax(axis=1)) == {0, 2}


def test_one_test_task_is_not_a_significant_loss():
    """Ten seeds that all differ on the same task tell no more than one seed does."""
    a, b = np.ones((2, 10, 1188))
    a[:, 0] = 0
    gap = gain(a, b)
    assert (gap.low, gap.high) == pytest.approx(ttest_rel(a[0], b[0]).confidence_interval())
    assert gap.verdict() == "undecided"
