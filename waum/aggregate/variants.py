"""Three variants of Dawid–Skene that Appendix E.2 names without recipes; see also `sparse.py`."""

from functools import partial

import numpy as np
from scipy.special import entr

from waum.aggregate.checks import warn_if_doubtful
from waum.aggregate.dawid_skene import (
    FLOOR,
    MAX_ITER,
    TOL,
    Answers,
    Parameters,
    class_totals,
    expectation_maximisation,
    expected_counts,
    log_likelihood,
    most_likely,
    posterior,
)
from waum.aggregate.hints import UNKNOWN, Hints, Known
from waum.aggregate.result import Aggregation, Floats, normalise, top_classes
from waum.errors import WaumError, require_whole
from waum.votes import Votes, require_votes


def fast_dawid_skene(votes: Votes, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Aggregation:
    """Dawid–Skene from the majority vote, with each label put wholly on its likeliest class.

    After Sinha et al. (2018). Tied classes share the label evenly, so nothing is random. The
    objective is the log-likelihood of the votes together with these labels.
    """
    require_votes(votes)
    answers = Answers(votes)

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        confusions, prevalence = parameters
        joint = log_likelihood(answers, confusions) + np.log(prevalence)
        return _harden(joint), float(joint.max(axis=1).sum())

    start, m_step = _harden(votes.counts()), partial(most_likely, answers)
    parameters, proba, fit = expectation_maximisation(votes, start, m_step, e_step, max_iter, tol)
    return warn_if_doubtful(Aggregation(votes, proba, "fast Dawid–Skene", *parameters, **fit))


def _harden(scores: Floats) -> Floats:
    return normalise(top_classes(scores).astype(float))


def dirichlet_dawid_skene(
    votes: Votes,
    *,
    prior: float | None = None,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    known: Known | None = None,
) -> Aggregation:
    """The maximum a posteriori under symmetric priors on each confusion row and on the prevalence.

    After Passonneau and Carpenter (2014). Every cell starts with a pseudo-count of `prior`, which
    is a Dirichlet(1 + prior). The paper gives no value. The default, 1 / classes, adds one vote to
    a row however long it is; `prior=1` is Laplace's rule. The objective is the log-likelihood plus
    the log-prior. `known` is as in `dawid_skene`.
    """
    require_votes(votes)
    prior = 1 / votes.n_classes if prior is None else prior
    if not 0 < prior < np.inf:
        raise WaumError(f"prior is a pseudo-count, above 0, not {prior!r}")
    answers, hints = Answers(votes), Hints.of(votes, known)

    def m_step(proba: Floats) -> Parameters:
        counts = expected_counts(answers, proba)
        return normalise(counts + prior), normalise(class_totals(proba) + prior)

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        confusions, prevalence = parameters
        proba, evidence = posterior(hints.added_to(log_likelihood(answers, confusions)), prevalence)
        return proba, evidence + prior * sum(np.log(p).sum() for p in parameters)

    start, given = hints.start(votes), None if known is None else hints.known != UNKNOWN
    parameters, proba, fit = expectation_maximisation(votes, start, m_step, e_step, max_iter, tol)
    result = Aggregation(votes, proba, "Dirichlet Dawid–Skene", *parameters, known=given, **fit)
    return warn_if_doubtful(result)


def clustered_dawid_skene(
    votes: Votes, *, n_clusters: int | None = None, max_iter: int = MAX_ITER, tol: float = TOL
) -> Aggregation:
    """Workers fall into `n_clusters` groups, and each group has one confusion matrix.

    After Imamura et al. (2018), by variational EM: labels and memberships are soft and independent,
    and the objective is the lower bound on the log-likelihood. We take √workers groups, rounded
    up, which start as equal slices of the workers ranked by their agreement with the naive soft
    labels. In the result each worker has the matrix of their likeliest group, `cluster`.
    """
    require_votes(votes)
    if n_clusters is None:
        n_clusters = default_clusters(votes)
    require_whole("n_clusters", n_clusters, 1)
    return warn_if_doubtful(fit_clustered(votes, Hints.of(votes), n_clusters, max_iter, tol))


def fit_clustered(
    votes: Votes, hints: Hints, n_clusters: int, max_iter: int, tol: float
) -> Aggregation:
    answers = Answers(votes)
    n_classes = votes.n_classes
    start = hints.start(votes)
    member = _slices(votes, start, min(n_clusters, votes.n_workers))  # workers × groups

    def m_step(proba: Floats) -> tuple[Floats, Floats, Floats]:
        nonlocal member
        counts = expected_counts(answers, proba)
        confusions = normalise(np.maximum(np.tensordot(member.T, counts, 1), FLOOR))
        sizes = normalise(np.maximum(member.sum(axis=0), FLOOR))
        fits = np.tensordot(counts, np.log(confusions), ([1, 2], [1, 2]))
        member, _ = posterior(fits, sizes)
        return confusions, sizes, normalise(np.maximum(proba.sum(axis=0), FLOOR))

    def e_step(parameters: tuple[Floats, Floats, Floats]) -> tuple[Floats, float]:
        confusions, sizes, prevalence = parameters
        mean_log = np.tensordot(member, np.log(confusions).transpose(0, 2, 1), 1)
        joint = answers.sum_by_task(mean_log.reshape(-1, n_classes))
        proba, bound = posterior(hints.added_to(joint), prevalence)
        return proba, bound + (member * np.log(sizes) + entr(member)).sum()

    (confusions, _, prevalence), proba, fit = expectation_maximisation(
        votes, start, m_step, e_step, max_iter, tol
    )
    cluster = top_classes(member).argmax(axis=1)
    name = "clustered Dawid–Skene"
    return Aggregation(votes, proba, name, confusions[cluster], prevalence, cluster=cluster, **fit)


def default_clusters(votes: Votes) -> int:
    return int(np.ceil(np.sqrt(np.count_nonzero(votes.votes_per_worker))))


def _slices(votes: Votes, proba: Floats, n_clusters: int) -> Floats:
    """The first memberships. Workers who agree equally start together, whatever their names."""
    n_votes = votes.votes_per_worker
    agreed = np.bincount(votes.worker, proba[votes.task, votes.label], votes.n_workers)
    agreement = np.round(agreed / np.maximum(n_votes, 1), 9)
    ranked = np.sort(agreement[n_votes > 0])
    group = np.searchsorted(ranked, agreement) * n_clusters // len(ranked)
    return np.equal.outer(group, np.arange(n_clusters)) * np.sign(n_votes, dtype=float)[:, None]
