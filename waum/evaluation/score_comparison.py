"""ScoreComparison: how well each score foretold the disagreement of the votes that it did not see.

Each metric is written as the mean of one term per task. The spread of those terms gives the error
that comes from the sample of tasks, and `gain` adds it to that from the draws of the votes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from waum.aggregate.result import Floats
from waum.errors import WaumError
from waum.evaluation.held_out import Draw, standard_ranks
from waum.evaluation.intervals import Difference, gain, paired

DISPUTED = 0.1  # the share of the tasks that a score should find: those of the most disagreement
LOWEST = (0.01, 0.1)  # the shares of the tasks, those of the lowest scores, where we look for them


@dataclass(frozen=True, eq=False, repr=False)
class ScoreComparison:
    """Several scores, each judged on the same draws of the votes, so that they pair.

    - `draws`: the repetitions of the first crowd, then those of the next, and so on. Each has the
      votes that were `shown`, and each task's `disagreement` among the others.
    - `scores[name]`: that score's number for each task, in each draw.

    The metrics are these:

    - "correlation": Spearman's, between a low score and a high disagreement.
    - "precision at 1%" and "precision at 10%": the share of the tasks with the lowest scores that
      are in the most disputed tenth. Chance gives 0.1. Tasks that tie share a place.
    - "wrong label AUROC", with true labels: the chance that a task whose shown majority is wrong
      scores lower than one whose majority is right.
    """

    draws: list[Draw]
    scores: dict[str, list[Floats]]
    n_crowds: int = 1

    @property
    def ceiling(self) -> float:
        """About the correlation that a perfect score would reach, given how few votes judge it."""
        return float(pd.Series([draw.ceiling for draw in self.draws]).mean())

    def of(self, score: str, metric: str = "correlation") -> Floats:
        """One value per draw."""
        return np.array([terms.mean() for terms in self._terms_of(score, metric)])

    def gain(self, score: str, against: str, metric: str = "correlation") -> Difference:
        """The gain of one score over another, with its paired 95% interval.

        That is over the crowds or, on one crowd, over the draws of the votes and the tasks.
        """
        if self.n_crowds == 1:
            own, other = (np.array(self._terms_of(name, metric)) for name in (score, against))
            return gain(own, other)
        gaps = self.of(score, metric) - self.of(against, metric)
        return paired(gaps.reshape(self.n_crowds, -1).mean(axis=1), 0)

    def to_frame(self, against: str | None = None) -> pd.DataFrame:
        """A row per score: its mean metrics, the ceiling, and its `gain` in correlation.

        That gain is over the score `against`: by default the stacked WAUM, or else the first row.
        """
        names = pd.Index(list(self.scores), name="score")
        against = against or ("Stacked WAUM" if "Stacked WAUM" in names else names[0])
        means = {
            metric: [pd.Series(self.of(name, metric)).mean() for name in names]
            for metric in self._terms[names[0]][0]
        }
        table = pd.DataFrame(means, names).dropna(axis=1, how="all")
        table.insert(1, "ceiling", self.ceiling)
        gains = [self.gain(name, against) for name in names]
        columns = [f"gain over {against}", "gain low", "gain high"]
        return table.join(pd.DataFrame(gains, names, columns))

    @cached_property
    def _terms(self) -> dict[str, list[dict[str, Floats]]]:
        return {name: list(map(_metrics, own, self.draws)) for name, own in self.scores.items()}

    def _terms_of(self, score: str, metric: str) -> list[Floats]:
        if score not in self.scores:
            raise WaumError(f"no score is called {score!r}; there are {list(self.scores)}")
        if metric not in (metrics := list(self._terms[score][0])):
            raise WaumError(f"no metric is called {metric!r}; there are {metrics}")
        return [terms[metric] for terms in self._terms[score]]

    def __repr__(self) -> str:
        crowds = "one crowd" if self.n_crowds == 1 else f"{self.n_crowds} crowds"
        table = self.to_frame().round(3).to_string()
        return f"ScoreComparison on {crowds}, {len(self.draws)} draws of the votes\n{table}"


def _metrics(score: Floats, draw: Draw) -> dict[str, Floats]:
    """The terms of each metric, for one score in one draw."""
    judged, observed = score[draw.judged], draw.disagreement[draw.judged]
    terms = {"correlation": _correlation(-judged, observed)}
    for share in LOWEST:
        terms[f"precision at {share:.0%}"] = _precision(judged, observed, share)
    known = ~np.isnan(draw.wrong)
    return terms | {"wrong label AUROC": _auroc(score[known], draw.wrong[known] == 1)}


def _correlation(a: Floats, b: Floats) -> Floats:
    a, b = standard_ranks(a), standard_ranks(b)
    correlation = (a * b).mean()
    # What is subtracted has the mean 0. It accounts for the ranks' variances being estimated too.
    return a * b - correlation * ((a**2 + b**2) / 2 - 1)


def _precision(score: Floats, observed: Floats, share: float) -> Floats:
    picked, disputed = among_lowest(score, share), among_lowest(-observed, DISPUTED)
    precision = np.average(disputed, weights=picked)
    return precision + picked * (disputed - precision) / share


def among_lowest(values: Floats, share: float) -> Floats:
    """Each value's chance to be in the lowest `share` of them, if ties are broken at random."""
    n_below = rankdata(values, "min") - 1
    n_tied = rankdata(values, "max") - n_below
    return np.clip((share * len(values) - n_below) / n_tied, 0, 1)


def _auroc(score: Floats, wrong: np.ndarray) -> Floats:
    """The terms of DeLong, DeLong and Clarke-Pearson (1988); NaN unless there are both kinds."""
    n_wrong, n_right = wrong.sum(), (~wrong).sum()
    if not (n_wrong and n_right):
        return np.full(max(len(score), 1), np.nan)
    scores = pd.Series(score)
    others_below = (scores.rank() - scores.groupby(wrong).rank()).to_numpy()
    in_order = np.where(wrong, 1 - others_below / n_right, others_below / n_wrong)
    auroc = in_order[wrong].mean()
    return auroc + (in_order - auroc) * len(score) / np.where(wrong, n_wrong, n_right)
