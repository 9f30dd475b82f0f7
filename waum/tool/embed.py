"""Features for a user's pictures or texts, read from their files and saved to a table."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.embed import picture_key, picture_vectors, pixel_vectors, text_vectors
from waum.embed.backbones import BACKBONE, TEXT_BACKBONE, Vectors
from waum.errors import WaumError, require_whole
from waum.files import atomic
from waum.tool.output import write_table
from waum.tool.read import File, Pictures, counted, find_pictures, quoted, read_texts
from waum.votes import Votes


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
    if size is not None:
        require_whole("size", size, 16)
    source = _pictures(images, votes)
    _check("image", len(source), votes)
    if isinstance(source, Pictures):
        keys = [picture_key(source.content(i)) for i in range(len(source))]
        vectors = picture_vectors(keys, source.open, backbone, size, device, progress)
    else:
        vectors = pixel_vectors(source, backbone, size, device, progress)
    return _saved(vectors, votes, save)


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
    if isinstance(texts, str | os.PathLike) and votes is not None:
        texts = read_texts(texts, votes, id_column, encoding)
    texts = _listed(texts, str, "texts must be a list of strings")
    _check("text", len(texts), votes)
    return _saved(text_vectors(texts, backbone, device, progress), votes, save)


def _pictures(images: Any, votes: Votes | None) -> Pictures | NDArray[np.uint8]:
    """Whatever `embed_images` was given, as files or as pixels."""
    if isinstance(images, Pictures):
        return images
    if isinstance(images, str | os.PathLike) and votes is not None:
        return find_pictures(images, votes)
    if isinstance(images, np.ndarray) and images.ndim > 1:
        if images.dtype != np.uint8 or images.ndim < 3 or images.shape[3:] not in [(), (3,)]:
            wanted = "an array of images must be uint8, pictures × height × width × 3 (or grey)"
            raise WaumError(f"{wanted}, not {images.dtype} {images.shape}")
        return images
    files = _listed(images, str | os.PathLike, "images must be a uint8 array or a list of files")
    return Pictures(Path(), list(map(str, files)))


def _listed(values: Any, kind: Any, wanted: str) -> list[Any]:
    """The values as a list, in which each must be of that kind. `wanted` says so in an error."""
    if isinstance(values, str | os.PathLike | pd.DataFrame | dict):
        raise WaumError(f"{wanted}; a file or a folder needs the votes too")
    values = list(values)
    for position, value in enumerate(values):
        if not isinstance(value, kind):
            raise WaumError(f"{wanted}, but item {position} is {quoted(value)}")
    return values


def _check(kind: str, count: int, votes: Votes | None) -> None:
    if count == 0:
        raise WaumError(f"there are no {kind}s to embed")
    if votes is not None and count != votes.n_tasks:
        raise WaumError(f"{counted(count, kind)} for {counted(votes.n_tasks, 'task')}")


def _saved(x: Vectors, votes: Votes | None, path: File | None) -> Vectors:
    """Write `x` to the `path`, if there is one, and return it."""
    if path is not None:
        with atomic(path) as scratch:
            if scratch.suffix == ".npy":
                np.save(scratch, x)
            elif votes is None or scratch.suffix not in (".parquet", ".csv", ".tsv"):
                raise WaumError("save as .npy, or as .parquet, .csv or .tsv, which needs the votes")
            else:
                table = pd.DataFrame(x, votes.task_ids.astype(str)).add_prefix("feature_")
                write_table(table.reset_index(names="task"), scratch)
    return x
