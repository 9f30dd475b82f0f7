"""A sheet of an Excel workbook as a grid of cells. An error such as #REF! stays that text."""

import io
import re
import unicodedata
import zipfile
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import MergedCell

from waum.errors import WaumError
from waum.tool.read.cells import MERGED, STRING, Table, as_cell
from waum.tool.read.containers import decoding, limit
from waum.tool.read.names import pick
from waum.tool.read.text import Grid


def read_workbook(data: bytes, wanted: str | None) -> Grid:
    """The `wanted` sheet, or the only one that holds a table."""
    with decoding("workbook"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        limit(sum(part.file_size for part in archive.filelist), "bytes of JSON or XML")
        xml = b"".join(map(archive.read, archive.namelist()))
        # openpyxl needs far less memory in its read-only mode, which does not see merged cells.
        book = _opened(data, read_only=b"mergeCell" not in xml, data_only=True)
        grids = {sheet.title: _cells(sheet) for sheet in book.worksheets}
        tables = [name for name in grids if grids[name][1:].ne("").any().sum() > 1]  # not notes
        name = pick("sheet", grids if wanted or not tables else tables, wanted)
        if re.search(rb"[<:]f[ >]", xml):  # the tag of a formula
            _refuse_unsaved_formulas(book[name], _opened(data, read_only=True)[name])
    return Grid(grids[name], widths={})


def _opened(data: bytes, **how: bool) -> Any:
    """The workbook, with its formulas; or with their saved values, under `data_only`."""
    book = openpyxl.load_workbook(io.BytesIO(data), **how)
    if book.read_only:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state a wrong size
    return book


def _cells(sheet: Any) -> Table:
    rows = [list(map(_text, row)) for row in sheet.rows]
    return pd.DataFrame(rows, range(1, len(rows) + 1), dtype=STRING).fillna("")


def _text(cell: Any) -> str:
    if isinstance(cell, MergedCell):
        return MERGED
    if isinstance(cell.value, float) and cell.value.is_integer():
        return str(int(cell.value))
    return unicodedata.normalize("NFC", as_cell(cell.value))


def _refuse_unsaved_formulas(values: Any, formulas: Any) -> None:
    """A program that writes formulas does not work them out, so their cells would seem blank."""
    # A formula that gives an empty text has no value either, but it has the type "str".
    for saved_row, row in zip(values.rows, formulas.rows, strict=False):
        for saved, cell in zip(saved_row, row, strict=False):
            if (cell.data_type, saved.value, saved.data_type) == ("f", None, "n"):
                raise WaumError(
                    f"the formula in {cell.coordinate} has no saved value; "
                    "open the workbook in a spreadsheet program, and save it again"
                )
