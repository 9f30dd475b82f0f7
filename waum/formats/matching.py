"""Find each task among the ids of a feature table, or among the names of image files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from waum.errors import WaumError
from waum.formats.names import flag, listing, quoted

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".ppm")
UPLOAD = re.compile(r"(?:.*/)?upload/[0-9]+/[0-9a-f]{8}-(.+)")  # Label Studio renames its uploads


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


def _last_number(name: str) -> str:
    return digits[1] if (digits := re.search(r"(?<![0-9])0*([0-9]{1,18})$", _stem(name))) else ""


RULES: list[tuple[str, Callable[[str], str]]] = [
    ("id", _exact),
    ("folder and file name", _folder_and_file),
    ("file name", _file),
    ("name without its extension", _stem),
    ("name in any letter case", _caseless),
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
