"""Score a user's tasks, once: the command trains, and its notebook finds the scores saved."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from waum import __version__
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Estimator
from waum.aggregate.sparse import sparse_dawid_skene
from waum.errors import WaumError
from waum.formats.source import damaged
from waum.scoring.scores import Scores
from waum.votes import Votes

VOTES_PER_CLASS = 25  # that the median worker must have, to teach a network of their own
MANY_CLASSES = 100
ARRAYS = ("waum", "aum", "trust", "softmax")

log = logging.getLogger("waum")


def variant(votes: Votes, stacked: bool | None = None) -> tuple[bool, str]:
    """Whether to train one network for all the workers, and a sentence that says why."""
    median = np.median(votes.votes_per_worker[votes.votes_per_worker > 0])
    needed = VOTES_PER_CLASS * votes.n_classes
    why = f"the median worker has {median:,.0f} votes"
    if stacked is not None:
        why = "this was asked for"
    elif stacked := bool(median < needed):
        why += f", too few to train a network each (that takes {needed:,})"
    if stacked:
        return True, f"The stacked WAUM is used, with one network for all the workers: {why}."
    return False, f"The WAUM is used with one network per worker: {why}."


def estimator_for(votes: Votes) -> Estimator:
    return dawid_skene if votes.n_classes <= MANY_CLASSES else sparse_dawid_skene


def scores_for(
    x: NDArray[Any],
    votes: Votes,
    stacked: bool,
    epochs: int,
    seed: int,
    device: str = "cpu",
    saved: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Scores:
    """`waum.identify`, unless the file `saved` holds its result for these very arguments."""
    if saved is not None and os.path.isfile(saved):
        with suppress(WaumError), damaged("file"), np.load(saved, allow_pickle=False) as file:
            if file["key"] == _key(x, votes, stacked, epochs, seed):
                log.info("The scores of the earlier run still hold, so nothing is trained.")
                waum, aum, trust, softmax = (file[name] for name in ARRAYS)
                return Scores(votes, waum, aum, trust, softmax, stacked, estimator_for(votes))
    log.info(f"Training for {epochs} epochs on {x[0].size:,} features.")
    from waum.scoring.identify import identify

    look = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1.0, bar_format=look, disable=None if progress else True, leave=False) as bar:
        return identify(
            x,
            votes,
            stacked,
            seed,
            epochs=epochs,
            device=device,
            estimator=estimator_for(votes),
            progress=lambda done: bar.update(min(done, 1 - 1e-9) - bar.n),
        )


def save(path: Path, scores: Scores, x: NDArray[Any], epochs: int, seed: int) -> None:
    key = _key(x, scores.votes, scores.stacked, epochs, seed)
    np.savez(path, key=key, **{name: getattr(scores, name) for name in ARRAYS})


def _key(x: NDArray[Any], votes: Votes, *settings: object) -> str:
    digest = hashlib.sha256(repr((__version__, x.shape, votes, settings)).encode())
    for array in (x, votes.task, votes.worker, votes.label):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
