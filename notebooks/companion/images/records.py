"""The recorded runs of Table 4, which take too long to repeat in every `make paper`."""

from pathlib import Path

import pandas as pd

from waum.files import write_text

RUNS = Path(__file__).parents[1] / "table_4_runs.csv"
SCORES = RUNS.with_name("table_4_scores.csv")

# Runs belong to one experiment if they agree on all of these.
SETTINGS = ["model", "epochs", "rates", "scoring epochs", "alpha", "training images"]
SETTINGS += ["test images", "stand-in data", "precision"]


def read() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The experiment that was recorded last: a row per run, and the WAUM of images × seeds."""
    runs = _all_runs()
    alike = (runs[SETTINGS] == runs[SETTINGS].iloc[-1]).all(axis=1)
    return runs[alike].reset_index(drop=True), pd.read_csv(SCORES, index_col="image")


def add(runs: pd.DataFrame, scores: pd.DataFrame) -> None:
    """Record these runs, each in place of any with its settings, method and seed."""
    both = pd.concat([_all_runs(), runs])
    both = both.drop_duplicates([*SETTINGS, "method", "seed"], keep="last")
    write_text(RUNS, both.to_csv(index=False))
    write_text(SCORES, scores.round(3).to_csv())


def _all_runs() -> pd.DataFrame:
    texts = dict.fromkeys(["commit", "pruned", "validation losses"], str)
    return pd.read_csv(RUNS, dtype=texts, keep_default_na=False)
