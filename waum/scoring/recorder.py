"""The stacked WAUM (Algorithm 5) from a training loop that someone else wrote."""

import hashlib
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from waum.aggregate.dawid_skene import dawid_skene
from waum.aggregate.result import Estimator
from waum.errors import WaumError, WaumWarning
from waum.scoring import margins
from waum.scoring.scores import Scores, score
from waum.train.devices import with_all_operations
from waum.votes import Votes, require_votes

STATE_VERSION = 1
# On a GPU a small operation costs its launch, so batches are queued and worked through together.
QUEUED_BATCHES, QUEUED_LOGITS = 32, 2**20


class MarginRecorder:
    """Average each vote's margin over the times that its task goes through the network.

    ::

        recorder = waum.MarginRecorder(votes)
        for index, inputs, targets in loader:       # for as many epochs as you like
            logits = model(inputs)
            recorder.update(index, logits)
        scores = recorder.scores()

    `index` holds positions in `votes.task_ids`, and the logits' columns follow `votes.classes`.
    `margin` is as in `identify`. The sums stay on the logits' device.
    """

    def __init__(self, votes: Votes, margin: margins.Margin = "second") -> None:
        require_votes(votes)
        margins.rival_rank(margin, votes.n_classes)
        self._votes, self._margin = votes, margin
        # Two spare rows count what cannot be used, as a check on the spot would stall a GPU.
        self._not_finite, self._not_a_task = votes.n_tasks, votes.n_tasks + 1
        self._running = margins.MarginSums(
            votes.task, votes.label, votes.n_tasks + 2, votes.n_classes, margin, torch.float32
        )
        self._digest = hashlib.sha256(self._running.pairs.astype("<i8").tobytes()).hexdigest()
        self._queue: list[tuple[Tensor, Tensor]] = []

    def update(self, index: Any, logits: Tensor) -> None:
        """Record one batch: `logits[n]` is the output for the task at position `index[n]`."""
        index = self._checked(index, logits)
        # Copies, because loaders and CUDA graphs write the next batch into the same memory.
        self._queue.append(
            (index.to(torch.int64, copy=True), logits.detach().to(torch.float32, copy=True))
        )
        if len(self._queue) >= min(QUEUED_BATCHES, QUEUED_LOGITS / max(logits.numel(), 1)):
            self._empty_queue()

    def scores(self, estimator: Estimator = dawid_skene) -> Scores:
        """The scores so far. `estimator` gives the confusions. Recording can go on afterwards."""
        votes, state = self._votes, self.state_dict()
        self._check_visits(state["visits"].numpy())
        softmax = state["softmax"][: votes.n_tasks].numpy().astype(float)
        softmax[votes.votes_per_task == 0] = 1 / votes.n_classes
        return score(votes, self._running.aum(), softmax, stacked=True, estimator=estimator)

    def state_dict(self) -> dict[str, Any]:
        """A copy to put in a checkpoint. `torch.load(..., weights_only=True)` reads it."""
        self._empty_queue()
        sums = {name: value.to("cpu", copy=True) for name, value in self._running.sums.items()}
        return {"version": STATE_VERSION, "votes": self._digest, "margin": self._margin, **sums}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from `state`, in place of whatever this recorder has seen."""
        sums = self._running.sums
        needed = {"version", "votes", "margin", *sums}
        if isinstance(state, Mapping) and state.get("version", STATE_VERSION) != STATE_VERSION:
            raise WaumError(f"the recorder's state has version {state['version']}: upgrade waum")
        if not isinstance(state, Mapping) or not needed <= state.keys():
            raise WaumError("this is not what MarginRecorder.state_dict() returns")
        shapes = [getattr(state[name], "shape", None) == t.shape for name, t in sums.items()]
        if state["votes"] != self._digest or not all(shapes):
            raise WaumError("the recorder's state was saved for other votes")
        if state["margin"] != self._margin:
            raise WaumError(f"the recorder's state was saved with margin={state['margin']!r}")
        self._queue = []
        self._running.sums = {name: state[name].to(own, copy=True) for name, own in sums.items()}

    def __repr__(self) -> str:
        return f"MarginRecorder({self._votes})"

    @torch.inference_mode(False)  # tensors moved in inference mode could not be updated outside it
    def _empty_queue(self) -> None:
        if not self._queue:
            return
        indices, batches = zip(*self._queue, strict=True)
        device = with_all_operations(batches[-1].device)
        index = torch.cat([each.to(indices[-1].device) for each in indices]).to(device)
        softmax = torch.cat([each.to(device) for each in batches]).softmax(dim=1)
        row = index.where(softmax.isfinite().all(dim=1), self._not_finite)
        row = row.where((index >= 0) & (index < self._votes.n_tasks), self._not_a_task)
        self._running.add(softmax.nan_to_num(), row)
        self._queue = []

    def _checked(self, index: Any, logits: Tensor) -> Tensor:
        n_tasks, n_classes = self._votes.n_tasks, self._votes.n_classes
        meaning = f"index must hold positions in votes.task_ids, from 0 to {n_tasks - 1}"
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
            positions = index.numpy()
            if (outside := (positions < 0) | (positions >= n_tasks)).any():
                raise WaumError(f"{meaning}, not {positions[outside][0]}")
        return index

    def _check_visits(self, visits: np.ndarray) -> None:
        votes, skipped = self._votes, visits[self._not_finite]
        if visits[self._not_a_task]:
            raise WaumError(
                f"{visits[self._not_a_task]:,} indices were not positions in votes.task_ids, "
                f"from 0 to {votes.n_tasks - 1}"
            )
        if (unseen := (visits[: votes.n_tasks] == 0) & (votes.votes_per_task > 0)).any():
            remedy = (
                f"{skipped:,} rows of logits were NaN or infinite: has the training diverged?"
                if skipped
                else "If the loader drops its last batch, shuffle it, or give the recorder "
                "those tasks' logits once more"
            )
            raise WaumError(
                f"the recorder has no logits for {unseen.sum():,} of the voted tasks, first for "
                f"task {votes.task_ids[unseen.argmax()]} at position {unseen.argmax()}. {remedy}"
            )
        if skipped:
            message = f"rows of logits left out for being NaN or infinite: {skipped:,}"
            warnings.warn(message, WaumWarning, stacklevel=3)
