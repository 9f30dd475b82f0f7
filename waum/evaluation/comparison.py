"""Comparison: how the classifiers trained on each method's labels did on the test set."""

from collections.abc import Iterator, Mapping, Sequence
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
    train_accuracy = np.nan
    if crowd.y_train is not None:
        labelled = labels.has_label
        train_accuracy = accuracy(labels.proba[labelled], crowd.y_train[labels.rows[labelled]])
    metrics = {
        "train accuracy": train_accuracy,
        "test accuracy": accuracy(predicted, crowd.y_test),
        "ECE": ece(predicted, crowd.y_test),
    }
    return Trial(labels, metrics, correct(predicted, crowd.y_test))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Several methods, each repeated. A repetition's crowd and seed serve them all, so they pair.

    - `crowds`: the crowd of each repetition.
    - `labels[method]`: its aggregation in each repetition.
    - `networks[method]`: the networks that learnt them, if they are the paper's and of one shape.
    - `classifier`: what learnt the labels, and what tuned it, in words.
    - `runs`: a row of metrics per method and repetition.
    - `right[method]`: repetitions × test tasks, 1 where the classifier is right.
    """

    crowds: list[Crowd]
    trials: dict[str, list[Trial]]
    networks: dict[str, "Networks"] = field(default_factory=dict)
    classifier: str = "the paper's network, with nothing tuned"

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

        The interval is over the crowds or, on one crowd, over the seeds and the test tasks.
        """
        over_repetitions = paired(self.of(method), self.of(against))
        if self._has_several_crowds:
            return over_repetitions
        return gain(self.right[method], self.right[against])

    def gains(self, method: str) -> pd.DataFrame:
        """The `gain` of one method over each of the others."""
        others = pd.Index([name for name in self.trials if name != method], name="against")
        gains = [self.gain(method, other) for other in others]
        return pd.DataFrame(gains, others, ["gain", "gain low", "gain high"])

    def to_frame(self, against: str | None = None) -> pd.DataFrame:
        """A row per method: its mean metrics, and its `gain` over `against`, by default WDS."""
        against = self._reference(against)
        table = self.table()
        means = [name for name in table if not name.endswith(" sd")]
        gains = [self.gain(method, against) for method in table.index]
        columns = [f"gain over {against}", "gain low", "gain high"]
        return table[[*means, "test accuracy sd"]].join(pd.DataFrame(gains, table.index, columns))

    def to_latex(
        self, caption: str | None = None, label: str | None = None, against: str | None = None
    ) -> str:
        """The table as the paper prints its own, with each method's `gain` over `against` added.

        It needs the packages booktabs and graphicx. The label is by default `tab:<crowd's name>`.
        """
        against = self._reference(against)
        metrics = ["train accuracy", "test accuracy", "ECE", "test accuracy sd", "ECE sd"]
        cells = with_spreads(self.table()[metrics], show_zero=True)
        if self.crowd.y_train is None:
            cells = cells.drop(columns="train accuracy")
        gains = {name: str(self.gain(name, against)) for name in self.trials if name != against}
        cells[f"gain over {against}"] = [gains.get(name, "") for name in cells.index]
        caption = caption or (
            f"{self._title()}. Mean ± standard deviation, and the gain in test accuracy with its "
            "95% interval. Train accuracy is that of the labels, on the kept tasks."
        )
        return latex(cells.reset_index(), caption, label or f"tab:{self._name()}")

    @property
    def _has_several_crowds(self) -> bool:
        return len(set(self.crowds)) > 1

    def _reference(self, against: str | None) -> str:
        return against or ("WDS" if "WDS" in self.trials else next(iter(self.trials)))

    def _name(self) -> str:
        """What the crowds' names share: "Survey, language 3" and its like give "Survey"."""
        if len({crowd.name for crowd in self.crowds}) == 1:
            return self.crowd.name
        return ", ".join(dict.fromkeys(crowd.name.partition(",")[0] for crowd in self.crowds))

    def _title(self) -> str:
        workers = "simulated workers, " if self.crowd.simulated else ""
        repeated = "crowds" if self._has_several_crowds else "repetitions"
        size = f"{workers}{len(self.crowds)} {repeated}"
        return f"{self._name()}, {size}. The classifier is {self.classifier}"

    def __repr__(self) -> str:
        return f"Comparison on {self._title()}.\n{self.to_frame().round(3).to_string()}"


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Mapping[str, Comparison]):
    """What `compare` returns for several named crowds: each one's `Comparison`, by its name."""

    by_crowd: dict[str, Comparison]

    def __getitem__(self, crowd: str) -> Comparison:
        return self.by_crowd[crowd]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_crowd)

    def __len__(self) -> int:
        return len(self.by_crowd)

    def to_frame(self, against: str | None = None) -> pd.DataFrame:
        """Each crowd's `to_frame`, one under the other."""
        return pd.concat({name: self[name].to_frame(against) for name in self}, names=["crowd"])

    def gains(self, method: str) -> pd.DataFrame:
        """On each crowd, the gain of one method over each of the others."""
        return pd.concat({name: self[name].gains(method) for name in self}, names=["crowd"])

    def to_latex(
        self, caption: str | None = None, label: str = "tab:crowds", against: str = "WDS"
    ) -> str:
        """One table with a column per crowd: the test accuracy, and the gain over `against`."""
        columns = {}
        for name, comparison in self.items():
            cells = {}
            for method in comparison.trials:
                cells[method] = f"{comparison.of(method).mean():.3f}"
                if method != against:
                    cells[method] += f", {comparison.gain(method, against)}"
            columns[name] = cells
        titles = " ".join(f"{name}: {self[name]._title()}." for name in self)
        caption = caption or (
            f"Mean test accuracy, then the gain over {against} with its 95% interval. {titles}"
        )
        cells_by_method = pd.DataFrame(columns).fillna("").rename_axis("method").reset_index()
        return latex(cells_by_method, caption, label)

    def __repr__(self) -> str:
        return "\n\n".join(f"{name}: {self[name]!r}" for name in self)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """The mean and the standard deviation of each metric, by method."""
    groups = runs.groupby("method", sort=False)
    return groups.mean().join(groups.std().add_suffix(" sd"))
