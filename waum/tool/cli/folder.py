"""The folder of `waum label`: how a round takes over from the last, and loses nobody's work."""

import codecs
import itertools
import json
import shlex
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from os.path import abspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from waum import Votes, WaumError, majority_vote
from waum.tool.cli.inputs import CONTENT, log, settings
from waum.tool.output import digest, write_form
from waum.tool.read import Known, counted, read_known, read_table, warn

_KEPT = ("state.json", "labels.csv", "known.csv")


@dataclass
class State:
    """state.json. Beside known.csv and labels.csv, it is all that a folder remembers.

    A sample has its `tasks`, those that it was `drawn_from`, and its true `labels` so far.
    """

    version: int = 1
    crowd: str = ""  # a name for it, under which a browser keeps the answers given in the report
    inputs: dict[str, Any] = field(default_factory=dict)  # by flag; paths start from the folder
    some_votes: list[list[str]] = field(default_factory=list)  # to know the crowd again
    samples: list[dict[str, Any]] = field(default_factory=list)  # the last with labels is audited
    written: dict[str, str] = field(default_factory=dict)  # digests, to tell an edited file

    @classmethod
    def load(cls, folder: Path) -> "State":
        if (path := folder / "state.json").exists():
            with suppress(ValueError, TypeError):
                if (state := cls(**json.loads(path.read_bytes()))).version == cls.version:
                    return state
            raise WaumError(f"{path} is damaged or too new; delete it, and give all inputs again")
        with suppress(
            OSError, ValueError, KeyError, TypeError
        ):  # earlier releases used the summary
            old = json.loads((folder / "summary.json").read_bytes())
            return cls(inputs={"exclude_workers": old["excluded_workers"]}, written=old["sha256"])
        return cls()


class LastRound:
    """That of the output folder; or else that of the folder whose review.csv is given."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        folders = [file.parent for file in arguments.known if file.stem.startswith("review")]
        folders = [folder for folder in folders if State.load(folder).written]
        if (own := arguments.output) and any((own / name).exists() for name in _KEPT):
            folders.insert(0, own)
        self.folder = folders[0] if folders else None
        self.state = State.load(self.folder) if self.folder else State()
        carried = {folder.resolve(): folder / "known.csv" for folder in reversed(folders)}
        self.carried = [file for file in carried.values() if file.exists()]
        self.labels: pd.DataFrame | None = None
        if self.folder:
            self._recall_inputs(self.folder.resolve())
            with suppress(WaumError):
                labels = read_table(self.folder / "labels.csv", ["task", "label", "votes", "known"])
                self.labels = labels.drop_duplicates("task").set_index("task")
        self.renamed: dict[str, str] = {}  # the classes that have another name now
        self._read: set[str] = set()

    def _recall_inputs(self, folder: Path) -> None:
        """Complete the arguments. The earlier files of votes stay if one of them is named again."""
        arguments, inputs = self.arguments, dict(self.state.inputs)
        earlier = [Path(abspath(folder / name)) for name in inputs.pop("votes", [])]
        for name, value in inputs.items():
            if name in CONTENT or name == "backbone" and (folder / value).is_dir():
                inputs[name] = Path(abspath(folder / value))
        for name in arguments.forget:
            if (path := Path(abspath(name))) in earlier:
                earlier.remove(path)
            elif name == "gold":
                self.state.samples = [each | {"labels": {}} for each in self.state.samples]
            elif inputs.pop(name.removeprefix("no-").replace("-", "_"), None) is None:
                raise WaumError(f"--forget {name}: the folder remembers no such file or flag")
        if arguments.features:
            inputs.pop("backbone", None)
        recalled = {k: v for k, v in inputs.items() if v != [] and getattr(arguments, k) is None}
        vars(arguments).update(recalled)
        if set(earlier) & set(given := [Path(abspath(path)) for path in arguments.votes]):
            recalled |= {path.name: path for path in earlier if path not in given}
            arguments.votes = earlier + [path for path in given if path not in earlier]
        for name, value in recalled.items():
            if isinstance(value, Path) and not value.exists():
                how = name if name in CONTENT else shlex.quote(str(value))
                raise WaumError(f"the last round's {value} is gone; to go on, add --forget {how}")
        if recalled:
            log.info(f"Kept from the last round: {', '.join(recalled)}.")

    def recognise(self, votes: Votes) -> None:
        """Refuse another crowd, which may well use the same ids for its tasks and its workers."""
        if self.state.some_votes:
            then = pd.DataFrame(self.state.some_votes, columns=["task", "worker", "then"])
            rows = pd.Index(votes.task_ids).astype(str).isin(then["task"])[votes.task]
            now = _as_text(votes, np.append(np.flatnonzero(rows), 0))  # never without a vote
            both, least = then.merge(now.drop_duplicates(["task", "worker"])), 0.8
        elif self.labels is not None:  # without a record, labels are all that can be compared
            then = self.labels["label"].reset_index(name="then")
            majority = majority_vote(votes).to_frame(proba=False)[["task", "label"]]
            both, least = then.merge(majority.dropna().astype(str)), 0.1
        else:
            return
        from sklearn.metrics import adjusted_rand_score

        gone = both[~both["then"].isin(list(map(str, votes.classes)))]
        self.renamed = dict(gone.value_counts(["then", "label"], ascending=True).index)
        agreement = adjusted_rand_score(both["then"].replace(self.renamed), both["label"])
        if len(both) < min(len(then) / 2, 20) or agreement < least:
            raise WaumError(
                f"{self.folder} holds the results of another crowd, so choose another folder. To "
                "add votes to that crowd, name their file after its earlier ones"
            )
        if len(both) < 0.98 * len(then):
            warn(f"about {1 - len(both) / len(then):.0%} of the last round's votes are gone")
        for sample in self.state.samples:
            sample["labels"] = {t: self.renamed.get(k, k) for t, k in sample["labels"].items()}

    def read_labels(self, file: Path, votes: Votes) -> Known:
        """A file of true labels, in which a class may still have its name of the last round."""
        self._read.add(digest(content := file.read_bytes()))
        is_utf8 = content.startswith(codecs.BOM_UTF8) or content.isascii()  # as all of ours are
        encoding = None if is_utf8 else self.arguments.encoding
        classes = {str(name): name for name in votes.classes.tolist()}
        today = {old: classes[new] for old, new in self.renamed.items()}
        votes = replace(votes, classes=np.array([*classes.values(), *today], dtype=object))
        found = read_known(file, votes, encoding, self.arguments.classes)
        return replace(found, labels={t: today.get(k, k) for t, k in found.labels.items()})

    def known(self, votes: Votes) -> tuple[dict[Any, Any], dict[str, str]]:
        """The known labels, the later correcting the earlier; and those of tasks now absent."""
        known: dict[Any, Any] = {}
        absent: dict[str, str] = {}
        for file in [*self.carried, *self.arguments.known]:
            found = self.read_labels(file, votes)
            if file in self.carried:
                absent |= {task: self.renamed.get(k, k) for task, k in found.absent.items()}
            elif not found.labels:
                warn(f"nothing is filled in yet in {file}: its column true_label is blank")
            corrected = sum(known.get(task, k) != k for task, k in found.labels.items())
            more = f", of which {corrected:,} correct an earlier one" if corrected else ""
            log.info(f"Read {counted(len(found.labels), 'known label')} in {file}{more}.")
            known |= found.labels
        return known, absent

    def gold(self, votes: Votes) -> list[Known]:
        """The files of --gold; or else the folder's sample.csv, if it was filled in since."""
        golds = [self.read_labels(file, votes) for file in self.arguments.gold or []]
        if golds and not any(gold.labels for gold in golds):
            raise WaumError(f"nothing is filled in yet in {self.arguments.gold[0]}")
        if self.folder and (own := self.folder / "sample.csv").exists():
            now, is_forgotten = digest(own.read_bytes()), "gold" in self.arguments.forget
            if not (golds or is_forgotten or now == self.state.written.get(own.name)):
                golds.append(self.read_labels(own, votes))
            if is_forgotten or now in self._read:
                self.state.written[own.name] = now
        return golds

    def note(self, votes: Votes) -> None:
        """Bring the state up to date. It keeps 200 votes at random, and one for each class."""
        rows = np.random.default_rng(0).integers(votes.n_votes, size=200)
        rows = np.append(rows, np.unique(votes.label, return_index=True)[1])
        pair = votes.task * votes.n_workers + votes.worker  # of repeated votes, take the first
        some = _as_text(votes, np.unique(np.searchsorted(pair, pair[rows]))).to_numpy().tolist()
        self.state.some_votes, self.state.inputs = some, settings(self.arguments)
        self.state.crowd = self.state.crowd or digest(repr(some).encode())[:16]

    def save(self, stage: Callable[[Path], Path], forms: dict[str, pd.DataFrame]) -> None:
        """Write the files to fill in, and the state. An edited file is copied first."""
        folder, earlier = self.arguments.output, dict(self.state.written)
        for name, table in forms.items():
            write_form(table, scratch := stage(folder / name))
            self.state.written[name] = digest(scratch.read_bytes())
        self.state.written["labels.csv"] = digest(stage(folder / "labels.csv").read_bytes())
        stage(folder / "state.json").write_text(json.dumps(asdict(self.state)))
        replaced = [*forms, *({"labels.csv"} & earlier.keys())]
        for file in filter(Path.exists, [folder / name for name in replaced]):
            if digest(content := file.read_bytes()) != earlier.get(file.name):
                copies = (folder / "earlier" / f"{file.stem}-{n}.csv" for n in itertools.count(1))
                stage(copy := next(c for c in copies if not c.exists())).write_bytes(content)
                if digest(content) not in self._read:
                    use = f"add --known {shlex.quote(str(copy))} to use its column true_label"
                    warn(f"{file} has edits that this run did not read. They are kept: {use}")


def _as_text(votes: Votes, rows: np.ndarray) -> pd.DataFrame:
    chosen = {"task": votes.task[rows], "worker": votes.worker[rows], "label": votes.label[rows]}
    return replace(votes, **chosen).to_frame().astype(str)
