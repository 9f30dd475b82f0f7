"""Lines 8 and 9 of Algorithm 1: which tasks are kept, under one cut or a cut for each class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum import algorithm
from waum.aggregate.dawid_skene import weighted_dawid_skene
from waum.aggregate.result import Aggregation, Estimator, Floats
from waum.votes import Indices, Votes


@dataclass(frozen=True, eq=False)
class Ranking:
    """The tasks of `votes` with a score each, ready to be cut at any α."""

    votes: Votes
    scores: Floats
    per_class: bool
    estimator: Estimator

    def kept(self, alpha: float) -> NDArray[np.bool_]:
        """Which tasks remain when the share `alpha` of those with a vote is pruned."""
        voted = self.votes.voted
        if not self.per_class:
            return voted & (self.scores >= algorithm.cut(self.scores, self.votes, alpha))
        kept = np.zeros_like(voted)
        kept[voted] = ~_lowest_of_each_class(self.scores[voted], self._classes[voted], alpha)
        return kept

    @cached_property
    def weighted(self) -> Aggregation:
        """The weighted labels of all the tasks, before any pruning."""
        return weighted_dawid_skene(self.votes, estimator=self.estimator)

    @cached_property
    def _classes(self) -> Indices:
        """The class in which each task is ranked.

        It is the weighted label, unless the majority names a class that is less than half as
        common. Workers are often worst on a rare class, so their votes for it weigh little. The
        weighted label would then put its tasks in a common class, where they score lowest.
        """
        votes = self.votes
        weighted = self.weighted.labels.clip(0)
        class_size = np.bincount(weighted[votes.voted], minlength=votes.n_classes)
        pairs, count = np.unique(votes.task * votes.n_classes + votes.label, return_counts=True)
        task, label = np.divmod(pairs, votes.n_classes)
        # Within each task, the most voted class comes first, and the rarest of them in a tie.
        order = np.lexsort((class_size[label], -count, task))
        voted, first_of_task = np.unique(task, return_index=True)
        majority = weighted.copy()
        majority[voted] = label[order[first_of_task]]
        return np.where(2 * class_size[majority] < class_size[weighted], majority, weighted)


def _lowest_of_each_class(scores: Floats, label: Indices, alpha: float) -> NDArray[np.bool_]:
    """Mark the share α of the tasks, made up of the lowest of each class.

    Each class loses its share α, rounded down. To make up the total, the classes that were nearest
    to losing one more task lose it. No class loses its last task, and tasks that tie stay together.
    """
    by_class = pd.Series(scores).groupby(label)
    rank = by_class.rank(method="max").to_numpy()
    class_size = by_class.transform("size").to_numpy()
    beyond_share = (rank - alpha * class_size).round(9)
    may_go = (beyond_share < 1) & (rank < class_size)

    # Tasks are pruned in order of how far they are beyond their class's share, then of score.
    turn = np.where(may_go, beyond_share, np.inf)
    n_pruned = min(int(round(alpha * len(scores), 9)), len(scores) - 1)
    first_kept = np.lexsort((scores, turn))[n_pruned]
    same_turn_but_lower = (turn == turn[first_kept]) & (scores < scores[first_kept])
    return may_go & ((turn < turn[first_kept]) | same_turn_but_lower)
