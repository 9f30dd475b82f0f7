"""`waum identify`: from votes and features to doubtful tasks and a report."""

import json
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

import waum
from waum import Aggregation, WaumError
from waum.files import LOCKED, locked, mend, together
from waum.scoring.estimator import default_estimator, fit_estimator
from waum.tool.cli.inputs import Inputs, load, read
from waum.tool.cli.options import Options, UsageError
from waum.tool.cli.outputs import check_flags
from waum.tool.cli.state import to_remember
from waum.tool.cli.terminal import log
from waum.tool.output import digest, to_stdout, write_table
from waum.tool.read import warn
from waum.tool.report.page import write_report
from waum.tool.report.workers import workers_table

OUTPUTS = ["tasks.csv", "workers.csv", "scores.npz", "report.html", "report.ipynb"]
ARRAYS = ["waum", "aum", "trust", "softmax"]  # the fields of `Scores` that scores.npz holds
CARDS = 48  # the number of doubtful tasks that the report shows


def run(options: Options, warned: list[str]) -> None:
    if not (options.features or options.images or options.text):
        raise UsageError("give --features FILE or --images DIR, or --text FILE")
    check_flags(options, OUTPUTS)
    folder = options.output
    if folder and any((folder / name).exists() for name in ("state.json", "review.csv")):
        raise WaumError(
            f"{folder} is a folder of `waum label`, whose report would be replaced; choose another"
        )
    inputs = load(options, read(options))
    votes = inputs.votes

    saved = _saved_or_trained(inputs, warned)
    arrays = {name: saved[name] for name in ARRAYS}
    fitted = fit_estimator(default_estimator, votes)  # once, for alpha, the cut and the labels
    scores = waum.Scores(votes, **arrays, stacked=options.stacked, estimator=fitted)
    alpha = _alpha(inputs, scores, saved)
    kept = waum.prune(votes, scores, alpha, per_class=options.per_class)
    proba = waum.weighted_dawid_skene(votes, estimator=fitted).proba.copy()
    proba[kept.rows] = kept.proba  # a pruned task keeps the label that it had before
    result = Aggregation(votes, proba)
    table = result.to_frame()
    table.insert(1, "waum", pd.Series(scores.waum).where(votes.voted))
    table.insert(2, "pruned", ~table.index.isin(kept.rows))
    scored = table[votes.voted]
    n_pruned = scored["pruned"].sum()
    headline = f"With alpha = {alpha:g}, pruning takes {n_pruned:,} of {len(scored):,} tasks."
    log.info(headline)
    if not folder:
        return to_stdout(table)

    workers = workers_table(cast(Aggregation, fitted.estimate))
    doubtful = scored.sort_values(["pruned", "waum"], ascending=[False, True]).head(CARDS)
    saved["inputs"] = json.dumps(to_remember(options, folder))  # report.ipynb reads them here
    with locked(folder):
        mend(folder / name for name in OUTPUTS)
        with together(LOCKED) as stage:
            write_table(table, stage(folder / "tasks.csv"))
            write_table(workers, stage(folder / "workers.csv"))
            np.savez(stage(folder / "scores.npz"), **saved)
            write_report(
                stage,
                folder,
                inputs,
                result,
                warned,
                headline=headline,
                workers=workers,
                scored=scored,
                doubtful=doubtful.join(inputs.content),
            )


def _saved_or_trained(inputs: Inputs, warned: list[str]) -> dict[str, Any]:
    """The content of scores.npz. The folder's own serves if training would give the same again."""
    options, key = inputs.options, _key(inputs)
    if options.output:
        # A file that is absent or damaged costs only time.
        with suppress(Exception), open(options.output / "scores.npz", "rb") as stream:
            saved = dict(np.load(stream))
            if saved["key"] == key:
                log.info("The scores of the earlier run still hold, and are used again.")
                for message in saved["warnings"]:
                    warn(str(message))
                return saved
            log.info("scores.npz comes from other inputs, settings or code, so it is made anew.")
    networks = "one stacked network" if options.stacked else "one network per worker"
    log.info(f"Training {networks} for {options.epochs} epochs.")
    n_earlier = len(warned)
    scores = waum.identify(
        inputs.x,
        inputs.votes,
        options.stacked,
        options.seed,
        epochs=options.epochs,
        device=options.device,
    )
    arrays = {name: getattr(scores, name) for name in ARRAYS}
    return {**arrays, "key": key, "warnings": warned[n_earlier:]}


def _key(inputs: Inputs) -> str:
    """A digest of all that the scores depend on: the data, the settings and this package's code."""
    options, votes = inputs.options, inputs.votes
    data = [inputs.x, votes.task, votes.worker, votes.label, repr(votes)]
    settings = [options.stacked, options.epochs, options.seed]
    code = [file.read_bytes() for file in sorted(Path(waum.__file__).parent.rglob("*.py"))]
    return digest(pickle.dumps([data, settings, code]))


def _alpha(inputs: Inputs, scores: waum.Scores, saved: dict[str, Any]) -> float:
    """The share to prune. One that is chosen here is added to `saved`, for later runs."""
    options = inputs.options
    if options.alpha != "auto":
        return float(options.alpha)
    name = "alpha_per_class" if options.per_class else "alpha"
    if name not in saved:
        log.info("Choosing alpha by cross-validation, with 30 networks.")
        saved[name] = waum.choose_alpha(
            inputs.x,
            inputs.votes,
            scores,
            per_class=options.per_class,
            epochs=options.epochs,
            seed=options.seed,
            device=options.device,
        )
    return float(saved[name])
