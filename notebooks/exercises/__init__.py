"""The solutions to the notebooks' exercises. `check` judges an answer."""

from waum.paper.exercises import check

__all__ = ["check"]
