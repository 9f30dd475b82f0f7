"""CIFAR-10's images: its own files, or copies in a folder, zip or tar of <class>/<number>.png."""

import hashlib
import io
import pickle
import re
import tarfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.tool.read.cifar10h import CLASSES
from waum.tool.read.matching import SUFFIXES
from waum.tool.read.pictures import Pictures, list_pictures
from waum.tool.read.source import damaged, is_hidden, reading

SIDE = 32
SPELLINGS = {"plane": 0, "car": 1} | {
    spelling: k for k, name in enumerate(CLASSES) for spelling in (name, str(k))
}

BATCHES = "cifar-10-batches-py"  # the folder that the archive unpacks to
TRAIN_MD5 = {
    "data_batch_1": "c99cafc152244af753f735de768cd75f",
    "data_batch_2": "d4bba439e000b95fd0a9bffe97cbabec",
    "data_batch_3": "54ebc095f3ab1f0389bbae665268c751",
    "data_batch_4": "634d18415352ddfa80567beed471001a",
    "data_batch_5": "482c414d41f54cd18b22e5b47cb7c3cb",
}
TEST_MD5 = {"test_batch": "40351d587109b95175f43aff81a1287e"}


class LabelledImages(NamedTuple):
    pixels: NDArray[np.uint8]  # images × 32 × 32 × 3
    labels: NDArray[np.intp]

    def at(self, rows: Any) -> "LabelledImages":
        return LabelledImages(self.pixels[rows], self.labels[rows])


class ArrayUnpickler(pickle.Unpickler):
    """Reads NumPy arrays and plain values. A pickle that names any other function is refused."""

    ALLOWED = {
        ("numpy", "ndarray"),
        ("numpy", "dtype"),
        ("numpy.core.multiarray", "_reconstruct"),
        ("numpy._core.multiarray", "_reconstruct"),
        ("_codecs", "encode"),  # how protocol 2 writes bytes
    }

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in self.ALLOWED:
            raise WaumError(f"it holds {module}.{name}, and only NumPy's arrays are read")
        return super().find_class(module, name)


def read_official(path: Path, train: bool) -> LabelledImages:
    """A split of CIFAR-10 from its archive, or from the folder that it unpacks to."""
    checksums = TRAIN_MD5 if train else TEST_MD5
    with reading(path):
        if path.is_dir():
            files = {
                file.name: file.read_bytes() for file in path.iterdir() if file.name in checksums
            }
        else:
            packed = _tar_files(path, lambda name: PurePosixPath(name).name in checksums)
            files = {PurePosixPath(name).name: content for name, content in packed.items()}
        batches = []
        for name, md5 in checksums.items():
            if hashlib.md5(files.get(name, b""), usedforsecurity=False).hexdigest() != md5:
                raise WaumError(f"it is not a whole copy of CIFAR-10 ({name}): download it again")
            batches.append(ArrayUnpickler(io.BytesIO(files.pop(name)), encoding="latin1").load())
    planes = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, SIDE, SIDE)
    labels = np.concatenate([batch["labels"] for batch in batches]).astype(np.intp)
    return LabelledImages(np.ascontiguousarray(planes.transpose(0, 2, 3, 1)), labels)


def read_numbered(path: Path, numbers: NDArray[Any]) -> LabelledImages:
    """The copies whose names end in these numbers, in their order."""
    pictures = _copies(path)
    place: dict[int, int] = {}
    for i, name in enumerate(pictures.names):
        if not (digits := re.search(r"\d+$", PurePosixPath(name).stem)):
            raise WaumError(f"{path}: the name of {name} must end in the image's number")
        if (number := int(digits[0])) in place:
            first = pictures.names[place[number]]
            raise WaumError(f"{path}: both {first} and {name} are image {number}")
        place[number] = i
    if absent := [number for number in numbers.tolist() if number not in place]:
        raise WaumError(
            f"{path} lacks {len(absent):,} of the voted images, first image {absent[0]}"
        )
    return _decode(pictures, [place[number] for number in numbers.tolist()])


def read_some(path: Path, limit: int | None) -> LabelledImages:
    """All the copies, or `limit` of them taken evenly through the classes."""
    pictures = _copies(path)
    return _decode(pictures, _by_class(pictures)[evenly(len(pictures), limit)].tolist())


def read_in_class_order(path: Path, labels: NDArray[Any]) -> LabelledImages:
    """For each of `labels` in turn, the next copy in the folder of that class."""
    pictures = _copies(path)
    queues: list[list[int]] = [[] for _ in CLASSES]
    for i in _by_class(pictures)[::-1]:
        queues[_label(pictures, i)].append(i)
    for name, queue, wanted in zip(CLASSES, queues, np.bincount(labels), strict=False):
        if len(queue) < wanted:
            raise WaumError(f"{path} has {len(queue):,} images of {name}, not {wanted:,}")
    return _decode(pictures, [queues[label].pop() for label in labels])


def evenly(total: int, limit: int | None) -> NDArray[np.intp]:
    count = min(limit or total, total)
    return np.arange(count) * total // count


@dataclass(frozen=True)
class _InTar(Pictures):
    """A compressed tar cannot be read out of order, so its files are held in memory."""

    files: dict[str, bytes]

    def content(self, i: int) -> bytes:
        return self.files[self.names[i]]


def _copies(path: Path) -> Pictures:
    def is_picture(name: str) -> bool:
        return name.lower().endswith(SUFFIXES) and not is_hidden(name)

    if path.is_dir() or zipfile.is_zipfile(path):
        return list_pictures(path)
    with reading(path):
        if not tarfile.is_tarfile(path):
            raise WaumError("it is not a folder, zip or tar of images")
        if not (files := _tar_files(path, is_picture)):
            raise WaumError("it holds no images; they must be named like cat/17.png")
    return _InTar(path, sorted(files), files)


def _tar_files(path: Path, wanted: Callable[[str], bool]) -> dict[str, bytes]:
    files = {}
    with damaged("tar file"), tarfile.open(path) as tar:
        for member in tar:
            if member.isfile() and wanted(member.name) and (file := tar.extractfile(member)):
                files[member.name] = file.read()
    return files


def _by_class(pictures: Pictures) -> NDArray[np.intp]:
    """The pictures by class folder and name: an order that does not depend on their packing."""
    keys = [name.split("/")[-2:] for name in pictures.names]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))


def _label(pictures: Pictures, i: int) -> int:
    name = pictures.names[i]
    if (folder := PurePosixPath(name).parent.name.lower()) not in SPELLINGS:
        raise WaumError(
            f"{pictures.source}: {name} must lie in its class's folder: {', '.join(CLASSES)}"
        )
    return SPELLINGS[folder]


def _decode(pictures: Pictures, chosen: Sequence[int]) -> LabelledImages:
    labels = np.array([_label(pictures, i) for i in chosen], dtype=np.intp)
    pixels = np.empty((len(chosen), SIDE, SIDE, 3), dtype=np.uint8)
    for row, i in enumerate(chosen):
        image = pictures.open(i, 10_000)  # so large a side that no JPEG is scaled down
        if image.size != (SIDE, SIDE):
            raise WaumError(
                f"{pictures.source}: {pictures.names[i]} has {image.width} × {image.height} "
                f"pixels, not {SIDE} × {SIDE}"
            )
        pixels[row] = np.asarray(image)
    return LabelledImages(pixels, labels)
