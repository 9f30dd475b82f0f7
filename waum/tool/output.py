"""Write result tables, quickly, and so that a spreadsheet never runs a user's text as a formula."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from waum.errors import WaumError
from waum.tool.read.cells import NUMBER

SEPARATORS = {".tsv": "\t", ".tab": "\t"}
FORMULA = r"^'*\s*[=+\-@＝＋－＠]"
LONG_NUMBER = r"^'?[0-9]{12,}$"  # an id that a spreadsheet would round, as 1.23457E+17
DECIMALS = 9
BLOCK = 2**20  # cells written at a time


def check_suffix(path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".json", ".jsonl", ".gz", ".zip", ".npy"):
        raise WaumError(f"{path}: a table is written as .csv, .tsv or .parquet")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Parquet, with every id exactly as it is, if the name asks for it; or else TSV or CSV."""
    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
        return
    with path.open("wb") as stream:
        write_csv(frame, stream, SEPARATORS.get(path.suffix.lower(), ","))


def write_csv(frame: pd.DataFrame, stream: BinaryIO, separator: str = ",") -> None:
    header = _inert(frame.columns, separator)
    stream.write(separator.join(header.to_pylist()).encode() + b"\n")
    step = max(BLOCK // frame.shape[1], 256)
    for start in range(0, len(frame), step):
        block = frame.iloc[start : start + step]
        cells = [_cells(column, separator) for _, column in block.items()]
        lines = pc.binary_join_element_wise(*cells, separator, null_handling="replace")
        stream.write("\n".join(lines.to_pylist()).encode() + b"\n")


def _cells(column: pd.Series, separator: str) -> pa.Array:
    if column.dtype.kind == "b":
        return pc.if_else(pa.array(column), "True", "False")
    if column.dtype.kind in "iuf":
        return pa.array(column.round(DECIMALS), from_pandas=True).cast(pa.string())
    return _inert(column.astype(object).where(column.notna(), ""), separator)


def _inert(cells: Iterable[Any], separator: str) -> pa.Array:
    """An apostrophe before what would start a formula, and quotes where CSV needs them."""
    text = pa.array(map(str, cells), pa.string())
    formula = pc.and_not(
        pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, NUMBER)
    )
    text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    # A semicolon is quoted too, since many spreadsheets split on it.
    special = pc.match_substring_regex(text, f'["\r\n\t;{separator}]')
    inside = pc.replace_substring(text, '"', '""')
    return pc.if_else(special, pc.binary_join_element_wise('"', inside, '"', ""), text)


def unescaped(cell: str) -> str:
    """A cell that waum wrote, without the apostrophe that it added."""
    return cell.removeprefix("'") if re.match(f"{FORMULA}|{LONG_NUMBER}", cell) else cell
