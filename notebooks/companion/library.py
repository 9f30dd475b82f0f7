"""The authors' library, peerannot, as a reading of the paper: where its code departs from the text.

This is our own implementation of what `peerannot/models/WAUM.py` and `DS.py` do, by our reading
(github.com/peerannot/peerannot, commit 5563cbe). The scripts of the paper's simulations are not
public, so the library is only the nearest evidence of what they did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from waum.aggregate.answers import Answers
from waum.aggregate.dawid_skene import log_likelihood, most_likely
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.crowd import Crowd
from waum.scoring.areas import training_sets
from waum.scoring.margins import MarginSums
from waum.scoring.scores import Scores, score
from waum.train import Job, Networks, Recipe, train_many
from waum.train.recipe import ConstantRate
from waum.votes import Indices, Votes

SCORING_BATCH = 50


def library_dawid_skene(votes: Votes, max_iter: int = 50, tol: float = 1e-6) -> Aggregation:
    """Algorithm 2, until the log of the *sum* of the tasks' likelihoods moves less than `tol`."""
    answers, proba, previous = Answers(votes), normalise(votes.counts()), np.inf
    for _ in range(max_iter):
        confusions, prevalence = most_likely(answers, proba)
        joint = prevalence * np.exp(log_likelihood(answers, confusions))
        proba, current = normalise(joint), np.log(joint.sum())
        if abs(current - previous) <= tol:
            break
        previous = current
    return Aggregation(votes, proba, "Dawid–Skene", confusions=confusions, prevalence=prevalence)


def library_confusions(votes: Votes) -> Aggregation:
    """Inside the WAUM, the library allows Dawid–Skene 60 iterations."""
    return library_dawid_skene(votes, max_iter=60)


def library_scores(crowd: Crowd, seeds: Sequence[int], epochs: int) -> list[Scores]:
    """The WAUM of each seed, with one network that goes on from each worker to the next.

    The library means to reset it, but on a CPU its saved first weights are the live ones. The
    learning rate stays at 0.1, and the margins are those of the training batches.
    """
    votes, recipe = crowd.votes, ConstantRate(epochs, SCORING_BATCH)
    aum = np.zeros((len(seeds), votes.n_votes))
    softmax = np.zeros((*aum.shape, votes.n_classes))
    networks = None
    for worker in training_sets(votes, seed=0, stacked=False):
        jobs = [replace(worker.job, seed=seed) for seed in seeds]
        if networks is not None:
            jobs = [
                Continued(job.rows, job.targets, job.seed, network=networks[[n]])
                for n, job in enumerate(jobs)
            ]
        networks, sums = _train(crowd.x_train, jobs, np.tile(worker.label, len(seeds)), recipe)
        aum[:, worker.votes] = sums.aum().reshape(len(seeds), -1)
        softmax[:, worker.votes] = sums.sums["softmax"].view(len(seeds), -1, votes.n_classes)
    first = library_confusions(votes)
    return [
        score(votes, *each, stacked=False, estimator=library_confusions, confusions=first)
        for each in zip(aum, softmax, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Continued(Job):
    """A job that starts from the weights of one trained network."""

    network: Networks = field(kw_only=True)

    def first_weights(self, widths: list[int]) -> list[NDArray[np.float32]]:
        return [torch.cat(layer, dim=2)[0].numpy() for layer in self.network.layers]


def _train(
    x: Floats, jobs: list[Job], labels: Indices, recipe: Recipe
) -> tuple[Networks, MarginSums]:
    n_classes = jobs[0].targets.shape[1]
    sums = MarginSums(np.arange(len(labels)), labels, len(labels), n_classes, "second")
    networks = train_many(x, jobs, recipe, watch=lambda _, p: sums.add(p), in_batch=True)
    return networks, sums
