"""What the commands work on: votes, and the tasks' features, pictures or texts."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import waum
from waum import Aggregation, Votes, WaumError
from waum.ids import match
from waum.tool.cli.options import Options, UsageError
from waum.tool.cli.terminal import log
from waum.tool.output import public
from waum.tool.read import SUFFIXES, Pictures, counted, find_pictures, listing, read_texts, warn
from waum.votes import NO_WORKER

LONGEST_TEXT = 10_000  # characters; a spreadsheet's cell has a limit
MOST_COLUMNS = 100  # with more classes, the p_<class> columns are written only on request


@dataclass(frozen=True, eq=False)
class Inputs:
    """`x`, `pictures` and `texts` have an entry for each task, in the order of `votes`."""

    options: Options
    votes: Votes
    excluded: list[int]  # the positions of the workers who were left out
    x: Any
    pictures: Pictures | None
    texts: list[str] | None
    backbone: str

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        """The position of each task of `table`."""
        return match(table["task"].to_numpy(), self.votes.task_ids, "the tasks")

    def with_content(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add what a person needs to find these tasks: the columns `file` and `text`."""
        table = table.copy()
        if self.pictures:
            table["file"] = [self.pictures.names[row] for row in self.rows(table)]
        elif self.votes.files:
            table["file"] = table["task"].map(str).map(self.votes.files)
        if self.texts:
            table["text"] = [self.texts[row][:LONGEST_TEXT] for row in self.rows(table)]
        return table

    def voters(self, row: int) -> list[tuple[Any, list[Any]]]:
        """Each answer to one task with the workers who gave it, the commonest first."""
        votes = self.votes
        start, end = np.searchsorted(votes.task, [row, row + 1])
        labels = votes.label[start:end]
        workers = votes.worker_ids[votes.worker[start:end]]
        answers = [(votes.classes[k], workers[labels == k].tolist()) for k in np.unique(labels)]
        return sorted(answers, key=lambda answer: -len(answer[1]))


def has_workers(votes: Votes) -> bool:
    """False for a file that holds one label a task, and does not say who gave it."""
    return votes.worker_ids.tolist() != [NO_WORKER]


def check_outputs(options: Options, outputs: list[Path]) -> None:
    """Refuse, before any work, an output that cannot be written or that would spoil an input."""
    tables = [*options.known, *options.gold, *filter(None, [options.features])]
    sources = [*options.votes, *tables, *filter(None, [options.text])]
    for path in outputs:
        check_output(path, sources)
    folders_of_votes = [path.resolve() for path in options.votes]
    for path in outputs + tables:
        if path.suffix in SUFFIXES and path.resolve().parent in folders_of_votes:
            raise WaumError(f"{path} would be read as votes, like every table in their folder")
    places = pd.Index([path.resolve() for path in outputs])
    if places.has_duplicates:
        raise WaumError(f"{outputs[places.duplicated().argmax()]} is named for two outputs")


def check_output(path: Path, sources: list[Path]) -> None:
    if path.is_file():
        if any(source.exists() and path.samefile(source) for source in sources):
            raise WaumError(f"{path} is an input, and would be overwritten; choose another output")
    elif path.exists():
        raise WaumError(f"{path} is a folder or a device; the output needs a file name")
    folder = next(filter(Path.exists, path.resolve().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise WaumError(f"{path}: {folder} is read-only, or is a file, not a folder")


def check_flags(options: Options, names: list[str]) -> None:
    """For `label` and `identify`, which write the files `names` into their output folder."""
    embeds = not options.features and (options.images or options.text)
    if embeds and options.images and options.text:
        raise UsageError("give --images or --text, not both; or else add --features")
    if (options.backbone or options.save_features) and not embeds:
        raise UsageError("--backbone or --save-features goes with --images or --text alone")
    outputs = [options.output / name for name in names] if options.output else []
    if options.save_features:
        if options.save_features.suffix == ".npy":
            raise UsageError("--save-features takes a .parquet, .csv or .tsv file, to keep the ids")
        outputs.append(options.save_features)
    check_outputs(options, outputs)


def read(options: Options) -> Votes:
    if not options.votes:
        raise UsageError("name the files of votes, or their folder")
    votes = waum.read_votes(options.votes, **options.reading)
    what = counted(votes.n_votes, "label")
    if has_workers(votes):
        what = f"{counted(votes.n_votes, 'vote')} of {counted(votes.n_workers, 'worker')}"
    tasks, classes = counted(votes.n_tasks, "task"), counted(votes.n_classes, "class")
    log.info(f"Read {what} on {tasks}, in {classes}.")
    return votes


def load(options: Options, votes: Votes) -> Inputs:
    """Pictures or texts are embedded, unless there are features: then they are only shown."""
    from waum.embed.backbones import BACKBONE, TEXT_BACKBONE

    votes, excluded = _without_workers(votes, list(options.exclude_workers))
    encoding = options.reading.get("encoding")
    backbone = str(options.backbone or (BACKBONE if options.images else TEXT_BACKBONE))
    x = pictures = texts = None
    if options.images:
        pictures = find_pictures(options.images, votes)
    if options.text:
        texts = read_texts(options.text, votes, options.feature_id, encoding)
    if options.features:
        x = waum.read_features(options.features, votes, options.feature_id, encoding)
    elif pictures or texts:
        embed: Any = waum.embed_images if pictures else waum.embed_texts
        x = embed(
            pictures or texts,
            votes,
            backbone=backbone,
            device=options.device,
            save=options.save_features,
            progress=True,
        )
    if x is not None:
        votes = votes.in_order(votes.task_ids)  # this tells the library that x is in their order
    return Inputs(options, votes, excluded, x, pictures, texts, backbone)


def _without_workers(votes: Votes, names: list[str]) -> tuple[Votes, list[int]]:
    """The votes of the other workers, and the positions of these. A name is an id or its alias."""
    if not names:
        return votes, []
    ids = [str(worker) for worker in votes.worker_ids]
    position = {name: j for j, worker in enumerate(ids) for name in (public(worker), worker)}
    unknown = [name for name in names if name not in position]
    if unknown:
        raise WaumError(f"the votes have no worker {listing(unknown)}; they have {listing(ids, 5)}")
    excluded = sorted({position[name] for name in names})
    kept = votes.keep_votes(~np.isin(votes.worker, excluded))
    log.info(f"Left out {counted(votes.n_votes - kept.n_votes, 'vote')} of {listing(names)}.")
    emptied = votes.voted.sum() - kept.voted.sum()
    if emptied:
        warn(f"leaving these workers out takes the only votes of {counted(int(emptied), 'task')}")
    return kept, excluded


def labels_table(result: Aggregation, options: Options) -> pd.DataFrame:
    if options.probabilities is None and result.votes.n_classes > MOST_COLUMNS:
        log.info("With over 100 classes, the p_<class> columns need --probabilities.")
        return result.to_frame(proba=False)
    return result.to_frame(proba=options.probabilities is not False)
