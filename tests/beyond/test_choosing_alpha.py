from dataclasses import replace

import numpy as np
import pytest

import waum
from waum import choose_alpha
from waum.scoring.alpha import Candidate, draw_folds, held_out_agreements
from waum.train import Recipe, batched

SMALL = Recipe(epochs=30, hidden=(16,), batch_size=32)


def crowd(labels, values):
    votes = waum.Votes.from_matrix(np.column_stack([labels, labels]))
    unused = np.zeros(votes.n_votes)
    return votes, waum.Scores(votes, values, unused, unused, unused, True)


def test_nothing_is_pruned_when_the_lowest_scores_are_a_class():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(-1.5, 0.2, (10, 2)), rng.normal(1, 0.2, (190, 2))]
    votes, scores = crowd(1 * (np.arange(200) >= 10), np.arange(200.0))
    assert choose_alpha(x, votes, scores, recipe=SMALL, per_class=False) == 0


def test_wrong_labels_that_a_network_would_memorise_are_pruned():
    rng = np.random.default_rng(0)
    y, wrong = np.arange(300) % 2, rng.random(300) < 0.25
    x = rng.normal(size=(300, 60)) + 0.4 * (2 * y[:, None] - 1)
    votes, scores = crowd(y ^ wrong, rng.random(300) - wrong)
    assert choose_alpha(x, votes, scores, recipe=SMALL) >= 0.2


def test_auto_prunes_at_the_chosen_alpha_and_needs_the_features():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2))
    votes, scores = crowd(1 * (x[:, 0] > 0) ^ (rng.random(40) < 0.2), rng.random(40))
    by_hand = waum.prune(votes, scores, choose_alpha(x, votes, scores))
    assert np.array_equal(waum.prune(votes, replace(scores, x=x), "auto").kept, by_hand.kept)
    with pytest.raises(waum.WaumError, match="needs the features"):
        waum.prune(votes, scores, "auto")
    with pytest.raises(waum.WaumError, match="39 rows"):
        waum.prune(votes, scores, "auto", x=x[1:])


def test_a_prediction_does_not_depend_on_the_task_s_own_label():
    x, labels = np.eye(30, dtype=np.float32), np.arange(30) % 2  # each task could be memorised
    votes = crowd(labels, None)[0]
    everything = Candidate(np.arange(30), waum.naive_soft(votes), np.arange(30))
    (agreement,) = held_out_agreements(x, [everything], draw_folds(votes, 0), Recipe(), 0, "cpu")
    assert agreement < 0.75


@pytest.fixture
def trained(monkeypatch):
    """The epochs and the seed of each network that cross-validation trains."""
    seen, train_many = [], batched.train_many

    def noting(x, jobs, recipe, **options):
        seen.extend((recipe.epochs, job.seed) for job in jobs)
        return train_many(x, jobs, recipe, **options)

    monkeypatch.setattr(batched, "train_many", noting)
    return seen


def test_auto_uses_the_callers_epochs_and_seed_and_fits_the_confusions_twice(trained):
    easy, fitted = waum.simulate.three_difficulties(n_tasks=200, n_workers=10), []

    def estimator(votes):
        fitted.append(votes.n_tasks)
        return waum.dawid_skene(votes)

    scores = waum.identify(easy.x_train, easy.votes, seed=7, epochs=20, estimator=estimator)
    kept = waum.prune(easy.votes, scores, "auto")
    assert sorted(trained) == [(20, seed) for seed in range(35, 40) for _ in range(6)]
    assert fitted == [200, len(kept.rows)]


def test_a_large_crowd_needs_fewer_folds(trained):
    x = np.random.default_rng(0).normal(size=(5000, 2))
    votes, scores = crowd(1 * (x[:, 0] > 0), np.abs(x[:, 0]))
    choose_alpha(x, votes, scores, epochs=1, aggregate=waum.naive_soft)
    assert len(trained) == 6 * 2
