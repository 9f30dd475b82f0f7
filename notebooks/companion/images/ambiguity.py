"""Real ambiguity: a score sees a few of each task's votes, and the other votes judge it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import entropy, rankdata

from waum.evaluation import Difference
from waum.votes import Votes

Mask = NDArray[np.bool_]

BOOTSTRAP_SAMPLES = 200


def draw_votes(votes: Votes, n_votes: int, seed: int) -> Votes:
    """At most `n_votes` of each task's votes, drawn at random.

    With the same seed, a larger draw holds all the votes of a smaller one.
    """
    return votes.keep_votes(_turns(votes, seed) < n_votes)


def other_votes(votes: Votes, n_votes: int, seed: int) -> Votes:
    """The votes that `draw_votes` leaves."""
    return votes.keep_votes(_turns(votes, seed) >= n_votes)


def without_ids(votes: Votes, seed: int) -> Votes:
    """Credit each task's votes, in a random order, to workers 0, 1, 2… who are thus all alike."""
    turns = _turns(votes, seed)
    return replace(votes, worker=turns, worker_ids=np.arange(turns.max() + 1))


def most_disputed(votes: Votes, share: float) -> Mask:
    """The `share` of the tasks whose votes have the highest entropy, with any that tie."""
    disagreement = entropy(votes.counts(), axis=1).round(9)
    return np.asarray(disagreement >= np.quantile(disagreement, 1 - share))


def auroc(scores: NDArray[Any], positive: Mask) -> Any:
    """For each column, the chance that a positive row has a higher score than a negative one."""
    ranks = rankdata(np.round(scores, 9), axis=0)  # so that rounding errors break no ties
    return 0.5 + (ranks[positive].mean(axis=0) - ranks[~positive].mean(axis=0)) / len(ranks)


def compare_aurocs(
    tables: Sequence[pd.DataFrame], positives: Sequence[Mask]
) -> tuple[dict[str, Difference], dict[str, Difference]]:
    """Each score's mean AUROC over the draws, and the first score's lead over each of the others.

    Each draw has a table of tasks × scores and a mask of the tasks to find. The 95% intervals come
    from a bootstrap of the tasks, with the same samples for every score and every draw.
    """
    draws = [(table.to_numpy(), own) for table, own in zip(tables, positives, strict=True)]
    n = len(positives[0])
    samples = [np.arange(n), *np.random.default_rng(0).integers(n, size=(BOOTSTRAP_SAMPLES, n))]
    means = pd.DataFrame(
        [np.mean([auroc(a[rows], b[rows]) for a, b in draws], axis=0) for rows in samples],
        columns=tables[0].columns,
    )

    def interval(values: "pd.Series[float]") -> Difference:
        observed, half = values.iloc[0], 1.96 * values.iloc[1:].std()
        return Difference(observed, observed - half, observed + half)

    first, *others = means.columns
    leads = {name: interval(means[first] - means[name]) for name in others}
    return {name: interval(means[name]) for name in means.columns}, leads


def _turns(votes: Votes, seed: int) -> NDArray[np.intp]:
    """Each vote's place in a random order of its task's votes."""
    shuffled = pd.Series(votes.task).sample(frac=1, random_state=seed)
    return shuffled.groupby(shuffled).cumcount().sort_index().to_numpy(np.intp)
