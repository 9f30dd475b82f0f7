"""Find each task among the names of files or rows, which seldom spell it just as its id."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np

from waum import ids
from waum.errors import WaumError
from waum.tool.read.cells import whole
from waum.votes import Indices

Rules: TypeAlias = dict[str, Callable[[str], str]]

PICTURE = re.compile(r"(?i).*\.(jpe?g|jfif|png|webp|bmp|gif|tiff?|ppm)([?#].*)?")


def _path(name: str) -> str:
    """Without a URL's query, and without the prefix that Label Studio gives to an upload."""
    if "://" in name or "?d=" in name or name.startswith("/data/"):
        name = unquote(name.partition("?d=")[2] or name.partition("?")[0])
    return re.sub(r"^(.*/)?upload/[0-9]+/[0-9a-f]{8}-", "", name.replace("\\", "/"))


def file_name(name: str) -> str:
    return _path(name).rpartition("/")[2]


def _stem(name: str) -> str:
    """The file's name without its extension, or a number without its .0"""
    return re.sub(r"\.([A-Za-z][A-Za-z0-9]{1,3}|0+)$", "", file_name(name))


# From the strictest on. Each rule reduces a task's id and a name to the part that must agree.
RULES: Rules = {
    "id": str,
    "id, as a spreadsheet holds it": lambda name: whole(name.lstrip("'")),
    "folder and file name": lambda name: "/".join(_path(name).split("/")[-2:]),
    "file name": file_name,
    "name without its extension": _stem,
    "name in any letter case": lambda name: _stem(name).casefold(),
    "name in Label Studio": lambda name: re.sub(r"[^-\w.]", "", file_name(name).replace(" ", "_")),
}
# With these, task 662 may also be coast-662.jpg.
NUMBERED_RULES = RULES | {
    "the number that ends the name": lambda name: re.sub(r"^(.*\D)?0*(?=\d+$)", "", _stem(name))
}


def match(
    tasks: Sequence[Any], names: Sequence[str], what: str, rules: Rules = RULES
) -> tuple[Indices, str]:
    """Each task's position in `names`, and the strictest rule that gives each a name of its own.

    If no rule does, the error is that of the rule that came closest. It calls the names `what`.
    """
    errors: dict[int, WaumError] = {}  # by the number of tasks that were found
    for rule, reduce in rules.items():
        wanted, offered = _reduced(tasks, reduce), _reduced(names, reduce)
        try:
            ids.match(wanted, wanted, f"the tasks, by their {rule}")  # no two may share a name
            return ids.match(wanted, offered, what), rule
        except WaumError as error:
            errors.setdefault(len({*wanted} & {*offered}), error)
    raise WaumError(f"the task {errors[max(errors)]}")


def _reduced(names: Sequence[Any], reduce: Callable[[str], str]) -> np.ndarray:
    return np.array([unicodedata.normalize("NFC", reduce(str(name))) for name in names], object)
