"""The work of `waum label`: the labels, the list to check, the audit, and what changed."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.aggregate.result import Aggregation
from waum.ids import positions
from waum.labelling.audit import Audit, audit
from waum.labelling.label import Labelling, label
from waum.labelling.review import review
from waum.scoring.scores import Scores
from waum.tool.read.known import read_known
from waum.tool.read.names import counted
from waum.tool.report.changes import Changes, changes_since
from waum.tool.report.inputs import File, Inputs
from waum.tool.report.notes import Notes
from waum.tool.report.scoring import Training
from waum.tool.report.workers import workers_table
from waum.votes import Votes

WAUM_EPOCHS = 50  # as in the paper's later version
WAUM_VOTES = 50_000  # with more, training would take far longer than labelling

log = logging.getLogger("waum")


@dataclass(frozen=True, eq=False)
class Labelled:
    """`result` is what `waum.label` gave, and `estimate` the same with its probabilities
    calibrated, if there was a random sample to audit. `queue` is review.csv."""

    inputs: Inputs
    result: Labelling
    estimate: Aggregation
    known: dict[Any, Any]
    queue: pd.DataFrame
    workers: pd.DataFrame
    audit: Audit | None
    changes: Changes | None

    @property
    def is_known(self) -> NDArray[np.bool_]:
        known = self.result.known
        return np.zeros(self.inputs.votes.n_tasks, dtype=bool) if known is None else known

    @property
    def expected_errors(self) -> float:
        """The number of wrong labels, if their probabilities are right."""
        return float((1 - self.estimate.confidence[self.result.has_label]).sum())

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's number of tasks and their mean confidence, the least sure class first."""
        labels = self.labels_table(proba=False).groupby("label", sort=False)["confidence"]
        table = labels.agg(tasks="size", confidence="mean").rename_axis("class")
        return table.sort_values("confidence").reset_index()

    def labels_table(self, proba: bool = True) -> pd.DataFrame:
        """labels.csv."""
        table = self.estimate.to_frame(proba=proba)
        table.insert(5, "known", self.is_known)
        return table

    def sample(self, size: int, seed: int) -> pd.DataFrame:
        """sample.csv. It hides our labels, which would sway whoever fills it in."""
        candidates = np.flatnonzero(self.result.has_label & ~self.is_known)
        rows = np.random.default_rng(seed).permutation(candidates)[:size]
        columns = {"task": self.inputs.votes.task_ids[rows], "true_label": ""}
        return pd.DataFrame(columns | self.inputs.content(rows))


def label_crowd(
    inputs: Inputs,
    known: File | Iterable[File] | None = None,
    gold: File | None = None,
    budget: int = 100,
    seed: int = 0,
    reading: Mapping[str, Any] | None = None,
    device: str = "cpu",
    previous: Path | None = None,
) -> Labelled:
    """`known` and `gold` are tables of true labels, and `previous` an earlier run's folder."""
    votes = inputs.votes
    how: dict[str, Any] = {key: (reading or {}).get(key) for key in ("encoding", "classes")}
    files = [known] if isinstance(known, str | Path) else known or []
    given = _merged([Path(file) for file in files], votes, how)  # type: ignore[union-attr]
    truths = None if gold is None else read_known(Path(gold), votes, **how)

    result = label(votes, inputs.x, known=given or None, seed=seed)
    checked = None if truths is None else audit(result, truths)
    estimate = checked.calibrated if checked and checked.random_sample else result

    helped = result.features_helped
    listed = review(result, budget, _ambiguity(inputs, seed, device) if helped else None)
    rows = positions(listed["task"].to_numpy(), votes.task_ids)
    listed["confidence"] = estimate.confidence[rows]
    listed.insert(2, "true_label", "")
    listed["answers"] = [inputs.tally(row) for row in rows]
    queue = listed.assign(**inputs.content(rows))
    changes = None if previous is None else changes_since(previous, inputs, result)
    # The model's confusions lean on the whole crowd's, which would hide what sets a worker apart.
    workers = workers_table(replace(result, confusions=None))
    return Labelled(inputs, result, estimate, given, queue, workers, checked, changes)


def _ambiguity(inputs: Inputs, seed: int, device: str) -> Scores | None:
    """The stacked WAUM, by which the list tells an ambiguous task from one with too few votes."""
    if inputs.votes.n_votes > WAUM_VOTES:
        log.info(f"With over {WAUM_VOTES:,} votes, the list is made without the WAUM.")
        return None
    log.info("Scoring the tasks by their WAUM, to tell which are ambiguous.")
    with Notes().taking():  # its warnings concern the labels of Dawid–Skene, which are not used
        return Training(inputs.x, inputs.votes, True, WAUM_EPOCHS, seed, device).scores()


def _merged(files: list[Path], votes: Votes, how: dict[str, Any]) -> dict[Any, Any]:
    """The labels of all these files. A later file corrects an earlier one."""
    known: dict[Any, Any] = {}
    for file in files:
        new = read_known(file, votes, **how)
        corrected = sum(known.get(task, truth) != truth for task, truth in new.items())
        more = f", of which {corrected:,} correct an earlier one" if corrected else ""
        log.info(f"Read {counted(len(new), 'known label')} in {file.name}{more}.")
        known |= new
    return known
