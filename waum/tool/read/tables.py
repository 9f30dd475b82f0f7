"""From a file to a table of text under its header. The file's suffix picks the library."""

import re
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from waum.errors import WaumError
from waum.tool.read.cells import MERGED, Cells, Table, as_cells, is_number, without_blank_rows
from waum.tool.read.containers import Empty, decoding, limit, limit_shape, unpacked
from waum.tool.read.names import is_header, is_like
from waum.tool.read.records import read_json, records_in, table_of, with_index
from waum.tool.read.text import SEPARATORS, Grid, decode, read_delimited

# Text and workbooks give a grid, Parquet a DataFrame with its own types, and JSON its values.
Content: TypeAlias = Grid | pd.DataFrame | list[Any]

# How a file that is no delimited table starts, and what we say of it.
NOT_A_TABLE = {
    rb"\xd0\xcf\x11\xe0": "it is an old or encrypted Excel workbook; save it as .xlsx or CSV",
    rb"\x80[\x02-\x05]": "it is a pickle, which is never loaded; save it as CSV",
    rb"PK\x03\x04|PAR1|\x1f\x8b": "it is not text; save it as .xlsx, .parquet, .zip or .gz",
    rb'\s*(\[\s*)?\{\s*"': "it seems to be JSON; end its name in .json or .jsonl",
    rb"```": "it was pasted with its code fence; delete the first line and the last",
    rb"(?i)\s*<(!doctype|html|\?xml)": "it is a web page or XML, not a table",
    rb"(\d+[ \t]+){3}(0?\.\d+\s+)+\d+[ \t]+\d+[ \t]+\d+ *[\r\n]": "its first line has GLAD's "
    "counts and priors; delete it, and add --no-header --task 1 --worker 2 --label 3",
}


def load(
    name: Path,
    data: bytes,
    encoding: str | None,
    sheet: str | None = None,
    separators: str = SEPARATORS,
) -> Content:
    """What the file holds. A blank file holds an empty list."""
    suffix = name.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        from waum.tool.read.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(data, sheet)
    if sheet is not None:
        raise WaumError("it is not a workbook, so it has no sheets")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(data)
    if suffix in (".json", ".jsonl", ".ndjson"):
        limit(len(data), "bytes of JSON or XML")
        return read_json(decode(data, encoding))
    for start, cause in NOT_A_TABLE.items():
        if re.match(start, data[:1000]):
            raise WaumError(cause)
    text = decode(data, encoding)
    return read_delimited(text, separators) if re.search(r"\S", text) else []


def load_one(path: Path, encoding: str | None = None, separators: str = SEPARATORS) -> Content:
    """What a file holds, or the one table that is packed in it."""
    (name, data), *others = unpacked(path).items()
    if others:
        raise WaumError("a zip file must hold one table, and this one holds several")
    return load(name, data, encoding, separators=separators)


def read_table(path: Path, encoding: str | None = None, separators: str = SEPARATORS) -> Table:
    """The rows of a file that has a header."""
    return without_blank_rows(as_table(load_one(path, encoding, separators)))


def _read_parquet(data: bytes) -> pd.DataFrame:
    from pyarrow import parquet

    with decoding("Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        limit_shape(file.metadata.num_rows, file.metadata.num_columns)
        batches = []
        size = 0
        for batch in file.iter_batches(8192):  # a small file can repeat a long text very often
            size += batch.nbytes
            limit(size, "bytes")
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
        table.validate(full=True)
        frame = with_index(table.to_pandas(types_mapper=pd.ArrowDtype))
    frame.index = range(1, len(frame) + 1)
    return frame.rename(columns=lambda name: str(name).strip())


def as_table(content: Content, header: bool = True) -> Table:
    """The table, without any title, repeated header or row of totals.

    Without a header, the columns of a grid are named 1, 2, 3 and so on.
    """
    if isinstance(content, pd.DataFrame):
        return content.apply(as_cells)
    if isinstance(content, list):
        return table_of(records_in(content))
    top = without_blank_rows(content.cells.head(60).replace(MERGED, ""))
    if top.empty:
        raise Empty("it is empty")
    if header:
        return _without_clutter(_below_header(content, _header(top)))
    return content.cells.loc[_first_row(top) :].rename(columns=lambda place: str(place + 1))


def _first_row(top: Table) -> int:
    """The number of the row at which a table without a header starts, below any title.

    A title is a phrase that is alone in its row. Unlike a label, it is in no other cell.
    """
    is_alone = top.ne("").sum(axis=1).eq(1) & top[0].map(top.stack().value_counts()).eq(1)
    is_title = (is_alone & top[0].str.contains(" |^sep=")).astype(bool)
    return is_title.idxmin() if is_title.iloc[0] and top.shape[1] > 1 else 1


def _header(top: Table) -> Cells:
    """The header among a table's first rows. It is the first that is about as wide as the table.

    A title or a detail such as `Date, May` is narrower. A row that names groups of columns is as
    wide but has gaps, so after such a row we look on for the usual names.
    """
    widths = top.ne("").astype(int).mul(top.columns + 1).max(axis=1)  # up to the last filled cell
    usual_width = widths.quantile(0.75, interpolation="higher")
    wide_rows = top[widths >= min(3, usual_width)].head(5)
    if usual_width < 3 or not all(wide_rows.iloc[0]):
        for _, row in wide_rows.iterrows():
            if is_header(row):
                return row
    return wide_rows.iloc[0]


def _below_header(grid: Grid, header: Cells) -> Table:
    """The rows under the header, with its names. A blank or repeated name gets its place added,
    as in `rater (column 3)`. A column with neither a name nor a value is left out."""
    rows = grid.cells.loc[header.name + 1 :]
    columns: dict[str, Cells] = {}
    for place, name in header.items():
        if not name:
            is_filled = rows[place] != ""
            if not is_filled.any():
                continue
            if place >= grid.widths.get(header.name, len(header)):
                cause = f"row {is_filled.idxmax()} has more cells than the header"
                raise WaumError(f"{cause}; a value may need quotes")
        if name in columns or (columns and not name):  # only row names, the first, go unnamed
            name = f"{name} (column {place + 1})".strip()
        columns[name] = rows[place]
    return pd.DataFrame(columns, copy=False)


def _without_clutter(table: Table) -> Table:
    """Without the header again, as where two files were pasted together, and a row of totals."""
    alike = table[table.iloc[:, 0] == table.columns[0]]
    headers = alike.index[alike.eq(list(table)).all(axis=1)]
    if len(headers) and not all(map(is_number, table)):  # workers 0, 1 and 2 may vote 0, 1 and 2
        table = table.drop(headers)
    for number, row in without_blank_rows(table.tail(20)).tail(1).iterrows():
        filled = row[row != ""]
        word, *numbers = filled
        is_total = is_like(word, "(grand)?totals?") and all(map(is_number, numbers))
        if is_total and table[filled.index[0]].eq(word).sum() == 1:
            table = table.drop(number)
    return table
