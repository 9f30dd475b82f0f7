"""Table: named columns whose cells stay as they were written, whatever file they came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waum.errors import WaumError
from waum.formats import limits
from waum.formats.names import find, key, listing, quoted

Text: TypeAlias = pa.ChunkedArray  # of strings, with "" for a blank cell
Row = tuple[int, list[str]]  # a row's number in its file, and its cells
IsHeader = Callable[[list[str]], bool]

HEAD_ROWS = 60  # the header is looked for among this many filled rows
PADDING = " \t\r\n\0\x1a\xa0\u200b\u3000\ufeff"
NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` are the rows' numbers in the file, and `hollow` those of the rows of blank cells,
    which are not kept. `unended` says that the last row had no line end."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    rows: NDArray[np.int64]
    notes: dict[str, int] = field(default_factory=dict)
    separator: str | None = None
    unended: bool = False
    hollow: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, *names: str) -> bool:
        return {key(name) for name in names} <= {key(name) for name in self.names}

    def name(self, wanted: str) -> str:
        """The column's name as the file spells it."""
        if (name := find(wanted, dict.fromkeys(self.names))) is None:
            raise WaumError(
                f"the column {quoted(wanted)} is missing; the columns are {listing(self.names)}"
            )
        if self.names.count(name) > 1:
            raise WaumError(f"the column {quoted(name)} appears twice")
        return name

    def __getitem__(self, wanted: str) -> Text:
        return self.text(self.names.index(self.name(wanted)))

    def text(self, position: int) -> Text:
        column = self.columns[position]
        if column.type == pa.string() and not column.null_count:
            return column
        try:
            if pa.types.is_floating(column.type):
                column = pc.if_else(pc.is_nan(column), None, column)
                if pc.all(pc.and_(pc.equal(pc.floor(column), column), _small(column))).as_py():
                    column = column.cast(pa.int64())
            if pa.types.is_boolean(column.type):
                column = pc.if_else(column, "True", "False")
            return pc.utf8_trim(column.cast(pa.string()).fill_null(""), PADDING)
        except pa.ArrowException:
            name = quoted(self.names[position])
            raise WaumError(f"the column {name} holds {column.type}, not text or numbers") from None

    def prefixed(self, prefix: str) -> dict[str, str]:
        """The columns that start with `prefix`, under the rest of their names."""
        return {n[len(prefix) :]: n for n in self.names if n.casefold().startswith(prefix)}

    def where(self, mask: NDArray[np.bool_]) -> Table:
        if mask.all():
            return self
        columns = [column.filter(pa.array(mask)) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[mask])

    def with_gaps(self, start: int) -> Table:
        """The same table, from a file in which every missing row number is a row of blank cells."""
        gaps = np.setdiff1d(np.arange(start, self.rows.max(initial=0)), self.rows)
        return replace(self, hollow=gaps.tolist())

    def headless(self) -> Table:
        """The same table, when what was taken for its header is its first row."""
        columns = [
            pa.chunked_array([[name], *self.text(j).chunks], pa.string())
            for j, name in enumerate(self.names)
        ]
        first = self.rows[0] - 1 if len(self) else 1
        names = [str(j) for j in range(len(columns))]
        return replace(self, names=names, columns=columns, rows=np.r_[first, self.rows])


def _small(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.less(pc.abs(numbers), 2.0**53)


def as_text(cells: Iterable[str]) -> Text:
    try:
        return pa.chunked_array([pa.array(cells, pa.string())], pa.string())
    except UnicodeError:
        raise WaumError("it holds text that is not valid Unicode") from None


def mask(condition: Any) -> NDArray[np.bool_]:
    return np.asarray(condition.to_numpy(zero_copy_only=False), dtype=bool)


def filled(column: Text) -> NDArray[np.bool_]:
    return mask(pc.not_equal(column, ""))


def among(column: Text, *words: str) -> NDArray[np.bool_]:
    """Which cells are one of these lower-case words, in any letter case."""
    return mask(pc.is_in(pc.utf8_lower(column), pa.array(words, pa.string())))


def n_distinct(*columns: Text) -> int:
    """How many different rows these columns have."""
    names = [str(j) for j in range(len(columns))]
    return len(pa.table(list(columns), names).group_by(names, use_threads=False).aggregate([]))


def decides(column: Text, other: Text) -> bool:
    """Whether rows that agree in `column` always agree in `other`."""
    return n_distinct(column, other) == n_distinct(column)


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def header_row(head: Sequence[Row], is_header: IsHeader) -> int:
    """Where the header is among the first filled rows: below any title or export details.

    It is the fullest row with names that a reader knows. Failing that, it is the first row that
    names the columns in use, of which the first may be nameless, as row names are.
    """
    rows = [[cell.strip(PADDING) for cell in cells] for _, cells in head]
    sizes = [sum(map(bool, cells)) for cells in rows]
    least = min(3, np.median(sizes))  # two cells above a wider table are a detail: "User, Name"
    if known := [at for at, cells in enumerate(rows) if sizes[at] >= least and is_header(cells)]:
        return max(known, key=sizes.__getitem__)
    used = Counter(j for cells in rows for j, cell in enumerate(cells) if cell)
    needed = sorted(j for j, count in used.items() if count > 1)[1:]
    for position, cells in enumerate(rows):
        named = [j for j in needed if j < len(cells) and cells[j]]
        if len(named) == len(needed) or len(named) > max(2, 0.7 * len(needed)):
            return position
    return 0


def has_content(row: Row) -> bool:
    return bool("".join(row[1]).strip(PADDING))


def from_rows(header: list[str], rows: Iterable[Row], above: int = 0) -> Table:
    """Gather rows into columns. A short row ends in blank cells; a long one is an error."""
    width, rows = len(header), iter(rows)
    chunks: list[list[pa.Array]] = [[] for _ in header]
    numbers, count = [np.empty(0, np.int64)], 0
    while batch := list(islice(rows, 1 + 200_000 // width)):
        limits.check_shape(count := count + len(batch), width)
        for number, cells in batch:
            if len(cells) > width and has_content((number, cells[width:])):
                raise WaumError(
                    f"row {number} has {len(cells)} cells but the header has {width}; "
                    "a value that holds the separator must be in quotes"
                )
        columns = zip_longest(header, *(cells[:width] for _, cells in batch), fillvalue="")
        for chunk, column in zip(chunks, columns, strict=True):
            chunk.extend(as_text(column[1:]).chunks)
        numbers.append(np.array([number for number, _ in batch]))
    text = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    return tidy(header, text, np.concatenate(numbers), above)


def tidy(header: list[str], columns: list[Text], rows: NDArray[np.int64], above: int) -> Table:
    """Trim the cells. Drop empty rows, nameless empty columns, repeated headers and totals."""
    names, kept = [], []
    some, again = np.zeros(len(rows), bool), np.ones(len(rows), bool)
    for name in header:
        name, column = name.strip(PADDING), pc.utf8_trim(columns.pop(0), PADDING)
        if (there := filled(column)).any() or name:
            names.append(name)
            kept.append(column)
            some |= there
            if again.any():
                again &= mask(pc.equal(column, name))
    if len(set(names)) < len(names) or all(is_number(name) for name in names if name):
        again[:] = False  # not a header after all: rows of a matrix may well be alike
    if total := some.any() and _is_total(kept, last := int(np.flatnonzero(some)[-1])):
        some[last] = False
    notes = {
        "rows above the header left out": above,
        "repeated headers left out": again.sum(),
        "rows of totals left out": total,
    }
    return Table(names, kept, rows, {k: int(n) for k, n in notes.items() if n}).where(some & ~again)


def _is_total(columns: list[Text], row: int) -> bool:
    """Whether this row is the word "Total", found nowhere above it, and then only numbers."""
    (column, word), *rest = [(c, cell) for c in columns if (cell := c[row].as_py())]
    if key(word) not in ("total", "totals", "grandtotal") or pc.index(column, word).as_py() < row:
        return False
    return all(is_number(cell) for _, cell in rest)
