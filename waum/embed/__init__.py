"""Features for texts and pictures that are in memory, from a pretrained network. They are cached.

`waum.embed_texts` and `waum.embed_images`, in `waum.tool.embed`, add the reading of files.
"""

import hashlib
import io
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from waum.embed import backbones
from waum.embed.backbones import BACKBONE, TEXT_BACKBONE, Network, Vectors
from waum.embed.cache import cached


def text_vectors(
    texts: Sequence[str], backbone: str = TEXT_BACKBONE, device: str = "cpu", progress: bool = False
) -> Vectors:
    """A row of features for each text."""
    encoded = [text.encode(errors="replace") for text in texts]
    keys = [hashlib.sha256(text).digest() for text in encoded]

    def prepare(new: list[int]) -> Network:
        new.sort(key=lambda i: len(encoded[i]))  # texts of one length need little padding
        network = backbones.text_network(backbone, device)
        return lambda batch: network([encoded[i].decode() for i in batch])

    return cached("text", backbones.identity(backbone), keys, prepare, progress)


def pixel_vectors(
    pixels: NDArray[np.uint8],
    backbone: str = BACKBONE,
    size: int | None = None,
    device: str = "cpu",
    progress: bool = False,
) -> Vectors:
    """A row of features for each picture of an array, pictures × height × width × 3."""
    keys = [picture_key(repr(p.shape).encode() + p.tobytes(), p.shape[:2]) for p in pixels]

    def open_picture(i: int, side: int) -> Image.Image:
        return Image.fromarray(pixels[i])

    return picture_vectors(keys, open_picture, backbone, size, device, progress)


def picture_vectors(
    keys: list[bytes],
    open_picture: Callable[[int, int], Image.Image],
    backbone: str,
    size: int | None,
    device: str,
    progress: bool,
) -> Vectors:
    """A row of features for each key. `open_picture(i, side)` may shrink picture i to that side."""

    def prepare(new: list[int]) -> Network:
        for i in new:
            open_picture(i, 32)  # a bad one is found before the long work, not during it
        network = backbones.image_network(backbone, device, size)
        return lambda batch: network([open_picture(i, 512).convert("RGB") for i in batch])

    name = backbones.identity(backbone, backbones.TIMM_FILES)
    if size:
        name += f" at {size}"
    return cached("image", name, keys, prepare, progress)


def picture_key(content: bytes, shape: tuple[int, ...] = ()) -> bytes:
    """What the cache calls a picture.

    An oblong one gets a suffix, because an older cache may hold the features of its middle alone.
    """
    with suppress(Exception):  # a bad picture gets its error when it is opened
        shape = shape or Image.open(io.BytesIO(content)).size
    key = hashlib.sha256(content).digest()
    is_square = len(set(shape)) == 1
    return key if is_square else key + b"whole"
