"""What the votes alone say about the images and the workers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from waum.aggregate.result import Aggregation
from waum.scoring.spam import spam_score, spammers
from waum.tool.read.cifar10h import CLASSES


def in_words(counts: NDArray[Any], classes: Sequence[str] = CLASSES) -> list[str]:
    """One image's votes, the most given first: ["frog 49", "bird 1"]."""
    order = np.argsort(-counts, kind="stable")
    return [f"{classes[k]} {counts[k]:.0f}" for k in order if counts[k]]


def spam_split(fitted: Aggregation) -> pd.DataFrame:
    """Each worker's spam score (NaN without a vote), and whether it is in the lower group."""
    active = fitted.votes.votes_per_worker > 0
    scores = np.where(active, spam_score(np.asarray(fitted.confusions)), np.nan)
    spammer = np.zeros(len(scores), dtype=bool)
    spammer[active] = spammers(scores[active])
    return pd.DataFrame({"score": scores, "spammer": spammer}, fitted.votes.worker_ids)
