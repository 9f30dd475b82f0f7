"""What the commands work on: votes, and the tasks' features, pictures or texts."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import waum
from waum import Votes, WaumError
from waum.ids import positions
from waum.tool import read as readers
from waum.tool.output import public
from waum.tool.read import counted, listing, warn
from waum.tool.read.flags import reading_options

CONTENT = ("features", "images", "text")

log = logging.getLogger("waum")


@dataclass(frozen=True, eq=False)
class Inputs:
    """`x`, `pictures` and `texts` have an entry per task. `excluded` holds workers' positions."""

    arguments: Namespace
    votes: Votes
    excluded: list[int]
    x: Any
    pictures: readers.Pictures | None
    texts: list[str] | None
    backbone: str
    estimator: Any  # of the confusions, for the WAUM

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        return positions(table["task"].to_numpy(), self.votes.task_ids)

    def with_content(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add what a person needs to find these tasks: the columns `file` and `text`."""
        columns, rows = {}, self.rows(table)
        if self.pictures:
            columns["file"] = [self.pictures.names[row] for row in rows]
        elif self.votes.files:
            columns["file"] = [self.votes.files.get(str(task), "") for task in table["task"]]
        if self.texts:
            columns["text"] = [self.texts[row][:10_000] for row in rows]  # a cell has its limit
        return table.assign(**columns)

    def voters(self, row: int) -> list[tuple[Any, list[Any]]]:
        """Each answer to one task with the workers who gave it, the commonest first."""
        votes = self.votes
        own = slice(*np.searchsorted(votes.task, [row, row + 1]))
        labels, workers = votes.label[own], votes.worker_ids[votes.worker[own]]
        answers = [(votes.classes[k], workers[labels == k].tolist()) for k in np.unique(labels)]
        return sorted(answers, key=lambda answer: -len(answer[1]))


def check(arguments: Namespace, names: str, labels: Iterable[Path | None] = ()) -> None:
    """Refuse flags that clash, or a folder whose files `names` would replace an input."""
    embeds = not arguments.features and (arguments.images or arguments.text)
    if embeds and arguments.images and arguments.text:
        arguments.refuse("give --images or --text, not both; or else add --features")
    if (arguments.backbone or arguments.save_features) and not embeds:
        arguments.refuse("--backbone or --save-features goes with --images or --text alone")
    if arguments.save_features and arguments.save_features.suffix == ".npy":
        arguments.refuse("--save-features takes a .parquet, .csv or .tsv file, which keeps the ids")
    outputs = [arguments.output / name for name in names.split() if arguments.output]
    outputs += filter(None, [arguments.save_features])
    votes = [*arguments.votes, *filter(None, [arguments.text])]  # texts may lie among the votes
    check_paths(outputs, votes, [arguments.features, *labels])


def check_paths(outputs: list[Path], votes: list[Path], others: list[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that would spoil an input."""
    sources = [path for path in [*votes, *others] if path and path.exists()]
    for path in outputs:
        if path.exists() and not path.is_file():
            raise WaumError(f"{path} is a folder or a device; the output needs a file name")
        if path.exists() and any(map(path.samefile, sources)):
            raise WaumError(f"{path} is an input, and would be overwritten; choose another output")
        if [other.resolve() for other in outputs].count(path.resolve()) > 1:
            raise WaumError(f"{path} is named for two outputs")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise WaumError(f"{path}: {folder} is read-only, or is a file, not a folder")
    for path in filter(None, [*outputs, *others]):
        if path.suffix in readers.SUFFIXES and path.resolve().parent in map(Path.resolve, votes):
            raise WaumError(f"{path} would be read as votes, like every table in their folder")


def read(arguments: Namespace) -> Votes:
    votes = waum.read_votes(arguments.votes, **reading_options(arguments))
    log.info(
        f"Read {counted(votes.n_votes, 'vote')} of {counted(votes.n_workers, 'worker')} on "
        f"{counted(votes.n_tasks, 'task')}, in {counted(votes.n_classes, 'class')}."
    )
    if getattr(arguments, "probabilities", False) is None:
        arguments.probabilities = votes.n_classes <= 100
        if not arguments.probabilities:
            log.info("With over 100 classes, the p_<class> columns need --probabilities.")
    return votes


def load(arguments: Namespace, votes: Votes) -> Inputs:
    """Pictures or texts are embedded, unless there are features: then they are only shown."""
    from waum.embed.backbones import BACKBONE, TEXT_BACKBONE

    names, ids = arguments.exclude_workers or [], list(map(str, votes.worker_ids))
    place = {name: j for j, worker in enumerate(ids) for name in (public(worker), worker)}
    if unknown := [name for name in names if name not in place]:
        raise WaumError(f"the votes have no worker {listing(unknown)}; they have {listing(ids, 5)}")
    if excluded := sorted({place[name] for name in names}):
        kept = votes.keep_votes(~np.isin(votes.worker, excluded))
        log.info(f"Left out {counted(votes.n_votes - kept.n_votes, 'vote')} of {listing(names)}.")
        if bare := votes.voted.sum() - kept.voted.sum():
            warn(f"leaving these workers out takes the only votes of {counted(int(bare), 'task')}")
        votes = kept
    reading = votes, arguments.feature_id, arguments.encoding
    pictures = arguments.images and readers.find_pictures(arguments.images, votes)
    texts = arguments.text and readers.read_texts(arguments.text, *reading)
    x = arguments.features and readers.read_features(arguments.features, *reading)
    backbone = str(arguments.backbone or (BACKBONE if pictures else TEXT_BACKBONE))
    if x is None and (pictures or texts):
        embed: Any = waum.embed_images if pictures else waum.embed_texts
        how = {"device": arguments.device, "progress": not arguments.quiet, "backbone": backbone}
        x = embed(pictures or texts, votes, save=arguments.save_features, **how)
    if x is not None:
        votes = votes.in_order(votes.task_ids)  # the features are matched, so this order is meant
    estimator = waum.dawid_skene if votes.n_classes <= 100 else waum.sparse_dawid_skene
    return Inputs(arguments, votes, excluded, x, pictures, texts, backbone, estimator)


def settings(arguments: Namespace) -> dict[str, Any]:
    """The flags that name the inputs. Paths start from the output, to move along with it."""

    def relative(path: Path) -> str:
        with suppress(ValueError):  # Windows has no way from one drive to another
            return Path(os.path.relpath(path, arguments.output.resolve())).as_posix()
        return os.path.abspath(path)

    given: dict[str, Any] = {name: value for name, value in vars(arguments).items() if value}
    flags = {k: v for k, v in given.items() if k in ("feature_id", "backbone", "exclude_workers")}
    flags |= {name: relative(given[name]) for name in CONTENT if name in given}
    if isinstance(arguments.backbone, Path):
        flags["backbone"] = relative(arguments.backbone)
    return {"votes": list(map(relative, arguments.votes))} | flags | reading_options(arguments)
