"""`ambiguity`: its CPU time beside the WAUM's, and its correlation on crowds without features.

python benchmarks/ambiguity.py writes two tables, ambiguity_*.csv, into results/bench.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import crowds
import numpy as np
import pandas as pd
from harness import OUT
from scoring import seconds

import waum
from waum.files import write_text


def cpu_seconds(work: Callable[[], object]) -> float:
    """The best of two runs, so that no import is counted."""
    return seconds(work, repeats=2, clock=time.process_time)


def simulated(n_tasks: int) -> tuple[np.ndarray, waum.Votes]:
    """Ten Gaussian classes in 64 dimensions, and three workers who guess a fifth of the time."""
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=n_tasks)
    x = rng.normal(size=(10, 64))[truth] + 2 * rng.normal(size=(n_tasks, 64))
    guesses = rng.integers(10, size=(n_tasks, 3))
    answers = np.where(rng.random(guesses.shape) < 0.2, guesses, truth[:, None])
    return x, waum.Votes.from_matrix(answers)


def speed() -> pd.DataFrame:
    colours, scenes = waum.datasets.colour_survey(0), waum.datasets.labelme()
    cases = {"colours": (colours.x_train, colours.votes), "LabelMe": (scenes.x_train, scenes.votes)}
    cases |= {f"simulated {n}": simulated(n) for n in (3000, 10_000, 50_000)}
    rows = {
        name: {
            "tasks": votes.n_tasks,
            "ambiguity": cpu_seconds(partial(waum.ambiguity, votes, x)),
            "stacked WAUM": cpu_seconds(partial(waum.identify, x, votes)),
        }
        for name, (x, votes) in cases.items()
    }
    table = pd.DataFrame(rows).T.rename_axis("crowd")
    return table.assign(ratio=table["ambiguity"] / table["stacked WAUM"])


def without_features() -> pd.DataFrame:
    """The correlations from three votes, on the crowds that leave two more to judge by."""
    rows = {}
    for name in crowds.REAL.index:
        votes = waum.Votes.from_frame(crowds.load(name)[0])
        if votes.votes_per_task.max() >= 5:
            found = waum.compare_scores({}, None, votes)
            rows[name] = found.to_frame()["correlation"].to_dict() | {"ceiling": found.ceiling}
    return pd.DataFrame(rows).T.rename_axis("crowd")


if __name__ == "__main__":
    warnings.simplefilter("ignore", waum.WaumWarning)
    for part in (speed, without_features):
        table = part().round(3)
        print(table, flush=True)
        write_text(OUT / f"ambiguity_{part.__name__}.csv", table.to_csv())
