"""Fast Dawid–Skene (Appendix E.2, after Sinha et al., 2018): EM on hard labels."""

import numpy as np

from waum.aggregate.answers import Answers
from waum.aggregate.cautions import warn_if_doubtful
from waum.aggregate.dawid_skene import Parameters, log_likelihood, most_likely
from waum.aggregate.em import MAX_ITER, TOL, expectation_maximisation
from waum.aggregate.result import Aggregation, Floats, normalise, top_classes
from waum.votes import Votes, require_votes


def fast_dawid_skene(votes: Votes, *, max_iter: int = MAX_ITER, tol: float = TOL) -> Aggregation:
    """Dawid–Skene from the majority vote, with each label put wholly on its likeliest class.

    Tied classes share the label evenly, so nothing is random. The objective is the
    log-likelihood of the votes together with these labels.
    """
    require_votes(votes)
    answers = Answers(votes)

    def e_step(parameters: Parameters) -> tuple[Floats, float]:
        confusions, prevalence = parameters
        joint = log_likelihood(answers, confusions) + np.log(prevalence)
        return harden(joint), float(joint.max(axis=1).sum())

    (confusions, prevalence), fit = expectation_maximisation(
        votes,
        harden(votes.counts()),
        lambda hard: most_likely(answers, hard),
        e_step,
        max_iter,
        tol,
    )
    name = "fast Dawid–Skene"
    result = Aggregation(
        votes, method=name, confusions=confusions, prevalence=prevalence, **fit._asdict()
    )
    return warn_if_doubtful(result)


def harden(scores: Floats) -> Floats:
    return normalise(top_classes(scores).astype(float))
