"""The comparisons that every simulated table is put through."""

from collections.abc import Mapping

import pandas as pd
from numpy.typing import ArrayLike

from companion.run import Run
from waum.crowd import Crowd
from waum.evaluation.paired import Difference
from waum.evaluation.protocol import Comparison, waum_name

BASELINES = ("MV", "Naive soft", "DS", "GLAD")
CONTROLS = ("WDS", "Random pruning")


def accuracy_claims(
    run: Run, crowd: str, ours: str, accuracy: Mapping[str, ArrayLike], stand_in: str = ""
) -> pd.DataFrame:
    """The test accuracy of `ours` against every baseline and control that `accuracy` has."""
    others = [name for kind in BASELINES + CONTROLS for name in accuracy if name.startswith(kind)]
    rows = {}
    for other in others:
        claim = f"{_credited(other)} improves test accuracy"
        versus = f"{crowd}: {ours} against {other}"
        gain = run.claim(claim, versus, accuracy[ours], accuracy[other], stand_in=stand_in)
        rows[other] = {"gain in test accuracy": str(gain), "more accurate": gain.verdict()}
    return pd.DataFrame(rows).T.rename_axis(f"{ours} against")


def main_claims(run: Run, comparison: Comparison, alpha: float) -> pd.DataFrame:
    """The WAUM against each baseline and each control, as paired gains; positive favours it."""
    ours, crowd = waum_name(alpha), comparison.crowd.name
    accuracy = {name: comparison.of(name) for name in comparison.labels}
    gains = accuracy_claims(run, crowd, ours, accuracy)
    falls = [
        run.claim(
            f"{_credited(other)} improves calibration",
            f"{crowd}: {ours} against {other}",
            comparison.of(other, "ECE"),
            comparison.of(ours, "ECE"),
        )
        for other in gains.index
    ]
    gains["fall in ECE"] = [str(fall) for fall in falls]
    gains["better calibrated"] = [fall.verdict() for fall in falls]
    return gains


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


def change(gap: Difference, metric: str = "test accuracy") -> str:
    """A paired difference as the verb and object of a sentence, true whatever its sign."""
    verbs = {"holds": "raises", "undecided": "does not clearly change", "does not hold": "lowers"}
    return f"{verbs[gap.verdict()]} {metric} ({gap})"


def _credited(other: str) -> str:
    """What a gain over this method speaks for."""
    return "Pruning itself" if other.startswith(CONTROLS) else "WAUM"
