"""What `waum label` and `waum identify` work on: votes, and the tasks' features and content."""

import logging
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waum.errors import WaumError, WaumWarning
from waum.tool.embed import BACKBONE, TEXT_BACKBONE, embed_images, embed_texts
from waum.tool.read.features import read_features
from waum.tool.read.names import counted, listing
from waum.tool.read.pictures import Pictures, find_pictures
from waum.tool.read.texts import read_texts
from waum.votes import Votes

File = str | os.PathLike[str]

CELL_CHARACTERS = 2_000  # of a text in a list to check; a spreadsheet's cell ends at 32,767
CENTRES = np.array([[-1.0, 0], [1, 0], [0, 1.5]])  # of the classes in the example crowd

log = logging.getLogger("waum")


@dataclass(frozen=True, eq=False)
class Inputs:
    """`x`, `pictures` and `texts` have an entry per task. `origin` says where `x` comes from, and
    `excluded` lists the workers whose votes were left out."""

    votes: Votes
    x: NDArray[Any] | None = None
    pictures: Pictures | None = None
    texts: list[str] | None = None
    origin: str | None = None
    excluded: tuple[str, ...] = ()

    def content(self, rows: Iterable[int]) -> dict[str, list[str]]:
        """What a person needs to find these tasks: the columns `file` and `text`, where known."""
        votes, columns = self.votes, {}
        if self.pictures is not None:
            columns["file"] = [self.pictures.names[row] for row in rows]
        elif votes.files:
            columns["file"] = [votes.files.get(str(votes.task_ids[row]), "") for row in rows]
        if self.texts is not None:
            columns["text"] = [self.texts[row][:CELL_CHARACTERS] for row in rows]
        return columns

    def voters(self, row: int) -> dict[Any, list[Any]]:
        """The workers who gave each answer to one task, the commonest answer first."""
        votes, answers = self.votes, defaultdict(list)
        for vote in range(*np.searchsorted(votes.task, [row, row + 1])):
            answers[votes.classes[votes.label[vote]]].append(votes.worker_ids[votes.worker[vote]])
        return dict(sorted(answers.items(), key=lambda item: -len(item[1])))

    def tally(self, row: int, most: int = 5) -> str:
        """One task's votes, such as "cat (3), dog (1)"."""
        counts = [f"{answer} ({len(who)})" for answer, who in self.voters(row).items()]
        return ", ".join(counts[:most]) + (", …" if len(counts) > most else "")


def gather(
    votes: Votes,
    features: File | None = None,
    images: File | None = None,
    feature_id: str | None = None,
    backbone: str | None = BACKBONE,
    encoding: str | None = None,
    device: str = "cpu",
    progress: bool = False,
    *,
    text: File | None = None,
    exclude_workers: Iterable[Any] = (),
) -> Inputs:
    """Pictures or texts are embedded, unless there are `features`: then they are only shown."""
    excluded = tuple(dict.fromkeys(map(str, exclude_workers)))
    if excluded:
        votes = without_workers(votes, excluded)
    pictures = None if images is None else find_pictures(images, votes)
    texts = None if text is None else read_texts(text, votes, feature_id, encoding)
    x, origin = None, None
    if features is not None:
        x, origin = read_features(features, votes, feature_id, encoding), Path(features).name
    elif pictures is not None:
        backbone = backbone or BACKBONE
        x = embed_images(pictures, backbone=backbone, device=device, progress=progress)
        origin = f"the pictures, embedded by {Path(backbone).name}"
    elif texts is not None:
        backbone = TEXT_BACKBONE if backbone is None or backbone == BACKBONE else backbone
        x = embed_texts(texts, backbone=backbone, device=device, progress=progress)
        origin = f"the texts, embedded by {Path(backbone).name}"
    return Inputs(votes, x, pictures, texts, origin, excluded)


def without_workers(votes: Votes, workers: tuple[str, ...]) -> Votes:
    """The other workers' votes. Every task keeps its place, so that its features still fit."""
    ids = [str(worker) for worker in votes.worker_ids]
    if unknown := [worker for worker in workers if worker not in ids]:
        raise WaumError(f"the votes have no worker {listing(unknown)}; they have {listing(ids, 5)}")
    stays = ~np.isin(ids, workers)[votes.worker]
    if not stays.any():
        raise WaumError("without these workers, no vote is left")
    kept = votes.keep_votes(stays)
    log.info(f"Left out {counted(int((~stays).sum()), 'vote')} of {listing(workers)}.")
    if emptied := int(np.sum((votes.votes_per_task > 0) & (kept.votes_per_task == 0))):
        message = f"leaving these workers out takes the only votes of {counted(emptied, 'task')}"
        warnings.warn(message, WaumWarning, stacklevel=2)
    return kept


def example(seed: int = 0) -> Inputs:
    """A small simulated crowd: 300 tasks in three overlapping clouds, and 4 votes on each.

    Ten workers name the nearest centre, as they see it through noise. Two answer at random.
    """
    rng = np.random.default_rng(seed)
    names = np.array(["cat", "dog", "fox"])
    x = CENTRES[rng.choice(3, 300, p=[0.45, 0.4, 0.15])] + 0.5 * rng.standard_normal((300, 2))
    task = np.repeat(np.arange(300), 4)
    worker = rng.random((300, 12)).argsort(axis=1)[:, :4].ravel()
    seen = x[task] + np.linspace(0.2, 0.6, 12)[worker, None] * rng.standard_normal((len(task), 2))
    label = np.linalg.norm(seen[:, None] - CENTRES, axis=2).argmin(axis=1)
    label = np.where(worker < 10, label, rng.integers(3, size=len(task)))
    workers = np.array([f"w{j:02}" for j in range(1, 13)])
    votes = Votes(task, worker, label, np.arange(300), workers, names)
    return Inputs(votes, x, origin="the simulated points")
