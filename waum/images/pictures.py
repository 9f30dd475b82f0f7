"""CIFAR-10's pictures: torchvision's files, or a folder, zip or tar of <class>/<number>.png."""

import io
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from waum.errors import WaumError
from waum.formats.cifar10h import CLASSES

SIDE = 32
BATCHES = "cifar-10-batches-py"
SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".webp"}
SPELLINGS = {"plane": 0, "car": 1} | {
    spelling: k for k, name in enumerate(CLASSES) for spelling in (name, str(k))
}


class Pictures(NamedTuple):
    pixels: NDArray[np.uint8]  # pictures × 32 × 32 × 3
    labels: NDArray[np.intp]


def read_official(path: Path, train: bool) -> Pictures:
    """A split of CIFAR-10 from its archive, or from the folder that it unpacks to.

    torchvision checks each file against its published checksum before it reads it.
    """
    try:
        from torchvision.datasets import CIFAR10, utils
    except ImportError:
        raise WaumError("CIFAR-10 needs torchvision: pip install 'waum[images]'") from None
    with tempfile.TemporaryDirectory() as scratch:  # the data folder may be read-only
        try:
            root = utils.extract_archive(str(path), scratch) if path.is_file() else path.parent
            split = CIFAR10(root, train=train)
        except RuntimeError:
            raise WaumError(f"{path} is not a whole copy of CIFAR-10: download it again") from None
    return Pictures(np.ascontiguousarray(split.data), np.array(split.targets, dtype=np.intp))


def read_numbered(path: Path, numbers: NDArray[Any]) -> Pictures:
    """The pictures whose names end in these numbers, in their order."""
    files = _files(path)
    named: dict[int, PurePosixPath] = {}
    for name in files:
        if not (digits := re.search(r"\d+$", name.stem)):
            raise WaumError(f"{path}: the name of {name} must end in the image's number")
        if (number := int(digits[0])) in named:
            raise WaumError(f"{path}: both {named[number]} and {name} are image {number}")
        named[number] = name
    if absent := [number for number in numbers.tolist() if number not in named]:
        raise WaumError(
            f"{path} lacks {len(absent):,} of the voted images, first image {absent[0]}"
        )
    return _decode(path, {named[number]: files[named[number]] for number in numbers.tolist()})


def read_some(path: Path, limit: int | None) -> Pictures:
    """All the pictures, or `limit` of them taken evenly through the classes."""
    files = list(_files(path).items())
    return _decode(path, dict(files[n] for n in evenly(len(files), limit)))


def evenly(total: int, limit: int | None) -> NDArray[np.intp]:
    count = min(limit or total, total)
    return np.arange(count) * total // count


def _files(path: Path) -> dict[PurePosixPath, bytes]:
    """The image files by name, in an order that does not depend on how they were packed."""
    try:
        files = sorted(_members(path), key=lambda member: member[0].parts[-2:])
    except (OSError, EOFError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile):
        raise WaumError(f"{path} is not a readable folder, zip or tar of pictures") from None
    if not files:
        raise WaumError(f"{path} holds no pictures; they must be named like cat/17.png")
    return dict(files)


def _members(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    def is_picture(name: PurePosixPath) -> bool:
        hidden = any(part.startswith(".") for part in name.parts)
        return name.suffix.lower() in SUFFIXES and not hidden

    if path.is_dir():
        for file in path.rglob("*"):
            if is_picture(name := PurePosixPath(file.relative_to(path).as_posix())):
                yield name, file.read_bytes()
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if is_picture(name := PurePosixPath(entry.filename)):
                    yield name, zipped.read(entry)
    else:
        with tarfile.open(path) as tar:
            for member in tar:
                if is_picture(name := PurePosixPath(member.name)) and member.isfile():
                    yield name, tar.extractfile(member).read()  # type: ignore[union-attr]


def _decode(path: Path, files: dict[PurePosixPath, bytes]) -> Pictures:
    pixels = np.empty((len(files), SIDE, SIDE, 3), dtype=np.uint8)
    labels = np.empty(len(files), dtype=np.intp)
    for n, (name, content) in enumerate(files.items()):
        if name.parent.name.lower() not in SPELLINGS:
            raise WaumError(f"{path}: {name} must lie in its class's folder: {', '.join(CLASSES)}")
        labels[n] = SPELLINGS[name.parent.name.lower()]
        try:
            with Image.open(io.BytesIO(content)) as picture:
                if picture.size != (SIDE, SIDE):
                    size = "{} × {}".format(*picture.size)
                    raise WaumError(f"{path}: {name} has {size} pixels, not {SIDE} × {SIDE}")
                pixels[n] = np.asarray(picture.convert("RGB"))
        except (OSError, SyntaxError, Image.DecompressionBombError):
            raise WaumError(f"{path}: {name} is damaged, or is not a picture") from None
    return Pictures(pixels, labels)
