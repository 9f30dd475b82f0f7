"""Which networks are trained together: groups that fit in memory, and stacks within a group."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from waum.errors import WaumError
from waum.train.recipe import Job, Recipe
from waum.votes import Indices

GROUP_BYTES = 300e6  # of the networks that are in training at one time
MAX_NETWORK_BYTES = 1e9  # of one network's weights, with their velocity and working copies
MAX_BASIS = 2**23  # numbers in the basis of one network's examples
MAX_STACK_ROWS = 4096  # examples per step of one stack: its activations then stay in the cache


def memory_groups(jobs: Sequence[Job], n_features: int, recipe: Recipe) -> list[Indices]:
    """The positions of the jobs, in groups to train one after the other."""
    sizes = np.array([len(job.rows) for job in jobs])
    augmented = any(job.augment for job in jobs)
    widths = [n_features, *recipe.hidden, jobs[0].targets.shape[1]]
    left, groups = np.argsort(-sizes, kind="stable"), []
    while len(left):
        largest = _bytes_to_train(sizes[left[0]], widths, recipe.batch_size, augmented)
        group, left = np.split(left, [max(1, int(GROUP_BYTES // largest))])
        groups.append(np.sort(group))
    return groups


def stack_groups(jobs: Sequence[Job], batch_size: int) -> list[Indices]:
    """The jobs of each stack, largest first and of like size, so that little is padding.

    The grouping ignores the number of cores, and so do the results.
    """
    sizes = np.array([len(job.rows) for job in jobs])
    left, groups = np.argsort(-sizes, kind="stable"), []
    while len(left):
        largest = sizes[left[0]]
        alike, left = np.split(left, [int((3 * sizes[left] + 16 >= largest).sum())])
        rows = len(alike) * min(largest, batch_size)
        # An even number of stacks keeps two cores equally busy.
        n_stacks = 1 if rows < MAX_STACK_ROWS // 4 else 2 * math.ceil(rows / (2 * MAX_STACK_ROWS))
        groups += np.array_split(alike, min(n_stacks, len(alike)))
    return groups


def span_pays(n_examples: int, n_features: int) -> bool:
    """Whether to train in the span of the examples: they are few, and a basis of it is small."""
    return 2 * n_examples < n_features and n_examples * n_features <= MAX_BASIS


def _bytes_to_train(n_examples: int, widths: list[int], batch_size: int, augmented: bool) -> int:
    """An upper bound for one network with at most `n_examples`, at 4 bytes a number."""
    n_features, n_classes = widths[0], widths[-1]
    weights = 6 * sum((n_in + 1) * n_out for n_in, n_out in pairwise(widths))
    if 4 * weights > MAX_NETWORK_BYTES:
        raise WaumError(
            f"a network on {n_features:,} features would take {4 * weights / 1e9:.1f} GB to "
            "train; reduce the features first, as scikit-learn's TruncatedSVD does"
        )
    batch = 2 * min(n_examples, max(batch_size, 64)) * sum(widths)
    targets_and_softmaxes = n_examples * (8 * n_classes + 16)
    noise = 3 * n_examples * n_features if augmented else 0
    basis = 3 * min(n_examples, n_features // 2, MAX_BASIS // n_features) * n_features
    return 4 * int(weights + batch + targets_and_softmaxes + max(noise, basis))
