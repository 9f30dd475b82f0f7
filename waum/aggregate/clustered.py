"""Dawid–Skene with clustered workers (Appendix E.2, after Imamura et al., 2018)."""

from numbers import Integral

import numpy as np
from scipy.special import entr

from waum.aggregate.answers import Answers
from waum.aggregate.cautions import warn_if_doubtful
from waum.aggregate.dawid_skene import FLOOR, expected_counts
from waum.aggregate.em import MAX_ITER, TOL, expectation_maximisation, posterior
from waum.aggregate.hints import Hints
from waum.aggregate.result import Aggregation, Floats, normalise, top_classes
from waum.errors import WaumError
from waum.votes import Votes, require_votes


def clustered_dawid_skene(
    votes: Votes, *, n_clusters: int | None = None, max_iter: int = MAX_ITER, tol: float = TOL
) -> Aggregation:
    """Workers fall into `n_clusters` groups, and each group has one confusion matrix.

    This is variational EM: labels and memberships are soft and independent, and the objective is
    the lower bound on the log-likelihood. The paper gives no recipe. We take √workers groups,
    rounded up, which start as equal slices of the workers ranked by their agreement with the naive
    soft labels. In the result each worker has the matrix of their likeliest group, `cluster`.
    """
    require_votes(votes)
    if n_clusters is None:
        n_clusters = default_clusters(votes)
    if not isinstance(n_clusters, Integral) or n_clusters < 1:
        raise WaumError(f"n_clusters must be a whole number, at least 1, not {n_clusters!r}")
    return warn_if_doubtful(fit_clustered(votes, Hints.none(votes), int(n_clusters), max_iter, tol))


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

    (confusions, _, prevalence), fit = expectation_maximisation(
        votes, start, m_step, e_step, max_iter, tol
    )
    cluster = top_classes(member).argmax(axis=1)
    return Aggregation(
        votes,
        method="clustered Dawid–Skene",
        confusions=confusions[cluster],
        prevalence=prevalence,
        cluster=cluster,
        **fit._asdict(),
    )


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
