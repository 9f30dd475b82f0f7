"""One table of results in its three forms: for the eye, for LaTeX, and as CSV."""

import re

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

# The table is shrunk to the line if it is wider.
FLOAT = r"""\begin{table}[htbp]\centering
\caption{%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\end{table}
"""
LOOKALIKES = str.maketrans("✓|", "√∣")  # these two print without a further package


def metrics_of(table: pd.DataFrame) -> list[str]:
    """The columns that are not the spread, "<metric> sd", of another."""
    return [c for c in table.columns if not (str(c).endswith(" sd") and c[:-3] in table.columns)]


def readable(table: pd.DataFrame, paper: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Cells as "mean ± sd", each metric followed by what `paper` prints for it."""

    def cell(value: object, sd: float) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value)
        if pd.isna(value):
            return ""
        return f"{value:.{digits}f}" + (f" ± {sd:.{digits}f}" if sd > 1e-12 else "")

    columns = {}
    for metric in metrics_of(table):
        spread = table.get(f"{metric} sd", [float("nan")] * len(table))
        columns[str(metric)] = [cell(*pair) for pair in zip(table[metric], spread, strict=True)]
        if len(printed := paper[paper["metric"] == metric].set_index("row")["text"]):
            columns[f"printed {metric}"] = list(printed.reindex(table.index, fill_value=""))
    shown = pd.DataFrame(columns, index=table.index).reset_index().astype(str)
    return shown.rename(columns=lambda c: "printed" if str(c).startswith("printed ") else c)


def to_csv(table: pd.DataFrame, paper: pd.DataFrame, stand_in: str) -> str:
    columns = {}
    for metric in metrics_of(table):
        columns[metric] = table[metric]
        if f"{metric} sd" in table:
            columns[f"{metric} sd"] = table[f"{metric} sd"]
        printed = paper[paper["metric"] == metric].set_index("row")
        for kind in ("printed", "printed_sd"):
            if printed[kind].notna().any():
                columns[f"{metric} {kind}"] = printed[kind].reindex(table.index)
    flat = pd.DataFrame(columns).round(4).reset_index()
    if stand_in:
        flat["stand_in"] = stand_in
    return flat.rename(columns=lambda c: re.sub(r"\s+", "_", str(c).lower())).to_csv(index=False)


def to_latex(shown: pd.DataFrame, caption: str) -> str:
    """A table float that needs booktabs and graphicx."""
    tabular = (
        shown.map(_escape)
        .rename(columns=_escape)
        .to_latex(index=False, column_format="l" + "r" * (shown.shape[1] - 1))
    )
    return FLOAT % (_escape(caption), tabular.strip())


def _escape(text: object) -> str:
    latex = unicode_to_latex(
        str(text).translate(LOOKALIKES), unknown_char_policy="unihex", unknown_char_warning=False
    )
    # At the start of a row, these would be read as part of the line break before them.
    return f"{{{latex}}}" if latex.startswith(("[", "*")) else str(latex)
