"""The expert's answers: known labels, which correct ours, and the gold labels of a sample."""

import codecs
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from waum import Votes, WaumError, read_votes
from waum.tool.cli.last_round import LastRound
from waum.tool.cli.misplaced import check_for_misplaced
from waum.tool.cli.options import Options
from waum.tool.cli.state import Sample
from waum.tool.cli.terminal import log, silence
from waum.tool.output import digest
from waum.tool.read import Known, counted, read_known, warn


class Answers:
    """Reads this round's files of answers. The gold labels go into the state's samples."""

    def __init__(self, options: Options, last: LastRound, votes: Votes) -> None:
        self.options = options
        self.last = last
        self.votes = votes
        self.known: dict[Any, Any] = {}
        self.absent: dict[str, str] = {}  # the known labels of tasks that these votes lack
        self.digests: set[str] = set()  # of the files as they were read

    def read_known(self) -> None:
        """The folder's known labels, and then those of --known. The later correct the earlier."""
        for file in self.last.known_files:
            found = self._read(file)
            self.known |= found.labels
            for task, label in found.absent.items():
                self.absent[task] = self.last.state.renamed.get(label, label)
        for file in self.options.known:
            labels = self._read(file).labels
            if not labels:
                warn(f"nothing is filled in yet in {file}: its column true_label is blank")
                continue
            n_corrected = sum(self.known.get(task, k) != k for task, k in labels.items())
            more = f", of which {n_corrected:,} correct an earlier one" if n_corrected else ""
            log.info(f"Read {counted(len(labels), 'known label')} in {file}{more}.")
            self.known |= labels

    def read_gold(self) -> None:
        """The files of --gold. If they hold nothing new, any edits to the folder's sample.csv."""
        state = self.last.state
        is_forgotten = "gold" in self.options.forget
        if is_forgotten:
            for sample in state.samples:
                sample.labels = {}
        golds = [self._read(file) for file in self.options.gold]
        if golds and not any(gold.labels for gold in golds):
            raise WaumError(f"nothing is filled in yet in {self.options.gold[0]}")
        has_news = self._add_to_samples(golds)

        own = self.last.folder and self.last.folder / "sample.csv"
        if not (own and own.exists()):
            return
        now = digest(own.read_bytes())
        if now not in {state.written.get(own.name), *self.digests} and not is_forgotten:
            if has_news:
                return warn(f"{own} has edits that --gold lacks; the next run will read them")
            self._add_to_samples([self._read(own)])
        state.written[own.name] = now
        self.digests.add(now)

    def _add_to_samples(self, golds: list[Known]) -> bool:
        """A file belongs to the latest sample that has all its tasks. The other files, together,
        are a sample that was drawn elsewhere. It returns whether any answer was new."""
        samples = self.last.state.samples
        elsewhere = Sample(tasks=[], drawn_from=[])
        has_news = False
        for gold in golds:
            labels = {str(task): str(label) for task, label in gold.labels.items()}
            listed = [*map(str, gold.blank), *labels]
            fitting = [each for each in samples if set(listed) <= set(each.tasks)]
            sample = fitting[-1] if fitting else elsewhere
            if labels.items() <= sample.labels.items():
                continue  # nothing is new, so this file does not change which sample is audited
            has_news = True
            log.info(f"Read {counted(len(labels), 'answer')} to a sample.")
            sample.labels |= labels
            sample.tasks = list(dict.fromkeys(sample.tasks + listed))
            if sample in samples:
                samples.remove(sample)
            samples.append(sample)
        if elsewhere.tasks:
            elsewhere.drawn_from = self._origin(set(elsewhere.tasks))
        return has_news

    def _origin(self, sample: set[str]) -> list[str]:
        """We take a sample from elsewhere to be drawn from the fewest tasks that hold it: those
        of the first files of votes, the last round's, or all."""
        origins = [self.votes.task_ids]
        if self.last.labels is not None:
            origins.append(self.last.labels.query("known != 'True'").index.to_numpy())
        for n in range(1, len(self.options.votes)):
            with silence(), suppress(WaumError):
                first = read_votes(self.options.votes[:n], **self.options.reading)
                if sample <= by_text(first.task_ids).keys():
                    origins.append(first.task_ids)
                    break
        as_text = [list(map(str, tasks)) for tasks in origins]
        return min((tasks for tasks in as_text if sample <= set(tasks)), key=len)

    def _read(self, file: Path) -> Known:
        """A file of true labels, in which a class may still have a name of an earlier round."""
        content = file.read_bytes()
        self.digests.add(digest(content))
        is_utf8 = content.startswith(codecs.BOM_UTF8) or content.isascii()  # as all of ours are
        encoding = None if is_utf8 else self.options.reading.get("encoding")
        classes = by_text(self.votes.classes)
        today = {
            old: classes[new] for old, new in self.last.state.renamed.items() if new in classes
        }
        all_names = np.array([*classes.values(), *today], dtype=object)
        with_old_names = replace(self.votes, classes=all_names)
        found = read_known(file, with_old_names, encoding, self.options.reading.get("classes"))
        check_for_misplaced(file, encoding, self.last.state.lists, classes)
        return replace(found, labels={task: today.get(k, k) for task, k in found.labels.items()})


def by_text(ids: np.ndarray) -> dict[str, Any]:
    """Each id under its text, which is how the state holds it."""
    return {str(each): each for each in ids.tolist()}
