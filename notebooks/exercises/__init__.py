"""The notebooks' exercises: `checks` judges an answer, and `solutions` is for afterwards."""

from exercises.checks import check

__all__ = ["check"]
