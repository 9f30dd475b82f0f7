"""The options of `identify`, as one record that checks itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from waum import algorithm
from waum.aggregate.result import Estimator
from waum.errors import WaumError
from waum.scoring.estimator import default_estimator
from waum.scoring.margins import Margin
from waum.scoring.scores import Trust, check_trust
from waum.train import Recipe
from waum.train.plain import Model


@dataclass(frozen=True)
class Options:
    """How to score a crowd. The docstring of `identify` explains each field."""

    stacked: bool
    model: Model | None = None
    recipe: Recipe | None = None
    epochs: int | None = None
    batch_size: int | None = None
    lr: float | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    hidden: tuple[int, ...] | None = None
    device: str = "cpu"
    estimator: Estimator = default_estimator
    margin: Margin = "second"
    trust: Trust = algorithm.trust
    record: Literal["epoch", "batch"] = "epoch"
    share_forward: bool = True
    standardise: bool | None = None
    keep_margins: bool = False
    progress: Callable[[float], object] | None = None

    def __post_init__(self) -> None:
        check_trust(self.trust)
        if self.record not in ("epoch", "batch"):
            raise WaumError(f"record must be 'epoch' or 'batch', not {self.record!r}")
        if self.progress is not None and not callable(self.progress):
            raise WaumError(f"progress must be a function, such as print, not {self.progress!r}")

    @property
    def full_recipe(self) -> Recipe:
        """`recipe`, or else the paper's, with the settings that were given one by one."""
        return (self.recipe or Recipe()).changed(
            epochs=self.epochs,
            batch_size=self.batch_size,
            lr=self.lr,
            momentum=self.momentum,
            weight_decay=self.weight_decay,
            hidden=self.hidden,
        )
