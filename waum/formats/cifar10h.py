"""CIFAR-10H's raw file (Peterson, Battleday, Griffiths and Russakovsky, 2019)."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from waum.errors import WaumError
from waum.formats.ballots import Ballots, Request
from waum.formats.names import quoted
from waum.formats.table import Table, among, as_text

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
# The file has the first name, and its README the second.
IMAGE = ("cifar10_test_test_idx", "cifar10_test_set_idx")


def matches(table: Table) -> bool:
    return any(map(table.has, IMAGE))


def read(table: Table, request: Request) -> Ballots:
    """A task is an image's index in CIFAR-10's test split. Attention checks are not tasks."""
    image = next(filter(table.has, IMAGE), IMAGE[0])
    checks = among(table[image], "-99999", "-99999.0")
    if table.has("is_attn_check"):
        checks |= among(table["is_attn_check"], "1", "1.0", "true")
    table = table.where(~checks)
    indices = pc.match_substring_regex(table[image], r"^[0-9]{1,4}(\.0)?$")
    if (bad := pc.index(indices, False).as_py()) >= 0:
        cell = quoted(table[image][bad].as_py())
        raise WaumError(f"row {table.rows[bad]}: {cell} is not an image's index, from 0 to 9999")
    answer = request.answer or next(filter(table.has, ["chosen_label"]), "chosen_category")
    ballots = Ballots(
        table[request.task or image],
        table[request.worker or "annotator_id"],
        table[answer],
        table.rows,
        {"attention checks left out": int(checks.sum())},
    )
    if request.answer:
        return ballots
    spellings = {"": ""} | {
        spelling: name for k, name in enumerate(CLASSES) for spelling in (name, f"{k}", f"{k}.0")
    }
    at = pc.index_in(pc.utf8_lower(ballots.label), pa.array(spellings.keys(), pa.string()))
    if at.null_count:
        bad = pc.index(pc.is_null(at), True).as_py()
        label = quoted(ballots.label[bad].as_py())
        raise WaumError(f"row {table.rows[bad]}: {label} is not one of CIFAR-10's ten classes")
    return replace(ballots, label=as_text(spellings.values()).take(at), classes=CLASSES)
