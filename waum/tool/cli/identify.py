"""`waum identify`: from votes and features to doubtful tasks and a report."""

import hashlib
import warnings
from argparse import Namespace
from contextlib import suppress
from typing import Any

import numpy as np
from tqdm import tqdm

import waum
from waum.files import together
from waum.scoring.scores import too_few_votes
from waum.tool.cli.inputs import Inputs, check, load, log, read
from waum.tool.output import to_stdout, write_table
from waum.tool.read import warn
from waum.tool.report.page import write_report
from waum.tool.report.workers import workers_table

_ARRAYS = ("waum", "aum", "trust", "softmax")


def run(arguments: Namespace) -> None:
    if not (arguments.features or arguments.images or arguments.text):
        arguments.refuse("give --features FILE or --images DIR, or --text FILE")
    check(arguments, "tasks.csv workers.csv scores.npz report.html report.ipynb")
    votes, folder, per_class = read(arguments), arguments.output, arguments.per_class
    if np.ptp(votes.label) == 0 or np.ptp(votes.task) == 0:
        raise waum.WaumError(
            "every vote is for the same class or task, so there is nothing to rank"
        )
    inputs = load(arguments, votes)
    votes, estimator = inputs.votes, inputs.estimator
    stacked = too_few_votes(votes) if arguments.stacked is None else arguments.stacked
    networks = "one stacked network for all the workers" if stacked else "one network per worker"
    log.info(variant := f"The WAUM comes from {networks}.")

    saved = _trained(inputs, stacked)
    arrays = {name: saved[name] for name in _ARRAYS}
    scores = waum.Scores(votes, **arrays, stacked=stacked, estimator=estimator)
    choice = "alpha_per_class" if per_class else "alpha"
    if arguments.alpha == "auto" and choice not in saved:
        log.info("Choosing alpha by cross-validation, with 30 networks.")
        how = {name: getattr(arguments, name) for name in ("per_class", "epochs", "seed", "device")}
        saved[choice] = waum.choose_alpha(inputs.x, votes, scores, **how)
    alpha = float(saved[choice] if arguments.alpha == "auto" else arguments.alpha)
    kept = waum.prune(votes, scores, alpha, per_class=per_class)

    estimate, voted = estimator(votes), votes.voted
    proba = waum.weighted_dawid_skene(votes, estimator=lambda _: estimate).proba.copy()
    proba[kept.rows] = kept.proba  # a pruned task keeps the label that it had before
    result = waum.Aggregation(votes, proba)
    table = result.to_frame()
    table.insert(1, "waum", np.where(voted, scores.waum, np.nan))
    table.insert(2, "pruned", ~np.isin(np.arange(votes.n_tasks), kept.rows))
    taken = f"pruning takes {table['pruned'][voted].sum():,} of {voted.sum():,} tasks."
    log.info(headline := f"With alpha = {alpha:g}, {taken}")
    if not folder:
        return to_stdout(table)
    with together() as stage:
        write_table(table, stage(folder / "tasks.csv"))
        write_table(workers := workers_table(estimate), stage(folder / "workers.csv"))
        np.savez(stage(folder / "scores.npz"), **saved)
        doubtful = table[voted].sort_values(["pruned", "waum"], ascending=[False, True])
        lists = {"doubtful": inputs.with_content(doubtful.head(48))}
        parts = {"workers": workers, "scored": table[voted], "sentences": [headline, variant]}
        write_report(stage, inputs, result, lists, parts)


def _trained(inputs: Inputs, stacked: bool) -> dict[str, Any]:
    """The content of scores.npz: the folder's own, if it is for these very inputs and settings."""
    x, votes, arguments = inputs.x, inputs.votes, inputs.arguments
    epochs, seed = arguments.epochs, arguments.seed
    key = hashlib.sha256(repr(("0.1.0", x.shape, votes, stacked, epochs, seed)).encode())
    for array in (x, votes.task, votes.worker, votes.label):
        key.update(np.ascontiguousarray(array).data)
    saved: dict[str, Any] = {}
    with suppress(Exception), (arguments.output / "scores.npz").open("rb") as stream:
        saved = dict(np.load(stream))  # a file that is absent or damaged costs only time
    if saved.get("key") == key.hexdigest():
        log.info("The scores of the earlier run still hold, and are used again.")
    else:
        log.info(f"Training for {epochs} epochs on {x[0].size:,} features.")
        bar = tqdm(total=100, desc="Training", disable=arguments.quiet or None, leave=False)
        how = {"epochs": epochs, "device": arguments.device, "estimator": inputs.estimator}
        how["progress"] = lambda done: bar.update(int(100 * done) - bar.n)
        with bar, warnings.catch_warnings(record=True) as raised:
            scores = waum.identify(x, votes, stacked, seed, **how)
        said = np.array([str(warning.message) for warning in raised], str)
        saved = {name: getattr(scores, name) for name in _ARRAYS}
        saved |= {"key": key.hexdigest(), "warnings": said}
    for message in saved.get("warnings", []):
        warn(str(message))
    return saved
