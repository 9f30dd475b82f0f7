"""CIFAR-10H's raw file (Peterson, Battleday, Griffiths and Russakovsky, 2019)."""

from collections.abc import Iterable

import pandas as pd

from waum.errors import WaumError
from waum.tool.read.cells import relabelled
from waum.tool.read.names import quoted
from waum.tool.read.raw_votes import RawVotes, Request
from waum.tool.read.table import among, column, has

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
SPELLINGS = {cell: name for k, name in enumerate(CLASSES) for cell in (name, f"{k}", f"{k}.0")}
# The file has the first name, and its README the second.
IMAGE = ("cifar10_test_test_idx", "cifar10_test_set_idx")


def matches(header: Iterable[str]) -> bool:
    return any(has(header, name) for name in IMAGE)


def read(table: pd.DataFrame, request: Request) -> RawVotes:
    """A task is an image's index in CIFAR-10's test split. Attention checks are not tasks."""
    image = IMAGE[has(table, IMAGE[1])]
    checks = among(table, image, "-99999", "-99999.0")
    checks = checks | among(table, "is_attn_check", "1", "1.0", "true")
    table = table[~checks]
    indices = column(table, image)
    _require(
        indices, indices.str.fullmatch(r"[0-9]{1,4}(\.0)?"), "an image's index, from 0 to 9999"
    )
    label = request.answer or ("chosen_label" if has(table, "chosen_label") else "chosen_category")
    raw = RawVotes.from_columns(
        table, request.task or image, request.worker or "annotator_id", label
    )
    raw.notes["attention checks left out"] = int(checks.sum())
    if not request.answer:
        names = relabelled(raw.answers["label"].str.lower(), SPELLINGS | {"": ""})
        _require(raw.answers["label"], names.notna(), "one of CIFAR-10's ten classes")
        raw.answers["label"], raw.classes = names, CLASSES
    return raw


def _require(cells: pd.Series, good: pd.Series, what: str) -> None:
    for row, cell in cells[~good].head(1).items():
        raise WaumError(f"row {row}: {quoted(cell)} is not {what}")
