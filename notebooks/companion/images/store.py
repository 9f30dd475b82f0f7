"""Cache entries and checkpoints: tensors and plain values, behind a version and a checksum.

A file is the line "waum-store <version> <name> <SHA-256 of the rest>", then what `torch.save`
wrote. `torch.load` alone would not notice a damaged tensor.
"""

import hashlib
import io
import pickle
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from waum.errors import WaumError, WaumWarning
from waum.files import atomic

VERSION = 1


def key_of(*parts: Any) -> str:
    """A name for these arrays and settings, the same in every process."""
    digest = hashlib.sha256(f"waum-store {VERSION}".encode())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"\n{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(f"\n{part!r}".encode())
    return digest.hexdigest()[:32]


def save(path: Path, content: dict[str, Any]) -> None:
    torch.save(content, buffer := io.BytesIO())
    try:
        with atomic(path) as scratch, scratch.open("wb") as file:
            file.writelines([_header(path, buffer.getbuffer()), buffer.getbuffer()])
    except OSError as error:
        raise WaumError(f"the cache {path.parent} cannot be written: {error.strerror}") from None


def load(path: Path) -> dict[str, Any] | None:
    """What was saved there, or None if the work must be done again."""
    try:
        with path.open("rb") as file:
            header, body = file.readline(1000), file.read()
        if header == _header(path, body):
            return dict(torch.load(io.BytesIO(body), map_location="cpu", weights_only=True))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, RuntimeError, pickle.UnpicklingError):
        pass
    message = f"the cached {path.name} is damaged or of another version, and is computed again"
    warnings.warn(message, WaumWarning, stacklevel=2)
    return None


def _header(path: Path, body: bytes | memoryview) -> bytes:
    return f"waum-store {VERSION} {path.name} {hashlib.sha256(body).hexdigest()}\n".encode()
