"""The tasks whose labels are most likely wrong, and what would settle each."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.aggregate.result import Aggregation, Floats, require_result
from waum.aggregate.tables import tally
from waum.errors import WaumError, require_whole
from waum.scoring.scores import Scores
from waum.votes import require_order

SOME_VOTES = 5  # with fewer, a split may well be an accident
PLENTY_OF_VOTES = 10  # with as many, a few more will change little
STANDARD_ERRORS = 2
LOW_WAUM = 0.1  # the share of the tasks that the paper's α = 0.1 prunes


def review(result: Aggregation, budget: int = 100, scores: Scores | None = None) -> pd.DataFrame:
    """Up to `budget` tasks, the most doubtful first: task, label, confidence, action, votes.

    Tasks with a known label are never listed. The action is the first of these that applies:

    - "expert": the label overrules a majority of two votes or more, which more votes may repeat.
    - "ambiguous": the task may have no one right class. Five votes or more are more split than
      their workers' accuracies explain; or the votes are split and the WAUM is in its lowest tenth.
    - "expert": ten votes have not settled it.
    - "more votes": the doubt comes from too few votes.

    The WAUM is used if `scores` is given, from `waum.identify`, and is then a column too.
    """
    require_order("review(result, budget, scores)", Aggregation, result, budget, scores)
    require_result(result)
    require_whole("budget", budget, 0)
    votes, n_votes = result.votes, result.votes.votes_per_task
    counts = tally(votes)
    most = counts.max(axis=1).toarray().ravel()
    agreeing = counts[np.arange(votes.n_tasks), result.labels.clip(0)]

    table = result.to_frame(proba=False)[["task", "label", "confidence"]]
    ambiguous = (n_votes >= SOME_VOTES) & _too_split(result, most)
    waum = None if scores is None else _waum_by_task(result, scores)
    if waum is not None:
        ambiguous |= (most < n_votes) & (waum < np.nanquantile(waum, LOW_WAUM))
    rules = [most - agreeing >= 2, ambiguous, n_votes >= PLENTY_OF_VOTES]
    action = np.select(rules, ["expert", "ambiguous", "expert"], "more votes")
    table = table.assign(action=action, votes=n_votes)
    if waum is not None:
        table["waum"] = waum

    order = np.lexsort([n_votes, result.confidence.round(12), result.has_label])
    if result.known is not None:
        order = order[~result.known[order]]
    return table.iloc[order[:budget]].reset_index(drop=True)


def _too_split(result: Aggregation, most: Floats) -> NDArray[np.bool_]:
    """Whether even the most voted class has fewer votes than such workers would give the truth."""
    votes = result.votes
    accuracy = result.worker_accuracy[votes.worker]
    expected = np.bincount(votes.task, accuracy, votes.n_tasks)
    variance = np.bincount(votes.task, accuracy * (1 - accuracy), votes.n_tasks)
    return most < expected - STANDARD_ERRORS * np.sqrt(np.maximum(variance, 0)) - 1e-9


def _waum_by_task(result: Aggregation, scores: Scores) -> Floats:
    if not isinstance(scores, Scores):
        raise WaumError(f"scores must come from waum.identify, not be a {type(scores).__name__}")
    return np.where(result.votes.voted, scores.of_tasks(result.votes), np.nan)
