"""When the WAUM is noise: too few votes for a network each, or features that say nothing."""

import numpy as np

from waum.aggregate.result import Floats
from waum.features import scaler
from waum.votes import Votes

FEWEST_TASKS, MOST_TASKS = 200, 1000  # in the sample on which the features are judged
N_NEAREST = 10
STANDARD_ERRORS = 3


def features_say_nothing(x: Floats, votes: Votes) -> bool:
    """Whether tasks with similar features get votes no more similar than any two tasks do.

    Similarity is tried two ways on a sample of the tasks: by the inner product, which sees linear
    effects, and by nearest neighbours, which see local ones. Too few tasks give no verdict.
    """
    voted = np.flatnonzero(votes.votes_per_task)
    if len(voted) < FEWEST_TASKS:
        return False
    sample = np.sort(np.random.default_rng(0).permutation(voted)[:MOST_TASKS])
    counts = votes.keep_tasks(np.isin(np.arange(votes.n_tasks), sample)).counts()
    shares = counts / counts.sum(axis=1, keepdims=True)
    shares = (shares - shares.mean(axis=0)).astype(np.float32)
    similar_votes = shares @ shares.T
    np.fill_diagonal(similar_votes, 0)

    points = x[sample].reshape(len(sample), -1)
    points = scaler(points)(points, in_place=True)
    products = points @ points.T
    distances = products.diagonal() - 2 * products  # squared, up to a constant in each row
    np.fill_diagonal(distances, np.inf)
    neighbours = np.zeros_like(products)
    np.put_along_axis(neighbours, distances.argpartition(N_NEAREST)[:, :N_NEAREST], 1, axis=1)
    for similar_features in (products, neighbours + neighbours.T):
        # If features and votes are independent these terms have mean 0. Each pair comes twice.
        terms = similar_features * similar_votes
        if terms.sum() > STANDARD_ERRORS * np.sqrt(2 * np.square(terms).sum()):
            return False
    return True
