"""Words for an experiment's results, which must stay true when a parameter changes."""

from collections.abc import Mapping

import pandas as pd

from waum import Crowd
from waum.evaluation import Difference


def change(gap: Difference, metric: str = "test accuracy") -> str:
    """A difference as the verb and object of a sentence, true whatever its sign."""
    verbs = {"holds": "raises", "undecided": "does not clearly change", "does not hold": "lowers"}
    return f"{verbs[gap.verdict()]} {metric} ({gap})"


def wins(gains: Mapping[str, Difference]) -> str:
    """From a method's gain over each of the others, which of them it beats."""
    outcomes = {"holds": "ahead of", "undecided": "not told apart from", "does not hold": "behind"}
    groups = {
        words: [name for name, gap in gains.items() if gap.verdict() == verdict]
        for verdict, words in outcomes.items()
    }
    return "; ".join(f"{words} {', '.join(names)}" for words, names in groups.items() if names)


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
