"""Features for a user's pictures or texts, from a pretrained network. They are cached."""

import hashlib
import logging
import os
import sqlite3
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pooch
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from waum.errors import WaumError, WaumWarning, require_whole
from waum.files import atomic
from waum.formats.names import counted, quoted
from waum.formats.output import write_table
from waum.formats.pictures import Pictures, find_pictures
from waum.votes import Votes, require_votes

File = str | os.PathLike[str]
Vectors = NDArray[np.float32]
Network = Callable[[list[Any]], Vectors]

BACKBONE = "resnet18.a1_in1k"
TEXT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = {"image": 16, "text": 64}
DECODED = 512  # pixels a side: more than the usual backbones look at
# `image` is the SHA-256 of a picture's file or of a text.
TABLE = """CREATE TABLE IF NOT EXISTS vectors_1
    (backbone TEXT, image BLOB, vector BLOB, PRIMARY KEY (backbone, image))"""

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
    name = _identity(backbone)
    if size is not None:
        require_whole("size", size, 16)
        name += f" at {size}"
    digests = [hashlib.sha256(pictures.content(i)).digest() for i in range(len(pictures))]

    def prepare(new: list[int]) -> Network:
        for i in tqdm(new, "Checking images", disable=None if progress else True, leave=False):
            pictures.open(i, 32)  # a bad one is found before the long work, not during it
        log.info(f"Embedding {counted(len(new), 'image')} with {backbone}.")
        network = _network(backbone, device, size)
        return lambda batch: network([pictures.open(i, DECODED) for i in batch])

    x = _cached("image", name, digests, prepare, progress)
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
        from waum.formats.texts import read_texts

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
        network = _sentence_network(backbone, device)
        return lambda batch: network([encoded[i].decode() for i in batch])

    name = _digest(sorted(Path(backbone).rglob("*.*"))) if os.path.isdir(backbone) else backbone
    digests = [hashlib.sha256(text).digest() for text in encoded]
    x = _cached("text", name, digests, prepare, progress)
    if save is not None:
        save_features(save, x, votes)
    return x


def embed(
    pictures: Pictures, backbone: str = BACKBONE, device: str = "cpu", progress: bool = False
) -> Vectors:
    """`embed_images`, for pictures that are already matched to their tasks."""
    return embed_images(pictures, backbone=backbone, device=device, progress=progress)


def save_features(path: File, x: NDArray[Any], votes: Votes | None = None) -> None:
    """Write a .parquet, .csv or .tsv table with the task ids, or a bare .npy array.

    Prefer a table: it is matched by id, and so still fits when tasks are added or left out.
    """
    check_features_file(path, votes)
    with atomic(path) as scratch:
        if votes is None or scratch.suffix == ".npy":
            np.save(scratch, x)
        else:
            table = pd.DataFrame(x).add_prefix("feature_")
            table.insert(0, "task", votes.task_ids.astype(str))
            write_table(table, scratch)


def check_features_file(path: File, votes: Votes | None) -> None:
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
        check_features_file(save, votes)


# The cache. Whatever goes wrong with it costs only time, and so is a warning.


def cache_file() -> Path:
    folder = Path(os.environ.get("WAUM_CACHE") or pooch.os_cache("waum")).expanduser()
    return folder / "embeddings.sqlite"


def _cached(
    kind: str,
    name: str,
    digests: list[bytes],
    prepare: Callable[[list[int]], Network],
    progress: bool,
) -> Vectors:
    """The vector of each digest. `prepare` gets the positions of those that the cache lacks, and
    returns a function that embeds a batch of positions."""
    vectors = _look_up(name, digests)
    new = list({digest: i for i, digest in enumerate(digests) if digest not in vectors}.values())
    if not new:
        log.info(f"The {kind}s' embeddings come from the cache.")
    else:
        network, hide = prepare(new), None if progress else True
        with tqdm(total=len(new), desc="Embedding", disable=hide, leave=False) as bar:
            for start in range(0, len(new), BATCH[kind]):
                batch = new[start : start + BATCH[kind]]
                rows = network(batch)
                made = {digests[i]: row.tobytes() for i, row in zip(batch, rows, strict=True)}
                vectors |= made
                _store(name, made)
                bar.update(len(batch))
    return np.stack([np.frombuffer(vectors[digest], np.float32) for digest in digests])


def _connect() -> closing[sqlite3.Connection]:
    cache_file().parent.mkdir(parents=True, exist_ok=True)
    return closing(sqlite3.connect(cache_file(), timeout=60))


def _look_up(name: str, digests: list[bytes]) -> dict[bytes, bytes]:
    query = "SELECT vector FROM vectors_1 WHERE backbone = ? AND image = ?"
    try:
        with _connect() as cache:
            cache.execute(TABLE)
            found = {d: row[0] for d in digests for row in cache.execute(query, (name, d))}
        if not _intact(list(found.values())):
            raise sqlite3.DatabaseError("some of its vectors are damaged")
    except (OSError, sqlite3.Error, UnicodeError) as error:
        _uncached(error)
        return {}
    return found


def _intact(vectors: list[Any]) -> bool:
    """SQLite notices damage to its own structure, but not to the values that it holds."""
    return all(
        isinstance(vector, bytes)
        and len(vector) == len(vectors[0]) > 0
        and len(vector) % 4 == 0
        and (np.abs(np.frombuffer(vector, np.float32)) < 1e12).all()
        for vector in vectors
    )


def _store(name: str, vectors: dict[bytes, bytes]) -> None:
    rows = [(name, digest, vector) for digest, vector in vectors.items()]
    try:
        with _connect() as cache, cache:
            cache.execute(TABLE)
            cache.executemany("INSERT OR REPLACE INTO vectors_1 VALUES (?, ?, ?)", rows)
    except (OSError, sqlite3.Error, UnicodeError) as error:
        _uncached(error)


def _uncached(error: Exception) -> None:
    advice = "delete it if it is damaged, or set WAUM_CACHE to a folder that can be written"
    message = f"embeddings cannot be cached in {cache_file()} ({error}); {advice}"
    warnings.warn(message, WaumWarning, stacklevel=1)


# The networks.


def _identity(backbone: str) -> str:
    """What the cache calls a timm model. A folder goes by its content, which may change."""
    if not os.path.isdir(backbone):
        if ":" in backbone or "/" in backbone.removeprefix("timm/"):
            raise WaumError(
                f"the backbone {backbone!r} is neither a timm model's name nor a folder"
            )
        return backbone.removeprefix("timm/")
    # With safetensors required, timm never falls back on a pickled checkpoint.
    files = [Path(backbone, "config.json"), Path(backbone, "model.safetensors")]
    for path in files:
        if not path.is_file():
            raise WaumError(f"the backbone's folder {backbone} has no {path.name}")
    return _digest(files)


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, files):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _not_loaded(backbone: str, error: Exception, files: str) -> WaumError:
    cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
    return WaumError(
        f"the backbone {backbone!r} could not be loaded ({cause}). Without internet, give "
        f"--backbone a folder that holds {files}"
    )


def _sentence_network(backbone: str, device: str) -> Network:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise WaumError("texts need an extra: pip install 'waum[text]'") from None
    from waum.train.one import as_device

    place = str(as_device(device))
    disable_progress_bar()
    try:
        model = SentenceTransformer(backbone, device=place, model_kwargs={"use_safetensors": True})
    except Exception as error:  # the hub's, the network's and the weights' errors share no type
        raise _not_loaded(backbone, error, "a saved sentence-transformers model") from None

    def network(texts: list[str]) -> Vectors:
        vectors = model.encode(texts, batch_size=len(texts), show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    return network


def _network(backbone: str, device: str, size: int | None) -> Network:
    try:
        import timm
    except ImportError:
        raise WaumError("images need an extra: pip install 'waum[images]'") from None
    import torch

    from waum.train.one import as_device

    place = as_device(device)
    name = f"local-dir:{backbone}" if os.path.isdir(backbone) else backbone.removeprefix("timm/")
    if not os.path.isdir(backbone) and not timm.is_model(name):
        raise WaumError(f"timm has no model called {backbone!r}; the default is {BACKBONE!r}")
    try:
        model: Any = timm.create_model(name, pretrained=True, num_classes=0)
    except Exception as error:
        files = "a timm model's config.json and model.safetensors"
        raise _not_loaded(backbone, error, files) from None
    model = model.eval().to(place)
    config = timm.data.resolve_model_data_config(model)
    if size is not None:
        if model.pretrained_cfg.get("fixed_input_size") and size != config["input_size"][-1]:
            raise WaumError(f"{backbone!r} only takes the size {config['input_size'][-1]}")
        config["input_size"] = (3, size, size)
    prepare = timm.data.create_transform(**config)

    def network(images: list[Image.Image]) -> Vectors:
        batch = torch.stack([prepare(_squarish(image)) for image in images])
        with torch.inference_mode():
            return model(batch.to(place)).flatten(1).float().cpu().numpy()

    return network


def _squarish(image: Image.Image) -> Image.Image:
    """The middle of a long strip. It is all that is seen, and scaling the whole takes gigabytes."""
    width, height = (min(side, 2 * min(image.size)) for side in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))
