"""Equation 2 on tensors: `algorithm.margin` with other rivals, and the running sums of the AUM."""

from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from waum.errors import WaumError
from waum.votes import Indices

Margin = Literal["second", "other"] | int
"""What the voted class is compared with: "second", the second largest softmax (the paper);
"other", the largest among the other classes (Pleiss et al.); or k, the (k + 1)-th largest
(top-k, the paper's footnote 3; k = 1 is "second")."""


def margin(softmax: Tensor, row: Tensor, label: Tensor, kind: Margin = "second") -> Tensor:
    """For each vote, the softmax of its `label` in its `row`, minus that of the rival class."""
    voted = softmax[row, label]
    largest = softmax.topk(rival_rank(kind, softmax.shape[1]), dim=1).values
    first, rival = largest[:, 0][row], largest[:, -1][row]
    if kind == "other":
        rival = torch.where(voted >= first, rival, first)
    return voted - rival


def rival_rank(kind: Margin, n_classes: int) -> int:
    """How many of the largest softmax values this margin needs."""
    if n_classes < 2:
        raise WaumError("a margin needs two classes or more, and the votes have one")
    if kind in ("second", "other"):
        return 2
    if isinstance(kind, int) and 1 <= kind < n_classes:
        return kind + 1
    raise WaumError(f"margin must be 'second', 'other' or k in 1…{n_classes - 1}, not {kind!r}")


class MarginSums:
    """Algorithm 4 without its history: each vote's AUM, from softmaxes that are seen once.

    Vote v gives `label[v]` to the example `example[v]`. Votes for the same class on the same
    example share a margin, and so a column of that example's row. `sums` holds, for each example,
    its number of `visits`, the sum of its `margins` and its latest `softmax`.
    """

    def __init__(
        self,
        example: Indices,
        label: Indices,
        n_examples: int,
        n_classes: int,
        kind: Margin,
        dtype: torch.dtype = torch.float64,
    ) -> None:
        self.pairs, pair_of_vote = np.unique(example * n_classes + label, return_inverse=True)
        row, voted_class = np.divmod(self.pairs, n_classes)
        column = np.arange(len(row)) - np.searchsorted(row, row)
        labels = np.zeros((n_examples, column.max() + 1), dtype=np.int64)
        labels[row, column] = voted_class
        self.kind, self.labels = kind, torch.from_numpy(labels)
        self.example, self.column = example, column[pair_of_vote]
        self.sums = {
            "visits": torch.zeros(n_examples, dtype=torch.int64),
            "margins": torch.zeros(labels.shape, dtype=dtype),
            "softmax": torch.zeros(n_examples, n_classes, dtype=torch.float32),
        }

    def add(self, softmax: Tensor, examples: Tensor | None = None) -> Tensor:
        """Count one visit of `examples`, by default of all in order, and return their margins."""
        self.labels = self.labels.to(softmax.device)
        self.sums = sums = {name: value.to(softmax.device) for name, value in self.sums.items()}
        order = torch.arange(len(softmax), device=softmax.device)
        labels = self.labels if examples is None else self.labels[examples]
        margins = margin(softmax, order[:, None], labels, self.kind)
        if examples is None:
            sums["margins"] += margins
            sums["visits"] += 1
            sums["softmax"] = softmax
        else:
            sums["margins"].index_add_(0, examples, margins)
            sums["visits"].index_add_(0, examples, torch.ones_like(examples))
            # An example may come several times: each of its copies writes the latest softmax.
            latest = torch.zeros_like(sums["visits"]).scatter_reduce_(0, examples, order, "amax")
            sums["softmax"][examples] = softmax[latest[examples]]
        return margins

    def by_vote(self, margins: Tensor) -> NDArray[Any]:
        """Each vote's entry in a table of margins that has a row for every example."""
        return margins.cpu().numpy()[self.example, self.column]

    def aum(self) -> NDArray[np.float64]:
        visits = self.sums["visits"].cpu().numpy()[self.example]
        return self.by_vote(self.sums["margins"]).astype(float) / visits
