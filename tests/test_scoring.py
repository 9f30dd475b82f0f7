import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.cluster import KMeans
from torch import nn

import waum
from waum import algorithm
from waum.algorithm import trust, weighted_aum
from waum.scoring import learning
from waum.scoring.identify import identify_many
from waum.scoring.margins import label_margins
from waum.scoring.scores import score
from waum.train import Job, Recipe, train_one
from waum.train.plain import perceptron

pytestmark = pytest.mark.filterwarnings("ignore::waum.WaumWarning")


@pytest.fixture(autouse=True)
def epochs_as_asked(monkeypatch):
    """These tests follow the first few epochs, in which a network learns little."""
    monkeypatch.setattr(learning, "FEWEST_TASKS", np.inf)


@pytest.fixture(scope="module")
def crowd(three_circles):
    return waum.simulate.thin(three_circles, at_most=3)


@pytest.fixture(scope="module")
def scores(crowd):
    return waum.identify(crowd.x_train, crowd.votes, stacked=False, epochs=6)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("second", [0.2, 0, -0.1]), ("other", [0.2, -0.2, -0.3]), (2, [0.3, 0.1, 0])],
)
def test_margins_by_hand(kind, expected):
    (found,) = label_margins(torch.tensor([[0.5, 0.3, 0.2]]), torch.arange(3)[None], kind)
    assert found.tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", ["second", "other"])
def test_two_classes_that_tie_for_first_have_no_margin(kind):
    (found,) = label_margins(torch.tensor([[0.4, 0.2, 0.4]]), torch.arange(3)[None], kind)
    assert found.tolist() == pytest.approx([0, -0.2, 0], abs=1e-6)


def test_example_2():
    pi = np.array(
        [[[1, 0, 0], [0.5, 0.5, 0], [0.5, 0.5, 0]], [[0, 0.5, 0.5], [0.5, 0.5, 0], [0, 0, 1]]]
    )
    votes = waum.Votes.from_matrix([[0, 1]], classes=range(3))
    aum, softmax = np.array([0.8, 0.4]), np.array([[0.5, 0.5, 0]])
    found = score(votes, aum, softmax, True, pi.diagonal(axis1=1, axis2=2), trust)
    assert found.trust == pytest.approx([0.75, 0.25])
    assert found.waum == pytest.approx([(3 * 0.8 + 0.4) / 4])
    assert trust(pi[0].diagonal(), np.array([0, 0, 1])) == 0


def test_example_3():
    """The printed (1/2, 1/2) needs the third matrix's classes exchanged."""
    pi = np.array([[[0.25, 0.75], [0.4, 0.6]], [[0.25, 0.75], [0, 1]], [[0.5, 0.5], [0, 1]]])
    votes = waum.Votes.from_matrix([[1, 1, 1], [1, 1, 2]])
    as_printed = waum.weighted_dawid_skene(votes, estimator=lambda _: pi).proba
    np.testing.assert_allclose(as_printed, [[1, 0], [1 / 3, 2 / 3]])
    pi[2] = pi[2, ::-1, ::-1]
    assert waum.weighted_dawid_skene(votes, estimator=lambda _: pi).proba[1] == pytest.approx(
        [0.5, 0.5]
    )


def test_the_authors_waum_on_labelme(shared):
    aums, trusts = (
        json.loads((shared / "reference" / f"labelme_{name}_per_worker.json").read_text())
        for name in ("aum", "score")
    )
    rows = [(int(task), int(worker), 0) for task in aums for worker in aums[task]]
    votes = waum.Votes.from_frame(pd.DataFrame(rows, columns=["task", "worker", "label"]))
    pairs = list(votes.to_frame()[["task", "worker"]].astype(str).itertuples(index=False))
    ours = weighted_aum(votes, *(np.array([d[t][w] for t, w in pairs]) for d in (aums, trusts)))
    theirs = pd.read_csv(shared / "reference" / "labelme_waum.csv", index_col="index")["waum"]
    np.testing.assert_allclose(ours, theirs[votes.task_ids], atol=1e-6)


def test_algorithm_1_against_a_vote_by_vote_version(crowd, scores):
    votes, pi = crowd.votes, waum.dawid_skene(crowd.votes).confusions
    weighted, total = np.zeros(votes.n_tasks), np.zeros(votes.n_tasks)
    for j in range(votes.n_workers):
        tasks, labels, seen = votes.task[votes.worker == j], votes.label[votes.worker == j], []
        job = Job(tasks, np.eye(3)[labels])
        train_one(
            crowd.x_train, job, Recipe(epochs=6), watch=lambda _, p, to=seen: to.append(p.numpy())
        )
        for n, (i, k) in enumerate(zip(tasks, labels, strict=True)):
            aum = np.mean([p[n, k] - sorted(p[n])[-2] for p in seen])
            s = np.diag(pi[j]) @ seen[-1][n]
            weighted[i] += s * aum
            total[i] += s
    np.testing.assert_allclose(scores.waum, weighted / total, atol=1e-3)


@pytest.mark.parametrize("share_forward", [False, True])
def test_stacking_is_one_worker_who_cast_every_vote(crowd, share_forward):
    """With the whole set in one batch, sharing the forward pass takes the very same steps."""
    votes, options = crowd.votes, {"epochs": 9, "batch_size": 10_000}
    stacked = waum.identify(
        crowd.x_train, votes, stacked=True, share_forward=share_forward, **options
    )
    alone = waum.identify(
        crowd.x_train[votes.task], waum.Votes.from_matrix(votes.label[:, None]), False, **options
    )
    np.testing.assert_allclose(stacked.aum, alone.aum, atol=1e-5)
    np.testing.assert_allclose(stacked.softmax[votes.task], alone.softmax, atol=1e-5)


@pytest.mark.parametrize("stacked", [False, True])
def test_seeds(crowd, stacked):
    options = {"stacked": stacked, "epochs": 3}
    first, second = identify_many([crowd.x_train] * 2, [crowd.votes] * 2, [0, 1], **options)
    again, once_more = (
        waum.identify(crowd.x_train, crowd.votes, seed=1, **options) for _ in range(2)
    )
    np.testing.assert_array_equal(again.waum, once_more.waum)
    np.testing.assert_allclose(again.waum, second.waum, atol=1e-4)
    assert abs(first.waum - second.waum).max() > 1e-3


def test_row_order_and_workers_names_change_nothing(crowd, scores):
    frame = crowd.votes.to_frame().sample(frac=1, random_state=0)
    renamed = waum.Votes.from_frame(
        frame.assign(worker=frame["worker"].map({0: "z", 1: "a", 2: "m"}))
    )
    np.testing.assert_allclose(
        waum.identify(crowd.x_train, renamed, False, epochs=6).waum, scores.waum, atol=1e-5
    )


def pleiss_margin(softmax, labels):
    rows = np.arange(len(labels))
    voted = softmax[rows, labels]
    softmax[rows, labels] = -np.inf  # in place, as it is often written
    return voted - softmax.max(axis=1)


@pytest.mark.parametrize("stacked", [False, True])
@pytest.mark.parametrize(
    ("function", "name"), [(algorithm.margin, "second"), (pleiss_margin, "other")]
)
def test_a_margin_as_a_function_gives_the_scores_of_its_name(crowd, stacked, function, name):
    given, named = (
        waum.identify(crowd.x_train, crowd.votes, stacked, epochs=3, **options)
        for options in ({"margin": function, "trust": algorithm.trust}, {"margin": name})
    )
    np.testing.assert_array_equal(given.waum, named.waum)


@pytest.mark.parametrize("stacked", [False, True])
def test_a_trust_of_ones_own_weighs_the_votes_and_outlasts_reweighting(crowd, stacked):
    votes, other = crowd.votes, waum.dirichlet_dawid_skene(crowd.votes, prior=50)
    scores = waum.identify(
        crowd.x_train, votes, stacked, epochs=3, trust=lambda diagonal, _: diagonal.min()
    )
    for found, fit in [(scores, waum.dawid_skene(votes)), (scores.reweighted(other), other)]:
        weights = fit.diagonals.min(axis=1)[votes.worker]
        expected = np.bincount(votes.task, weights * scores.aum) / np.bincount(votes.task, weights)
        np.testing.assert_allclose(found.waum, expected)


@pytest.mark.parametrize("record", ["epoch", "batch"])
@pytest.mark.parametrize("stacked", [False, True])
def test_in_float64_both_trainers_give_the_same_scores_to_twelve_digits(crowd, stacked, record):
    """One rounding to float32, anywhere on the way, would show at the eighth."""
    options = {"recipe": Recipe(epochs=6, dtype="float64"), "record": record, "keep_margins": True}
    network = perceptron(Job([0], [[1, 0, 0]]), 2, (30, 20, 20)).double()
    batched = waum.identify(crowd.x_train, crowd.votes, stacked, **options)
    plain = waum.identify(crowd.x_train, crowd.votes, stacked, model=network, **options)
    for name in ("waum", "trust", "softmax", "margins"):
        values = getattr(batched, name)
        np.testing.assert_allclose(values, getattr(plain, name), rtol=0, atol=1e-12)
        assert (values != values.astype(np.float32)).mean() > 0.5


def test_even_workers_with_many_votes_are_stacked(two_circles):
    x, votes = two_circles.x_train, two_circles.votes
    assert waum.identify(x, votes, epochs=9).stacked
    assert waum.identify(x, votes, stacked=None, epochs=9).stacked
    assert not waum.identify(x, votes, stacked=False, epochs=9).stacked


@pytest.mark.parametrize("stacked", [False, True])
def test_crowds_with_other_classes_are_scored_together_and_fitted_once(crowd, two_circles, stacked):
    crowds, fitted = [crowd, two_circles, crowd], []

    def estimator(votes):
        fitted.append(votes)
        return waum.dawid_skene(votes)

    xs, votes = [each.x_train for each in crowds], [each.votes for each in crowds]
    together = identify_many(xs, votes, range(3), stacked=stacked, epochs=3, estimator=estimator)
    assert fitted == votes[:2]
    for seed, scores in enumerate(together):
        (alone,) = identify_many([xs[seed]], [votes[seed]], [seed], stacked=stacked, epochs=3)
        np.testing.assert_allclose(scores.waum, alone.waum, atol=1e-4)


def test_any_model_on_pictures():
    crowd = waum.simulate.colours(n_tasks=200, n_workers=2, n_spammers=0)
    shares = []
    scores = waum.identify(
        crowd.x_train,
        crowd.votes,
        model=lambda: nn.Sequential(nn.Flatten(), nn.Linear(192, 8)),
        epochs=6,
        lr=0.02,
        keep_margins=True,
        progress=shares.append,
    )
    assert stats.spearmanr(scores.waum, crowd.difficulty, alternative="less").pvalue < 0.01
    np.testing.assert_allclose(scores.margins.mean(axis=0), scores.aum, atol=1e-6)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_features_in_any_unit_are_standardised(crowd, unit):
    expected = waum.identify(crowd.x_train, crowd.votes, epochs=3, standardise=True)
    found = waum.identify((crowd.x_train + 3) * unit, crowd.votes, epochs=3)
    np.testing.assert_allclose(found.waum, expected.waum, atol=1e-2)


@given(st.floats(0, 1))
def test_pruning_keeps_the_tasks_from_the_quantile_up(crowd, scores, alpha):
    kept = waum.prune(
        crowd.votes,
        scores,
        alpha,
        per_class=False,
        estimator=lambda v: waum.dawid_skene(v, max_iter=2, tol=0),
    )
    np.testing.assert_array_equal(
        kept.rows, np.flatnonzero(scores.waum >= np.quantile(scores.waum, alpha))
    )
    np.testing.assert_allclose(kept.proba.sum(axis=1), 1)
    assert kept.proba.shape[1] == 3


def test_confusions_are_fitted_again_on_the_kept_tasks(crowd, scores):
    kept = waum.prune(crowd.votes, scores, 0.3)
    frame = crowd.votes.to_frame()
    expected = waum.weighted_dawid_skene(
        waum.Votes.from_frame(frame[frame["task"].isin(kept.task_ids)])
    )
    np.testing.assert_allclose(kept.proba, expected.proba)
    np.testing.assert_allclose(
        waum.prune(crowd.votes, scores, 0).proba, waum.weighted_dawid_skene(crowd.votes).proba
    )


def test_no_trust_no_weight_and_no_vote_have_defined_results():
    votes = waum.Votes.from_matrix([[0, 1, -1], [-1, -1, -1], [1, 1, -1]])
    never_right = np.tile([[0.0, 1], [1, 0]], (3, 1, 1))
    scores = waum.identify([0, 1, 2], votes, epochs=2, estimator=lambda _: never_right)
    assert scores.waum == pytest.approx([scores.aum[:2].mean(), -1, scores.aum[2:].mean()])
    kept = waum.prune(votes, scores, 0)
    assert kept.rows.tolist() == [0, 2] and kept.proba.tolist() == [[0.5, 0.5], [0, 1]]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.ones((2, 2)), {}, "2 rows but the votes have 3 tasks"),
        ([[0, 1], [1, np.nan], [0, 0]], {}, "row 1, column 1"),
        ([[0], [1e300], [0]], {}, "row 1, column 0"),
        (["a", "b", "c"], {}, "array of numbers"),
        (np.eye(3), {"margin": 2}, "margin must be"),
        (np.eye(3), {"margin": lambda softmax, labels: softmax}, "a number per row"),
        (np.eye(3), {"margin": lambda softmax, labels: labels * np.nan, "epochs": 1}, "NaN"),
        (np.eye(3), {"trust": "diagonal"}, "trust must be a function"),
        (np.eye(3), {"trust": lambda diagonal, softmax: softmax, "epochs": 1}, "each row"),
        (np.eye(3), {"trust": lambda diagonal, softmax: -1, "epochs": 1}, "not negative"),
        (np.eye(3), {"record": "never"}, "record must be"),
        (np.eye(3), {"estimator": waum.majority_vote}, "no confusions"),
        (np.eye(3), {"model": nn.Linear(3, 5)}, "must give 2 logits"),
        (np.eye(3), {"model": nn.Linear(4, 2)}, "cannot take features"),
        (np.eye(3), {"device": "abacus"}, "cannot be used"),
        (np.eye(3), {"lr": 1e12}, "diverged"),
    ],
)
def test_bad_input_to_identify(x, options, message):
    with pytest.raises(waum.WaumError, match=message):
        waum.identify(x, waum.Votes.from_matrix([[0, 1], [1, 1], [0, 0]]), **options)


@pytest.mark.parametrize("alpha", [-0.1, 1.5, float("nan"), "a lot", None])
def test_bad_alpha(crowd, scores, alpha):
    with pytest.raises(waum.WaumError, match="alpha"):
        waum.prune(crowd.votes, scores, alpha)


def test_scores_of_another_crowd_are_refused(two_circles, scores):
    with pytest.raises(waum.WaumError, match="other tasks"):
        waum.prune(two_circles.votes, scores)


@given(st.integers(2, 6), st.integers(0, 100))
def test_spam_score_is_the_talks_sum_over_pairs(k, seed):
    pi = np.random.default_rng(seed).dirichlet(np.ones(k), k)
    pairs = sum(((a - b) ** 2).sum() for a, b in combinations(pi, 2))
    assert waum.spam_score(pi) == pytest.approx(pairs / (k * (k - 1)))


def test_the_split_is_that_of_k_means():
    values = np.random.default_rng(0).beta(0.5, 0.8, 40)
    groups = KMeans(2, n_init=30, random_state=0).fit_predict(values[:, None])
    np.testing.assert_array_equal(waum.spammers(values), groups == groups[values.argmin()])
    assert not waum.spammers([0.3, 0.3]).any()


@pytest.mark.parametrize("margin", ["second", "other", 2])
def test_networks_with_three_and_four_classes_share_a_stack(margin):
    rng = np.random.default_rng(0)
    xs = [rng.normal(size=(80, 2)) for _ in range(2)]
    crowds = [waum.Votes.from_matrix(rng.integers(k, size=(80, 2))) for k in (3, 4)]
    options = {"recipe": waum.train.Recipe(epochs=6, dtype="float64"), "margin": margin}
    together = identify_many(xs, crowds, [0, 1], **options)
    for n, scores in enumerate(together):
        (alone,) = identify_many([xs[n]], [crowds[n]], [n], **options)
        np.testing.assert_allclose(scores.waum, alone.waum, atol=1e-12)
        np.testing.assert_allclose(scores.softmax, alone.softmax, atol=1e-12)
