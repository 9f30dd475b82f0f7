"""The tasks whose labels are most likely wrong, and what would settle each."""

from typing import Any

import numpy as np
import pandas as pd

from waum.aggregate.result import Aggregation, require_result
from waum.aggregate.tables import tally
from waum.errors import WaumError, require_whole
from waum.features import task_features
from waum.labelling.ambiguity import ambiguity
from waum.scoring.scores import Scores
from waum.votes import require_order

PLENTY_OF_VOTES = 10  # with as many, a few more will change little
AMBIGUOUS_SHARE = 0.1  # of the voted tasks: the share that the paper's α = 0.1 prunes


def review(
    result: Aggregation, budget: int = 100, scores: Scores | None = None, *, x: Any = None
) -> pd.DataFrame:
    """Up to `budget` tasks, the most doubtful first: task, label, confidence, action, votes.

    Tasks with a known label are never listed. The action is the first of these that applies:

    - "expert": the label overrules a majority of two votes or more, which more votes may repeat.
    - "ambiguous": the task may have no one right class. Three votes or more are split, and its
      `waum.ambiguity` is in the highest tenth of the voted tasks.
    - "expert": ten votes have not settled it.
    - "more votes": the doubt comes from too few votes.

    The features `x` sharpen the ambiguity. `scores`, from `waum.identify`, adds the WAUM as a
    column, and the features that it scored are then the default for `x`.
    """
    require_order("review(result, budget, scores)", Aggregation, result, budget, scores)
    require_result(result)
    require_whole("budget", budget, 0)
    if not isinstance(scores, Scores | None):
        raise WaumError(
            f"scores must come from waum.identify, not be a {type(scores).__name__}; "
            "features are given as x="
        )
    votes, n_votes = result.votes, result.votes.votes_per_task
    if x is None and scores is not None and scores.x is not None:
        x = task_features(scores.x, scores.votes)[scores.rows_of(votes)]
        votes = votes.in_order(votes.task_ids)  # we know now that the rows follow these ids

    counts = tally(votes)
    most = counts.max(axis=1).toarray().ravel()
    agreeing = counts[np.arange(votes.n_tasks), result.labels.clip(0)]
    place = pd.Series(ambiguity(votes, x)).where(votes.voted).rank(pct=True).to_numpy()
    ambiguous = (n_votes >= 3) & (most < n_votes) & (place > 1 - AMBIGUOUS_SHARE)
    rules = [most - agreeing >= 2, ambiguous, n_votes >= PLENTY_OF_VOTES]
    action = np.select(rules, ["expert", "ambiguous", "expert"], "more votes")

    table = result.to_frame(proba=False)[["task", "label", "confidence"]]
    table = table.assign(action=action, votes=n_votes)
    if scores is not None:
        table["waum"] = np.where(votes.voted, scores.of_tasks(votes), np.nan)

    order = np.lexsort([n_votes, result.confidence.round(12), result.has_label])
    if result.known is not None:
        order = order[~result.known[order]]
    return table.iloc[order[:budget]].reset_index(drop=True)
