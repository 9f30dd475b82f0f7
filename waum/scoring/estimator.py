"""The estimator of the workers' confusions that scoring and pruning use by default."""

from waum.aggregate.checks import has_many_classes
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation
from waum.aggregate.sparse import sparse_dawid_skene
from waum.votes import Votes

MOST_DENSE_CLASSES = 100  # with more, nearly every entry of a worker's confusions has no vote


def default_estimator(votes: Votes) -> Aggregation:
    """Dawid–Skene as in the paper, or its sparse form when there are many classes."""
    if votes.n_classes > MOST_DENSE_CLASSES or has_many_classes(votes):
        return sparse_dawid_skene(votes)
    return dawid_skene(votes)
