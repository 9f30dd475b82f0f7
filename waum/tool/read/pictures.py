"""The tasks' pictures, in a folder or a zip file."""

import io
import logging
import zipfile
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from waum.errors import WaumError
from waum.tool.read.containers import File, decoding, is_hidden, limit, reading
from waum.tool.read.matching import NUMBERED_RULES, PICTURE, RULES, match
from waum.tool.read.messages import listing, quoted
from waum.votes import Votes

DECODERS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM")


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
        with reading(path), decoding("file"):
            if self.source.is_dir():
                limit(path.stat().st_size, "bytes of an image")
                return path.read_bytes()
            limit(self._archive.getinfo(self.names[i]).file_size, "bytes of an image")
            return self._archive.read(self.names[i])

    def open(self, i: int, side: int) -> Image.Image:
        """The picture as a viewer shows it. A large JPEG is decoded to little more than `side`."""
        stream = io.BytesIO(self.content(i))
        with reading(self.source / self.names[i]), decoding("image"):
            image: Image.Image = Image.open(stream, formats=DECODERS)
            limit(image.width * image.height, "pixels")
            image.draft("RGB", (side, side))
            image = ImageOps.exif_transpose(image)
            if image.mode.startswith(("I", "F")):  # Pillow would clip more than 8 bits to white
                levels = np.nan_to_num(np.asarray(image, dtype=np.float32))
                levels = (levels - levels.min()) * (255 / (np.ptp(levels) or 1))
                image = Image.fromarray(levels.astype(np.uint8))
            white = Image.new("RGBA", image.size, "white")
            return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def find_pictures(source: File, votes: Votes) -> Pictures:
    """Each task's picture, by its name, anywhere under `source`."""
    ids = votes.task_ids
    # Where the export names each task's file, its id is the tool's own number, and no guide.
    files = pd.Index([votes.files.get(str(task)) for task in ids])
    codes, wanted = pd.factorize(ids if files.hasnans else files)  # two tasks may show one file
    rules = NUMBERED_RULES if ids.dtype.kind in "iu" and not votes.files else RULES
    with reading(source), decoding("zip file"):
        names = _picture_names(Path(source))
        places, rule = match(wanted, names, "the images", rules)
    found = [names[place] for place in places[codes]]
    example = f"the task {quoted(ids[0])} is {quoted(found[0])}"
    logging.getLogger("waum").info(f"Images are matched by {rule}: {example}.")
    return Pictures(Path(source), found)


def _picture_names(source: Path) -> list[str]:
    """The path of each picture inside a folder or a zip file."""
    if source.is_dir():
        files = [Path(name).as_posix() for name in glob("**", root_dir=source, recursive=True)]
    else:
        files = zipfile.ZipFile(source).namelist()
    pictures = [name for name in files if PICTURE.fullmatch(name) and not is_hidden(name)]
    if not pictures:
        raise WaumError(f"it holds no images; its files are {listing(files, 3)}")
    return sorted(pictures)
