"""The margin of a label under a softmax: the term that Equation 2 averages."""

from typing import Literal

import torch
from torch import Tensor

from waum.errors import WaumError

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
