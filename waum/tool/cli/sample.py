"""The random sample of `waum label`: its draw, and the audit that its answers give."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import waum
from waum import Aggregation, Votes
from waum.tool.cli.inputs import Inputs
from waum.tool.cli.options import Options
from waum.tool.cli.state import Sample, State
from waum.tool.cli.terminal import log
from waum.tool.read import by_text


def size_to_draw(options: Options, state: State) -> int | None:
    """The size of the sample that this run draws, if any.

    --sample leaves a sample.csv that is there. --new-sample replaces it, once it has answers.
    """
    size = options.new_sample or options.sample
    if not (size and options.output and (options.output / "sample.csv").exists()):
        return size
    is_unanswered = state.drawn_sample and not state.drawn_sample.labels
    if options.new_sample and not is_unanswered:
        return size
    log.info("There is a sample.csv already, and it is left as it is.")
    return None


def draw(state: State, labels: pd.DataFrame, size: int, seed: int) -> None:
    """Add a sample to the state, from among the tasks that have a label and are not known."""
    tasks = labels.query("label.notna() and not known")["task"].map(str).tolist()
    rows = np.random.default_rng(seed + len(state.samples)).permutation(len(tasks))[:size]
    state.samples.append(Sample(tasks=[tasks[row] for row in rows], drawn_from=tasks))
    state.drawn = state.samples[-1].name


def unanswered(sample: Sample | None, inputs: Inputs) -> pd.DataFrame:
    """The table of sample.csv. It hides our labels, which would sway whoever fills it in."""
    ids = inputs.votes.task_ids
    tasks = [task for task in sample.tasks if task not in sample.labels] if sample else []
    rows = pd.Index(ids).astype(str).get_indexer(tasks)
    rows = rows[rows >= 0]  # the votes may no longer have a task
    return pd.DataFrame({"task": ids[rows], "true_label": ""}, rows).join(inputs.content)


def gold_labels(sample: Sample, votes: Votes) -> dict[Any, Any]:
    """The sample's answers, in the ids and classes of the votes."""
    ids, classes = by_text(votes.task_ids), by_text(votes.classes)
    return {ids[task]: classes.get(k, k) for task, k in sample.labels.items() if task in ids}


def audit(
    state: State, result: Aggregation, inputs: Inputs, known: dict
) -> tuple[Aggregation, dict[str, Any] | None]:
    """The calibrated result and the figures for the summary, if a sample has answers."""
    sample = state.audited_sample
    if sample is None:
        return result, None
    votes, drawn_from = inputs.votes, set(sample.drawn_from)
    gold = gold_labels(sample, votes)
    is_outside: Any = np.array([str(task) not in drawn_from for task in votes.task_ids])

    def within(labels: Aggregation) -> Aggregation:
        """The audit skips known tasks, so we mark the tasks outside the draw as known."""
        return replace(labels, known=is_outside | labels.known)

    # Once some of the sample's own labels are corrected, it would flatter the others. So we judge
    # the labels as they are without any known label that came after the draw.
    judged = result
    if known.keys() & gold.keys():
        at_the_draw = {task: k for task, k in known.items() if str(task) not in drawn_from}
        judged = waum.label(votes, inputs.x, at_the_draw, inputs.options.seed)
    found = waum.audit(within(judged), gold)

    # A skipped row may be a hard one, so the interval runs from all of them wrong to all right.
    # The rows after the last answer were not skipped: the expert stopped there.
    answered = [task in sample.labels for task in sample.tasks]
    n_skipped = np.trim_zeros(answered, "b").count(False)
    n_right = round(found.accuracy * found.n)
    low = binomtest(n_right, found.n + n_skipped).proportion_ci().low
    high = binomtest(n_right + n_skipped, found.n + n_skipped).proportion_ci().high
    figures = {
        "accuracy": found.accuracy,
        "interval": [low, high],
        "sample_size": found.n,
        "left_blank": answered.count(False),
        "random_sample": found.random_sample,
        "tasks_covered": int((~is_outside).sum()),
        "before_known_labels": judged is not result,
    }
    if found.random_sample:
        result = replace(found.calibrate(within(result)), known=result.known)
    elif sample is not state.drawn_sample:  # such as a review list that was given as --gold
        state.samples.remove(sample)
    return result, figures
