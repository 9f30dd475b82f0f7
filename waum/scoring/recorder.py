"""The stacked WAUM (Algorithm 5) from a training loop that someone else wrote."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from waum import algorithm
from waum.aggregate.checks import STANDARD_ERRORS
from waum.aggregate.result import Estimator, Floats, diagonals
from waum.errors import WaumError, WaumWarning
from waum.features import first_ids, order_confirmed, other_orders, standard_errors
from waum.ids import as_ids, class_list, positions
from waum.metrics import ROUNDING
from waum.scoring.estimator import default_estimator, fit_estimator
from waum.scoring.learning import FEWEST_TASKS
from waum.scoring.margins import Margin, VotedClasses, check_margin, label_margins
from waum.scoring.scores import Scores, Trust, check_trust, score
from waum.train.devices import with_all_operations
from waum.votes import Votes, require_votes

STATE_VERSION = 1
# On a GPU a small operation costs its launch, so batches are queued and worked through together.
QUEUED_BATCHES, QUEUED_LOGITS = 32, 2**20
FEWEST_ROWS = 8  # with fewer, logits could look like probabilities by accident
_SAY_THE_ORDER = "Give the ids in the order of your data set: MarginRecorder(votes, task_ids=ids)"


class MarginRecorder:
    """Average each vote's margin over the times that its task goes through the network.

    ::

        recorder = waum.MarginRecorder(votes, task_ids=ids, classes=names)
        for index, inputs, targets in loader:       # for as many epochs as you like
            logits = model(inputs)
            recorder.update(index, logits)
        scores = recorder.scores()

    `index` holds positions in `task_ids`, and the logits' columns follow `classes`; by default
    these are the votes' own. `margin` and `trust` are as in `identify`.
    """

    def __init__(
        self,
        votes: Votes,
        margin: Margin = "second",
        *,
        task_ids: Iterable[Any] | None = None,
        classes: Iterable[Any] | None = None,
        trust: Trust = algorithm.trust,
    ) -> None:
        require_votes(votes)
        check_margin(margin, votes.n_classes)
        check_trust(trust)
        self._votes, self._trust = votes, trust
        self._other_orders = other_orders(votes) if task_ids is None else []
        if self._other_orders:
            message = f"index is taken to hold positions in {first_ids(votes)}. {_SAY_THE_ORDER}"
            warnings.warn(message, WaumWarning, stacklevel=2)
        ids = votes.task_ids if task_ids is None else votes.in_order(task_ids).task_ids
        names = votes.classes if classes is None else as_ids(class_list(classes))
        self._row, self._column = positions(votes.task_ids, ids), positions(votes.classes, names)
        if (self._column < 0).any():
            raise WaumError(f"classes must hold all of {votes.classes.tolist()}, in any order")
        self._n_rows, self._n_columns = len(ids), len(names)
        # Checking each batch would make a GPU wait. So two spare rows count the logits that are
        # not finite and the indices that are out of range, and `scores` looks at those counts.
        self._not_finite, self._not_a_task = len(ids), len(ids) + 1
        pairs = self._row[votes.task], self._column[votes.label]
        self._voted = VotedClasses(*pairs, len(ids) + 2, len(names))
        self._sums = {
            "visits": torch.zeros(len(ids) + 2, dtype=torch.int64),
            "margins": torch.zeros(self._voted.labels.shape, dtype=torch.float32),
            "softmax": torch.zeros(len(ids) + 2, len(names), dtype=torch.float32),
        }
        self._kind = margin
        self._margin = getattr(margin, "__name__", "function") if callable(margin) else margin
        self._digest = hashlib.sha256(self._voted.pairs.astype("<i8").tobytes()).hexdigest()
        self._queue: list[tuple[Tensor, Tensor]] = []
        self._seen_logits = False
        self._n_probability_rows = 0

    def update(self, index: Any, logits: Tensor) -> None:
        """Record one batch: `logits[n]` is the output for the task at position `index[n]`."""
        index = self._checked(index, logits)
        if not self._seen_logits and not logits.is_meta:
            self._refuse_probabilities(logits.detach().float())
        # Copies, because loaders and CUDA graphs write the next batch into the same memory.
        self._queue.append(
            (index.to(torch.int64, copy=True), logits.detach().to(torch.float32, copy=True))
        )
        if len(self._queue) >= min(QUEUED_BATCHES, QUEUED_LOGITS / max(logits.numel(), 1)):
            self._empty_queue()

    def scores(self, estimator: Estimator = default_estimator) -> Scores:
        """The scores so far. `estimator` gives the confusions. Recording can go on afterwards."""
        votes, state = self._votes, self.state_dict()
        self._check_visits(state["visits"].numpy())
        softmax = state["softmax"].numpy()[np.ix_(self._row, self._column)].astype(float)
        softmax[~votes.voted] = 1 / votes.n_classes
        if self._other_orders:
            order_confirmed(softmax, votes, self._other_orders, _SAY_THE_ORDER)
        _check_agreement(softmax, votes)
        fitted = fit_estimator(estimator, votes)
        diagonal = diagonals(votes, fitted.estimate)
        aum = self._voted.aum(state["margins"], state["visits"].numpy()[self._voted.example])
        scores = score(votes, aum, softmax, True, diagonal, self._trust)
        return replace(scores, estimator=fitted)

    def state_dict(self) -> dict[str, Any]:
        """A copy to put in a checkpoint. `torch.load(..., weights_only=True)` reads it."""
        self._empty_queue()
        sums = {name: value.to("cpu", copy=True) for name, value in self._sums.items()}
        return {"version": STATE_VERSION, "votes": self._digest, "margin": self._margin, **sums}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Forget what this recorder has seen, and go on from a saved `state`."""
        sums = self._sums
        needed = {"version", "votes", "margin", *sums}
        if isinstance(state, Mapping) and state.get("version", STATE_VERSION) != STATE_VERSION:
            raise WaumError(f"the recorder's state has version {state['version']}: upgrade waum")
        if not isinstance(state, Mapping) or not needed <= state.keys():
            raise WaumError("this is not what MarginRecorder.state_dict() returns")
        shapes = [getattr(state[name], "shape", None) == t.shape for name, t in sums.items()]
        if state["votes"] != self._digest or not all(shapes):
            raise WaumError("the recorder's state was saved for other votes, or in another order")
        if state["margin"] != self._margin:
            raise WaumError(f"the recorder's state was saved with margin={state['margin']!r}")
        self._queue = []
        self._sums = {name: state[name].to(own, copy=True) for name, own in sums.items()}

    @torch.inference_mode(False)  # tensors moved in inference mode could not be updated outside it
    def _empty_queue(self) -> None:
        if not self._queue:
            return
        indices, batches = zip(*self._queue, strict=True)
        device = with_all_operations(batches[-1].device)
        index = torch.cat([each.to(indices[-1].device) for each in indices]).to(device)
        softmax = torch.cat([each.to(device) for each in batches]).softmax(dim=1)
        row = index.where(softmax.isfinite().all(dim=1), self._not_finite)
        row = row.where((index >= 0) & (index < self._n_rows), self._not_a_task)
        self._add(row, softmax.nan_to_num())
        self._queue = []

    def _add(self, rows: Tensor, softmax: Tensor) -> None:
        """Count one visit of each row. The sums follow the logits to their device."""
        labels = self._voted.labels = self._voted.labels.to(softmax.device)
        sums = self._sums = {name: value.to(softmax.device) for name, value in self._sums.items()}
        sums["margins"].index_add_(0, rows, label_margins(softmax, labels[rows], self._kind))
        sums["visits"].index_add_(0, rows, torch.ones_like(rows))
        # A row may come several times: each of its copies writes the latest softmax.
        order = torch.arange(len(softmax), device=softmax.device)
        latest = torch.zeros_like(sums["visits"]).scatter_reduce_(0, rows, order, "amax")
        sums["softmax"][rows] = softmax[latest[rows]]

    def _checked(self, index: Any, logits: Tensor) -> Tensor:
        n_tasks, n_classes = self._n_rows, self._n_columns
        meaning = f"index must hold positions in the task ids, from 0 to {n_tasks - 1}"
        try:
            index = index if isinstance(index, Tensor) else torch.from_numpy(np.array(index))
        except (TypeError, ValueError):
            raise WaumError(f"{meaning}, not the ids themselves") from None
        if index.ndim != 1 or index.is_floating_point() or index.dtype == torch.bool:
            raise WaumError(f"{meaning}, not {index.dtype} of shape {tuple(index.shape)}")
        if not isinstance(logits, Tensor) or logits.shape != (len(index), n_classes):
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise WaumError(
                f"logits must be a tensor of {len(index)} tasks × {n_classes} classes, not {given}"
            )
        if index.is_cpu:
            rows = index.numpy()
            if (outside := (rows < 0) | (rows >= n_tasks)).any():
                raise WaumError(f"{meaning}, not {rows[outside][0]}")
        return index

    def _refuse_probabilities(self, outputs: Tensor) -> None:
        """This waits for a GPU, so it runs only until a batch is seen that holds true logits."""
        sum_to_one = ((outputs.sum(dim=1) - 1).abs() <= ROUNDING).all()
        if not (sum_to_one and (outputs >= 0).all()):
            self._seen_logits = True
            return
        self._n_probability_rows += len(outputs)
        if self._n_probability_rows >= FEWEST_ROWS:
            raise WaumError(
                "these rows are probabilities, and the recorder needs logits: pass the network's "
                "output before the softmax, or the logarithm of the probabilities"
            )

    def _check_visits(self, visits: np.ndarray) -> None:
        votes, skipped = self._votes, visits[self._not_finite]
        if outside := visits[self._not_a_task]:
            raise WaumError(f"{outside:,} indices were not positions from 0 to {self._n_rows - 1}")
        if (unseen := (visits[self._row] == 0) & votes.voted).any():
            remedy = (
                f"{skipped:,} rows of logits were NaN or infinite: has the training diverged?"
                if skipped
                else "If the loader drops its last batch, shuffle it, or give the recorder "
                "those tasks' logits once more"
            )
            raise WaumError(
                f"the recorder has no logits for {unseen.sum():,} of the voted tasks, first for "
                f"task {votes.task_ids[unseen][0]} at position {self._row[unseen][0]}. {remedy}"
            )
        if skipped:
            message = f"rows of logits left out for being NaN or infinite: {skipped:,}"
            warnings.warn(message, WaumWarning, stacklevel=3)


def _check_agreement(softmax: Floats, votes: Votes) -> None:
    """Warn if the softmax is at chance, or fits the votes better with its classes reordered."""
    if (voted := votes.voted).sum() < FEWEST_TASKS:
        return
    shares = votes.counts()[voted] / votes.votes_per_task[voted, None]
    shares, centred = shares - shares.mean(axis=0), softmax[voted] - softmax[voted].mean(axis=0)
    best = linear_sum_assignment(shares.T @ centred, maximize=True)[1]
    as_given, moved = ((shares * each).sum(axis=1) for each in (centred, centred[:, best]))
    if standard_errors(as_given) <= STANDARD_ERRORS:
        finding = "no better than chance"
    elif standard_errors(moved - as_given) > STANDARD_ERRORS:
        swapped = votes.classes[best != np.arange(len(best))]
        finding = f"better if the columns of {swapped[:6].tolist()} change places"
    else:
        return
    message = (
        f"the network agrees with the votes {finding}. Has it trained, does index follow task_ids, "
        "and do the logits follow classes? Give both lists to MarginRecorder"
    )
    warnings.warn(message, WaumWarning, stacklevel=3)
