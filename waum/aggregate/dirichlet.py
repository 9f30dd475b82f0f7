"""Dawid–Skene with Dirichlet priors (Appendix E.2, after Passonneau and Carpenter, 2014)."""

import numpy as np

from waum.aggregate.answers import Answers
from waum.aggregate.cautions import warn_if_doubtful
from waum.aggregate.dawid_skene import (
    Known,
    Parameters,
    class_totals,
    expected_counts,
    log_likelihood,
    starting_labels,
)
from waum.aggregate.em import MAX_ITER, TOL, expectation_maximisation, posterior
from waum.aggregate.result import Aggregation, Floats, normalise
from waum.errors import WaumError
from waum.votes import Votes, require_votes


def dirichlet_dawid_skene(
    votes: Votes,
    *,
    prior: float = 1.0,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    known: Known | None = None,
) -> Aggregation:
    """The maximum a posteriori under symmetric priors on each confusion row and on the prevalence.

    Every cell starts with a pseudo-count of `prior`, which is a Dirichlet(1 + prior). The paper
    gives no value; the default is Laplace's rule. The objective is the log-likelihood plus the
    log-prior. `known` is as in `dawid_skene`.
    """
    require_votes(votes)
    if not 0 < prior < np.inf:
        raise WaumError(f"prior is a pseudo-count, above 0, not {prior!r}")
    answers = Answers(votes)
    start, ruled_out = starting_labels(votes, known)

    def m_step(proba: Floats) -> Parameters:
        counts = expected_counts(answers, proba)
        return normalise(counts + prior), normalise(class_totals(proba) + prior)

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        confusions, prevalence = parameters
        proba, evidence = posterior(log_likelihood(answers, confusions), prevalence, ruled_out)
        return proba, evidence + prior * sum(np.log(p).sum() for p in parameters)

    (confusions, prevalence), fit = expectation_maximisation(
        votes, start, m_step, e_step, max_iter, tol
    )
    name = "Dirichlet Dawid–Skene"
    result = Aggregation(
        votes,
        method=name,
        confusions=confusions,
        prevalence=prevalence,
        known=None if ruled_out is None else ruled_out.max(axis=1),
        **fit._asdict(),
    )
    return warn_if_doubtful(result)
