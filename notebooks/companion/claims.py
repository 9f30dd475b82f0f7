"""Words for an experiment's results, which must stay true when a parameter changes."""

from collections.abc import Mapping

import pandas as pd

from waum import Crowd
from waum.evaluation import Difference, waum_name


def main_comparisons(alpha: float) -> dict[str, tuple[str, str]]:
    """The four comparisons on which we judge the method, each as (method, against).

    They were fixed before the runs. Every other row of a table is there to be explored.
    """
    return {
        "the whole method": (waum_name(alpha), "MV"),
        "the weighting": ("WDS", "Naive soft"),
        "the pruning": (waum_name(alpha), "WDS"),
        "the pruning, stacked": (waum_name(alpha, stacked=True), "WDS"),
    }


def change(gap: Difference, metric: str = "test accuracy") -> str:
    """A difference as the verb and object of a sentence, true whatever its sign."""
    verb = gap.describe("raises", "does not clearly change", "lowers")
    return f"{verb} {metric} ({gap.in_points()} points)"


def wins(gains: Mapping[str, Difference]) -> str:
    """From a method's gain over each of the others, which of them it beats."""
    outcomes = "ahead of", "not clearly different from", "behind"
    parts = []
    for outcome in outcomes:
        if names := [name for name, gap in gains.items() if gap.describe(*outcomes) == outcome]:
            parts.append(f"{outcome} {', '.join(names)}")
    return "; ".join(parts)


def draw_settings(crowd_seed: int | None) -> tuple[dict[str, int], tuple[str, str]]:
    """A simulator's arguments for this seed, and the setting that `Run` puts in the captions."""
    if crowd_seed is None:
        return {}, ("the paper's", "the paper's")
    return {"seed": crowd_seed}, (f"of seed {crowd_seed}", "the paper's")


def workers_table(crowd: Crowd) -> pd.DataFrame:
    """Each simulated worker's accuracy, as the tables' captions give it."""
    assert crowd.test_answers is not None
    accuracies = {
        "train accuracy": crowd.worker_accuracy(),
        "test accuracy": (crowd.test_answers == crowd.y_test[:, None]).mean(axis=0),
    }
    names = [f"w{j + 1}" for j in range(crowd.votes.n_workers)]
    return pd.DataFrame(accuracies, pd.Index(names, name="worker"))
