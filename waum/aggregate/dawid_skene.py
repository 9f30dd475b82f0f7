"""Dawid and Skene's model (Algorithm 2): one confusion matrix per worker."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from waum.aggregate.answers import Answers
from waum.aggregate.candidates import shares, tally
from waum.aggregate.cautions import warn_if_doubtful
from waum.aggregate.em import MAX_ITER, TOL, expectation_maximisation, posterior
from waum.aggregate.hints import UNKNOWN, true_classes
from waum.aggregate.result import Aggregation, Estimator, Floats, diagonals, estimated, normalise
from waum.errors import WaumError, WaumWarning
from waum.votes import Votes, require_votes

FLOOR = 1e-10  # least expected count: logs stay finite, and a row with no evidence is uniform

Parameters = tuple[Floats, Floats]  # confusions, prevalence
Known: TypeAlias = Mapping[Any, Any] | pd.Series


def dawid_skene(
    votes: Votes,
    *,
    start: ArrayLike | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    known: Known | None = None,
) -> Aggregation:
    """Fit confusions, prevalence and labels by maximum likelihood, with EM.

    EM climbs to a local optimum, and `start` decides which. By default it starts from the naive
    soft labels, as Algorithm 2 does. Otherwise the first labels come from Bayes' rule, with equally
    likely classes and a first guess of the workers: one accuracy for all, such as 0.7; one
    confusion matrix for all; or one per worker. `result.objective[-1]` is the log-likelihood that
    was reached. A higher one does not always mean better labels.

    `known` maps task ids to their true classes, by name. Those labels are held fixed.
    """
    require_votes(votes)
    answers = Answers(votes)
    labels, ruled_out = starting_labels(votes, known)

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        confusions, prevalence = parameters
        return posterior(log_likelihood(answers, confusions), prevalence, ruled_out)

    if start is not None:
        equally_likely = np.full(votes.n_classes, 1 / votes.n_classes)
        labels, _ = e_step((starting_confusions(votes, start), equally_likely))
    (confusions, prevalence), fit = expectation_maximisation(
        votes, labels, lambda proba: most_likely(answers, proba), e_step, max_iter, tol
    )
    result = Aggregation(
        votes,
        method="Dawid–Skene",
        confusions=confusions,
        prevalence=prevalence,
        known=None if ruled_out is None else ruled_out.max(axis=1),
        **fit._asdict(),
    )
    return warn_if_doubtful(result)


def expected_counts(answers: Answers, proba: Floats) -> Floats:
    """`counts[j, l, k]`: how often worker j answered k on a task of class l, under `proba`."""
    n_classes = proba.shape[1]
    return answers.sum_by_answer(proba).reshape(-1, n_classes, n_classes).transpose(0, 2, 1)


def most_likely(answers: Answers, proba: Floats) -> Parameters:
    """The M-step: the confusions and the prevalence that best explain these labels."""
    counts = np.maximum(expected_counts(answers, proba), FLOOR)
    confusions = counts / np.einsum("jlk->jl", counts)[:, :, None]
    return confusions, normalise(np.maximum(class_totals(proba), FLOOR))


def class_totals(proba: Floats) -> Floats:
    return np.einsum("il->l", proba)  # several times faster than `sum` on a table this narrow


def log_likelihood(answers: Answers, confusions: Floats) -> Floats:
    """Tasks × classes: log P(the task's votes | the class)."""
    per_answer = np.log(confusions).transpose(0, 2, 1).reshape(-1, confusions.shape[1])
    return answers.sum_by_task(per_answer)


def starting_confusions(votes: Votes, start: ArrayLike) -> Floats:
    """Workers × classes × classes, from an accuracy, one confusion matrix or one per worker."""
    n_classes = votes.n_classes
    shape = votes.n_workers, n_classes, n_classes
    try:
        guess = np.asarray(start)
    except ValueError:
        raise WaumError("the rows of the confusions in start have unequal lengths") from None
    if guess.dtype.kind not in "iuf" or guess.shape not in [(), shape[1:], shape]:
        found = f"an array of shape {guess.shape}" if guess.ndim else repr(start)
        raise WaumError(
            f"start must be an accuracy, or confusions of shape {shape[1:]} or {shape}, not {found}"
        )
    if not ((guess >= 0) & (guess <= 1)).all():
        raise WaumError("start must hold probabilities, between 0 and 1")
    if guess.ndim == 0:
        guess = np.where(np.eye(n_classes), guess, (1 - guess) / max(n_classes - 1, 1))
    elif not np.allclose(guess.sum(axis=-1), 1, atol=0.02):  # allows for rounded entries
        raise WaumError("each row of the confusions in start is a true class, and must sum to 1")
    if n_classes > 1 and np.allclose(guess, guess[..., :1, :]):
        message = "start has every worker answering at chance, from where EM cannot tell the labels"
        warnings.warn(message, WaumWarning, stacklevel=3)
    return np.broadcast_to(np.maximum(guess.astype(float), FLOOR), shape)


def starting_labels(votes: Votes, known: Known | None) -> tuple[Floats, np.ndarray | None]:
    """The naive soft labels with the known ones put in, and the cells that those rule out."""
    proba = normalise(votes.counts())
    if known is None:
        return proba, None
    classes = true_classes(votes, known, "known")
    given = (classes != UNKNOWN)[:, None]
    true = classes[:, None] == np.arange(votes.n_classes)
    return np.where(given, true, proba), given & ~true


def weighted_dawid_skene(votes: Votes, *, estimator: Estimator = dawid_skene) -> Aggregation:
    """Count each vote for its worker's chance to be right on the class that it names.

    A task whose votes all weigh 0 falls back on its naive soft label.
    """
    require_votes(votes)
    estimate = estimated(votes, estimator)
    weight = diagonals(votes, estimate)[votes.worker, votes.label]
    weightless = np.bincount(votes.task, weight, votes.n_tasks) == 0
    proba = shares(tally(votes, np.where(weightless[votes.task], 1.0, weight)))
    if isinstance(estimate, Aggregation):
        return replace(estimate, proba=proba, method="weighted Dawid–Skene", drawn=None, known=None)
    return Aggregation(votes, proba, "weighted Dawid–Skene", confusions=np.asarray(estimate))
