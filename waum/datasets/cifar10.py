"""CIFAR-10's images: its own files, or copies in a folder, zip or tar of <class>/<number>.png."""

import hashlib
import io
import pickle
import re
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from waum.errors import WaumError

SIDE = 32
CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
SPELLINGS = {"plane": 0, "car": 1} | {s: k for k, c in enumerate(CLASSES) for s in (c, str(k))}
PICTURE = r"[^./][^/]*\.(png|jpe?g|webp|bmp|gif|tiff?|ppm)"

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
    files = {name.name: content for name, content in _files(path, "|".join(checksums)).items()}
    batches = []
    for name, md5 in checksums.items():
        if hashlib.md5(files.get(name, b""), usedforsecurity=False).hexdigest() != md5:
            raise WaumError(f"{path} is not a whole copy of CIFAR-10 ({name}): download it again")
        batches.append(ArrayUnpickler(io.BytesIO(files.pop(name)), encoding="latin1").load())
    planes = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, SIDE, SIDE)
    labels = np.concatenate([batch["labels"] for batch in batches]).astype(np.intp)
    return LabelledImages(np.ascontiguousarray(planes.transpose(0, 2, 3, 1)), labels)


def read_numbered(path: Path, numbers: NDArray[Any]) -> LabelledImages:
    """The copies whose names end in these numbers, in their order."""
    files = _files(path, PICTURE)
    named: dict[int, PurePosixPath] = {}
    for name in files:
        if not (digits := re.search(r"\d+$", name.stem)):
            raise WaumError(f"{path}: the name of {name} must end in the image's number")
        if (first := named.setdefault(int(digits[0]), name)) != name:
            raise WaumError(f"{path}: both {first} and {name} are image {int(digits[0])}")
    if lost := [number for number in numbers.tolist() if number not in named]:
        raise WaumError(f"{path} lacks {len(lost):,} of the voted images, first image {lost[0]}")
    return _decode(path, files, [named[number] for number in numbers.tolist()])


def read_some(path: Path, limit: int | None) -> LabelledImages:
    """All the copies, or `limit` of them taken evenly through the classes."""
    names = list(files := _files(path, PICTURE))
    return _decode(path, files, [names[i] for i in evenly(len(names), limit)])


def read_in_class_order(path: Path, labels: NDArray[Any]) -> LabelledImages:
    """For each of `labels` in turn, the next copy in the folder of that class."""
    queues: list[list[PurePosixPath]] = [[] for _ in CLASSES]
    for name in reversed(files := _files(path, PICTURE)):
        queues[_label(path, name)].append(name)
    for kind, queue, wanted in zip(CLASSES, queues, np.bincount(labels), strict=False):
        if len(queue) < wanted:
            raise WaumError(f"{path} has {len(queue):,} images of {kind}, not {wanted:,}")
    return _decode(path, files, [queues[label].pop() for label in labels])


def evenly(total: int, limit: int | None) -> NDArray[np.intp]:
    count = min(limit or total, total)
    return np.arange(count) * total // count


def _files(path: Path, pattern: str) -> dict[PurePosixPath, bytes]:
    """The files whose names match, sorted by folder and name, however they are packed."""
    wanted = re.compile(rf"(?i)(\./)?([^./][^/]*/)*({pattern})").fullmatch  # nothing hidden
    try:
        if path.is_dir():
            names = [file.relative_to(path).as_posix() for file in path.rglob("*")]
            files = {name: (path / name).read_bytes() for name in names if wanted(name)}
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                files = {name: packed.read(name) for name in packed.namelist() if wanted(name)}
        else:
            with tarfile.open(path) as tar:  # a compressed tar can only be read in its own order
                streams = ((each.name, tar.extractfile(each)) for each in tar if wanted(each.name))
                files = {name: stream.read() for name, stream in streams if stream}
    except (OSError, EOFError, zlib.error, tarfile.TarError, zipfile.BadZipFile):
        raise WaumError(f"{path} is not a folder, zip or tar that can be read whole") from None
    if not files:
        raise WaumError(f"{path} holds no images; they must be named like cat/17.png")
    return {PurePosixPath(n): files[n] for n in sorted(files, key=lambda n: n.split("/")[-2:])}


def _label(path: Path, name: PurePosixPath) -> int:
    if name.parent.name.lower() not in SPELLINGS:
        raise WaumError(f"{path}: {name} must lie in its class's folder: {', '.join(CLASSES)}")
    return SPELLINGS[name.parent.name.lower()]


def _decode(path: Path, files: dict[Any, bytes], names: list[PurePosixPath]) -> LabelledImages:
    pixels = np.empty((len(names), SIDE, SIDE, 3), dtype=np.uint8)
    for row, name in enumerate(names):
        try:
            image = Image.open(io.BytesIO(files[name])).convert("RGB")
        except OSError:
            raise WaumError(f"{path}/{name}: it is not an image that can be read") from None
        if image.size != (SIDE, SIDE):
            raise WaumError(
                f"{path}: {name} has {image.width} × {image.height} pixels, not 32 × 32"
            )
        pixels[row] = np.asarray(image)
    return LabelledImages(pixels, np.array([_label(path, name) for name in names], dtype=np.intp))
