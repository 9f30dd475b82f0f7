"""The votes as a sparse tasks × (worker, label) matrix. An EM step is two products with it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from waum.aggregate.em import check_size
from waum.aggregate.result import Floats
from waum.votes import Votes

MANY_VOTES = 400_000  # below this, threads cost more than they save


class Band(NamedTuple):
    tasks: slice
    matrix: sparse.csr_array
    transposed: sparse.csc_array  # a view, kept because making it takes as long as a small product


class Answers:
    """How often each worker gave each label to each task.

    A large crowd is cut into bands of tasks, which are multiplied side by side. The cut ignores
    the number of cores, and so do the results.
    """

    def __init__(self, votes: Votes) -> None:
        check_size(votes, confusions=True)
        self.n_tasks, width = votes.n_tasks, votes.n_workers * votes.n_classes
        index = np.int32 if max(votes.n_votes, self.n_tasks, width) < 2**31 else np.int64
        first = np.r_[0, np.cumsum(votes.votes_per_task)]  # votes are sorted by task
        n_bands = 1
        if votes.n_votes >= max(MANY_VOTES, width * votes.n_classes):  # each has its own counts
            n_bands = 2 if votes.n_votes < 10 * MANY_VOTES else 4
        self.bands = []
        for start, stop in pairwise(np.linspace(0, self.n_tasks, n_bands + 1).astype(int)):
            own = slice(first[start], first[stop])
            column = (votes.worker[own] * votes.n_classes + votes.label[own]).astype(index)
            entries = (
                np.ones(len(column)),
                column,
                (first[start : stop + 1] - own.start).astype(index),
            )
            band = sparse.csr_array(entries, (stop - start, width))
            self.bands.append(Band(slice(start, stop), band, band.T))

    def sum_by_task(self, per_answer: Floats) -> Floats:
        """For each task, the sum over its votes of their rows of `per_answer`."""
        if len(self.bands) == 1:
            return self.bands[0].matrix @ per_answer
        sums = np.empty((self.n_tasks, per_answer.shape[1]))
        self._each(lambda band: np.copyto(sums[band.tasks], band.matrix @ per_answer))
        return sums

    def sum_by_answer(self, per_task: Floats) -> Floats:
        """For each (worker, label), the sum over those votes of their rows of `per_task`."""
        return reduce(np.add, self._each(lambda band: band.transposed @ per_task[band.tasks]))

    def _each(self, work: Callable[[Band], Any]) -> list[Any]:
        if len(self.bands) == 1:
            return [work(self.bands[0])]
        with ThreadPoolExecutor(len(self.bands) - 1) as pool:
            others = [pool.submit(work, band) for band in self.bands[1:]]
            return [work(self.bands[0]), *(other.result() for other in others)]
