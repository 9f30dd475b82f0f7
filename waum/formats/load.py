"""Open a user's file as a Table, or as the JSON that it holds. Its content decides which."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from waum.errors import WaumError
from waum.formats import limits
from waum.formats.delimited import read_delimited
from waum.formats.sheets import read_parquet, read_workbook
from waum.formats.source import as_utf8, is_zip, read_bytes
from waum.formats.table import PADDING, IsHeader, Table, from_rows

JSON_START = re.compile(rb'\s*(?://[^\r\n]*\s+)?(?:\{\s*["\'}]|\[\s*[\[{\]]|[\[{]\s*$)')


def load(
    path: Path, is_header: IsHeader, encoding: str | None = None, sheet: str | None = None
) -> Table | dict[str, Any] | list[Any]:
    data = read_bytes(path)
    if is_zip(data):
        return read_workbook(data, is_header, sheet)
    if sheet is not None:
        raise WaumError("it is not a workbook, so it has no sheets")
    if data.startswith(b"PAR1") and b"\0" in data:
        return read_parquet(data)
    data = as_utf8(data, encoding)
    if re.match(rb"\s*<(!doctype|html|\?xml)", data[:200], re.IGNORECASE):
        raise WaumError("it is a web page or XML, not a table")
    if not JSON_START.match(data):
        return read_delimited(data, is_header)
    limits.check(len(data), limits.MAX_TREE_BYTES, "bytes of JSON")
    text, values, at = data.decode(), [], 0
    # JSON Lines is several values in a row.
    while start := re.compile(r"\S").search(text, at):
        value, at = _decode(text, start.start())
        values.append(value)
    return values if len(values) > 1 else values[0]


def _decode(text: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except WaumError:
        raise
    except json.JSONDecodeError as error:
        raise WaumError(f"its JSON is malformed or cut short ({error})") from None
    except (RecursionError, ValueError):
        raise WaumError("its JSON is nested too deeply, or holds an endless number") from None


class Repeating(dict[str, Any]):
    """A JSON object in which a key occurs twice. A plain dict would lose the first value."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    return plain if len(plain) == len(pairs) else Repeating(pairs)


_DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)


def json_cell(text: str, row: int, column: str) -> Any:
    """The JSON that an export keeps inside one cell."""
    try:
        return json.loads(text, strict=False)
    except (RecursionError, ValueError):
        raise WaumError(f"row {row}: the JSON in {column!r} is malformed or cut short") from None


def as_cell(value: Any) -> str:
    """A JSON value as the text of a cell. null and NaN are blank."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip(PADDING))
    if value is None or value != value:
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)


def pandas_records(content: dict[str, Any], is_header: IsHeader) -> list[Any] | None:
    """The rows of a table that pandas wrote as one JSON object, or None for any other object."""
    parts = list(content.values())
    if isinstance(rows := content.get("data"), list):
        if isinstance(content.get("schema"), dict):
            return rows
        header = content.get("columns")
        if isinstance(header, list) and all(isinstance(row, list) for row in rows):
            return [dict(zip(map(as_cell, header), row, strict=False)) for row in rows]
    if 0 < len(parts) <= 200 and is_header(list(content)):
        columns = [dict(enumerate(part)) if isinstance(part, list) else part for part in parts]
        if all(isinstance(column, dict) for column in columns):
            index = dict.fromkeys(row for column in columns for row in column)
            limits.check_shape(len(index), len(columns))
            return [{n: c.get(row) for n, c in zip(content, columns, strict=True)} for row in index]
    if parts and isinstance(parts[0], dict) and is_header(list(parts[0])[:200]):
        return parts
    return None


def records_table(records: list[Any]) -> Table:
    """A list of flat JSON objects, as a table with a row for each."""
    if not all(isinstance(record, dict) for record in records):
        raise WaumError("a JSON list must hold objects: a task of Label Studio, or a vote, each")
    if not (names := list(dict.fromkeys(name for record in records for name in record))):
        raise WaumError("it is empty")
    limits.check_shape(len(records), len(names))
    rows = ([as_cell(record.get(name)) for name in names] for record in records)
    header = [name.encode(errors="replace").decode() for name in names]
    return from_rows(header, enumerate(rows, start=1)).with_gaps(1)
