"""The progress bar of every call that can take more than a few seconds."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2  # work that ends sooner shows nothing


def progress_bar(steps: Iterable[Any] | None, doing: str, total: float | None = None) -> tqdm:
    """Iterate over `steps` with a bar on stderr or, if they are None, give a bar to `update`.

    It shows in a terminal and in a notebook. It stays out of a log file, and is erased at the end.
    """
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    in_notebook = "ipykernel" in sys.modules
    return tqdm(
        steps,
        doing,
        total,
        leave=False,
        delay=QUIET_SECONDS,
        disable=not (in_terminal or in_notebook),
        bar_format="{desc}: {percentage:3.0f}% {bar:20} {elapsed} so far, {remaining} to go",
    )
