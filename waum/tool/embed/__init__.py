"""Features for a user's pictures or texts, from a pretrained network. They are cached."""

import hashlib
import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from waum.errors import WaumError, require_whole
from waum.files import atomic
from waum.tool.embed import backbones
from waum.tool.embed.backbones import BACKBONE, TEXT_BACKBONE, Network, Vectors
from waum.tool.embed.cache import cached
from waum.tool.output import write_table
from waum.tool.read.names import counted, quoted
from waum.tool.read.pictures import Pictures, find_pictures
from waum.votes import Votes, require_votes

File = str | os.PathLike[str]

DECODED = 512  # pixels a side: more than the usual backbones look at

log = logging.getLogger("waum")


def embed_images(
    images: File | Iterable[File] | NDArray[np.uint8] | Pictures,
    votes: Votes | None = None,
    *,
    backbone: str = BACKBONE,
    size: int | None = None,
    device: str = "cpu",
    save: File | None = None,
    progress: bool = False,
) -> Vectors:
    """A row of features per picture. It needs `pip install 'waum[images]'`.

    - `images`: a list of files, or an array of bytes, pictures × height × width × 3; or, with
      `votes`, a folder or zip file of pictures named after their tasks. Row i then belongs to
      `votes.task_ids[i]`.
    - `backbone`: a timm model's name, or a folder that holds one.
    - `size`: the side in pixels at which it sees a picture, by default the one that it was trained
      at. Half the size takes a quarter of the time.
    - `save`: a file to write the features to, which `--features` reads; see `save_features`.

    Vectors are cached by the picture's content as they are made, so a run that is repeated,
    resumed or extended computes only the new ones.
    """
    pictures = _pictures(images, votes)
    _check("image", len(pictures), votes, save)
    name = backbones.image_identity(backbone)
    if size is not None:
        require_whole("size", size, 16)
        name += f" at {size}"
    digests = [hashlib.sha256(pictures.content(i)).digest() for i in range(len(pictures))]

    def prepare(new: list[int]) -> Network:
        for i in tqdm(new, "Checking images", disable=None if progress else True, leave=False):
            pictures.open(i, 32)  # a bad one is found before the long work, not during it
        log.info(f"Embedding {counted(len(new), 'image')} with {backbone}.")
        network = backbones.image_network(backbone, device, size)
        return lambda batch: network([pictures.open(i, DECODED) for i in batch])

    x = cached("image", name, digests, prepare, progress)
    if save is not None:
        save_features(save, x, votes)
    return x


def embed_texts(
    texts: File | Iterable[str],
    votes: Votes | None = None,
    *,
    backbone: str = TEXT_BACKBONE,
    device: str = "cpu",
    save: File | None = None,
    progress: bool = False,
) -> Vectors:
    """A row of features per text. It needs `pip install 'waum[text]'`.

    - `texts`: a list of strings; or, with `votes`, a file that holds each task's text. Row i then
      belongs to `votes.task_ids[i]`.
    - `backbone`: a sentence-transformers model's name, or a folder that holds one. The default is
      for English, and reads the first 256 word pieces of a text.
    - `save`: a file to write the features to, which `--features` reads; see `save_features`.

    Vectors are cached by the text, as those of `embed_images` are.
    """
    if isinstance(texts, str | os.PathLike):
        if votes is None:
            raise WaumError("a file of texts needs the votes too; or else give a list of strings")
        from waum.tool.read.texts import read_texts

        require_votes(votes)
        texts = read_texts(texts, votes)
    if isinstance(texts, pd.DataFrame | dict):
        raise WaumError(f"texts must be a list of strings, not a {type(texts).__name__}")
    strings = list(texts)
    for position, text in enumerate(strings):
        if not isinstance(text, str):
            raise WaumError(f"text {position} is {quoted(text)}, and not a string")
    _check("text", len(strings), votes, save)
    encoded = [text.encode(errors="replace") for text in strings]

    def prepare(new: list[int]) -> Network:
        new.sort(key=lambda i: len(encoded[i]))  # texts of one length need little padding
        log.info(f"Embedding {counted(len(new), 'text')} with {backbone}.")
        network = backbones.text_network(backbone, device)
        return lambda batch: network([encoded[i].decode() for i in batch])

    digests = [hashlib.sha256(text).digest() for text in encoded]
    x = cached("text", backbones.text_identity(backbone), digests, prepare, progress)
    if save is not None:
        save_features(save, x, votes)
    return x


def save_features(path: File, x: NDArray[Any], votes: Votes | None = None) -> None:
    """Write a .parquet, .csv or .tsv table with the task ids, or a bare .npy array.

    Prefer a table: it is matched by id, and so still fits when tasks are added or left out.
    """
    _check_file(path, votes)
    with atomic(path) as scratch:
        if votes is None or scratch.suffix == ".npy":
            np.save(scratch, x)
        else:
            table = pd.DataFrame(x).add_prefix("feature_")
            table.insert(0, "task", votes.task_ids.astype(str))
            write_table(table, scratch)


def _check_file(path: File, votes: Votes | None) -> None:
    suffix = Path(path).suffix
    if suffix not in (".parquet", ".csv", ".tsv", ".npy"):
        raise WaumError(f"{path}: features are saved as .parquet, .csv, .tsv or .npy")
    if suffix != ".npy" and votes is None:
        raise WaumError(f"{path}: a table needs the votes, for its task ids; or save a .npy array")


@dataclass(frozen=True)
class _Pixels:
    """Pictures in memory, with the methods of `Pictures` that embedding needs."""

    array: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.array)

    def content(self, i: int) -> bytes:
        return repr(self.array[i].shape).encode() + self.array[i].tobytes()

    def open(self, i: int, side: int) -> Image.Image:
        return Image.fromarray(self.array[i]).convert("RGB")


def _pictures(images: Any, votes: Votes | None) -> Pictures | _Pixels:
    if isinstance(images, Pictures):
        return images
    if isinstance(images, str | os.PathLike):
        if votes is None:
            raise WaumError("a folder of images needs the votes too; or else give a list of files")
        require_votes(votes)
        return find_pictures(images, votes)
    if isinstance(images, np.ndarray) and images.dtype.kind not in "UO":
        if images.dtype != np.uint8 or images.ndim < 3 or images.shape[3:] not in [(), (3,)]:
            raise WaumError(
                "an array of images must be uint8, pictures × height × width × 3 (or grey, "
                f"without the 3), not {images.dtype} {images.shape}"
            )
        return _Pixels(images)
    files = list(images)
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise WaumError("a list of images must hold file names; give pixels as one uint8 array")
    return Pictures(Path(), list(map(str, files)))


def _check(kind: str, count: int, votes: Votes | None, save: File | None) -> None:
    if count == 0:
        raise WaumError(f"there are no {kind}s to embed")
    if votes is not None:
        require_votes(votes)
        if count != votes.n_tasks:
            raise WaumError(f"{counted(count, kind)} for {counted(votes.n_tasks, 'task')}")
    if save is not None:
        _check_file(save, votes)
