"""The files of `waum label`, and how an edited one is kept safe before anything is replaced."""

import shlex
import shutil
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from waum.files import SCRATCH, Stage, atomic, mend
from waum.tool.cli.state import State, load_state
from waum.tool.output import digest, write_form, write_table
from waum.tool.read import warn

FORMS = ["review.csv", "known.csv", "sample.csv"]  # for the user to fill in and give back
RESULTS = ["labels.csv", "workers.csv", "changes.csv", "summary.json"]
RESULTS += ["report.html", "report.ipynb", "state.json"]


def mend_folder(folder: Path) -> None:
    """If the last run was killed while it wrote, go back to the folder as it was before that run.

    state.json is replaced first and put back last, so it describes the files that are put back.
    """

    def keep_edits(file: Path) -> None:
        written = load_state(folder).written
        if file.name in written:
            _keep_if_edited(folder / file.name, written[file.name])

    mend((folder / name for name in FORMS + RESULTS), keep_edits)
    for scratch in folder.glob(f"earlier/{SCRATCH}*"):
        scratch.unlink()


def stage_editable(
    stage: Stage, folder: Path, tables: dict[str, pd.DataFrame], state: State, read: Collection[str]
) -> None:
    """Stage the tables that people may edit and the state, and keep any edits to the old tables.

    Call this last, so that it also sees a file that was saved during the run. `read` has the
    digests of the files that the run read.
    """
    before = dict(state.written)
    for name, table in tables.items():
        scratch = stage(folder / name)
        write = write_form if name in FORMS else write_table
        write(table, scratch)
        state.written[name] = digest(scratch.read_bytes())
    stage(folder / "state.json").write_text(state.model_dump_json(), "utf-8")

    before.pop("sample.csv", None)  # that digest is of the file as last read, with its answers
    for name in tables:
        # Without a digest, labels.csv may be that of `waum aggregate` or of an earlier release.
        if name in FORMS or name in before:
            _keep_if_edited(folder / name, before.get(name), read)


def _keep_if_edited(file: Path, written: str | None, read: Collection[str] = ()) -> None:
    """Copy the file into earlier/ unless it has the digest `written`. No failure undoes that.

    Warn if its digest is not among those that were `read`.
    """
    if not file.exists():
        return
    content = file.read_bytes()
    if digest(content) == written:
        return
    number = 1
    copy = file.parent / "earlier" / f"{file.stem}-1.csv"
    while copy.exists() and copy.read_bytes() != content:  # an interrupted run may have kept it
        number += 1
        copy = copy.with_stem(f"{file.stem}-{number}")
    with atomic(copy) as scratch:
        scratch.write_bytes(content)
        shutil.copymode(file, scratch)
    if digest(content) not in read:
        flag = "--gold" if file.name == "sample.csv" else "--known"
        warn(
            f"{file} has edits that this run did not read. They are kept: add {flag} "
            f"{shlex.quote(str(copy))} to use its column true_label"
        )
