"""CIFAR-10H: the votes of Peterson et al. (2019) on the test split of CIFAR-10 (Krizhevsky, 2009).

Each function takes a path, or "" for the official file. It returns the data and a note for
captions, which is empty for the official file, and otherwise says what stands in for it.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pooch
from numpy.typing import ArrayLike, NDArray

import waum
from waum import Crowd, Votes, datasets
from waum.datasets import cifar10
from waum.datasets.cifar10 import BATCHES, CLASSES, SPELLINGS, LabelledImages
from waum.errors import MissingData, WaumError, require_whole

REPOSITORY = "jcpeterson/cifar-10h"
COUNTS = "48da312b193b82e6939ec20f23d1f09cbdd849c8/data/cifar10h-counts.npy"
COUNTS_SHA256 = "9b36b4550349af56c79083356312eb4af856cc5fd3caf1f669d40b9d0bbb69ff"
VOTES = "389f22d9d300ec71a4c44735d46f550c94b957ab/data/cifar10h-raw.zip"
VOTES_SHA256 = "4b0283f9b2ae72a616eeb4a2a38474cc2a238eb041bfb8df5ead3a8a47f35aa3"
# The authors' WAUM is used if it lies in the data folder, and never downloaded.
AUTHORS_SCORES = "reference/cifar10h_waum_resnet34.csv"

N_IMAGES = 10_000

# What a caption says of each stand-in.
COPIES = "copies of CIFAR-10's pictures, not its own archive"
DEALT = "real votes dealt to simulated workers"
POOLED = "real votes without their workers' ids"


def vote_counts() -> NDArray[np.int64]:
    """Images × classes: the published counts. They lack 16 of the workers of `worker_votes`."""
    return np.load(votes_file("counts"), allow_pickle=False)


def true_labels() -> NDArray[np.intp]:
    """CIFAR-10's class of each voted image, without the download of its pictures."""
    _credit, *lines = Path(__file__).with_name("true_labels.txt").read_text("ascii").splitlines()
    return np.array([int(digit) for line in lines for digit in line])


def in_words(counts: NDArray[Any], classes: Sequence[str] = CLASSES) -> list[str]:
    """One image's votes, the most given first: ["frog 49", "bird 1"]."""
    order = np.argsort(-counts, kind="stable")
    return [f"{classes[k]} {counts[k]:.0f}" for k in order if counts[k]]


def votes_file(path: str = "") -> Path:
    """The file of worker-level votes, or the published counts if `path` is "counts"."""
    if path == "counts":
        return _download(COUNTS, COUNTS_SHA256)
    return _given(path, "votes") if path else _download(VOTES, VOTES_SHA256)


def pooled_votes() -> Votes:
    """The published counts as votes. They do not say who voted, so one worker casts them all."""
    counts = vote_counts()
    task, label = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(CLASSES))
    ids = np.arange(len(counts)), np.array(["everyone"]), np.array(CLASSES)
    return Votes(task, np.zeros_like(task), label, *ids)


def worker_votes(path: str = "") -> tuple[Votes, str]:
    """Who voted what. Task ids are image numbers, in order, and classes are CIFAR-10's ten."""
    if path == "counts":
        raise MissingData("the published counts do not say who gave each vote")
    file = votes_file(path)
    with warnings.catch_warnings():  # attention checks are expected, and stay in `notes`
        warnings.filterwarnings("ignore", r".*: attention checks left out: [\d,]+$")
        votes = waum.read_votes(file)
    for name in votes.classes:
        if str(name).lower() not in SPELLINGS:
            raise WaumError(f"{file}: the label '{name}' is not one of CIFAR-10's ten classes")
    for task in votes.task_ids:
        if not (str(task).isdecimal() and int(task) < N_IMAGES):
            raise WaumError(f"{file}: the task '{task}' is not an image's number, from 0 to 9999")
    numbers, task = np.unique(votes.task_ids.astype(int), return_inverse=True)
    label = np.array([SPELLINGS[str(name).lower()] for name in votes.classes])[votes.label]
    votes = replace(
        votes, task=task[votes.task], task_ids=numbers, label=label, classes=np.array(CLASSES)
    )
    if pooch.file_hash(str(file)) == VOTES_SHA256:
        return votes, ""
    if file.parent.name == datasets.STAND_IN:
        return votes, DEALT
    return votes, f"the workers of {file.name}, not the official file's"


def any_voted_pictures(
    path: str = "", numbers: NDArray[Any] | None = None
) -> tuple[LabelledImages, str]:
    """The voted images of these numbers, by default all, with their true labels."""
    numbers = np.arange(N_IMAGES) if numbers is None else numbers
    file, official = _images_file(path, "images", datasets.COPY_OF_TEST)
    if not official:
        return cifar10.read_numbered(file, numbers), COPIES
    return cifar10.read_official(file, train=False).at(numbers), ""


def pictures_at_hand(numbers: ArrayLike, path: str = "") -> tuple[NDArray[np.uint8], str] | None:
    """The pixels of these voted images, or None if they would have to be downloaded."""
    if not (path or datasets.has_cifar10() or datasets.uses_copies(datasets.COPY_OF_TEST)):
        return None
    images, note = any_voted_pictures(path, np.asarray(numbers))
    return images.pixels, note


def held_out_pictures(path: str, limit: int | None = None) -> tuple[LabelledImages, str]:
    """The images that nobody voted on, or `limit` of them: CIFAR-10's training split."""
    file, official = _images_file(path, "test_images", datasets.COPY_OF_TRAIN)
    if not official:
        return cifar10.read_some(file, limit), COPIES
    split = cifar10.read_official(file, train=True)
    return split.at(cifar10.evenly(len(split.labels), limit)), ""


def n_training(n_images: int) -> int:
    """The last twentieth of the voted images is for validation: 500 of 10,000."""
    return n_images - n_images // 20


def load(
    votes: str = "",
    images: str = "",
    test_images: str = "",
    n_images: int | None = None,
    n_test: int | None = None,
) -> tuple[Crowd, str]:
    """The crowd of Table 4, or its first `n_images` voted images and `n_test` test images."""
    for name, size, least in [("n_images", n_images, 20), ("n_test", n_test, 1)]:
        if size is not None:
            require_whole(name, size, least)
    answers, workers_note = (pooled_votes(), POOLED) if votes == "counts" else worker_votes(votes)
    numbers = answers.task_ids[answers.votes_per_task > 0][:n_images]
    if len(numbers) < 20:
        raise WaumError(f"{votes} has votes on {len(numbers)} images; a split needs 20 or more")
    (pixels, labels), images_note = any_voted_pictures(images, numbers)
    n = n_training(len(numbers))
    answers = answers.keep_tasks(np.isin(answers.task_ids, numbers[:n]))
    if (agreement := np.mean(answers.counts().argmax(axis=1) == labels[:n])) < 0.25:
        raise WaumError(
            f"the votes agree with the classes of {images or 'CIFAR-10'} on {agreement:.0%} of the "
            "images: an image's number must be its position in CIFAR-10's test split"
        )
    test, test_note = held_out_pictures(test_images, n_test)
    crowd = Crowd("CIFAR-10H", pixels[:n], labels[:n], *test, answers, pixels[n:], labels[n:])
    return crowd, "; ".join(filter(None, [workers_note, images_note or test_note]))


def authors_scores(path: str = "") -> "pd.Series[float] | None":
    """The authors' own WAUM by image number, from a CSV with the columns `task` and `waum`."""
    file = _given(path, "reference") if path else datasets.data_folder() / AUTHORS_SCORES
    if not file.exists():
        return None
    try:
        table = pd.read_csv(file, usecols=["task", "waum"], dtype={"task": str, "waum": float})
        numbers = table["task"].str.extract(r"(\d+)(?:\.\w+)?$", expand=False).astype(int)
        return table.set_index(numbers)["waum"].groupby(level=0).mean()
    except (OSError, ValueError, TypeError):
        raise WaumError(
            f"{file} must have the columns waum and task, a name that ends in the image's number"
        ) from None


def _images_file(path: str, parameter: str, copy: str) -> tuple[Path, bool]:
    """The images' file or folder, and whether it is the official one rather than a `copy`."""
    if not path and datasets.uses_copies(copy):
        return datasets.data_folder() / copy, False
    if not path:
        return datasets.cifar10_files(), True
    if ((place := _given(path, parameter)) / BATCHES).is_dir():
        return place / BATCHES, True
    if place.is_dir():
        return place, place.name == BATCHES
    return place, pooch.file_hash(str(place)) == datasets.CIFAR10_SHA256


def _download(source: str, sha256: str) -> Path:
    url = f"{datasets.downloads.HOST}/{REPOSITORY}/{source}"
    return datasets.fetch(f"cifar10h/{Path(source).name}", url, sha256)


def _given(path: str, parameter: str) -> Path:
    """A path that the user named. One that is absent from the data folder raises MissingData."""
    file = Path(str(path).replace("$WAUM_DATA", str(datasets.data_folder()))).expanduser()
    if not file.exists():
        kind = MissingData if file.is_relative_to(datasets.data_folder()) else WaumError
        raise kind(f"{parameter}: there is no file or folder {file}")
    return file
