"""Find each task among a table's ids or the names of image files, or else by its position."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.tool.read.names import flag, listing, quoted, warn

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".ppm")
PICTURE = re.compile(f".*({'|'.join(map(re.escape, SUFFIXES))})([?#].*)?", re.IGNORECASE)
UPLOAD = re.compile(r"(?:.*/)?upload/[0-9]+/[0-9a-f]{8}-(.+)")  # Label Studio renames its uploads

log = logging.getLogger("waum")


def _exact(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _path(name: str) -> str:
    if "://" in name or "?d=" in name or name.startswith("/data/"):
        name = unquote(name.partition("?d=")[2] or name.partition("?")[0])
    name = _exact(name).replace("\\", "/")
    return upload[1] if (upload := UPLOAD.fullmatch(name)) else name


def _folder_and_file(name: str) -> str:
    return "/".join(_path(name).split("/")[-2:])


def _file(name: str) -> str:
    return _path(name).rpartition("/")[2]


def _stem(name: str) -> str:
    return re.sub(r"\.([A-Za-z][A-Za-z0-9]{1,3}|0+)$", "", _file(name))


def _caseless(name: str) -> str:
    return _stem(name).casefold()


def as_uploaded(name: str) -> str:
    """Label Studio stores `IMG 000 (1).jpg` as `0a1b2c3d-IMG_000_1.jpg`."""
    return re.sub(r"^[0-9a-f]{8}-|[^-\w.]", "", _file(name).replace(" ", "_"))


def _last_number(name: str) -> str:
    return digits[1] if (digits := re.search(r"(?<![0-9])0*([0-9]{1,18})$", _stem(name))) else ""


RULES: list[tuple[str, Callable[[str], str]]] = [
    ("id", _exact),
    ("id, as waum writes it", lambda name: _exact(name).lstrip("'")),
    ("folder and file name", _folder_and_file),
    ("file name", _file),
    ("name without its extension", _stem),
    ("name in any letter case", _caseless),
    ("name as Label Studio stores it", as_uploaded),
]


def match(
    task_ids: Sequence[Any], names: Sequence[str], what: str, numbered: bool = False
) -> tuple[list[int], str]:
    """Each task's position in `names`, under the strictest rule that serves them all, and the rule.

    With `numbered`, integer ids may also be the numbers that end the names, as in `coast-662.jpg`.
    """
    tasks = [str(task) for task in task_ids]
    rules = RULES
    if numbered and all(isinstance(task, int) and task >= 0 for task in task_ids):
        rules = [*RULES, ("the number that ends the name", _last_number)]
    attempts = []
    for rule, reduced in rules:
        places = defaultdict(list)
        for position, name in enumerate(names):
            places[reduced(name)].append(position)
        found = [places.get(reduced(task), []) for task in tasks]
        if len({at[0] for at in found if len(at) == 1}) == len(tasks):
            return [at[0] for at in found], rule
        attempts.append(found)
    found = max(attempts, key=lambda found: len({at[0] for at in found if at}))
    if lacking := [task for task, at in zip(tasks, found, strict=True) if not at]:
        hint = ""
        if len(lacking) == len(tasks):
            hint = (
                f". The names here look like {listing(names[:2])}; if another column of the votes "
                f"holds those, name it with {flag('task')}"
            )
        count = f" ({len(lacking):,} of {len(tasks):,} tasks)" if len(lacking) > 1 else ""
        raise WaumError(f"it has no {what} for the task {listing(lacking, 5)}{count}{hint}")
    owner: dict[int, str] = {}
    for task, at in zip(tasks, found, strict=True):
        if len(at) > 1:
            raise WaumError(
                f"the task {quoted(task)} is there more than once: "
                f"{listing([names[position] for position in at], 3)}"
            )
        if owner.setdefault(at[0], task) != task:
            break
    raise WaumError(
        f"the tasks {listing([owner[at[0]], task])} both match {quoted(names[at[0]])}; "
        f"each needs its own {what}"
    )


def by_position(ids: NDArray[Any], n_rows: int, what: str) -> NDArray[np.intp]:
    """Without ids, a task's row is its number; or else its rank among the sorted ids."""
    numbered = ids.dtype.kind in "iu" and ids.min() >= 0
    otherwise = "give a table with an id column"
    if numbered and ids.max() < n_rows:
        how = f"{what} have no ids, so task n takes row n (from 0) of the {n_rows:,}"
        if ids.min() == 1:
            warn(f"the {how}; if task 1 is the first row, {otherwise}")
        else:
            log.info(f"The {how}.")
        return ids
    if n_rows == len(ids):
        warn(
            f"the {what} have no ids, so their rows must follow the sorted task ids: "
            f"{listing(ids, 4)}; if they do not, {otherwise}"
        )
        return np.arange(n_rows)
    beyond = ids[ids >= n_rows] if numbered and ids.min() == 0 else ids[n_rows:]
    lacking = f", so there are none for the task {listing(beyond, 5)}" if len(beyond) else ""
    raise WaumError(
        f"it has {n_rows:,} rows and no ids, but the votes have {len(ids):,} tasks{lacking}; "
        f"give one row per task, or {otherwise}"
    )
