"""The cache of embeddings. Whatever goes wrong with it costs only time, and so is a warning."""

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
from tqdm import tqdm

from waum.errors import WaumWarning
from waum.tool.embed.backbones import Network, Vectors

BATCH = {"image": 16, "text": 64}
# `image` is the SHA-256 of a picture's file or of a text.
TABLE = """CREATE TABLE IF NOT EXISTS vectors_1
    (backbone TEXT, image BLOB, vector BLOB, PRIMARY KEY (backbone, image))"""

log = logging.getLogger("waum")


def cache_file() -> Path:
    folder = Path(os.environ.get("WAUM_CACHE") or pooch.os_cache("waum")).expanduser()
    return folder / "embeddings.sqlite"


def cached(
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
