"""Tables that are not text: Excel workbooks and Parquet."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waum.errors import WaumError
from waum.formats import limits
from waum.formats.names import pick
from waum.formats.source import damaged
from waum.formats.table import HEAD_ROWS, IsHeader, Row, Table, from_rows, has_content, header_row

EXCEL_ROWS = 2**20


def read_workbook(data: bytes, is_header: IsHeader, sheet: str | None) -> Table:
    """The named sheet; or the one with a known header; or the one that holds a table."""
    import openpyxl

    with damaged("workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.MAX_TREE_BYTES, "bytes unpacked")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        rows = {page.title: filter(has_content, _rows(page)) for page in book.worksheets}
        heads = {name: list(islice(rest, HEAD_ROWS)) for name, rest in rows.items()}
        known = [name for name, head in heads.items() if any(is_header(c) for _, c in head)]
        tables = [n for n, head in heads.items() if sum(sum(map(bool, c)) > 1 for _, c in head) > 1]
        offered = list(heads) if sheet else known or tables or [n for n in heads if heads[n]]
        name = pick("sheet", "sheet", offered, sheet) if offered else None
        if name is None or not (head := heads[name]):
            raise WaumError("it is empty")
        above = header_row(head, is_header)
        header = head[above][1]
        header += [""] * (max(len(cells) for _, cells in head) - len(header))
        table = from_rows(header, chain(head[above + 1 :], rows[name]), above)
        return table.with_gaps(head[above][0] + 1)


def _rows(page: Any) -> Iterator[Row]:
    page.reset_dimensions()  # the stated size is often wrong
    seen = 0
    for number, cells in enumerate(page.iter_rows(), start=1):
        limits.check(number, EXCEL_ROWS, "rows")
        limits.check(seen := seen + len(cells), limits.MAX_CELLS // 10, "cells")
        yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    """A cell as its writer sees it: 7 under the format 000 is 007."""
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def read_parquet(data: bytes) -> Table:
    from pyarrow import parquet

    with damaged("Parquet file"):
        about = parquet.read_metadata(pa.BufferReader(data))
        limits.check_shape(about.num_rows, about.num_columns)
        groups = [about.row_group(g) for g in range(about.num_row_groups)]
        limits.check(sum(g.total_byte_size for g in groups), limits.MAX_BYTES, "bytes unpacked")
        values = sum(g.column(j).num_values for g in groups for j in range(about.num_columns))
        limits.check(values, limits.MAX_CELLS, "cells")
        # Text is read as a dictionary first, since a small file can repeat a long text very often.
        leaves = (about.schema.column(j) for j in range(about.num_columns))
        names = [c.path for c in leaves if c.physical_type == "BYTE_ARRAY" and c.path == c.name]
        table = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=names).read()
        table.validate(full=True)
        limits.check(sum(map(_text_bytes, table.columns)), limits.MAX_BYTES, "bytes of text")
        columns = [
            column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
            for column in table.columns
        ]
        names = [name.strip() for name in table.column_names]
    return Table(names, columns, np.arange(1, len(table) + 1))


def _text_bytes(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return 0
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(length).as_py() or 0 for length in lengths)
