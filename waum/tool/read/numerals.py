"""Numbers as spreadsheets and people write them: 2319.4, 2,319.4, 2.319,4 or 2 319,4."""

import re
from typing import Any

import numpy as np

from waum.errors import WaumError
from waum.tool.read.cells import NUMBER, Cells, Table

# A number with a decimal point, and perhaps commas between its thousands; and the reverse.
WITH_POINT = rf"{NUMBER}|[+-]?[1-9]\d?\d?(,\d\d\d)+(\.\d*)?"
WITH_COMMA = r"[+-]?(\d+|[1-9]\d?\d?(\.\d\d\d)+)(,\d*)?(e[+-]?\d+)?"
LIKE_A_NUMBER = rf"{NUMBER}|\(?[-+]?[\d\s.,']+[-)]?"


def has_decimal_commas(table: Table) -> bool:
    """Whether any of its first cells is a number such as 0,5."""
    cells = table.head(20).select_dtypes("string").to_numpy().ravel()
    return any(re.fullmatch(r"-?[\d.]+,\d+", str(cell)) for cell in cells)


def as_numbers(cells: Cells, has_commas: bool) -> Any:
    """The numbers in a column, or None if most of it is text. True and false are 1 and 0.

    If its table `has_commas` in numbers, 1.200 is as doubtful as 1,200 always is.
    """
    text = cells
    if has_commas or not text.str.fullmatch(NUMBER).all():
        text = text.str.lower().replace({"true": "1", "false": "0"}).str.replace("−", "-")
        text = text.str.replace("[ \xa0\u202f'’](\\d\\d\\d)", r"\1", regex=True)
        if 2 * text.str.fullmatch(LIKE_A_NUMBER).sum() <= text.ne("").sum():
            return None
        text = _with_decimal_points(text, has_commas)
    return text.str.lstrip("+").astype("float64[pyarrow]").to_numpy(np.float32)


def _with_decimal_points(text: Cells, has_commas: bool) -> Cells:
    """The whole column must be in one of the two styles."""
    with_point = text.str.fullmatch(WITH_POINT)
    with_comma = text.str.fullmatch(WITH_COMMA)
    has_mark = text.str.contains("[.,]" if has_commas else ",")
    if with_point.all() and with_comma.all() and has_mark.any():
        row = has_mark.idxmax()
        cause = "which may have decimals or thousands; save it with a decimal point alone"
    elif with_point.all():
        return text.str.replace(",", "")
    elif with_comma.all():
        return text.str.replace(".", "").str.replace(",", ".")
    else:
        row = max(with_point, with_comma, key=sum).idxmin()
        cause = "not a plain number"
    raise WaumError(f"row {row}: {text.name!r} is {text[row]!r}, {cause}")
