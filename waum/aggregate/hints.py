"""What is known of the tasks apart from their votes: true labels, and evidence from features."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from waum.aggregate.result import Floats, normalise
from waum.errors import WaumError, WaumWarning
from waum.votes import Indices, Votes

UNKNOWN = -1

Known: TypeAlias = Mapping[Any, Any] | pd.Series


@dataclass(frozen=True, eq=False)
class Hints:
    """`known[i]` is task i's true class, or `UNKNOWN`. `evidence[i, k]` is the log-likelihood of
    its features if its class is k, up to a constant."""

    known: Indices
    evidence: Floats | None = None

    @classmethod
    def of(cls, votes: Votes, known: Known | None = None) -> "Hints":
        if known is None:
            return cls(np.full(votes.n_tasks, UNKNOWN))
        return cls(true_classes(votes, known, "known"))

    def added_to(self, log_likelihood: Floats) -> Floats:
        """Add the hints to the log-likelihood of the votes, in place, and return it."""
        if self.evidence is not None:
            log_likelihood += self.evidence
        rows = np.flatnonzero(self.known != UNKNOWN)
        own = log_likelihood[rows, self.known[rows]]
        log_likelihood[rows] = -np.inf
        log_likelihood[rows, self.known[rows]] = own
        return log_likelihood

    def applied_to(self, proba: Floats) -> Floats:
        """These probabilities, updated with the hints by Bayes' rule."""
        if self.evidence is not None:
            proba = normalise((proba + 1e-12) * np.exp(self.evidence))
        if (self.known == UNKNOWN).all():
            return proba
        known = self.known[:, None]
        return np.where(known == UNKNOWN, proba, known == np.arange(proba.shape[1]))

    def start(self, votes: Votes) -> Floats:
        """The labels at which EM begins. Without any hint, they are the naive soft labels."""
        pseudo_count = 0 if self.evidence is None else 1 / votes.n_classes
        return self.applied_to(normalise(votes.counts() + pseudo_count))


def true_classes(votes: Votes, given: Known, name: str) -> Indices:
    """Each task's class in `given`, as a position, or `UNKNOWN`. Errors call the argument `name`.

    Blanks are skipped. So are tasks that the votes lack, with a warning.
    """
    if not isinstance(given, Mapping | pd.Series):
        raise WaumError(f"{name} must map task ids to class names, as a dict or a pandas Series")
    row = {task: i for i, task in enumerate(votes.task_ids.tolist())}
    column = {label: k for k, label in enumerate(votes.classes.tolist())}
    filled = [(task, label) for task, label in given.items() if pd.isna(label) is not True]
    if absent := [task for task, _ in filled if task not in row]:
        _report_absent(absent, list(row), name)
    classes = np.full(votes.n_tasks, UNKNOWN)
    for task, label in filled:
        if task not in row:
            continue
        if not isinstance(label, Hashable) or label not in column:
            raise WaumError(
                f"{name}: the label {label!r} of task {task!r} is not among the classes "
                f"{list(column)}; a class that nobody voted for must be listed in `classes`"
            )
        if classes[row[task]] not in (UNKNOWN, column[label]):
            raise WaumError(f"{name}: the task {task!r} is given two different labels")
        classes[row[task]] = column[label]
    return classes


def _report_absent(absent: list[Any], task_ids: list[Any], name: str) -> None:
    """Warn of labels for tasks that the votes lack, since pruning may have removed those.

    It is an error if their ids are text and the votes' are numbers, or the other way round.
    """
    problem = f"there is no task {absent[0]!r}; the ids look like {task_ids[0]!r}"
    if isinstance(absent[0], str) not in {isinstance(task, str) for task in task_ids}:
        raise WaumError(f"{name}: {problem}")
    message = f"{name} labels left out: {len(absent):,}, since {problem}"
    warnings.warn(message, WaumWarning, stacklevel=4)
