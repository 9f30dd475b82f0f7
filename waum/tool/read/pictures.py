"""A folder or a zip file of images, lined up with the tasks of the votes."""

import io
import logging
import os
import warnings
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from waum.errors import WaumError
from waum.tool.read import limits
from waum.tool.read.matching import SUFFIXES, match
from waum.tool.read.names import listing, quoted
from waum.tool.read.source import damaged, file_size, is_hidden, reading
from waum.votes import Votes

DECODERS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM")

log = logging.getLogger("waum")


@dataclass(frozen=True)
class Pictures:
    """`names[i]`, inside the folder or zip file `source`, is the picture of task i."""

    source: Path
    names: list[str]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.source)

    def content(self, i: int) -> bytes:
        path = self.source / self.names[i]
        with reading(path):
            if self.source.is_dir():
                limits.check(file_size(path), limits.MAX_IMAGE_BYTES, "bytes")
                return path.read_bytes()
            with damaged("zip file"), self._archive.open(self.names[i]) as member:
                size = self._archive.getinfo(self.names[i]).file_size
                limits.check(size, limits.MAX_IMAGE_BYTES, "bytes unpacked")
                return member.read(size)

    def open(self, i: int, side: int) -> Image.Image:
        """The picture as a viewer shows it. A large JPEG is decoded to little more than `side`."""
        content = self.content(i)
        with reading(self.source / self.names[i]), damaged("image"), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about metadata, and about sizes checked here
            try:
                image = Image.open(io.BytesIO(content), formats=DECODERS)
            except UnidentifiedImageError:
                raise WaumError("it is not an image that can be read") from None
            except Image.DecompressionBombError:
                raise WaumError(
                    f"it is too large: the limit is {limits.MAX_PIXELS:,} pixels"
                ) from None
            limits.check(image.width * image.height, limits.MAX_PIXELS, "pixels")
            image.draft("RGB", (side, side))
            return _rgb(ImageOps.exif_transpose(image))


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip more than 8 bits to white
        levels = np.nan_to_num(np.asarray(image, dtype=np.float32))
        levels = (levels - levels.min()) * (255 / (np.ptp(levels) or 1))
        image = Image.fromarray(levels.astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def list_pictures(source: Path) -> Pictures:
    """Every picture in a folder or a zip file, or in the one zip file of a folder, sorted."""
    with reading(source):
        if source.is_dir():
            files = _files(source)
        else:
            if not file_size(source) or not zipfile.is_zipfile(source):
                raise WaumError("it is neither a folder nor a zip file of images")
            with damaged("zip file"), zipfile.ZipFile(source) as archive:
                files = [name for name in archive.namelist() if not name.endswith("/")]
        files = sorted(name for name in files if not is_hidden(name))
        if names := [name for name in files if name.lower().endswith(SUFFIXES)]:
            return Pictures(source, names)
        archives = [name for name in files if name.lower().endswith(".zip")]
        if len(archives) != 1 or not source.is_dir():
            raise WaumError(
                f"it holds no images ({' '.join(SUFFIXES)}); files: {listing(files, 3)}"
            )
    return list_pictures(source / archives[0])


def find_pictures(source: str | os.PathLike[str], votes: Votes) -> Pictures:
    """Each task's picture, by its name, anywhere under `source`."""
    pictures = list_pictures(Path(source))
    with reading(pictures.source):
        found, rule = _matched(votes, pictures.names)
    names = [pictures.names[at] for at in found]
    spare = len(pictures) - len(set(found))
    unused = f"; images without votes: {spare:,}" if spare else ""
    example = f"the task {quoted(votes.task_ids[0])} is {quoted(names[0])}"
    log.info(f"Images are matched by {rule}: {example}{unused}.")
    return Pictures(pictures.source, names)


def _matched(votes: Votes, names: list[str]) -> tuple[list[int], str]:
    """Where the export names each task's file, its id is the tool's own number and no guide."""
    ids = votes.task_ids.tolist()
    files = [votes.files.get(str(task), "") for task in ids]
    if not all(files):
        return match(ids, names, "image", numbered=not any(files))
    distinct = list(dict.fromkeys(files))  # two tasks may show one picture
    place = dict(zip(distinct, match(distinct, names, "image")[0], strict=True))
    return [place[file] for file in files], "the files that the export names"


def _files(folder: Path) -> list[str]:
    """Links to folders are followed, each folder once."""
    files: list[str] = []
    seen = set()
    for place, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(place)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        files += [(Path(place) / name).relative_to(folder).as_posix() for name in names]
        limits.check(len(files), limits.MAX_FILES, "files")
    return files
