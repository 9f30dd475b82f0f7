"""Features for a user's pictures or texts, from a pretrained network. They are cached."""

import hashlib
import io
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from waum.errors import WaumError, require_whole
from waum.files import atomic
from waum.tool.embed import backbones
from waum.tool.embed.backbones import BACKBONE, TEXT_BACKBONE, Network, Vectors
from waum.tool.embed.cache import cached
from waum.tool.output import write_table
from waum.tool.read import Pictures, counted, find_pictures, quoted, read_texts
from waum.votes import Votes, require_votes

File = str | os.PathLike[str]
TABLES = (".parquet", ".csv", ".tsv")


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
    """A row of features per picture, cached by its content. It needs timm.

    - `images`: a list of files, or a uint8 array, pictures × height × width × 3; or, with `votes`,
      a folder or zip file of pictures named after their tasks, for rows in the order of the tasks.
    - `backbone`: a timm model's name, or a folder that holds one.
    - `size`: the side at which it sees a picture, by default the one that it was trained at.
    - `save`: a .parquet, .csv or .tsv table, which needs `votes` for its ids, or a .npy array.
    """
    _check(images, votes, save)
    if size is not None:
        require_whole("size", size, 16)
    source = _pictures(images, votes)
    if isinstance(source, Pictures):
        keys = [_key(source.content(i)) for i in range(len(source))]
    else:
        keys = [_key(repr(p.shape).encode() + p.tobytes(), p.shape[:2]) for p in source]

    def picture(i: int, side: int) -> Image.Image:
        return source.open(i, side) if isinstance(source, Pictures) else Image.fromarray(source[i])

    def prepare(new: list[int]) -> Network:
        for i in new:
            picture(i, 32)  # a bad one is found before the long work, not during it
        network = backbones.image_network(backbone, device, size)
        return lambda batch: network([picture(i, 512).convert("RGB") for i in batch])

    _check_count("image", len(keys), votes)
    name = backbones.identity(backbone, backbones.TIMM_FILES) + (f" at {size}" if size else "")
    return _saved(cached("image", name, keys, prepare, progress), votes, save)


def embed_texts(
    texts: File | Iterable[str],
    votes: Votes | None = None,
    *,
    backbone: str = TEXT_BACKBONE,
    device: str = "cpu",
    save: File | None = None,
    progress: bool = False,
    id_column: str | None = None,
    encoding: str | None = None,
) -> Vectors:
    """A row of features per text, as `embed_images` gives. It needs sentence-transformers.

    `texts` is a list of strings; or, with `votes`, a file that holds each task's text, in the
    given `encoding` and with its ids in `id_column`. The default `backbone` knows English.
    """
    _check(texts, votes, save)
    if isinstance(texts, str | os.PathLike) and votes is not None:
        texts = read_texts(texts, votes, id_column, encoding)
    if isinstance(texts, str | os.PathLike | pd.DataFrame | dict):
        raise WaumError(f"texts must be a list of strings, not a {type(texts).__name__}")
    encoded = []
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise WaumError(f"text {position} is {quoted(text)}, and not a string")
        encoded.append(text.encode(errors="replace"))

    def prepare(new: list[int]) -> Network:
        new.sort(key=lambda i: len(encoded[i]))  # texts of one length need little padding
        network = backbones.text_network(backbone, device)
        return lambda batch: network([encoded[i].decode() for i in batch])

    _check_count("text", len(encoded), votes)
    keys = [hashlib.sha256(text).digest() for text in encoded]
    return _saved(
        cached("text", backbones.identity(backbone), keys, prepare, progress), votes, save
    )


def _key(content: bytes, shape: tuple[int, ...] = ()) -> bytes:
    """Under its bare digest, a cache may hold a vector of an oblong picture's middle alone."""
    with suppress(Exception):  # a bad picture gets its error when it is opened
        shape = shape or Image.open(io.BytesIO(content)).size
    return hashlib.sha256(content).digest() + (b"" if len(set(shape)) == 1 else b"whole")


def _pictures(images: Any, votes: Votes | None) -> Pictures | NDArray[np.uint8]:
    if isinstance(images, str | os.PathLike) and votes is not None:
        return find_pictures(images, votes)
    if isinstance(images, np.ndarray) and images.dtype.kind not in "UO":
        if images.dtype != np.uint8 or images.ndim < 3 or images.shape[3:] not in [(), (3,)]:
            wanted = "an array of images must be uint8, pictures × height × width × 3 (or grey)"
            raise WaumError(f"{wanted}, not {images.dtype} {images.shape}")
        return images
    if isinstance(images, Pictures):
        return images
    files = list(images)
    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise WaumError("a list of images must hold file names; give pixels as one uint8 array")
    return Pictures(Path(), list(map(str, files)))


def _check(source: object, votes: Votes | None, save: File | None) -> None:
    if votes is not None:
        require_votes(votes)
    elif isinstance(source, str | os.PathLike):
        raise WaumError("a file or a folder needs the votes too; or else give a list of strings")
    if save and Path(save).suffix not in ([".npy", *TABLES] if votes else [".npy"]):
        raise WaumError(f"{save}: save as .npy, or as {', '.join(TABLES)}, which needs the votes")


def _check_count(kind: str, count: int, votes: Votes | None) -> None:
    if count == 0:
        raise WaumError(f"there are no {kind}s to embed")
    if votes is not None and count != votes.n_tasks:
        raise WaumError(f"{counted(count, kind)} for {counted(votes.n_tasks, 'task')}")


def _saved(x: Vectors, votes: Votes | None, path: File | None) -> Vectors:
    if path is not None:
        with atomic(path) as scratch:
            if votes is None or scratch.suffix == ".npy":
                np.save(scratch, x)
            else:
                table = pd.DataFrame(x, votes.task_ids.astype(str)).add_prefix("feature_")
                write_table(table.reset_index(names="task"), scratch)
    return x
