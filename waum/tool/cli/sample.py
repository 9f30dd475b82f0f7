"""The random sample of `waum label`: its draw, its true labels, and the audit that they give."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import waum
from waum.tool.cli.folder import LastRound
from waum.tool.cli.inputs import Inputs
from waum.tool.read.flags import reading_options

Sample = dict[str, Any]  # as in the folder's state, with ids and classes as text


def draw(labels: pd.DataFrame, size: int, seed: int) -> Sample:
    unknown = list(map(str, labels["task"][labels["label"].notna() & ~labels["known"]]))
    rows = np.random.default_rng(seed).permutation(len(unknown))[:size]
    return {"tasks": [unknown[row] for row in rows], "drawn_from": unknown, "labels": {}}


def unanswered(samples: list[Sample], inputs: Inputs) -> pd.DataFrame:
    """The rest of the last sample, without our labels, which would sway whoever fills it in."""
    ids = {str(task): task for task in inputs.votes.task_ids.tolist()} if samples else {}
    rest = [ids[t] for s in samples[-1:] for t in s["tasks"] if t in ids and t not in s["labels"]]
    return inputs.with_content(pd.DataFrame({"task": rest, "true_label": ""}, dtype=object))


def take_gold(last: LastRound, votes: waum.Votes) -> None:
    """Add new true labels to the sample that they belong to, and make it the last."""
    golds, samples = last.gold(votes), last.state.samples
    if not (labels := {str(t): str(k) for gold in golds for t, k in gold.labels.items()}):
        return
    listed = list(dict.fromkeys([*(str(task) for gold in golds for task in gold.blank), *labels]))
    sample = next((each for each in samples[::-1] if set(listed) <= set(each["tasks"])), None)
    if sample is None:
        sample = {"tasks": listed, "drawn_from": _origin(set(listed), last, votes), "labels": {}}
    sample["labels"] |= labels
    samples[:] = [*(other for other in samples if other is not sample), sample]


def _origin(listed: set[str], last: LastRound, votes: waum.Votes) -> list[str]:
    """The fewest tasks from which a sample that has no record may have been drawn: the last
    round's, those of the first files of votes, or all."""
    origins = [list(map(str, votes.task_ids))]
    if last.labels is not None:
        origins.append(last.labels.index[last.labels["known"] != "True"].tolist())
    for n in range(1, len(last.arguments.votes)):
        with warnings.catch_warnings(action="ignore"), suppress(waum.WaumError):
            first = waum.read_votes(last.arguments.votes[:n], **reading_options(last.arguments))
            origins.append(list(map(str, first.task_ids)))
            if listed <= set(origins[-1]):
                break
    return min((tasks for tasks in origins if listed <= set(tasks)), key=len)


def audit(sample: Sample, result: Any, inputs: Inputs, known: dict) -> tuple[Any, dict[str, Any]]:
    """The calibrated result, and the figures for the summary."""
    votes, drawn_from = inputs.votes, set(sample["drawn_from"])
    ids = {str(task): task for task in votes.task_ids.tolist()}
    classes = {str(name): name for name in votes.classes.tolist()}
    gold = {ids[task]: classes.get(k, k) for task, k in sample["labels"].items() if task in ids}
    outside = np.array([task not in drawn_from for task in ids])

    def within(labels: waum.Aggregation) -> waum.Aggregation:
        """An audit passes over known tasks, and so it will over those outside."""
        return replace(labels, known=outside if labels.known is None else outside | labels.known)

    # Once a task of the sample is known, the others are no random sample: go back to the draw.
    judged = result
    if not known.keys().isdisjoint(gold):
        at_the_draw = {task: k for task, k in known.items() if str(task) not in drawn_from}
        judged = waum.label(votes, inputs.x, at_the_draw or None, inputs.arguments.seed)
    found = waum.audit(within(judged), gold)
    # Rows that were skipped may be the hard ones. Those after the last answer were not reached.
    answered = [task in sample["labels"] for task in sample["tasks"]]
    skipped = np.trim_zeros(answered, "b").count(False)
    right, n = round(found.accuracy * found.n), found.n + skipped
    low, high = (binomtest(k, n).proportion_ci() for k in (right, right + skipped))
    figures = {
        "accuracy": found.accuracy,
        "interval": [float(low.low), float(high.high)],
        "sample_size": found.n,
        "left_blank": answered.count(False),
        "random_sample": found.random_sample,
        "tasks_covered": int((~outside).sum()),
        "before_known_labels": judged is not result,
    }
    if found.random_sample:
        result = replace(found.calibrate(within(result)), known=result.known)
    return result, figures
