"""The expert's answers: known labels, which correct ours, and the gold labels of a sample."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from waum import Votes, WaumError, read_votes
from waum.tool.cli.last_round import LastRound
from waum.tool.cli.misplaced import check_for_misplaced
from waum.tool.cli.options import Options
from waum.tool.cli.state import Sample
from waum.tool.cli.terminal import log, silence
from waum.tool.output import digest
from waum.tool.read import Known, by_text, counted, read_known, warn
from waum.tool.read.labels import names_of_numbers


@dataclass
class Answers:
    """Reads this round's files of answers. The gold labels go into the state's samples."""

    options: Options
    last: LastRound
    votes: Votes
    known: dict[Any, Any] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # known labels of tasks the votes lack
    digests: set[str] = field(default_factory=set)  # of the files as they were read

    def read_known(self) -> None:
        """The folder's known labels, and then those of --known. The later correct the earlier."""
        for file in filter(Path.exists, self.last.known_files):
            found = self._read(file)
            self.known |= found.labels
            for task, label in found.absent.items():
                self.absent[task] = self.last.state.renamed.get(label, label)
        for file in self.options.known:
            labels = self._read(file).labels
            if labels:
                log.info(f"Read {counted(len(labels), 'known label')} in {file}.")
            else:
                warn(f"nothing is filled in yet in {file}: its column true_label is blank")
            self.known |= labels

    def read_gold(self) -> None:
        """Any edits to the folder's sample.csv, and then the files of --gold."""
        state = self.last.state
        own = self.last.folder and self.last.folder / "sample.csv"
        if own and own.exists():
            now = digest(own.read_bytes())
            if now != state.written.get(own.name):
                self._add_to_samples([self._read(own)])
            state.written[own.name] = now
            self.digests.add(now)
        if "gold" in self.options.forget:
            for sample in state.samples:
                sample.labels = {}
        golds = list(map(self._read, self.options.gold))
        if golds and not any(gold.labels for gold in golds):
            raise WaumError(f"nothing is filled in yet in {self.options.gold[0]}")
        self._add_to_samples(golds)

    def _add_to_samples(self, golds: list[Known]) -> None:
        """A file belongs to the latest sample that has all its tasks. The other files, together,
        are a sample that was drawn elsewhere."""
        samples = self.last.state.samples
        elsewhere = Sample(tasks=[], drawn_from=[])
        for gold in golds:
            labels = {str(task): str(label) for task, label in gold.labels.items()}
            listed = [*map(str, gold.blank), *labels]
            fitting = [each for each in samples if set(listed) <= set(each.tasks)]
            sample = fitting[-1] if fitting else elsewhere
            if labels.items() <= sample.labels.items():
                continue  # nothing is new, so this file does not change which sample is audited
            log.info(f"Read {counted(len(labels), 'answer')} to a sample.")
            sample.labels |= labels
            sample.tasks = list(dict.fromkeys(sample.tasks + listed))
            if sample in samples:
                samples.remove(sample)
            samples.append(sample)
        if elsewhere.tasks:
            elsewhere.drawn_from = self._origin(set(elsewhere.tasks))

    def _origin(self, sample: set[str]) -> list[str]:
        """We take a sample from elsewhere to be drawn from the fewest tasks that hold it: all,
        the last round's, or those of the first files of votes."""
        origins = [by_text(self.votes.task_ids)]
        if self.last.labels is not None:
            origins.append(by_text(self.last.labels.query("known != 'True'").index))
        for n in range(1, len(self.options.votes)):
            with silence(), suppress(WaumError):
                first = read_votes(self.options.votes[:n], **self.options.reading)
                origins.append(by_text(first.task_ids))
                if sample.issubset(origins[-1]):
                    break
        return min((list(tasks) for tasks in origins if sample.issubset(tasks)), key=len)

    def _read(self, file: Path) -> Known:
        """A file of true labels. It may give a class by its number, or by a name it once had."""
        content = file.read_bytes()
        self.digests.add(digest(content))
        # --encoding describes the votes. A file that we wrote is ASCII, or says its own encoding.
        encoding = None if content.isascii() else self.options.reading.get("encoding")
        classes = by_text(self.votes.classes)
        other_names = names_of_numbers(self.options.reading.get("classes", ()))
        for old, new in self.last.state.renamed.items():
            if new in classes:
                other_names[old] = classes[new]
        found = read_known(file, self.votes, encoding, other_names)
        check_for_misplaced(file, encoding, self.last.state.lists, classes)
        return found
