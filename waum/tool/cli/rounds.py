"""What `waum label` carries from one round to the next, and how it keeps a person's work safe.

known.csv            every true label that was given so far; each run reads it, and adds to it
earlier/review-1.csv each review.csv or known.csv that was edited, saved before it is replaced
"""

import hashlib
import itertools
import logging
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from waum.files import atomic
from waum.tool.read.names import warn
from waum.tool.read.table import read_table
from waum.tool.report.changes import read_summary
from waum.votes import Votes

log = logging.getLogger("waum")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_untouched(path: Path) -> bool:
    """Whether the file is still exactly as the last run in its folder wrote it."""
    return _digests(path.parent).get(path.name) == digest(path.read_bytes())


def _digests(folder: Path) -> dict[str, str]:
    return read_summary(folder).get("sha256", {})


@dataclass(frozen=True)
class Round:
    """One run on some `votes_files`. It writes into `folder`, and is `given` known labels."""

    votes_files: list[str]
    folder: Path | None
    given: list[Path]

    @property
    def continued(self) -> list[Path]:
        """The folders of the runs that this one continues: its own, then a given review.csv's."""
        folders = [self.folder] if self.folder else []
        folders += [file.parent for file in self.given if file.stem.startswith("review")]
        return list({f.resolve(): f for f in folders if read_summary(f)}.values())

    @property
    def previous(self) -> Path | None:
        return next((f for f in self.continued if (f / "labels.csv").is_file()), None)

    @property
    def carried(self) -> list[Path]:
        """The known.csv that each of those runs wrote, unless it has been deleted."""
        wrote = [f for f in self.continued if "known.csv" in _digests(f)]
        return [f / "known.csv" for f in wrote if (f / "known.csv").is_file()]

    def known_files(self) -> list[Path]:
        """The oldest first, so that a new label corrects an old one."""
        files = self.carried
        for file in files:
            if set(self.votes_files).isdisjoint(read_summary(file.parent).get("votes_files", [])):
                warn(
                    f"the labels in {file} are held fixed, but come from a run on other files of "
                    "votes; if this is another crowd, choose another folder"
                )
        for file in self.given:
            if file.name == "review.csv" and is_untouched(file):
                warn(f"nothing is filled in yet in {file}: its column true_label is blank")
            elif not any(map(file.samefile, files)):
                files.append(file)
        return files

    def known_table(self, known: Mapping[Any, Any], votes: Votes) -> pd.DataFrame:
        """known.csv. It keeps the labels of tasks that this run's votes happen to lack."""
        tasks, rows = set(map(str, votes.task_ids)), {}
        for file in self.carried:
            for task, truth in read_table(file, ["task", "true_label"]).to_numpy():
                if truth and task not in tasks:
                    rows[task] = truth
        rows |= {str(task): str(truth) for task, truth in known.items()}
        return pd.DataFrame({"task": list(rows), "true_label": list(rows.values())})

    def keep_edits(self, replaced: list[Path], read: list[Path]) -> None:
        """Copy each edited file that is about to be `replaced`, and warn unless it was `read`."""
        for file in replaced:
            if not file.is_file() or is_untouched(file):
                continue
            copy = _copy(file)
            if any(map(file.samefile, read)):
                log.info(f"Your {file.name} is kept as {copy}.")
            else:
                warn(
                    f"{file} was edited but not given as --known. It is kept as {copy}: add "
                    f"--known {shlex.quote(str(copy))} to use its labels"
                )


def _copy(file: Path) -> Path:
    content = file.read_bytes()
    copies = (file.parent / "earlier" / f"{file.stem}-{n}.csv" for n in itertools.count(1))
    copy = next(copy for copy in copies if not copy.exists() or copy.read_bytes() == content)
    with atomic(copy) as scratch:
        scratch.write_bytes(content)
    return copy
