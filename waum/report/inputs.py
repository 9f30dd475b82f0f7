"""What `waum identify` works on: votes, a row of features per task, and perhaps pictures."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waum.embed import BACKBONE, embed_images
from waum.errors import WaumError
from waum.formats.features import read_features
from waum.formats.pictures import Pictures, find_pictures
from waum.votes import Votes

File = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Inputs:
    votes: Votes
    x: NDArray[Any]
    pictures: Pictures | None = None


def gather(
    votes: Votes,
    features: File | None = None,
    images: File | None = None,
    feature_id: str | None = None,
    backbone: str = BACKBONE,
    encoding: str | None = None,
    device: str = "cpu",
    progress: bool = False,
) -> Inputs:
    """With both `features` and `images`, the first are learnt from and the second only shown."""
    if np.ptp(votes.label) == 0:
        raise WaumError(
            "every vote is for the same class, so no task is more doubtful than another"
        )
    if np.ptp(votes.task) == 0:
        raise WaumError("only one task has votes, so there is nothing to rank")
    pictures = None if images is None else find_pictures(images, votes)
    if features is not None:
        return Inputs(votes, read_features(features, votes, feature_id, encoding), pictures)
    if pictures is None:
        raise WaumError("the WAUM needs the tasks' features or their images, besides the votes")
    x = embed_images(pictures, backbone=backbone, device=device, progress=progress)
    return Inputs(votes, x, pictures)


def example(seed: int = 0) -> Inputs:
    """A small simulated crowd: 300 tasks in three overlapping clouds, and 4 votes on each.

    Ten workers name the nearest centre, as they see it through noise. Two answer by lot.
    """
    rng = np.random.default_rng(seed)
    names, centres = np.array(["cat", "dog", "fox"]), np.array([[-1.0, 0], [1, 0], [0, 1.5]])
    x = centres[rng.choice(3, 300, p=[0.45, 0.4, 0.15])] + 0.5 * rng.standard_normal((300, 2))
    task = np.repeat(np.arange(300), 4)
    worker = rng.random((300, 12)).argsort(axis=1)[:, :4].ravel()
    seen = x[task] + np.linspace(0.2, 0.6, 12)[worker, None] * rng.standard_normal((len(task), 2))
    label = np.linalg.norm(seen[:, None] - centres, axis=2).argmin(axis=1)
    label = np.where(worker < 10, label, rng.integers(3, size=len(task)))
    workers = np.array([f"w{j:02}" for j in range(1, 13)])
    return Inputs(Votes(task, worker, label, np.arange(300), workers, names), x)
