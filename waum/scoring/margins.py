"""The margins of Equation 2, on tensors."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from waum.aggregate.result import Floats
from waum.errors import WaumError
from waum.votes import Indices

Margin = Literal["second", "other"] | int | Callable[[Floats, Indices], Floats]
"""What the voted class is compared with: "second", the second largest softmax (the paper);
"other", the largest among the other classes (Pleiss et al.); or k, the (k + 1)-th largest
(top-k, the paper's footnote 3). Or else a function like `algorithm.margin`."""


def check_margin(kind: Margin, n_classes: int) -> None:
    if n_classes < 2:
        raise WaumError("a margin needs two classes or more, and the votes have one class")
    if not (callable(kind) or kind in ("second", "other", *range(1, n_classes))):
        raise WaumError(
            f"margin must be 'second', 'other', k in 1…{n_classes - 1} or a function like "
            f"waum.algorithm.margin, not {kind!r}"
        )


def label_margins(softmax: Tensor, labels: Tensor, kind: Margin) -> Tensor:
    """Equation 2's term for each of `labels`, which has a row for each row of `softmax`."""
    if callable(kind):
        return _users_margins(softmax, labels, kind)
    voted = softmax.gather(-1, labels)
    if not isinstance(kind, str):
        return voted - softmax.topk(int(kind) + 1).values[..., -1:]
    first, second = _two_largest(softmax)
    return voted - (torch.where(voted >= first, second, first) if kind == "other" else second)


def _two_largest(softmax: Tensor) -> tuple[Tensor, Tensor]:
    """The first two values of `topk`, several times faster."""
    first = softmax.amax(-1, keepdim=True)
    is_smaller = torch.lt(softmax, first, out=torch.empty_like(softmax))  # as 0 and 1
    first_is_tied = is_smaller.sum(-1, keepdim=True) < softmax.shape[-1] - 1
    largest_smaller = is_smaller.mul_(softmax).amax(-1, keepdim=True)
    return first, torch.where(first_is_tied, first, largest_smaller)


def _users_margins(
    softmax: Tensor, labels: Tensor, margin: Callable[[Floats, Indices], Floats]
) -> Tensor:
    rows = softmax.flatten(end_dim=-2).cpu().numpy()
    columns = labels.flatten(end_dim=-2).cpu().numpy().T
    # The function gets copies, since a margin is often written by masking the voted class in place.
    found = [margin(rows.copy(), column.copy()) for column in columns]
    if np.shape(found[0]) != (len(rows),):
        raise WaumError(
            f"margin must return a number per row, {len(rows)}, not {np.shape(found[0])}"
        )
    return torch.from_numpy(np.column_stack(found)).to(softmax).view(labels.shape)


class VotedClasses:
    """The classes that each example has votes for, as a table with a row for each example.

    Vote v gives `label[v]` to the example `example[v]`. Votes for the same class on the same
    example have the same margin, so they share a cell of `labels`. Unused cells hold class 0.
    """

    def __init__(self, example: Indices, label: Indices, n_examples: int, n_classes: int) -> None:
        self.pairs, pair_of_vote = np.unique(example * n_classes + label, return_inverse=True)
        row, voted_class = np.divmod(self.pairs, n_classes)
        column = np.arange(len(row)) - np.searchsorted(row, row)
        labels = np.zeros((n_examples, column.max() + 1), dtype=np.int64)
        labels[row, column] = voted_class
        self.labels = torch.from_numpy(labels)
        self.example, self.column = example, column[pair_of_vote]

    def by_vote(self, table: Tensor) -> NDArray[Any]:
        """Each vote's entry in a table that has the shape of `labels`."""
        return table.cpu().numpy()[self.example, self.column]

    def aum(self, margin_sums: Tensor, visits: int | NDArray[Any]) -> NDArray[np.float64]:
        """Each vote's mean margin, from the table of their sums."""
        aum = self.by_vote(margin_sums).astype(float) / visits
        if not np.isfinite(aum).all():
            raise WaumError(
                "margin returned NaN or infinity. Does it allow for a softmax of exactly 0 or 1?"
            )
        return aum
