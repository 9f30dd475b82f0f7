"""Comparison: how the classifiers trained on each method's labels did on the test set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from waum.aggregate.result import Aggregation, Floats
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.evaluation.intervals import Difference, gain, paired
from waum.evaluation.tables import latex, with_spreads
from waum.metrics import accuracy, correct, ece

if TYPE_CHECKING:
    from waum.train import Networks

Labels = dict[str, list[Aggregation]]
"""For each method, its aggregation in each repetition."""


class Trial(NamedTuple):
    """One classifier: the labels that it learnt, its metrics, and 1 for each test task it got."""

    labels: Aggregation
    metrics: dict[str, float]
    right: Floats


def trial(crowd: Crowd, labels: Aggregation, predicted: Floats) -> Trial:
    """Measure a classifier from its softmax on the test set. Train accuracy is the labels' own."""
    metrics = {
        "train accuracy": accuracy(labels.proba, crowd.y_train[labels.rows]),
        "test accuracy": accuracy(predicted, crowd.y_test),
        "ECE": ece(predicted, crowd.y_test),
    }
    return Trial(labels, metrics, correct(predicted, crowd.y_test))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several methods, each repeated. A repetition's crowd and seed serve them all, so they pair.

    - `crowds`: the crowd of each repetition.
    - `labels[method]`: its aggregation in each repetition.
    - `networks[method]`: the networks that learnt them, if the classifier was the paper's.
    - `runs`: a row of metrics per method and repetition.
    - `right[method]`: repetitions × test tasks, 1 where the classifier is right.
    """

    crowds: list[Crowd]
    trials: dict[str, list[Trial]]
    networks: dict[str, "Networks"] = field(default_factory=dict)

    @property
    def crowd(self) -> Crowd:
        """The crowd of the first repetition."""
        return self.crowds[0]

    @property
    def labels(self) -> Labels:
        return {name: [each.labels for each in own] for name, own in self.trials.items()}

    @property
    def right(self) -> dict[str, Floats]:
        return {name: np.array([each.right for each in own]) for name, own in self.trials.items()}

    @cached_property
    def runs(self) -> pd.DataFrame:
        trials = self.trials.items()
        return pd.DataFrame({"method": name} | each.metrics for name, own in trials for each in own)

    def of(self, method: str, metric: str = "test accuracy") -> Floats:
        """One value per repetition."""
        if method not in self.trials:
            raise WaumError(f"no method is called {method!r}; there are {list(self.trials)}")
        return np.array([each.metrics[metric] for each in self.trials[method]])

    def table(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """The mean and the standard deviation of each metric, by method."""
        return summarise(self.runs).loc[list(methods or self.trials)]

    def gain(self, method: str, against: str) -> Difference:
        """The gain in test accuracy, with its 95% interval.

        That is over the draws of the crowd or, on one crowd, over the seeds and the test tasks.
        """
        over_repetitions = paired(self.of(method), self.of(against))
        if len(set(self.crowds)) > 1:
            return over_repetitions
        return gain(self.right[method], self.right[against])

    def gains(self, method: str) -> pd.DataFrame:
        """The `gain` of one method over each of the others."""
        others = pd.Index([name for name in self.trials if name != method], name="against")
        gains = [self.gain(method, other) for other in others]
        return pd.DataFrame(gains, others, ["gain", "gain low", "gain high"])

    def to_frame(self, against: str | None = None) -> pd.DataFrame:
        """A row per method: its mean metrics, and its `gain` over `against`, by default WDS."""
        against = against or ("WDS" if "WDS" in self.trials else next(iter(self.trials)))
        table = self.table()
        means = [name for name in table if not name.endswith(" sd")]
        gains = [self.gain(method, against) for method in table.index]
        columns = [f"gain over {against}", "gain low", "gain high"]
        return table[[*means, "test accuracy sd"]].join(pd.DataFrame(gains, table.index, columns))

    def to_latex(self, caption: str | None = None, label: str | None = None) -> str:
        """The table as the paper prints its own: three decimals, and each mean ± its deviation.

        It needs the packages booktabs and graphicx. The label is by default `tab:<crowd's name>`.
        """
        table = self.table()[["train accuracy", "test accuracy", "ECE"]]
        table = table.join(self.table()[["test accuracy sd", "ECE sd"]])
        caption = caption or (
            f"{self._title()}: mean ± standard deviation. Train accuracy is that of the labels, on "
            "the kept tasks."
        )
        cells = with_spreads(table, show_zero=True).reset_index()
        return latex(cells, caption, label or f"tab:{self.crowd.name}")

    def _title(self) -> str:
        kind = "draws of the crowd" if len(set(self.crowds)) > 1 else "repetitions"
        workers = "simulated workers, " if self.crowd.simulated else ""
        return f"{self.crowd.name}, {workers}{len(self.crowds)} {kind}"

    def __repr__(self) -> str:
        return f"Comparison on {self._title()}\n{self.to_frame().round(3).to_string()}"


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean and the standard deviation of each metric, by method."""
    groups = runs.groupby("method", sort=False)
    return groups.mean().join(groups.std().add_suffix(" sd"))
