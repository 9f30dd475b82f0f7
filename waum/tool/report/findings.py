"""The work of `waum identify`: the table of tasks, and what pruning does to each class."""

import logging
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.aggregate.dawid_skene import weighted_dawid_skene
from waum.aggregate.result import Aggregation
from waum.errors import WaumWarning
from waum.scoring.pruning import prune
from waum.scoring.scores import Scores
from waum.tool.read.names import quoted
from waum.tool.report.scoring import Training, estimator_for
from waum.tool.report.workers import workers_table

log = logging.getLogger("waum")


@dataclass(frozen=True, eq=False)
class Findings:
    """`tasks` and `workers` are the two files. `labels` are the tasks' labels, as positions in
    the votes' classes, and `estimate` is the fit by which the workers are judged. `kept` is what
    pruning at `alpha` leaves."""

    scores: Scores
    tasks: pd.DataFrame
    workers: pd.DataFrame
    labels: NDArray[np.intp]
    estimate: Aggregation
    kept: Aggregation
    alpha: float | None = None

    @property
    def pruned(self) -> NDArray[np.bool_]:
        """The tasks that were pruned for their score, and not for having no vote."""
        return self.tasks["pruned"].to_numpy() & (self.scores.votes.votes_per_task > 0)

    @property
    def classes(self) -> pd.DataFrame:
        votes = self.scores.votes
        tasks = np.bincount(self.labels[votes.votes_per_task > 0], minlength=votes.n_classes)
        pruned = np.bincount(self.labels[self.pruned], minlength=votes.n_classes)
        counts = {"class": votes.classes, "tasks": tasks, "kept": tasks - pruned, "pruned": pruned}
        return pd.DataFrame(counts | {"share pruned": pruned / np.maximum(tasks, 1)})

    @property
    def cautions(self) -> list[str]:
        """A sentence for each class that pruning empties, or of which it takes far too much."""
        classes = self.classes
        too_much = max(0.5, 2 * classes["pruned"].sum() / classes["tasks"].sum())
        hurt = classes[(classes["share pruned"] > too_much) | (classes["share pruned"] == 1)]
        return [
            f"Pruning takes {pruned:,} of the {tasks:,} tasks of the class {quoted(name)}."
            if kept
            else f"Pruning empties the class {quoted(name)}: it had {tasks:,} of the tasks."
            for name, tasks, kept, pruned, _ in hurt.sort_values("kept").itertuples(index=False)
        ]


def prune_crowd(training: Training, alpha: float | str, per_class: bool, relabel: bool) -> Findings:
    """Score, prune at `alpha` (a share, or "auto"), and warn of the classes that suffer."""
    scores = training.scores()
    share = training.alpha(per_class) if isinstance(alpha, str) and alpha == "auto" else alpha
    kept = prune(training.votes, scores, share, per_class=per_class)  # type: ignore[arg-type]
    found = findings(scores, kept, training.relabelled() if relabel else None)
    voted = np.count_nonzero(training.votes.votes_per_task)
    if per_class and found.pruned.sum() < float(share) * voted / 2:
        log.info("Each class's share is rounded down, so small classes lose few tasks or none.")
    for caution in found.cautions[:10]:
        advice = "" if per_class else " --per-class spares rare classes."
        warnings.warn(caution + advice, WaumWarning, stacklevel=2)
    return replace(found, alpha=float(share))


def findings(scores: Scores, kept: Aggregation, labelled: Aggregation | None = None) -> Findings:
    """Unless `labelled` gives every task's label, a kept task has its label from `kept`, and a
    pruned one has the label that it had before pruning."""
    votes = scores.votes
    estimate = estimator_for(votes)(votes)
    assert isinstance(estimate, Aggregation)
    if labelled is None:
        proba = weighted_dawid_skene(votes, estimator=lambda _: estimate).proba.copy()
        proba[kept.rows] = kept.proba
        labelled = Aggregation(votes, proba, kept.method)
    tasks = labelled.to_frame()
    tasks.insert(1, "waum", np.where(votes.votes_per_task > 0, scores.waum, np.nan))
    tasks.insert(2, "pruned", ~np.isin(np.arange(votes.n_tasks), kept.rows))
    return Findings(scores, tasks, workers_table(estimate), labelled.labels, estimate, kept)
