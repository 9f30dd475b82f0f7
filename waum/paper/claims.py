"""The comparisons that every simulated table is put through."""

import pandas as pd

from waum.crowd import Crowd
from waum.paper.experiment import Comparison, waum_name
from waum.paper.run import Run

BASELINES = ["MV", "Naive soft", "DS", "GLAD"]


def main_claims(run: Run, comparison: Comparison, alpha: float) -> pd.DataFrame:
    """The WAUM against each baseline and each control, as paired gains; positive favours it."""
    ours, crowd = waum_name(alpha), comparison.crowd.name
    controls = ["WDS", f"Random pruning α={alpha:g}"]
    rows = {}
    for other in BASELINES + controls:
        versus = f"{crowd}: {ours} against {other}"
        accuracy, calibration = (
            ("WAUM improves test accuracy", "WAUM improves calibration")
            if other in BASELINES
            else ("Pruning itself improves test accuracy", "Pruning itself improves calibration")
        )
        gain = run.claim(accuracy, versus, comparison.of(ours), comparison.of(other))
        fall = run.claim(
            calibration, versus, comparison.of(other, "ECE"), comparison.of(ours, "ECE")
        )
        rows[other] = [str(gain), gain.verdict(), str(fall), fall.verdict()]
    columns = ["gain in test accuracy", "more accurate", "fall in ECE", "better calibrated"]
    return pd.DataFrame(rows, index=columns).T.rename_axis(f"{ours} against")


def workers_table(crowd: Crowd) -> pd.DataFrame:
    """Each simulated worker's accuracy, as the tables' captions give it."""
    assert crowd.test_answers is not None
    accuracies = {
        "train accuracy": crowd.worker_accuracy(),
        "test accuracy": (crowd.test_answers == crowd.y_test[:, None]).mean(axis=0),
    }
    names = [f"w{j + 1}" for j in range(crowd.votes.n_workers)]
    return pd.DataFrame(accuracies, pd.Index(names, name="worker"))


def wins(gains: pd.DataFrame, column: str = "more accurate") -> str:
    """Which methods the WAUM beats in a table of `main_claims`, in words."""
    outcomes = {"holds": "ahead of", "undecided": "not told apart from", "does not hold": "behind"}
    groups = {words: list(gains.index[gains[column] == v]) for v, words in outcomes.items()}
    return "; ".join(f"{words} {', '.join(names)}" for words, names in groups.items() if names)
