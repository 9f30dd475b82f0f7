"""Open a user's file as a DataFrame, or as the JSON that it holds. Its content decides which.

Text and workbooks give a *grid*: numbered columns of text, in which the header is still a row.
A blank cell is "", and a cell past the end of a short line is NA. The index numbers the rows.
"""

import csv
import io
import itertools
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from waum.errors import WaumError
from waum.tool.read import limits
from waum.tool.read.cells import PADDING, TEXT
from waum.tool.read.names import pick
from waum.tool.read.source import damaged, decode, is_zip, read_bytes

IsHeader = Callable[[list[str]], bool]

JSON_START = re.compile(r'\s*(?://[^\r\n]*\s+)?(?:\{\s*["\'}]|\[\s*[\[{\]]|[\[{]\s*$)')
NOT_A_TABLE = {
    r"(?i)\s*<(!doctype|html|\?xml)": "it is a web page or XML, not a table",
    r"(\d+[ \t]+){3}(0?\.\d+\s+)+\d+[ \t]+\d+[ \t]+\d+ *[\r\n]": (
        "its first line seems to hold GLAD's counts and priors; delete that line, and add "
        "--no-header --task 1 --worker 2 --label 3"
    ),
}


def load(
    path: Path,
    is_header: IsHeader,
    encoding: str | None = None,
    sheet: str | None = None,
    separators: str = ",;\t| ",
) -> Any:
    data = read_bytes(path)
    if is_zip(data):
        return _workbook(data, is_header, sheet)
    if sheet is not None:
        raise WaumError("it is not a workbook, so it has no sheets")
    if data.startswith(b"PAR1") and b"\0" in data:
        return _parquet(data)
    text = decode(data, encoding)
    del data
    if text.startswith("```"):  # pasted with its code fence
        text = text.partition("\n")[2].rstrip().removesuffix("```")
    for start, cause in NOT_A_TABLE.items():
        if re.match(start, text[:1000]):
            raise WaumError(cause)
    return _json(text) if JSON_START.match(text) else _delimited(text, separators)


def head(grid: pd.DataFrame) -> dict[int, list[str]]:
    """The first 60 rows with something in them, by their numbers."""
    top = grid.iloc[: max(60, 20_000 // (grid.shape[1] + 1))]
    rows = zip(top.index, top.to_numpy(object, na_value=None).tolist(), strict=True)
    filled = [(number, row) for number, row in rows if any(row)][:60]
    return {number: [cell for cell in row if cell is not None] for number, row in filled}


def _delimited(text: str, separators: str) -> pd.DataFrame:
    start = re.sub(r'"[^"]*"?', "x", text[: 2**16].replace("\0", ""))  # quotes hide separators
    dialect = clevercsv.Detector().detect("\n".join(start.splitlines()[:60]), separators)
    separator = (dialect and dialect.delimiter) or ","
    unended = not text.endswith(("\n", "\r"))
    n_lines = max(text.count("\n"), text.count("\r")) + unended
    width = re.split("[\r\n]", text[: 2**24], maxsplit=1)[0].count(separator) + 1
    limits.check_shape(n_lines, width)
    grid = _regular(text, separator, width)
    if grid is None or len(grid) != n_lines:
        grid = _grid(_rows(text, separator))
        sizes = grid.count(axis=1).to_numpy()
        as_in_r = separator == "\t" or text.startswith('"')
        if (
            as_in_r
            and len(sizes) > 1
            and all(sizes[1:] == sizes[0] + 1)
            and any(grid[sizes[0]][1:])
        ):
            grid.iloc[0] = ["", *grid.iloc[0, :-1]]  # write.table has no name for the row names
        elif (
            unended and len(sizes) > 1 and sizes[-1] < (usual := sizes[len(sizes) // 3 : -1].min())
        ):
            raise WaumError(
                f"it is cut short: row {grid.index[-1]} stops after {sizes[-1]} of {usual} cells"
            )
    if any(mark in text for mark in {*PADDING, '"'} - {"\r", "\n", separator}):
        grid = pd.DataFrame({j: cells.str.strip(PADDING) for j, cells in grid.items()}, copy=False)
    grid.attrs = {"separator": separator, "unended": unended}
    return grid


def _regular(text: str, separator: str, width: int) -> pd.DataFrame | None:
    """Arrow is ten times faster than `csv`, but needs rows of one width and faultless quotes."""
    inner = f'[^{separator}"\r\n]'
    stray = f'"(?:(?<={inner}"){inner}|(?<=[{separator}] "))'
    if '"' in text and (text.count('"') % 2 or re.search(stray, text)):
        return None
    if separator == " " and any(gap in text for gap in ("  ", "\n ", "\r ", " \n", " \r")):
        return None
    columns = [str(j) for j in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(column_names=columns, block_size=2**24, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.large_string())),
        )
    except pa.ArrowException:
        return None
    grid = table.to_pandas(types_mapper=lambda _: TEXT, use_threads=False)
    grid.index, grid.columns = grid.index + 1, range(width)
    return grid


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not an empty line, with its number."""
    csv.field_size_limit(2**31 - 1)
    # Most programs that write tabs never quote, so that a quote may be part of the text.
    plain = separator == "\t" and re.search(r'(?m)(^|\t)"([^"]|"")*+("[^\t\r\n]|\Z)', text)
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
    )
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            if len(cells) > 1 or "".join(cells).strip(PADDING):
                yield number, cells
    except csv.Error:
        raise WaumError(
            f"row {number + 1} opens a quote that does not end with its cell: the file is cut "
            'short, or a quote inside a quoted value is not doubled ("")'
        ) from None


def _grid(rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    blocks, n_rows, width = [], 0, 0
    while block := dict(itertools.islice(rows, 50_000)):
        n_rows, width = n_rows + len(block), max(width, *map(len, block.values()))
        limits.check_shape(n_rows, width)
        padded = [[*cells, *[None] * (width - len(cells))] for cells in block.values()]
        blocks.append(pd.DataFrame(padded, list(block), dtype=TEXT))
    return pd.concat(blocks).astype(TEXT) if blocks else pd.DataFrame()


def _workbook(data: bytes, is_header: IsHeader, sheet: str | None) -> pd.DataFrame:
    """The named sheet; or the one with a known header; or the one that holds a table."""
    import openpyxl

    with damaged("workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        limits.check(size, limits.MAX_TREE_BYTES, "bytes unpacked")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        pages = {page.title: page for page in book.worksheets}
        tops = {name: head(_sheet(page, 200)).values() for name, page in pages.items()}
        known = [name for name, rows in tops.items() if any(map(is_header, rows))]
        tables = [n for n, rows in tops.items() if sum(sum(map(bool, r)) > 1 for r in rows) > 1]
        offered = known or tables or [name for name in tops if tops[name]] or list(pages)[:1]
        return _sheet(pages[pick("sheet", "sheet", pages if sheet else offered, sheet)], 2**20)


def _sheet(page: Any, n_rows: int) -> pd.DataFrame:
    page.reset_dimensions()  # the stated size is often wrong
    rows = ([_shown(cell) for cell in row] for row in itertools.islice(page.iter_rows(), n_rows))
    return _grid(enumerate(rows, start=1)).fillna("")


def _shown(cell: Any) -> str:
    """A cell as its writer sees it: 7 under the format 000 is 007."""
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value).strip(PADDING)


def _parquet(data: bytes) -> pd.DataFrame:
    """Its columns keep their names and types."""
    from pyarrow import parquet

    with damaged("Parquet file"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        groups = [about.row_group(g) for g in range(about.num_row_groups)]
        limits.check_shape(sum(g.num_rows for g in groups), about.num_columns)
        limits.check(sum(g.total_byte_size for g in groups), limits.MAX_BYTES, "bytes unpacked")
        if any(column.max_repetition_level for column in about.schema):  # cells that hold lists
            # On a damaged file, `column` aborts the process. A scan raises, and keeps no values.
            file.scan_contents()
            values = sum(g.column(j).num_values for g in groups for j in range(about.num_columns))
            limits.check(values, limits.MAX_CELLS, "cells")
        # Text is read as a dictionary first, since a small file can repeat a long text very often.
        texts = [
            c.name for c in about.schema if c.physical_type == "BYTE_ARRAY" and c.path == c.name
        ]
        table = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read()
        table.validate(full=True)
        parts = [part for name in texts for part in table[name].chunks]
        lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in parts)
        limits.check(
            sum(pc.sum(n).as_py() or 0 for n in lengths), limits.MAX_BYTES, "bytes of text"
        )
        frame = table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return frame.set_axis(frame.index + 1).rename(columns=str.strip)


class JsonObject(dict[str, Any]):
    """Its `pairs` keep both values of a key that occurs twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        if len(self) < len(pairs):
            self.pairs = pairs


def _json(text: str) -> Any:
    """One value, or the list of several in a row, as in JSON Lines."""
    limits.check(len(text), limits.MAX_TREE_BYTES, "bytes of JSON")
    decoder, values, at = json.JSONDecoder(object_pairs_hook=JsonObject, strict=False), [], 0
    try:
        while start := re.compile(r"\S").search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            values.append(value)
    except RecursionError:
        raise WaumError("its JSON is nested too deeply") from None
    except ValueError as error:
        raise WaumError(f"its JSON is malformed or cut short ({error})") from None
    return values if len(values) > 1 else values[0]
