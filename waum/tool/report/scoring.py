"""Train on a user's crowd once: later runs, and the notebook, find the results in scores.npz."""

import hashlib
import logging
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from waum import __version__
from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Aggregation, Estimator
from waum.aggregate.sparse import sparse_dawid_skene
from waum.errors import WaumError, WaumWarning
from waum.scoring.scores import VOTES_PER_CLASS, Scores, median_votes, too_few_votes
from waum.tool.read.source import damaged
from waum.tool.report.notes import Notes
from waum.votes import Votes

DENSE_CLASSES = 100  # with more, the confusions are estimated as sparse matrices
ARRAYS = ("waum", "aum", "trust", "softmax")

log = logging.getLogger("waum")


def variant(votes: Votes, stacked: bool | None = None) -> tuple[bool, str]:
    """Whether to train one network for all the workers, and a sentence that says why."""
    needed = VOTES_PER_CLASS * votes.n_classes
    why = f"the median worker has {median_votes(votes):,.0f} votes"
    if stacked is not None:
        why = "this was asked for"
    elif stacked := too_few_votes(votes):
        why += f", too few to train a network each (that takes {needed:,})"
    if stacked:
        return True, f"The stacked WAUM is used, with one network for all the workers: {why}."
    return False, f"The WAUM is used with one network per worker: {why}."


def require_rankable(votes: Votes) -> None:
    if np.ptp(votes.label) == 0:
        raise WaumError(
            "every vote is for the same class, so no task is more doubtful than another"
        )
    if np.ptp(votes.task) == 0:
        raise WaumError("only one task has votes, so there is nothing to rank")


def estimator_for(votes: Votes) -> Estimator:
    return dawid_skene if votes.n_classes <= DENSE_CLASSES else sparse_dawid_skene


@dataclass(frozen=True, eq=False)
class Training:
    """The three results that need networks. Each is taken from the file `saved`, if that was
    written for these very votes, features and settings."""

    x: Any  # an array; None is refused
    votes: Votes
    stacked: bool
    epochs: int = 150
    seed: int = 0
    device: str = "cpu"
    saved: str | os.PathLike[str] | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        require_rankable(self.votes)
        if self.x is None:
            raise WaumError("the WAUM needs the tasks' features, images or texts")

    def scores(self) -> Scores:
        """`waum.identify`. Its warnings are saved with the scores, and come back with them."""
        estimator = estimator_for(self.votes)
        if not set(ARRAYS) <= self._arrays.keys():
            log.info(f"Training for {self.epochs} epochs on {self.x[0].size:,} features.")
            from waum.scoring.identify import identify

            look = "Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            hide = None if self.progress else True
            notes = Notes()
            with notes.taking(), tqdm(total=1.0, bar_format=look, disable=hide, leave=False) as bar:
                scores = identify(
                    self.x,
                    self.votes,
                    self.stacked,
                    self.seed,
                    epochs=self.epochs,
                    device=self.device,
                    estimator=estimator,
                    progress=lambda done: bar.update(min(done, 1 - 1e-9) - bar.n),
                )
            self._arrays.update({name: getattr(scores, name) for name in ARRAYS})
            self._arrays["warnings"] = np.array(notes.warnings, dtype=str)
        for message in self._arrays.get("warnings", []):
            warnings.warn(str(message), WaumWarning, stacklevel=2)
        waum, aum, trust, softmax = (self._arrays[name] for name in ARRAYS)
        return Scores(self.votes, waum, aum, trust, softmax, self.stacked, estimator)

    def alpha(self, per_class: bool) -> float:
        """`waum.choose_alpha`."""
        if (name := "alpha_per_class" if per_class else "alpha") not in self._arrays:
            log.info("Choosing alpha by cross-validation, with 30 networks.")
            from waum.scoring.pruning import choose_alpha
            from waum.train import Recipe

            how = {"recipe": Recipe(epochs=self.epochs), "seed": self.seed, "device": self.device}
            chosen = choose_alpha(self.x, self.votes, self.scores(), per_class=per_class, **how)
            self._arrays[name] = np.array(chosen)
        return float(self._arrays[name])

    def relabelled(self) -> Aggregation:
        """`waum.relabel`."""
        if "relabelled" not in self._arrays:
            log.info("Labelling from the votes and the features together.")
            from waum.scoring.relabel import relabel

            result = relabel(self.x, self.votes, seed=self.seed, device=self.device)
            self._arrays["relabelled"] = result.proba
        return Aggregation(self.votes, self._arrays["relabelled"], "votes and features")

    def save(self, path: Path) -> None:
        np.savez(path, **self._arrays)

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        votes = self.votes
        settings = __version__, self.x.shape, votes, self.stacked, self.epochs, self.seed
        digest = hashlib.sha256(repr(settings).encode())
        for array in (self.x, votes.task, votes.worker, votes.label):
            digest.update(np.ascontiguousarray(array).data)
        if self.saved is not None and os.path.isfile(self.saved):
            with (
                suppress(WaumError),
                damaged("file"),
                open(self.saved, "rb") as stream,
                np.load(stream, allow_pickle=False) as file,
            ):
                if file["key"] == digest.hexdigest():
                    log.info("The scores of the earlier run still hold, and are used again.")
                    return dict(file)
        return {"key": digest.hexdigest()}
