"""What the commands work on: votes, and the tasks' features, pictures or texts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import waum
from waum import Votes, WaumError
from waum.tool.cli.options import Options, UsageError
from waum.tool.cli.terminal import log
from waum.tool.output import public
from waum.tool.read import Pictures, counted, find_pictures, listing, read_texts, warn
from waum.votes import NO_WORKER

LONGEST_TEXT = 10_000  # characters; a spreadsheet's cell has a limit


@dataclass(frozen=True, eq=False)
class Inputs:
    """`x`, `pictures` and `content` have an entry for each task, in the order of `votes`.

    Every table of tasks is indexed by their positions in that order, so it can join `content`.
    """

    options: Options
    votes: Votes
    excluded: list[int]  # the positions of the workers who were left out
    x: Any
    pictures: Pictures | None
    content: pd.DataFrame  # what a person needs to find a task: its `file` and `text`, if any
    backbone: str

    def voters(self, row: int) -> list[tuple[Any, list[Any]]]:
        """Each answer to the task at this position with those who gave it, the commonest first."""
        votes = self.votes
        start, end = np.searchsorted(votes.task, [row, row + 1])
        labels = votes.label[start:end]
        workers = votes.worker_ids[votes.worker[start:end]]
        answers = [(votes.classes[k], workers[labels == k].tolist()) for k in np.unique(labels)]
        return sorted(answers, key=lambda answer: -len(answer[1]))


def has_workers(votes: Votes) -> bool:
    """False for a file that holds one label a task, and does not say who gave it."""
    return votes.worker_ids.tolist() != [NO_WORKER]


def read(options: Options) -> Votes:
    """Read the votes, and say how many there are."""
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
    """Read the tasks themselves, and take out the votes of --exclude-workers.

    Pictures or texts are embedded, unless there are features: then they are only shown.
    """
    from waum.embed.backbones import BACKBONE, TEXT_BACKBONE

    votes, excluded = _without_workers(votes, options)
    encoding = options.reading.get("encoding")
    backbone = str(options.backbone or (BACKBONE if options.images else TEXT_BACKBONE))
    content = pd.DataFrame(index=range(votes.n_tasks))
    x = pictures = texts = None
    if options.images:
        pictures = find_pictures(options.images, votes)
        content["file"] = pictures.names
    elif votes.files:
        content["file"] = [votes.files.get(str(task)) for task in votes.task_ids]
    if options.text:
        texts = read_texts(options.text, votes, options.feature_id, encoding)
        content["text"] = [text[:LONGEST_TEXT] for text in texts]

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
    votes = votes.in_order(votes.task_ids)  # this tells the library that x is in their order
    return Inputs(options, votes, excluded, x, pictures, content, backbone)


def _without_workers(votes: Votes, options: Options) -> tuple[Votes, list[int]]:
    """The votes of the workers who are not excluded, and the positions of those who are."""
    names = set(options.exclude_workers)  # ids, or the aliases that the report shows
    if not names:
        return votes, []
    ids = list(map(str, votes.worker_ids))
    if unknown := names.difference(ids, map(public, ids)):
        raise WaumError(f"the votes have no worker {listing(unknown)}; they have {listing(ids, 5)}")
    excluded = [j for j, worker in enumerate(ids) if names & {worker, public(worker)}]
    kept = votes.keep_votes(~np.isin(votes.worker, excluded))
    log.info(f"Left out the votes of {listing(options.exclude_workers)}.")
    if n_emptied := votes.voted.sum() - kept.voted.sum():
        warn(f"leaving these workers out takes the only votes of {counted(n_emptied, 'task')}")
    return kept, excluded
