"""The one error and the one warning that waum raises."""

import numpy as np


class WaumError(ValueError):
    """Bad input. The message names the place and the cause."""


class MissingData(WaumError):
    """A public data file is not in the data folder and could not be downloaded."""


class WaumWarning(UserWarning):
    """The result stands, but something about the input or the fit deserves a look."""


def require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise WaumError(f"{name} must be a whole number, at least {least}, not {value!r}")
