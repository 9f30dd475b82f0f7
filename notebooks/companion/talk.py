"""The talk's experiment: a logistic regression on the pixels, with and without the spammers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.aggregate.counting import naive_soft
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Floats
from waum.crowd import Crowd
from waum.evaluation import Labels, paper_recipe, train_and_test
from waum.scoring.spam import spam_score, spammers
from waum.simulate.talk import colour_crowd, colour_tasks
from waum.train import Job

CROWDS = {100: 88, 25: 17}  # workers, and the spammers among them


def spammer_experiment(
    seeds: Sequence[int], epochs: int, rates: Sequence[float], size: int = 64
) -> pd.DataFrame:
    """A row for each learning rate, crowd of `CROWDS`, choice of votes and seed.

    Each seed draws new pictures and new workers. "flagged wrongly" counts the workers whom the
    split of the spam scores puts on the wrong side.
    """
    draws, runner_up, wrongly = [], [], []
    labels: Labels = {}
    for seed in seeds:
        tasks, mistakes = colour_tasks(seed, size=size), 0
        for n_workers, n_spammers in CROWDS.items():
            crowd = colour_crowd(tasks, seed, n_workers=n_workers, n_spammers=n_spammers)
            votes = crowd.votes
            flagged = spammers(spam_score(np.asarray(dawid_skene(votes).confusions)))
            mistakes += int((flagged == crowd.good_workers).sum())
            choices = {"with": votes, "without": votes.keep_votes(~flagged[votes.worker])}
            for side, used in choices.items():
                name = f"{n_workers} workers, {side} spammers"
                labels.setdefault(name, []).append(naive_soft(used))
        draws.append(in_training_span(crowd))
        runner_up.append(tasks.runner_up[len(crowd.x_train) :])
        wrongly.append(mistakes)

    runs = []
    for rate in rates:
        recipe = paper_recipe(epochs, lr=rate, hidden=())
        trained = train_and_test(draws, labels, seeds, recipe, dict.fromkeys(labels, FromZero))
        for name, networks in trained.networks.items():
            for n, crowd in enumerate(draws):
                proba = networks[[n]].predict(crowd.x_test)[0]
                about = {"method": name, "rate": rate, "flagged wrongly": wrongly[n]}
                about["train accuracy"] = trained.of(name, "train accuracy")[n]
                runs.append(about | ranking_accuracies(proba, crowd.y_test, runner_up[n]))
    return pd.DataFrame(runs)


def ranking_accuracies(
    proba: Floats, colour: NDArray[np.integer], runner_up: NDArray[np.integer]
) -> dict[str, float]:
    """How often the truth comes first, or among the first two, and the runner-up comes second."""
    first, second = np.argsort(-proba, axis=1, kind="stable")[:, :2].T
    return {
        "top-1": float(np.mean(first == colour)),
        "top-2": float(np.mean((first == colour) | (second == colour))),
        "second best": float(np.mean(second == runner_up)),
    }


def in_training_span(crowd: Crowd) -> Crowd:
    """The pictures in an orthonormal basis of the training ones: 350 numbers in place of 12,288.

    A linear model that starts at zero never leaves that span, so SGD learns the same model there.
    """
    train, test = (x.reshape(len(x), -1).astype(float) for x in (crowd.x_train, crowd.x_test))
    squares, directions = np.linalg.eigh(train @ train.T)
    spanned = squares > 1e-10 * squares[-1]
    lengths = np.sqrt(np.where(spanned, squares, np.inf))
    return replace(
        crowd, x_train=directions * squares / lengths, x_test=test @ train.T @ directions / lengths
    )


class FromZero(Job):
    """A job whose weights start at zero, as a logistic regression's usually do."""

    def first_weights(self, widths: list[int]) -> list[NDArray[np.float32]]:
        return [np.zeros_like(layer) for layer in super().first_weights(widths)]
