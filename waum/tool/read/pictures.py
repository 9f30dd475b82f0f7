"""A folder or a zip file of images; and how a task's id is found among names of files or rows."""

import io
import logging
import os
import re
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from PIL import Image, ImageOps

from waum.errors import WaumError
from waum.tool.output import unescaped
from waum.tool.read.containers import damaged, is_hidden, limit, reading
from waum.tool.read.words import listing, quoted
from waum.votes import Votes

PICTURE = re.compile(r"(?i).*\.(jpe?g|jfif|png|webp|bmp|gif|tiff?|ppm)([?#].*)?")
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
        with reading(path := self.source / self.names[i]), damaged("file"):
            if self.source.is_dir():
                limit(path.stat().st_size, "bytes of an image")
                return path.read_bytes()
            limit(self._archive.getinfo(self.names[i]).file_size, "bytes of an image")
            return self._archive.read(self.names[i])

    def open(self, i: int, side: int) -> Image.Image:
        """The picture as a viewer shows it. A large JPEG is decoded to little more than `side`."""
        stream = io.BytesIO(self.content(i))
        with reading(self.source / self.names[i]), damaged("image"):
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


def find_pictures(source: str | os.PathLike[str], votes: Votes) -> Pictures:
    """Each task's picture, by its name, anywhere under `source`."""
    source, ids = Path(source), votes.task_ids.tolist()
    with reading(source), damaged("zip file"):
        if source.is_dir():
            walk = os.walk(source, followlinks=True)
            files = [Path(at, n).relative_to(source).as_posix() for at, _, own in walk for n in own]
        else:
            files = zipfile.ZipFile(source).namelist()
        if not (names := sorted(n for n in files if PICTURE.fullmatch(n) and not is_hidden(n))):
            raise WaumError(f"it holds no images; its files are {listing(files, 3)}")
        # Where the export names each task's file, its id is the tool's own number, and no guide.
        named = [votes.files.get(str(task), "") for task in ids]
        wanted = named if all(named) else ids
        distinct = list(dict.fromkeys(wanted))
        places, rule = match(distinct, names, "image", numbered=not any(named))
    name_of = {task: names[at] for task, at in zip(distinct, places, strict=True)}
    example = f"the task {quoted(ids[0])} is {quoted(name_of[wanted[0]])}"
    logging.getLogger("waum").info(f"Images are matched by {rule}: {example}.")
    return Pictures(source, [name_of[task] for task in wanted])


def _path(name: str) -> str:
    """Without a URL's query, and without the prefix that Label Studio gives to an upload."""
    if "://" in name or "?d=" in name or name.startswith("/data/"):
        name = unquote(name.partition("?d=")[2] or name.partition("?")[0])
    return re.sub(r"^(.*/)?upload/[0-9]+/[0-9a-f]{8}-", "", name.replace("\\", "/"))


def file_name(name: str) -> str:
    return _path(name).rpartition("/")[2]


def _stem(name: str) -> str:
    return re.sub(r"\.([A-Za-z][A-Za-z0-9]{1,3}|0+)$", "", file_name(name))


RULES: dict[str, Callable[[str], str]] = {
    "id": str,
    "id, as waum writes it": lambda name: unescaped(name).lstrip("'"),
    "folder and file name": lambda name: "/".join(_path(name).split("/")[-2:]),
    "file name": file_name,
    "name without its extension": _stem,
    "name in any letter case": lambda name: _stem(name).casefold(),
    "name in Label Studio": lambda name: re.sub(r"[^-\w.]", "", file_name(name).replace(" ", "_")),
    "the number that ends the name": lambda name: re.sub(r"^(.*\D)?0*(?=\d+$)", "", _stem(name)),
}


def match(
    tasks: Sequence[Any], names: Sequence[str], what: str, numbered: bool = False
) -> tuple[list[int], str]:
    """Each task's position in `names`, and the strictest rule that serves them all."""
    numbered = numbered and all(isinstance(task, int) for task in tasks)  # for the last rule
    attempts = []
    for rule, reduced in list(RULES.items())[: None if numbered else -1]:
        places = defaultdict(list)
        for position, name in enumerate(names):
            places[unicodedata.normalize("NFC", reduced(name))].append(position)
        found = [places.get(unicodedata.normalize("NFC", reduced(str(t))), []) for t in tasks]
        if len({at[0] for at in found if len(at) == 1}) == len(tasks):
            return [at[0] for at in found], rule
        attempts.append(dict(zip(tasks, found, strict=True)))
    best = max(attempts, key=lambda found: len({at[0] for at in found.values() if at}))
    if lacking := [task for task, at in best.items() if not at]:
        doubt = f"it has no {what} for the task {listing(lacking, 5)}"
        raise WaumError(f"{doubt}; its names look like {listing(names[:2])}")
    for task, at in best.items():
        if len(twice := [names[i] for i in at]) > 1:
            raise WaumError(f"the task {quoted(task)} is there more than once: {listing(twice, 3)}")
    [(shared, _)] = Counter(at[0] for at in best.values()).most_common(1)
    raise WaumError(f"two tasks both match {quoted(names[shared])}; each needs its own {what}")
