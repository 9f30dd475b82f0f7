"""A table of results as text: "mean ± sd" in each cell, and LaTeX."""

import re

import pandas as pd
from pylatexenc.latexencode import RULE_DICT, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

# The table is shrunk if it is taller than the room under its caption, or wider than the line.
FLOAT = r"""\begin{table}[htbp]\centering%s
\caption{%s}\label{%s}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%%
%s}}
\end{table}
"""
# The tick of the package amssymb, for a document that does not load that package.
DEFINE_TICK = r"\providecommand{\checkmark}{{\usefont{U}{msa}{m}{n}\symbol{88}}}"
SIGNS = {ord("✓"): r"\checkmark", ord("|"): r"\ensuremath{|}"}  # pylatexenc leaves these as is
ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[UnicodeToLatexConversionRule(RULE_DICT, SIGNS), "defaults"],
    unknown_char_policy="unihex",
    unknown_char_warning=False,
)
LONGEST_LINE = 36  # characters; a cell with more becomes a paragraph
PARAGRAPH = r"\parbox[t]{16em}{\raggedright %s\strut}"
NUMBER_OR_BLANK = r"[-+−\d.,%]*"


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
    """A table float that needs booktabs and graphicx. Only plain numbers are aligned right."""
    alignment = "l"  # of the rows' names
    for _, column in cells.iloc[:, 1:].items():
        alignment += "r" if column.astype(str).str.fullmatch(NUMBER_OR_BLANK).all() else "l"
    escaped = cells.map(_cell).rename(columns=_escape)
    tabular = escaped.to_latex(index=False, column_format=alignment).strip()
    caption, label = _escape(caption), re.sub(r"[\\{}%#~\s]", "-", label)
    definitions = DEFINE_TICK if r"\checkmark" in caption + tabular else ""
    return FLOAT % (definitions, caption, label, tabular)


def _cell(text: object) -> str:
    return PARAGRAPH % _escape(text) if len(str(text)) > LONGEST_LINE else _escape(text)


def _escape(text: object) -> str:
    escaped = ENCODER.unicode_to_latex(str(text))
    # At the start of a row, these would be read as part of the line break before them.
    return f"{{{escaped}}}" if escaped.startswith(("[", "*")) else str(escaped)
