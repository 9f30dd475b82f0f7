"""The aggregation benchmark's table, as text and as a plot."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from companion.plots.style import BLUE, GREY, RED, use_style
from waum.files import atomic

AUTO, BASELINE = "waum auto", "waum soft"  # naive soft scores as majority vote over all its draws


def by_crowd(table: pd.DataFrame, part: str, values: str) -> pd.DataFrame:
    rows = table[table.part == part]
    return rows.pivot(index="method", columns="crowd", values=values).loc[rows.method.unique()]


def show(table: pd.DataFrame) -> None:
    def say(title: str, rows: pd.DataFrame, digits: int) -> None:
        print(f"\n{title}\n{rows.round(digits).to_string(na_rep='')}")

    for part in ("scale", "speed"):
        if len(rows := table[table.part == part].dropna(axis=1, how="all")):
            say(part.capitalize(), rows.drop(columns="part").set_index(["crowd", "method"]), 4)
    if (table.method[table.part == "accuracy"] == AUTO).any():
        accuracy = by_crowd(table, "accuracy", "accuracy")
        text = accuracy.round(1).astype(object).fillna(by_crowd(table, "accuracy", "status"))
        text["mean"] = accuracy.mean(axis=1, skipna=False)
        text["auto's lead"] = (accuracy.loc[AUTO] - accuracy).mean(axis=1)
        say("Accuracy in %; auto's lead is over the sets that a method finished", text, 2)
        for title, values in [("Log loss", "log_loss"), ("CPU seconds", "seconds")]:
            rows = by_crowd(table, "accuracy", values).dropna(how="all")
            say(title, rows.assign(mean=rows.mean(axis=1, skipna=False)), 2)
    if (table.part == "simulated").any():
        accuracy = by_crowd(table, "simulated", "accuracy")
        gain = accuracy - accuracy.loc[BASELINE]
        columns = {
            "accuracy": accuracy.mean(axis=1),
            "log loss": by_crowd(table, "simulated", "log_loss").mean(axis=1),
            "worst against MV": gain.min(axis=1),
            "crowds over a point under MV": (gain < -1).sum(axis=1),
        }
        say("Simulated crowds", pd.DataFrame(columns), 2)


def plot(table: pd.DataFrame, path: Path) -> None:
    use_style()
    figure, (left, right) = plt.subplots(1, 2, figsize=(14, 7))
    left.set(
        title="Speed against the faster peer that finished", xlabel="times as fast as the peer"
    )
    right.set(
        title="Accuracy on the real sets: each set (dots) and their mean (bar)",
        xlabel="points of accuracy above majority vote",
    )
    rows = table[(table.part == "speed") & (table.status == "ok")]
    if len(rows := rows[rows.method != "two sparse products"]):
        model = rows.method.str.split().str[1].str.replace("DawidSkene", "Dawid–Skene")
        names = model + ", " + rows.crowd + "\n" + rows.work
        ratios = rows.ratio.groupby(names.to_numpy(), sort=False).min()[::-1]
        left.bar_label(left.barh(ratios.index, ratios, color=BLUE), fmt="{:,.0f}×", padding=3)
        left.set(xscale="log", xlim=(1, 4 * ratios.max()))
    if (table.method[table.part == "accuracy"] == AUTO).any():
        accuracy = by_crowd(table, "accuracy", "accuracy").dropna()
        gain = accuracy - accuracy.loc[BASELINE]
        gain = gain.loc[gain.mean(axis=1).sort_values().index]
        for name, points in gain.iterrows():
            colour = RED if name == AUTO else BLUE if name.startswith(("waum", "part")) else GREY
            right.barh(name, points.mean(), color=colour, alpha=0.6)
            right.plot(points, [name] * len(points), ".", color=colour)
        right.axvline(0, color="black", linewidth=0.8)
        figure.supxlabel(
            "The CIFAR-10H crowd has stand-in workers. Methods that did not finish every set are "
            "in the table only. auto averages the four “parts”, sparse and clustered.",
            fontsize=9,
        )
    with atomic(path) as scratch:
        figure.savefig(scratch)
