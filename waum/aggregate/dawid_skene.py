"""Dawid and Skene's model (Algorithm 2): one confusion matrix per worker."""

import numpy as np
from scipy import sparse

from waum.aggregate.em import MAX_ITER, TOL, expectation_maximisation, posterior
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.votes import Votes

FLOOR = 1e-10  # least expected count: logs stay finite, and a row with no evidence is uniform


def dawid_skene(votes: Votes, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Aggregation:
    """Fit confusions, prevalence and labels by maximum likelihood, from the naive soft labels."""
    answers = answer_matrix(votes)
    n_workers, n_classes = votes.n_workers, votes.n_classes

    def m_step(proba: Floats) -> tuple[Floats, Floats]:
        counts = (answers.T @ proba).reshape(n_workers, n_classes, n_classes)
        confusions = normalise(np.maximum(counts, FLOOR).transpose(0, 2, 1))
        return confusions, normalise(np.maximum(proba.sum(axis=0), FLOOR))

    def e_step(parameters: tuple[Floats, Floats]) -> tuple[Floats, float]:
        confusions, prevalence = parameters
        log_confusions = np.log(confusions).transpose(0, 2, 1).reshape(-1, n_classes)
        return posterior(answers @ log_confusions + np.log(prevalence))

    (confusions, prevalence), fit = expectation_maximisation(
        votes, normalise(votes.counts()), m_step, e_step, max_iter, tol
    )
    return Aggregation(
        votes, method="Dawid–Skene", confusions=confusions, prevalence=prevalence, **fit._asdict()
    )


def answer_matrix(votes: Votes) -> sparse.csr_array:
    """Tasks × (worker, label): how often each worker gave each label to each task."""
    column = votes.worker * votes.n_classes + votes.label
    shape = (votes.n_tasks, votes.n_workers * votes.n_classes)
    return sparse.csr_array((np.ones(votes.n_votes), (votes.task, column)), shape=shape)
