"""What changed since the last run of `waum label`, from the files that it wrote."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from waum.aggregate.result import Aggregation
from waum.errors import WaumWarning
from waum.tool.read.names import counted, listing
from waum.tool.read.table import read_table
from waum.tool.report.inputs import Inputs


@dataclass(frozen=True, eq=False)
class Changes:
    """`labels` is changes.csv: a row for each task whose label is another than it was."""

    labels: pd.DataFrame
    new_tasks: int
    dropped_tasks: int
    votes: int  # more than before, or fewer if negative
    newly_known: int
    newly_excluded: list[str]
    no_longer_excluded: list[str]

    def as_dict(self) -> dict[str, Any]:
        counts = {
            "labels_changed": len(self.labels),
            "corrected_by_known": int(self.labels["known"].sum()),
        }
        return counts | {name: value for name, value in vars(self).items() if name != "labels"}

    def __str__(self) -> str:
        causes = [
            self.newly_known and counted(self.newly_known, "new known label"),
            self.votes
            and counted(abs(self.votes), "more vote" if self.votes > 0 else "fewer vote"),
            self.new_tasks and counted(self.new_tasks, "new task"),
            self.dropped_tasks and counted(self.dropped_tasks, "fewer task"),
            self.newly_excluded and f"{listing(self.newly_excluded, 5)} left out",
            self.no_longer_excluded and f"{listing(self.no_longer_excluded, 5)} no longer left out",
        ]
        said = "; ".join(str(cause) for cause in causes if cause)
        text = f"Since the last run: {said}. " if said else "Since the last run, "
        text += f"{counted(len(self.labels), 'label')} changed"
        if corrected := int(self.labels["known"].sum()):
            others = len(self.labels) - corrected
            text += f": {corrected:,} to a known label, and {others:,} on other tasks"
        return text + "."


def changes_since(folder: Path, inputs: Inputs, result: Aggregation) -> Changes | None:
    """None, with a warning, if the files in `folder` cannot be read."""
    try:
        before = read_table(folder / "labels.csv", ["task", "label", "votes", "known"])
        before = before.drop_duplicates("task").set_index("task")
        n_votes = int(before["votes"].astype(int).sum())
        excluded = list(read_summary(folder).get("excluded_workers", []))
    except (ValueError, TypeError) as error:
        message = f"the last run cannot be compared with this one ({error})"
        warnings.warn(message, WaumWarning, stacklevel=2)
        return None
    now = result.to_frame(proba=False)
    then = before.reindex(now["task"].map(str))
    is_new = then["label"].isna().to_numpy()
    known = np.zeros(len(now), dtype=bool) if result.known is None else result.known
    was_known = (then["known"].str.lower() == "true").to_numpy(dtype=bool, na_value=False)
    names = np.array(["" if pd.isna(name) else str(name) for name in now["label"].tolist()])
    table = now[["task", "label", "confidence"]].assign(known=known)
    table.insert(1, "previous_label", then["label"].to_numpy())
    return Changes(
        labels=table[~is_new & (table["previous_label"].to_numpy(object) != names)],
        new_tasks=int(is_new.sum()),
        dropped_tasks=len(before) - int((~is_new).sum()),
        votes=inputs.votes.n_votes - n_votes,
        newly_known=int((known & ~was_known).sum()),
        newly_excluded=[worker for worker in inputs.excluded if worker not in excluded],
        no_longer_excluded=[worker for worker in excluded if worker not in inputs.excluded],
    )


def read_summary(folder: Path) -> dict[str, Any]:
    """The summary.json of `waum label` in this folder; empty if there is none."""
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return summary if isinstance(summary, dict) and "waum_version" in summary else {}
