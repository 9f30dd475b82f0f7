"""One table of ours beside what the paper prints: for the eye, and as CSV."""

import re

import pandas as pd

from waum.evaluation.tables import with_spreads


def readable(table: pd.DataFrame, paper: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Cells as "mean ± sd", each metric followed by the column `text` of `paper`'s rows for it."""
    columns = []
    for metric, ours in with_spreads(table, digits).items():
        columns.append(ours.rename(str(metric)))
        if len(printed := paper[paper["metric"] == metric].set_index("row")["text"]):
            columns.append(printed.reindex(table.index, fill_value="").rename("printed"))
    return pd.concat(columns, axis=1).reset_index(allow_duplicates=True).astype(str)


def to_csv(table: pd.DataFrame, paper: pd.DataFrame, stand_in: str) -> str:
    columns = {}
    for metric in with_spreads(table):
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
