"""Which share of the tasks to prune, by cross-validation against the crowd's own labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from waum.aggregate.result import Estimator
from waum.scoring.cuts import Aggregator, prune_share
from waum.scoring.folds import out_of_fold
from waum.scoring.scores import Scores
from waum.train import Recipe
from waum.votes import Votes

CANDIDATES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)


def choose_alpha(x: Any, votes: Votes, scores: Scores | ArrayLike, **options: Any) -> float:
    """The α, from 0 to 0.5, after which a network best predicts the labels of unseen tasks.

    No true label is used. The choice is made for the paper's network; `epochs`, `hidden` or a
    whole `recipe` change it, as in `identify`. The other options are `per_class`, `estimator`
    and `aggregate`, as in `prune`, and `seed` and `device`. It trains 30 networks.
    """
    return best(agreement(x, votes, scores, **options))


def agreement(
    x: Any,
    votes: Votes,
    scores: Scores | ArrayLike,
    *,
    per_class: bool = False,
    estimator: Estimator | None = None,
    aggregate: Aggregator | None = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: str = "cpu",
    **settings: Any,
) -> pd.Series:
    """For each α, the mean weight that a task's votes give to its out-of-fold prediction.

    Pruned tasks leave the training folds only. Every α is judged on all the tasks, since judging
    on the kept ones would reward dropping whatever is hard.
    """
    recipe = (recipe or Recipe()).changed(**settings)
    pruned = [prune_share(votes, scores, a, estimator, per_class, aggregate) for a in CANDIDATES]
    predicted = out_of_fold(x, votes, pruned, recipe, seed, device).argmax(axis=2)
    whole = pruned[0]
    weight = whole.proba[np.arange(len(whole.rows)), predicted[:, whole.rows]]
    return pd.Series(weight.mean(axis=1), pd.Index(CANDIDATES, name="α"))


def best(curve: pd.Series) -> float:
    """The top of a noisy curve, each point averaged with its neighbours; the least α if tied."""
    smooth = np.convolve(np.pad(curve.to_numpy(), 1, "edge"), [1, 2, 1], "valid")
    return float(curve.index[smooth.round(12).argmax()])
