"""The estimators of the workers' confusions, as scoring and pruning use them."""

from dataclasses import dataclass

from waum.aggregate.checks import has_many_classes
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Estimator, Floats, estimated
from waum.aggregate.sparse import sparse_dawid_skene
from waum.votes import Votes

MOST_DENSE_CLASSES = 100  # with more, nearly every entry of a worker's confusions has no vote


def default_estimator(votes: Votes) -> Aggregation:
    """Dawid–Skene as in the paper, or its sparse form when there are many classes."""
    if votes.n_classes > MOST_DENSE_CLASSES or has_many_classes(votes):
        return sparse_dawid_skene(votes)
    return dawid_skene(votes)


@dataclass(frozen=True, eq=False)
class FittedEstimator:
    """An estimator that remembers its fit to one crowd, so that `prune` need not repeat it."""

    estimator: Estimator
    votes: Votes
    estimate: Aggregation | Floats

    def __call__(self, votes: Votes) -> Aggregation | Floats:
        return self.estimate if votes is self.votes else self.estimator(votes)


def fit_estimator(estimator: Estimator, votes: Votes) -> FittedEstimator:
    return FittedEstimator(estimator, votes, estimated(votes, estimator))
