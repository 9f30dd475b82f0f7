"""Has the network learnt? Its margins mean nothing if it has not.

The yardstick is a blind network, which ignores the features and always answers with the share of
each class among the votes that it was given.
"""

import math

import numpy as np
from scipy import sparse

from waum.aggregate.result import Floats
from waum.scoring.options import Options
from waum.scoring.scores import Scores
from waum.train import Recipe
from waum.votes import Indices

FEWEST_TASKS = 50  # with fewer, learning cannot be told from chance, and nothing is checked
LEAST_LOSS_GAIN = 0.01  # the share of the blind network's loss that a trained one must remove

# The paper's network spends its first hundred steps or so near the blind one. In a short run these
# steps weigh on the mean margin, which then mostly tells which classes were learnt first.
SHORT_RUN, LONG_RUN = 500, 1000  # steps
LEAST_MARGIN_GAIN = 0.3  # the lead in mean margin over the blind network that a short run needs


def learnt_nothing(scores: Scores) -> bool:
    """Whether the last epoch's softmax predicts the votes no better than the blind network."""
    votes = scores.votes
    if votes.voted.sum() < FEWEST_TASKS:
        return False
    rows = votes.task if scores.stacked else np.arange(votes.n_votes)
    loss = -np.log(scores.softmax[rows, votes.label].clip(1e-30)).mean()
    blind_loss = -np.log(_blind_softmax(scores)[_networks(scores), votes.label]).mean()
    has_lesson = blind_loss > 1e-9  # there is none if all of a network's votes are the same
    return bool(has_lesson and loss > (1 - LEAST_LOSS_GAIN) * blind_loss)


def epochs_needed(scores: Scores, options: Options) -> int:
    """The epochs of `options`, or more if they were too few for the paper's network to learn."""
    recipe, votes = options.full_recipe, scores.votes
    if options.model is not None or votes.voted.sum() < FEWEST_TASKS:
        return recipe.epochs
    if options.stacked:  # a network per worker is Algorithm 1, which is run as it was asked for
        n_examples = votes.voted.sum() if options.share_forward else votes.n_votes
        steps_per_epoch = math.ceil(n_examples / recipe.batch_size)
        is_short = recipe.epochs * steps_per_epoch < SHORT_RUN
        if is_short and _margin_gain(scores) < LEAST_MARGIN_GAIN:
            return math.ceil(LONG_RUN / steps_per_epoch)
    if learnt_nothing(scores):
        return max(recipe.epochs, Recipe().epochs)
    return recipe.epochs


def _margin_gain(scores: Scores) -> float:
    """How far the stacked network's mean AUM is above the blind network's mean margin."""
    shares: Floats = _blind_softmax(scores).toarray()[0]
    blind_margins = shares[scores.votes.label] - np.sort(shares)[-2]
    return float(scores.aum.mean() - blind_margins.mean())


def _blind_softmax(scores: Scores) -> sparse.csr_array:
    """Networks × classes: the share of each class among the votes that each network learnt."""
    network, votes = _networks(scores), scores.votes
    share_of_vote = 1 / np.bincount(network)[network]
    shape = network.max() + 1, votes.n_classes
    return sparse.csr_array((share_of_vote, (network, votes.label)), shape)


def _networks(scores: Scores) -> Indices:
    """The network that learnt each vote."""
    worker = scores.votes.worker
    return np.zeros_like(worker) if scores.stacked else worker
