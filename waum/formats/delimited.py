"""CSV and its relatives. Arrow parses a regular file, and Python's csv all the others."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from waum.errors import WaumError
from waum.formats import limits
from waum.formats.table import (
    HEAD_ROWS,
    IsHeader,
    Row,
    Table,
    from_rows,
    has_content,
    header_row,
    is_number,
    tidy,
)

LINE_END = re.compile(rb"\r\n|\n|\r")
MAX_SPLIT = 10 * limits.MAX_COLUMNS  # cells in a row, under any separator that is tried


def read_delimited(data: bytes, is_header: IsHeader) -> Table:
    """The table in this UTF-8 text, whatever its separator and line ends."""
    if len(data) > limits.MAX_LINE_BYTES and not LINE_END.search(data, 0, limits.MAX_LINE_BYTES):
        raise WaumError(f"its first line is longer than {limits.MAX_LINE_BYTES:,} bytes")
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    separator, head = _sniff(data, is_header)
    if not head:
        raise WaumError("it is empty, or begins with thousands of empty rows")
    above = header_row(head, is_header)
    if separator == " " and not is_header(head[above][1]):  # a title above a matrix has spaces too
        width = len(head[-1][1])
        titles = takewhile(lambda row: _is_title(row[1], width), head[:-1])
        above = len(list(titles))
    line, header = head[above]
    unended = not data.endswith((b"\n", b"\r"))
    n_lines = data.count(b"\n") + unended
    if b"\r" in data:
        n_lines += data.count(b"\r") - data.count(b"\r\n")
    limits.check_shape(n_lines, len(header))

    if (columns := _regular(data, separator, line, len(header), n_lines)) is not None:
        table = tidy(header, columns, np.arange(line + 1, n_lines + 1), above)
    else:
        rows = (row for row in _rows(data, separator, strict=True) if row[0] > line)
        try:
            table = from_rows(header, _whole(rows, len(header), unended), above)
        except _StrayQuote:
            if separator != "\t":
                raise
            # Most programs that write tabs never quote, so there a quote is part of the text.
            rows = (row for row in _rows(data, separator, quoted=False) if row[0] > line)
            table = from_rows(header, _whole(rows, len(header), unended), above)
    hollow = _hollow(data, separator, line) if len(table) < n_lines - line else []
    return replace(table, separator=separator, unended=unended, hollow=hollow)


def _is_title(cells: list[str], width: int) -> bool:
    return cells[0].startswith("#") or (len(cells) != width and not all(map(is_number, cells)))


def _hollow(data: bytes, separator: str, skip: int) -> list[int]:
    """The lines of bare separators. Unlike an empty line, each may stand for a task."""
    lines = islice(enumerate(io.TextIOWrapper(io.BytesIO(data), "utf-8"), start=1), skip, None)
    bare = f'{separator}" \n'
    return [n for n, line in lines if not line.strip(bare) and separator in line.strip(" ")]


class _StrayQuote(WaumError):
    pass


def _rows(data: bytes, separator: str, strict: bool = False, quoted: bool = True) -> Iterator[Row]:
    """Each row, with the number of the line on which it ends."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(
        (line.strip() for line in text) if separator == " " else text,
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    done = 0
    try:
        for cells in reader:
            done = reader.line_num
            if cells:
                yield done, cells
    except csv.Error as error:
        if "expected after" in str(error):
            raise _StrayQuote(
                f"row {done + 1} has text after a closing quote; "
                'a quote inside a quoted value must be doubled ("")'
            ) from None
        raise WaumError(
            f"row {done + 1} opens a quote that is never closed: the file may be cut short"
        ) from None


def _whole(rows: Iterator[Row], width: int, unended: bool) -> Iterator[Row]:
    """The filled rows; an error if the file stops in the middle of the last."""
    shortest, last = width, None
    for row in rows:
        if has_content(row):
            shortest, last = min(shortest, len(last[1])) if last else shortest, row
            yield row
    if last and unended and len(last[1]) < shortest:
        raise WaumError(
            f"it is cut short: row {last[0]} stops after {len(last[1])} of {shortest} cells"
        )


def _sniff(data: bytes, is_header: IsHeader) -> tuple[str, list[Row]]:
    """The separator that splits the first rows most evenly, and those rows."""
    heads: dict[str, list[Row]] = {}
    ends = [
        end.end() for end in islice(LINE_END.finditer(data, 0, 2 * limits.MAX_LINE_BYTES), 10_000)
    ]
    whole = len(ends) < 10_000 and len(data) <= 2 * limits.MAX_LINE_BYTES
    start = data if whole else data[: ends[-1]]
    for separator in "\t;|, ":
        heads[separator] = []
        with suppress(WaumError):
            for row in islice(filter(has_content, _rows(start, separator)), HEAD_ROWS):
                heads[separator].append(row)
        limits.check(max((len(c) for _, c in heads[separator]), default=0), MAX_SPLIT, "columns")

    def merit(separator: str) -> tuple[bool, bool, int, int, bool]:
        rows = [cells for _, cells in heads[separator] if len(cells) > 1]
        known = any(map(is_header, rows))
        if separator == " ":  # a title has spaces too, so the rows below must split like it
            widths = Counter(map(len, rows))
            known = any(is_header(row) and 2 * widths[len(row)] > len(heads[" "]) for row in rows)
        if separator == " " and not known:
            rows = [cells for cells in rows if all(map(is_number, cells[1:]))]
        alike = max(Counter(map(len, rows)).values(), default=0)
        most = 2 * len(rows) > len(heads[separator])
        return known, most and separator != " ", len(rows), alike, not rows and separator == ","

    best = max(heads, key=merit)
    return best, heads[best]


def _regular(
    data: bytes, separator: str, skip: int, width: int, n_lines: int
) -> list[pa.ChunkedArray] | None:
    """The columns, if each line after the first `skip` is a whole row of `width` cells."""
    inner = f'[^{separator}"\r\n]'  # Arrow would drop a quote in the middle of a value
    odd = re.compile(f'"(?:(?<={inner}"){inner}|(?<=[{separator}] "))'.encode())
    if b'"' in data and (data.count(b'"') % 2 or odd.search(data)):
        return None
    if separator == " " and any(gap in data for gap in (b"  ", b"\n ", b"\r ")):
        return None
    if (end := next(islice(LINE_END.finditer(data), skip - 1, None), None)) is None:
        return None
    names = [str(j) for j in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(end.end())),
            arrow_csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, newlines_in_values=True
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowException:
        return None
    return table.columns if len(table) == n_lines - skip else None
