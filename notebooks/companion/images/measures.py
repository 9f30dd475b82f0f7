"""What the training of Table 4 shares with the notebooks, which run without torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import waum
from waum.scoring.spam import spam_score, spammers


def ece_by_batch(proba: NDArray[Any], truth: NDArray[Any]) -> float:
    """The ECE of the authors' library: a mean over batches of 64, taken class by class."""
    batches = np.split(np.argsort(truth, kind="stable"), range(64, len(truth), 64))
    return sum(len(rows) * waum.ece(proba[rows], truth[rows]) for rows in batches) / len(truth)


def spam_split(fitted: waum.Aggregation) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each worker's spam score (NaN without a vote), and whether it is in the lower group."""
    active = fitted.votes.votes_per_worker > 0
    scores = np.where(active, spam_score(np.asarray(fitted.confusions)), np.nan)
    spammer = np.zeros(len(scores), dtype=bool)
    spammer[active] = spammers(scores[active])
    return scores, spammer


def without_spammers(fitted: waum.Aggregation) -> waum.Aggregation:
    """Dawid–Skene fitted again, without the votes of those whom `fitted` shows to be spammers."""
    _, spammer = spam_split(fitted)
    votes = fitted.votes
    return waum.dawid_skene(votes.keep_votes(~spammer[votes.worker]))
