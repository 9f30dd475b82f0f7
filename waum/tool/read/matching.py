"""Find each task among the names of files or rows, which seldom spell it just as its id."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from waum.errors import WaumError
from waum.tool.output import unescaped
from waum.tool.read.messages import listing, quoted

PICTURE = re.compile(r"(?i).*\.(jpe?g|jfif|png|webp|bmp|gif|tiff?|ppm)([?#].*)?")


def _path(name: str) -> str:
    """Without a URL's query, and without the prefix that Label Studio gives to an upload."""
    if "://" in name or "?d=" in name or name.startswith("/data/"):
        name = unquote(name.partition("?d=")[2] or name.partition("?")[0])
    return re.sub(r"^(.*/)?upload/[0-9]+/[0-9a-f]{8}-", "", name.replace("\\", "/"))


def file_name(name: str) -> str:
    return _path(name).rpartition("/")[2]


def _stem(name: str) -> str:
    """Without its extension, or the .0 of a number."""
    return re.sub(r"\.([A-Za-z][A-Za-z0-9]{1,3}|0+)$", "", file_name(name))


# From the strictest on. Each rule reduces a task's id and a name to the part that must agree.
RULES: dict[str, Callable[[str], str]] = {
    "id": str,
    "id, as waum writes it": lambda name: unescaped(name).lstrip("'"),
    "folder and file name": lambda name: "/".join(_path(name).split("/")[-2:]),
    "file name": file_name,
    "name without its extension": _stem,
    "name in any letter case": lambda name: _stem(name).casefold(),
    "name in Label Studio": lambda name: re.sub(r"[^-\w.]", "", file_name(name).replace(" ", "_")),
}
BY_NUMBER = {
    "the number that ends the name": lambda name: re.sub(r"^(.*\D)?0*(?=\d+$)", "", _stem(name))
}


def match(
    tasks: Sequence[Any], names: Sequence[str], what: str, numbered: bool = False
) -> tuple[list[int], str]:
    """Each task's position in `names`, and the strictest rule that gives each a name of its own.

    If `numbered`, task 662 may also be coast-662.jpg. Errors call what is looked for `what`.
    """
    by_number = numbered and all(isinstance(task, int) for task in tasks)
    attempts = []
    for rule, reduce in (RULES | BY_NUMBER if by_number else RULES).items():
        found = _places(tasks, names, reduce)
        single = [places[0] for places in found if len(places) == 1]
        if len(set(single)) == len(tasks):
            return single, rule
        attempts.append(found)
    best = max(attempts, key=lambda found: len({places[0] for places in found if places}))
    raise WaumError(_why_not(dict(zip(tasks, best, strict=True)), names, what))


def _places(
    tasks: Sequence[Any], names: Sequence[str], reduce: Callable[[str], str]
) -> list[list[int]]:
    """For each task, the positions of all the names that agree with it under one rule."""
    places = defaultdict(list)
    for position, name in enumerate(names):
        places[unicodedata.normalize("NFC", reduce(name))].append(position)
    return [places[unicodedata.normalize("NFC", reduce(str(task)))] for task in tasks]


def _why_not(found: dict[Any, list[int]], names: Sequence[str], what: str) -> str:
    if lacking := [task for task in found if not found[task]]:
        return (
            f"it has no {what} for the task {listing(lacking, 5)}; "
            f"its names look like {listing(names[:2])}"
        )
    for task, places in found.items():
        if len(places) > 1:
            twice = listing((names[place] for place in places), 3)
            return f"the task {quoted(task)} is there more than once: {twice}"
    [(shared, _)] = Counter(places[0] for places in found.values()).most_common(1)
    return f"two tasks both match {quoted(names[shared])}; each needs its own {what}"
