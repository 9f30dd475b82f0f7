"""`compare_scores`, held against SciPy, scikit-learn and counts by hand."""

import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import entropy, spearmanr
from sklearn.metrics import roc_auc_score

import waum

pytestmark = pytest.mark.filterwarnings("error")


def crowd(n_tasks=150, n_workers=8, seed=0):
    """Features, votes drawn from smooth shares, and those shares."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_tasks, 2))
    theta = softmax(2 * x @ [[1, -1, 0], [0.5, 0.5, -1]], axis=1)
    answers = (rng.random((n_tasks, n_workers, 1)) > theta.cumsum(axis=1)[:, None, :2]).sum(axis=2)
    return x, waum.Votes.from_matrix(answers), theta


def far_from_the_centre(x, votes):
    return np.linalg.norm(x, axis=1)


def run(x, votes, *arguments, score=far_from_the_centre, rivals=(), **options):
    return waum.compare_scores({"mine": score}, x, votes, *arguments, rivals=rivals, **options)


def pairs_that_differ(table):
    def share(labels):
        return np.mean([a != b for a, b in combinations(labels, 2)]) if len(labels) > 1 else np.nan

    return table.groupby("task")["label"].apply(share)


def test_a_score_is_judged_by_exactly_the_votes_that_it_did_not_see():
    x, votes, theta = crowd()
    votes = votes.keep_votes(votes.worker < votes.task % 9)  # from no vote to eight
    votes = replace(votes, known={3: 1})
    truth, seen = theta.argmax(axis=1), []

    def spy(x, votes):
        seen.append(votes)
        return far_from_the_centre(x, votes)

    found = run(x, votes, 3, 2, score=spy, truth=truth)
    assert len(seen) == 2 and not seen[0].to_frame().equals(seen[1].to_frame())
    for n, shown in enumerate(seen):
        assert np.array_equal(shown.votes_per_task, votes.votes_per_task.clip(max=3))
        assert not shown.known
        marked = votes.to_frame().merge(shown.to_frame(), how="left", indicator=True)
        assert (marked["_merge"] == "both").sum() == shown.n_votes
        observed = pairs_that_differ(marked[marked["_merge"] != "both"]).dropna()
        score = far_from_the_centre(x, shown)
        expected = spearmanr(-score[observed.index], observed.round(9)).statistic
        assert found.of("mine")[n] == pytest.approx(expected)
        wrong = (waum.majority_vote(shown).labels != truth)[votes.voted]
        auroc = roc_auc_score(wrong, -score[votes.voted])
        assert found.of("mine", "wrong label AUROC")[n] == pytest.approx(auroc)


def test_a_workers_second_answer_does_not_judge_their_first():
    x, votes, _ = crowd()
    twice = {name: np.tile(getattr(votes, name), 2) for name in ("task", "worker", "label")}
    assert run(x, replace(votes, **twice)).to_frame().equals(run(x, votes).to_frame())


def test_other_judges_are_matched_by_id_and_never_include_a_voter():
    x, everyone, _ = crowd()
    votes = everyone.keep_votes(everyone.worker < 3)
    judges = everyone.in_order(np.random.default_rng(0).permutation(160))
    (draw,) = run(x, votes, 3, 1, judges=judges).draws
    others = everyone.keep_votes(everyone.worker >= 3).to_frame()
    assert np.allclose(draw.disagreement, pairs_that_differ(others))
    with pytest.raises(waum.WaumError, match="other workers' votes"):
        run(x, votes, judges=votes)


def test_precision_by_hand():
    """The judges are split on the first ten of a hundred tasks, and agree on the others."""
    judges = pd.DataFrame([[0, 1]] * 10 + [[0, 0]] * 90, columns=["a", "b"])
    scores = {
        "half": lambda x, votes: np.roll(np.arange(100), 5),
        "blind": lambda x, votes: np.zeros(100),
    }
    votes = waum.Votes.from_labels(np.arange(100) % 2)
    found = waum.compare_scores(scores, None, votes, judges=waum.Votes.from_matrix(judges))
    table = found.to_frame()[["precision at 1%", "precision at 10%", "correlation"]]
    assert list(table.index) == ["half", "blind", "Vote entropy", "Ambiguity"]
    assert table.loc["half"].tolist()[:2] == pytest.approx([1, 0.5])
    assert table.loc["blind"].tolist() == pytest.approx([0.1, 0.1, 0])


@pytest.mark.parametrize(("n_workers", "shown"), [(5, 3), (6, 1), (20, 3)])
def test_the_ceiling_is_about_what_the_true_disagreement_reaches(n_workers, shown):
    x, votes, theta = crowd(3000, n_workers)
    found = run(x, votes, shown, 2, score=lambda x, votes: (theta**2).sum(axis=1))
    assert found.ceiling == pytest.approx(found.of("mine").mean(), abs=0.05)


def test_the_rivals_are_the_librarys_own_scores():
    x, votes, _ = crowd()
    mine = {
        "entropy": lambda x, votes: -entropy(votes.counts(), axis=1),
        "stacked": lambda x, votes, seed, recipe: waum.identify(
            x, votes, True, seed, recipe=recipe
        ),
        "each": lambda x, votes, seed, recipe: waum.identify(x, votes, False, seed, recipe=recipe),
        "aumc": lambda x, votes, seed, recipe: waum.aumc(x, votes, seed, recipe=recipe),
        "chance": lambda x, votes: -pd.Series(waum.ambiguity(votes, x))[::-1],
    }
    found = waum.compare_scores(mine, x, votes, repetitions=2, epochs=30)
    rivals = ["Vote entropy", "Stacked WAUM", "WAUM per worker", "AUMC", "Ambiguity"]
    assert list(found.to_frame().index) == [*mine, *rivals]
    for own, rival in zip(mine, rivals, strict=True):
        assert np.allclose(found.scores[own], found.scores[rival], atol=1e-3), rival


def test_the_interval_on_one_crowd_covers_the_sample_of_tasks():
    """Over new crowds of one kind, about 95% of the intervals hold the mean gain."""
    gains = [
        run(*crowd(seed=seed)[:2], 3, 3, rivals=["Vote entropy"]).gain("mine", "Vote entropy")
        for seed in range(40)
    ]
    mean = np.mean([gain.mean for gain in gains])
    assert sum(gain.low < mean < gain.high for gain in gains) >= 37


def test_on_a_list_of_crowds_the_interval_is_over_the_crowds():
    xs, crowds, _ = zip(*(crowd(100 + 10 * seed, seed=seed) for seed in range(3)), strict=True)
    found = run(xs, crowds, 3, 2, rivals=["Vote entropy"])
    gaps = (found.of("mine") - found.of("Vote entropy")).reshape(3, 2).mean(axis=1)
    gain = found.gain("mine", "Vote entropy")
    assert gain.mean == pytest.approx(gaps.mean())
    assert gain.high - gain.mean == pytest.approx(4.303 * gaps.std(ddof=1) / 3**0.5, rel=1e-3)


def test_true_labels_may_be_given_by_id_for_some_tasks():
    x, votes, theta = crowd()
    votes = replace(votes, classes=np.array(["a", "b", "c"]))
    truth = theta.argmax(axis=1)
    by_id = pd.Series(votes.classes[truth])[::-1]
    assert run(x, votes, truth=by_id).to_frame().equals(run(x, votes, truth=truth).to_frame())
    assert 0.5 < run(x, votes, 1, truth=by_id[:70]).to_frame()["wrong label AUROC"].item() < 1
    assert "wrong label AUROC" not in run(x, votes).to_frame()


def test_bad_input_gets_a_clear_error():
    x, votes, _ = crowd()
    for call, message in [
        (lambda: run(votes, x), "wrong way round"),
        (lambda: run(x, votes, 7), "only 0 tasks"),
        (lambda: run(x, votes, 0), "votes_per_task"),
        (lambda: run(x, [votes, votes]), "x must be a list"),
        (lambda: run(x, votes, rivals=["WAUM"]), "rivals must be"),
        (lambda: run(None, votes, rivals=["AUMC"]), "without features"),
        (lambda: run(x, votes, truth=np.full(150, 3)), "truth must"),
        (lambda: run(x, votes, score=lambda x, votes: x), "'mine' must return"),
        (lambda: run(x, votes, score=lambda x, votes: x[:, 0] * np.nan), "'mine' is NaN"),
        (lambda: run(x, votes).of("theirs"), "no score is called"),
        (lambda: waum.compare_scores({"AUMC": far_from_the_centre}, x, votes), "another name"),
    ]:
        with pytest.raises(waum.WaumError, match=message):
            call()


def test_a_tasks_margins_average_to_its_waum():
    x, votes, _ = crowd()
    votes = votes.keep_votes(votes.task > 0)
    scores = waum.identify(x, votes, epochs=20, keep_margins=True)
    margins = scores.task_margins()
    assert margins.shape == (20, 150) and np.isnan(margins[:, 0]).all()
    assert np.allclose(margins.mean(axis=0)[1:], scores.waum[1:], atol=1e-6)
    own = votes.task == 7
    assert np.allclose(margins[:, 7], np.average(scores.margins[:, own], 1, scores.trust[own]))
    with pytest.raises(waum.WaumError, match="keep_margins=True"):
        replace(scores, margins=None).task_margins()


def test_the_examples_of_the_manual_run():
    page = (Path(__file__).parents[2] / "docs" / "ambiguity.md").read_text("utf-8")
    x, votes, _ = crowd()
    names = {"waum": waum, "x": x, "votes": votes}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["chance"][~names["kept"].kept].mean() > names["chance"].mean()
    assert names["found"].to_frame().at["mine", "correlation"] > 0.4
