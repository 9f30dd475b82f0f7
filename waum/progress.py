"""The progress bar of every call that can take more than a few seconds."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2  # work that ends sooner shows nothing

# pooch asks tqdm for a widget when it is imported. In a notebook without ipywidgets, tqdm warns
# and draws its bars as text, which is what we want.
warnings.filterwarnings("ignore", "IProgress not found")


def progress_bar(steps: Iterable[Any] | None, doing: str, total: float | None = None) -> tqdm:
    """Iterate over `steps` with a bar on stderr or, if they are None, give a bar to `update`.

    It shows in a terminal and in a notebook, unless TQDM_DISABLE=1 was in the environment when
    Python started. It stays out of a log file, and is erased at the end.
    """
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    in_notebook = "ipykernel" in sys.modules
    hidden: dict[str, Any] = {} if in_terminal or in_notebook else {"disable": True}
    return tqdm(
        steps,
        doing,
        total,
        leave=False,
        delay=QUIET_SECONDS,
        position=0,  # a bar inside another uses the same line, as a notebook cannot move up one
        bar_format="{desc}: {percentage:3.0f}% {bar:20} {elapsed} so far, {remaining} to go",
        **hidden,
    )


@contextmanager
def progress_steps(
    doing: str, total: int, progress: Callable[[float], object] | None
) -> Iterator[Callable[[int], object]]:
    """Give a function that counts steps as they are done, out of `total`.

    It moves a bar or, if the user gave a function `progress`, calls that with the share done.
    """
    if progress is None:
        with progress_bar(None, doing, total) as bar:
            yield bar.update
        return
    done = 0

    def advance(steps: int) -> None:
        nonlocal done
        done += steps
        progress(done / total)

    yield advance
