"""Comparison: how the classifiers trained on each method's labels did on the test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from waum.aggregate.result import Aggregation, Floats
from waum.crowd import Crowd
from waum.errors import WaumError
from waum.evaluation.paired import Difference, gain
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
    """Several methods on one crowd. Repetitions share their seed across methods, so they pair.

    - `labels[method]`: its aggregation in each repetition.
    - `networks[method]`: the networks that learnt them, if the classifier was the paper's.
    - `runs`: a row of metrics per method and repetition.
    - `right[method]`: repetitions × test tasks, 1 where the classifier is right.
    """

    crowd: Crowd
    labels: Labels
    networks: dict[str, "Networks"]
    runs: pd.DataFrame
    right: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def from_trials(
        cls,
        crowd: Crowd,
        trials: Mapping[str, Sequence[Trial]],
        networks: dict[str, "Networks"] | None = None,
    ) -> "Comparison":
        labels = {name: [each.labels for each in own] for name, own in trials.items()}
        right = {name: np.array([each.right for each in own]) for name, own in trials.items()}
        runs = [{"method": name} | each.metrics for name, own in trials.items() for each in own]
        return cls(crowd, labels, networks or {}, pd.DataFrame(runs), right)

    def of(self, method: str, metric: str = "test accuracy") -> Floats:
        """One value per repetition."""
        return self.runs.loc[self.runs["method"] == method, metric].to_numpy()

    def table(self, methods: Sequence[str] | None = None) -> pd.DataFrame:
        """The mean and the standard deviation of each metric, by method."""
        return summarise(self.runs).loc[list(methods or self.labels)]

    def gain(self, method: str, against: str) -> Difference:
        """The gain in test accuracy, with a 95% interval over the seeds and the test tasks."""
        for name in (method, against):
            if name not in self.right:
                raise WaumError(f"no method is called {name!r}; there are {list(self.right)}")
        return gain(self.right[method], self.right[against], same_tasks=True)

    def gains(self, method: str) -> pd.DataFrame:
        """The `gain` of one method over each of the others."""
        others = pd.Index([name for name in self.labels if name != method], name="against")
        gains = [self.gain(method, other) for other in others]
        return pd.DataFrame(gains, others, ["gain", "gain low", "gain high"])

    def to_frame(self, against: str | None = None) -> pd.DataFrame:
        """A row per method: its mean metrics, and its `gain` over `against`, by default WDS."""
        against = against or ("WDS" if "WDS" in self.labels else next(iter(self.labels)))
        table = self.table()
        means = [name for name in table if not name.endswith(" sd")]
        gains = [self.gain(method, against) for method in table.index]
        columns = [f"gain over {against}", "gain low", "gain high"]
        return table[[*means, "test accuracy sd"]].join(pd.DataFrame(gains, table.index, columns))

    def __repr__(self) -> str:
        return f"Comparison on {self.crowd.name}\n{self.to_frame().round(3).to_string()}"


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean and the standard deviation of each metric, by method."""
    groups = runs.groupby("method", sort=False)
    return groups.mean().join(groups.std().add_suffix(" sd"))
