"""Algorithm 1, as the paper prints it: find the ambiguous tasks, prune them, relabel the rest.

Start here. `algorithm_1` follows the printed lines, and each function under it is one equation.
`waum.identify(stacked=False)` and `waum.prune(per_class=False)` give the same numbers faster.

Votes are in long form: vote v gives the class `votes.label[v]` to the task `votes.task[v]`, and
comes from the worker `votes.worker[v]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Floats
from waum.train.recipe import Job, Recipe
from waum.votes import Indices, Votes

NO_VOTE = -1.0  # the WAUM of a task without a vote: no margin is lower


def algorithm_1(
    x: Floats, votes: Votes, *, alpha: float = 0.1, recipe: Recipe | None = None, seed: int = 0
) -> tuple[Floats, NDArray[np.bool_], Floats]:
    """Each task's WAUM, which tasks are kept, and the soft labels of the kept ones."""
    diagonals = dawid_skene(votes).diagonals  # line 1; workers × classes
    aums, trusts = np.zeros(votes.n_votes), np.zeros(votes.n_votes)
    for j in np.unique(votes.worker):  # line 2
        own = votes.worker == j
        tasks, labels = votes.task[own], votes.label[own]
        softmaxes = train(x[tasks], labels, votes.n_classes, recipe or Recipe(), seed)  # line 3
        aums[own] = aum(softmaxes, labels)  # line 4
        trusts[own] = trust(diagonals[j], softmaxes[-1])  # line 5
    waum = weighted_aum(votes, aums, trusts)  # lines 6 and 7
    q_alpha = cut(waum, votes, alpha)  # line 8
    kept = (waum >= q_alpha) & (votes.votes_per_task > 0)
    pruned = votes.keep_tasks(kept)  # line 9
    diagonals = dawid_skene(pruned).diagonals  # line 10
    return waum, kept, soft_labels(pruned, diagonals)  # line 11


def train(x: Floats, labels: Indices, n_classes: int, recipe: Recipe, seed: int) -> Floats:
    """Algorithm 4: train a new network, and return its softmaxes, epochs × examples × classes."""
    import torch  # it takes seconds to import, and only this function needs it

    from waum.train.plain import perceptron, predict, sgd_epochs

    inputs = torch.tensor(x, dtype=getattr(torch, recipe.dtype))
    job = Job(rows=np.arange(len(x)), targets=np.eye(n_classes)[labels], seed=seed)
    network = perceptron(job, x[0].size, recipe.hidden).to(inputs.dtype)
    softmaxes = []
    for _epoch in sgd_epochs(network, inputs, job, recipe):
        softmaxes.append(predict(network, inputs, job.rows).numpy())
    return np.array(softmaxes)


def margin(softmax: Floats, labels: Indices) -> Floats:
    """The term of Equation 2: the softmax of each example's label, minus its second largest."""
    voted = softmax[np.arange(len(labels)), labels]
    second_largest = np.sort(softmax, axis=1)[:, -2]
    return voted - second_largest


def aum(softmaxes: Floats, labels: Indices) -> Floats:
    """Equation 2, the area under the margin: each example's mean margin over the epochs."""
    return np.mean([margin(softmax, labels) for softmax in softmaxes], axis=0)


def trust(diagonal: Floats, softmax: Floats) -> Floats:
    """Equation 4: the inner product of a worker's confusion diagonal and a task's softmax."""
    return np.einsum("...k,...k->...", diagonal, softmax)


def weighted_aum(votes: Votes, aums: Floats, trusts: Floats) -> Floats:
    """Equation 3, the WAUM: the mean AUM of each task's votes, weighted by trust."""
    weights = _equal_if_all_zero(votes, trusts)
    total = _sum_by_task(votes, weights)
    weighted = _sum_by_task(votes, weights * aums)
    return np.divide(weighted, total, out=np.full(votes.n_tasks, NO_VOTE), where=total > 0)


def cut(waum: Floats, votes: Votes, alpha: float) -> float:
    """Line 8: the α-quantile of the WAUM, among the tasks that have a vote."""
    return float(np.quantile(waum[votes.votes_per_task > 0], alpha))


def soft_labels(votes: Votes, diagonals: Floats) -> Floats:
    """Line 11, relabel: a vote weighs its worker's chance to be right on the class it names."""
    weights = _equal_if_all_zero(votes, diagonals[votes.worker, votes.label])
    counts = votes.counts(weights)  # tasks × classes
    return counts / counts.sum(axis=1, keepdims=True)


def _sum_by_task(votes: Votes, values: Floats) -> NDArray[Any]:
    return np.bincount(votes.task, values, votes.n_tasks)


def _equal_if_all_zero(votes: Votes, weights: Floats) -> Floats:
    """The paper divides by a task's total weight. Where that is 0, its votes weigh the same."""
    weightless = _sum_by_task(votes, weights) == 0
    return np.where(weightless[votes.task], 1.0, weights)
