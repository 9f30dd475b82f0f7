"""Features for a user's pictures: what a pretrained network's last hidden layer makes of them."""

import hashlib
import logging
import os
import sqlite3
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pooch
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from waum.errors import WaumError, WaumWarning
from waum.formats.pictures import Pictures

BACKBONE = "resnet18.a1_in1k"
BATCH = 16
DECODED = 512  # pixels a side: more than the usual backbones look at
TABLE = """CREATE TABLE IF NOT EXISTS vectors_1
    (backbone TEXT, image BLOB, vector BLOB, PRIMARY KEY (backbone, image))"""

log = logging.getLogger("waum")


def embed(
    pictures: Pictures, backbone: str = BACKBONE, device: str = "cpu", progress: bool = False
) -> NDArray[np.float32]:
    """One row per picture. `backbone` is a timm model's name, or a folder that holds one.

    Vectors are cached by the picture's content as they are made, so a run that is repeated,
    resumed or extended computes only the new ones.
    """
    name, hide = _identity(backbone), None if progress else True
    digests = [hashlib.sha256(pictures.content(i)).digest() for i in range(len(pictures))]
    with closing(_cache()) as cache:
        vectors = {}
        for digest in digests:
            query = "SELECT vector FROM vectors_1 WHERE backbone = ? AND image = ?"
            if found := cache.execute(query, (name, digest)).fetchone():
                vectors[digest] = found[0]
        new = list(
            {digest: i for i, digest in enumerate(digests) if digest not in vectors}.values()
        )
        for i in tqdm(new, "Checking images", disable=hide, leave=False):
            pictures.open(i, 32)  # a bad one is found before the long work, not during it
        if new:
            log.info(f"Embedding {len(new):,} images with {backbone}.")
            network = _network(backbone, device)
            with tqdm(total=len(new), desc="Embedding", disable=hide, leave=False) as bar:
                for batch in (new[start : start + BATCH] for start in range(0, len(new), BATCH)):
                    rows = network([pictures.open(i, DECODED) for i in batch])
                    made = {digests[i]: row.tobytes() for i, row in zip(batch, rows, strict=True)}
                    vectors |= made
                    _store(cache, [(name, *item) for item in made.items()])
                    bar.update(len(batch))
        else:
            log.info(f"The images' embeddings by {backbone} come from the cache.")
    return np.stack([np.frombuffer(vectors[digest], np.float32) for digest in digests])


def cache_file() -> Path:
    folder = Path(os.environ.get("WAUM_CACHE") or pooch.os_cache("waum")).expanduser()
    return folder / "embeddings.sqlite"


def _cache() -> sqlite3.Connection:
    cache = None
    try:
        cache_file().parent.mkdir(parents=True, exist_ok=True)
        cache = sqlite3.connect(cache_file(), timeout=60)
        cache.execute(TABLE)
    except (OSError, sqlite3.Error) as error:
        if cache:
            cache.close()
        _uncached(error)
        cache = sqlite3.connect(":memory:")
        cache.execute(TABLE)
    return cache


def _store(cache: sqlite3.Connection, rows: list[tuple[str, bytes, bytes]]) -> None:
    try:
        with cache:
            cache.executemany("INSERT OR REPLACE INTO vectors_1 VALUES (?, ?, ?)", rows)
    except sqlite3.Error as error:
        _uncached(error)


def _uncached(error: Exception) -> None:
    advice = "delete it if it is damaged, or set WAUM_CACHE to a folder that can be written"
    message = f"embeddings cannot be cached in {cache_file()} ({error}); {advice}"
    warnings.warn(message, WaumWarning, stacklevel=1)


def _identity(backbone: str) -> str:
    """What the cache calls this backbone. A folder goes by its content, which may change."""
    if not os.path.isdir(backbone):
        if ":" in backbone or "/" in backbone.removeprefix("timm/"):
            raise WaumError(
                f"the backbone {backbone!r} is neither a timm model's name nor a folder"
            )
        return backbone.removeprefix("timm/")
    digest = hashlib.sha256()
    # With safetensors required, timm never falls back on a pickled checkpoint.
    for path in (Path(backbone, "config.json"), Path(backbone, "model.safetensors")):
        if not path.is_file():
            raise WaumError(f"the backbone's folder {backbone} has no {path.name}")
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _network(backbone: str, device: str) -> Callable[[list[Image.Image]], NDArray[np.float32]]:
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
    except Exception as error:  # the hub's, the network's and the weights' errors share no type
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise WaumError(
            f"the backbone {backbone!r} could not be loaded ({cause}). Without internet, give "
            "--backbone a folder that holds a timm model's config.json and model.safetensors"
        ) from None
    model = model.eval().to(place)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    def network(images: list[Image.Image]) -> NDArray[np.float32]:
        batch = torch.stack([prepare(_squarish(image)) for image in images])
        with torch.inference_mode():
            return model(batch.to(place)).flatten(1).float().cpu().numpy()

    return network


def _squarish(image: Image.Image) -> Image.Image:
    """The middle of a long strip. It is all that is seen, and scaling the whole takes gigabytes."""
    width, height = (min(side, 2 * min(image.size)) for side in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))
