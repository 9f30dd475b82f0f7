"""The solutions to the notebooks' exercises. `check` judges an answer."""

from companion.exercises import check

__all__ = ["check"]
