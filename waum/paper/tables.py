"""One table of results in its three forms: for the eye, for LaTeX, and as CSV."""

import re
from collections.abc import Iterable

import pandas as pd

LATEX = {
    **{c: "\\" + c for c in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "–": "--",
    "−": "$-$",
    "…": r"\dots{}",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "π": r"$\pi$",
    "ρ": r"$\rho$",
    "λ": r"$\lambda$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "→": r"$\to$",
    "✓": r"$\surd$",
}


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
    """A table float that needs booktabs and graphicx, shrunk to the line if it is wider."""

    def line(cells: Iterable[object]) -> str:
        return " & ".join(_escape(str(cell)) for cell in cells) + r" \\"

    return "\n".join(
        [
            r"\begin{table}[htbp]\centering",
            rf"\caption{{{_escape(caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (shown.shape[1] - 1)}}}",
            r"\toprule",
            line(shown.columns),
            r"\midrule",
            *map(line, shown.to_numpy()),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    )


def _escape(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in text)
