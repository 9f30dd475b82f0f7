"""The cache of embeddings. Whatever goes wrong with it costs only time, and so is a warning."""

import logging
import os
import sqlite3
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pooch

from waum.embed.backbones import Network, Vectors
from waum.errors import WaumWarning
from waum.progress import progress_bar

BATCH_SIZES = {"image": 16, "text": 64}

# The column `image` holds the key of a picture or of a text.
_TABLE = """CREATE TABLE IF NOT EXISTS vectors_1
    (backbone TEXT, image BLOB, vector BLOB, PRIMARY KEY (backbone, image))"""
_SELECT = "SELECT image, CAST(vector AS BLOB) FROM vectors_1 WHERE backbone = ? AND image = ?"
_INSERT = "INSERT OR REPLACE INTO vectors_1 VALUES (?, ?, ?)"


def cache_file() -> Path:
    folder = os.environ.get("WAUM_CACHE") or pooch.os_cache("waum")
    return Path(folder, "embeddings.sqlite").expanduser()


def cached(
    kind: str, name: str, keys: list[bytes], prepare: Callable[[list[int]], Network], progress: bool
) -> Vectors:
    """The vector of each key. `prepare` gets the positions of those that the cache lacks, and
    returns a function that embeds a batch of positions."""
    vectors = dict(_execute(_SELECT, [(name, key) for key in keys]))
    position_of_new = {key: i for i, key in enumerate(keys) if key not in vectors}
    new = list(position_of_new.values())  # equal contents are embedded once
    things = kind if len(new) == 1 else f"{kind}s"
    said = f"Embedding {len(new):,} {things} now; {len(vectors):,} come from the cache."
    logging.getLogger("waum").info(said)
    if new:
        network, size = prepare(new), BATCH_SIZES[kind]
        batches = [new[start : start + size] for start in range(0, len(new), size)]
        for batch in progress_bar(batches, "Embedding") if progress else batches:
            made = {keys[i]: row.tobytes() for i, row in zip(batch, network(batch), strict=True)}
            _execute(_INSERT, [(name, *item) for item in made.items()])
            vectors |= made
    return np.stack([np.frombuffer(vectors[key], np.float32) for key in keys])


def _execute(statement: str, parameters: list[tuple]) -> list[tuple[bytes, bytes]]:
    """Run the statement once for each tuple, and return the keys and vectors that it finds."""
    try:
        cache_file().parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(cache_file(), timeout=60)) as cache, cache:
            cache.execute(_TABLE)
            found = [row for each in parameters for row in cache.execute(statement, each)]
        for _, vector in found:  # SQLite notices damage to its structure, but not to its values
            is_plausible = abs(np.frombuffer(vector, np.float32)).max() < 1e12
            if len(vector) != len(found[0][1]) or not is_plausible:
                raise ValueError("some of its vectors are damaged")
        return found
    except (OSError, sqlite3.Error, ValueError, TypeError) as error:
        advice = "delete it if it is damaged, or set WAUM_CACHE to a folder that can be written"
        message = f"embeddings cannot be cached in {cache_file()} ({error}); {advice}"
        warnings.warn(message, WaumWarning, stacklevel=2)
        return []
