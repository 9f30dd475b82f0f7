"""A table of results as text: "mean ± sd" in each cell, and LaTeX."""

import re

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

# The table is shrunk to the line if it is wider.
FLOAT = r"""\begin{table}[htbp]\centering
\caption{%s}\label{%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\end{table}
"""
LOOKALIKES = str.maketrans("✓|", "√∣")  # these two print without a further package


def with_spreads(table: pd.DataFrame, digits: int = 3, show_zero: bool = False) -> pd.DataFrame:
    """The cells as text. A column "<metric> sd" is the spread of "<metric>", and joins it."""

    def cell(value: object, sd: float) -> str:
        if pd.isna(value):
            return ""
        if not isinstance(value, float):
            return str(value)
        has_spread = sd >= 0 if show_zero else sd > 1e-12
        return f"{value:.{digits}f}" + (f" ± {sd:.{digits}f}" if has_spread else "")

    spreads = {f"{name} sd" for name in table}
    no_spread = [float("nan")] * len(table)
    columns = {
        name: list(map(cell, table[name], table.get(f"{name} sd", no_spread)))
        for name in table
        if name not in spreads
    }
    return pd.DataFrame(columns, table.index)


def latex(cells: pd.DataFrame, caption: str, label: str) -> str:
    """A table float that needs booktabs and graphicx."""
    escaped = cells.map(_escape).rename(columns=_escape)
    tabular = escaped.to_latex(index=False, column_format="l" + "r" * (cells.shape[1] - 1))
    return FLOAT % (_escape(caption), re.sub(r"[\\{}%#~\s]", "-", label), tabular.strip())


def _escape(text: object) -> str:
    escaped = unicode_to_latex(
        str(text).translate(LOOKALIKES), unknown_char_policy="unihex", unknown_char_warning=False
    )
    # At the start of a row, these would be read as part of the line break before them.
    return f"{{{escaped}}}" if escaped.startswith(("[", "*")) else str(escaped)
