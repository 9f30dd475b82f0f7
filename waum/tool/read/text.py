"""From bytes to text, and from delimited text to a grid of cells."""

import csv
import io
import re
import unicodedata
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass

import chardet
import clevercsv
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from waum.errors import WaumError
from waum.tool.read.cells import PADDING, STRING, Table
from waum.tool.read.containers import decoding, limit_shape
from waum.tool.read.messages import warn

SEPARATORS = ",;\t| "
# Unicode, and what Excel writes in the West. A few words are too little to tell the others apart.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
OTHER_ENCODING = "If it is Cyrillic, say, add --encoding cp1251 (in Python, encoding=)"


@dataclass(frozen=True)
class Grid:
    """The cells of a text file or a sheet, among which the header is still a row.

    Rows are numbered from 1, without a text's empty lines, and columns from 0.
    """

    cells: Table
    widths: dict[int, int]  # the number of cells in each of a text's first rows
    is_spaced: bool = False  # whether runs of spaces separate the cells


def decode(data: bytes, encoding: str | None) -> str:
    """The text, in the user's encoding or in the one that chardet finds."""
    if data.startswith(BOM_UTF8) or not data:
        encoding = "utf-8"  # the forms that waum writes have this mark, whatever the votes are in
    codec = encoding
    if codec is None:
        found = chardet.detect(
            data, max_bytes=len(data), include_encodings=ENCODINGS, compat_names=False
        )
        codec = found["encoding"]
    if codec is None:
        raise WaumError("it is a binary file or ends as binary data, not text")
    try:
        text = data.decode(codec).removeprefix("\ufeff")
    except LookupError:
        raise WaumError(f"there is no text encoding called {encoding!r}") from None
    except UnicodeError:
        raise WaumError(f"it is cut short, or is not {codec} text. {OTHER_ENCODING}") from None
    if codec == "cp1252" and not encoding:
        if re.search(r"[ÂÃÐÑ][\x80-\xbf]|â€", text):  # what Windows-1252 makes of UTF-8
            raise WaumError("it mixes UTF-8 with other bytes; mend those, or add --encoding cp1252")
        warn(f"the file was read as Windows-1252. {OTHER_ENCODING}")
    return unicodedata.normalize("NFC", text)


def read_delimited(text: str, separators: str) -> Grid:
    """Text whose cells are parted by one of these separators."""
    separator, widths = _shape(text, separators)
    is_header_short = set(widths[1:]) == {widths[0] + 1}
    has_trailing_separators = re.search("[ \t]\r?\n", text[:10_000])
    if is_header_short and separator in " \t" and not has_trailing_separators:
        # R's write.table gives its column of row names no heading.
        text = f'""{separator}{text}'
        widths[0] += 1
    limit_shape(max(text.count("\n"), text.count("\r")), max(widths))
    if _stops_within_a_row(text[-(2**16) :], separator):
        raise WaumError("it is cut short: its last row has fewer cells than those before it")
    cells = _split(text, separator, max(widths))
    # Stripping every cell takes time, so we first look if there is anything to strip.
    may_be_padded = any(mark in text for mark in {*PADDING, '"'} - {"\r", "\n", separator})
    if may_be_padded:
        cells = cells.apply(lambda column: column.str.strip(PADDING))
    cells.index += 1
    cells.columns = range(max(widths))
    return Grid(cells, dict(enumerate(widths, 1)), separator == " ")


def _shape(text: str, separators: str) -> tuple[str, list[int]]:
    """The separator, and the number of cells in each of the first rows."""
    unquoted = re.sub(r'"[^"]*"?', "x", text[: 2**21])  # quotes may hold separators and line ends
    lines = [line for line in unquoted.splitlines()[:60] if line.strip(" ")]
    sample = "\n".join(lines)[: 2**14].replace("\0", "")
    dialect = clevercsv.Detector().detect(sample, separators)
    separator = (dialect and dialect.delimiter) or ","
    if separator == " ":
        widths = [len(line.split()) for line in lines if not line.startswith("#")]
    else:
        widths = [line.count(separator) + 1 for line in lines]
    return separator, widths or [1]


def _stops_within_a_row(tail: str, separator: str) -> bool:
    """Whether the last line has no line end, and fewer cells than the two before it."""
    *before, last = [line.count(separator) for line in tail.splitlines()[-3:]]
    return tail[-1] not in "\r\n" and '"' not in tail and last < min(before, default=0)


def _split(text: str, separator: str, width: int) -> Table:
    """The text's cells, in `width` columns.

    Arrow is several times quicker, so it gets the plain files. Only pandas takes rows that differ
    in length, runs of spaces, and a space before a quote.
    """
    names = list(map(str, range(width)))
    has_quotes = '"' in text
    if separator != " " and not has_quotes:
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.BufferReader(text.encode()),
                arrow_csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
                arrow_csv.ParseOptions(delimiter=separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
            return table.to_pandas(types_mapper=lambda _: STRING)
    is_unquoted = separator == "\t" and has_quotes and _quotes_are_text(text)
    with decoding("table"):
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if separator == " " else separator,
            comment="#" if separator == " " else None,
            quoting=csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            names=names,
            index_col=False,
            dtype=STRING,
            na_filter=False,
        )


def _quotes_are_text(text: str) -> bool:
    """Many programs that write tabs never quote, so a cell may be `"Hi" she said`.

    That is so if the csv module refuses the quotes, or if they would join lines that are all
    whole rows already.
    """
    csv.field_size_limit(2**31 - 1)
    lines = [line for line in io.StringIO(text, newline="") if not line.isspace()]
    try:
        n_rows = sum(1 for _ in csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return True
    return n_rows < len(lines) and len({line.count("\t") for line in lines}) == 1
