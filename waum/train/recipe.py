"""What to train (Job) and how (Recipe). Every trainer reads the same two records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from waum.errors import WaumError, require_whole

AUGMENTATION_SD = 0.5  # Appendix D.1


@dataclass(frozen=True)
class Recipe:
    """The network and the optimiser. The defaults are the paper's (Section 4).

    SGD amplifies rounding, so in float32 two processors end with other networks. In float64 they
    agree, and training takes longer. A model of your own keeps the type of its weights.
    """

    epochs: int = 150
    batch_size: int = 64
    lr: float = 0.1
    momentum: float = 0.9
    weight_decay: float = 5e-4
    hidden: tuple[int, ...] = (30, 20, 20)
    dtype: Literal["float32", "float64"] = "float32"

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, tuple | list):
            raise WaumError(f"hidden lists the layers' widths, as in (16,), not {self.hidden!r}")
        sizes = [("epochs", self.epochs), ("batch_size", self.batch_size)]
        for name, size in sizes + [("a hidden width", width) for width in self.hidden]:
            require_whole(name, size, 1)
        if not (0 < self.lr < np.inf and 0 <= self.momentum < 1 and self.weight_decay >= 0):
            raise WaumError(f"lr > 0, 0 ≤ momentum < 1 and weight_decay ≥ 0 must hold in {self}")
        if self.dtype not in ("float32", "float64"):
            raise WaumError(f"dtype must be 'float32' or 'float64', not {self.dtype!r}")

    def changed(self, **settings: Any) -> "Recipe":
        """This recipe with the given settings. None leaves a setting as it is."""
        return replace(self, **{name: v for name, v in settings.items() if v is not None})

    def learning_rate(self, epoch: int) -> float:
        """Divided by 10 after each third of the run: at epochs 50 and 100 of the paper's 150."""
        return self.lr * 0.1 ** (3 * epoch // self.epochs)


class ConstantRate(Recipe):
    """A recipe whose learning rate never falls, as in the authors' scoring runs."""

    def learning_rate(self, epoch: int) -> float:
        return self.lr


@dataclass(frozen=True, eq=False)
class Job:
    """One network to train: it learns `targets[n]`, a soft label, for the features `x[rows[n]]`.

    The loss is the cross-entropy, so a target that sums to w counts w times. `seed` fixes the
    first weights, the shuffling and the noise. `augment` is the chance that an example is moved
    by Gaussian noise each time it is seen (Appendix D.1).
    """

    rows: NDArray[np.integer[Any]]
    targets: NDArray[Any]
    seed: int = 0
    augment: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", np.asarray(self.rows))
        object.__setattr__(self, "targets", np.require(self.targets, np.float32, ["C", "W"]))
        if self.rows.ndim != 1 or self.rows.dtype.kind not in "iu" or len(self.rows) == 0:
            raise WaumError("a job needs the positions of one or more rows of the features")
        # torch refuses a reversed view, and would take 8-bit positions for a mask.
        object.__setattr__(self, "rows", self.rows.astype(np.int64))
        if self.targets.ndim != 2 or len(self.targets) != len(self.rows):
            raise WaumError(f"{len(self.rows)} rows need as many targets, not {self.targets.shape}")
        if not 0 <= self.targets.min(initial=0) <= self.targets.max(initial=0) < np.inf:
            raise WaumError("targets must be finite and not negative")
        require_whole("seed", self.seed, 0)
        if not 0 <= self.augment <= 1:
            raise WaumError(f"augment is a probability, not {self.augment}")

    def check_rows(self, n_rows: int) -> None:
        if self.rows.min() < 0 or self.rows.max() >= n_rows:
            raise WaumError(f"a job names a row outside the {n_rows:,} rows of the features")

    def first_weights(self, widths: list[int]) -> list[NDArray[np.float32]]:
        """One outputs × (inputs + 1) matrix per layer, bias last, drawn as torch.nn.Linear does."""
        rng = np.random.default_rng([self.seed, 0])
        return [
            (rng.uniform(-1, 1, (n_out, n_in + 1)) / np.sqrt(n_in)).astype(np.float32)
            for n_in, n_out in pairwise(widths)
        ]

    def shuffles(self) -> Iterator[NDArray[np.int64]]:
        """The order of the examples, for each epoch in turn."""
        rng = np.random.default_rng([self.seed, 1])
        while True:
            yield rng.permutation(len(self.rows))

    def noises(self, shape: tuple[int, ...]) -> Iterator[NDArray[np.float32]]:
        """What augmentation adds to the shuffled examples, for each epoch in turn."""
        rng = np.random.default_rng([self.seed, 2])
        while True:
            noise = AUGMENTATION_SD * rng.standard_normal((len(self.rows), *shape), np.float32)
            noise[rng.random(len(self.rows)) >= self.augment] = 0
            yield noise


def end_to_end(xs: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], list[int]]:
    """Several jobs' features as one array, and the row where each starts. Repeats are held once."""
    distinct = {id(x): x for x in xs}
    start = dict(zip(distinct, accumulate(map(len, distinct.values()), initial=0), strict=False))
    joined = np.concatenate(list(distinct.values())) if len(distinct) > 1 else xs[0]
    return joined, [start[id(x)] for x in xs]


def diverged(epoch: int, recipe: Recipe) -> WaumError:
    return WaumError(
        f"the loss diverged by epoch {epoch + 1}: standardise the features, "
        f"or lower the learning rate (lr={recipe.lr})"
    )
