"""Run what the cache lacks, on this machine's cores or on a dask cluster, and keep each result."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config

from companion.images import store
from waum.errors import WaumError, WaumWarning

Result = dict[str, Any]
Work = Callable[[Any, Path], Result]
"""Called with the shared data and the path of its own checkpoint. It must be picklable."""

CONNECT_SECONDS = 30


def fan_out(
    works: Mapping[str, Work],
    data: Any,
    cache: Path,
    jobs: int = 1,
    scheduler: str = "",
    progress: Callable[[int, int], object] | None = None,
) -> dict[str, Result]:
    """The result of each work, by its key. `progress` is told how many are done, of how many."""
    cache = cache.expanduser().absolute()
    found = {key: store.load(cache / f"{key}.result") for key in works}
    results = {key: result for key, result in found.items() if result is not None}
    report = progress or (lambda done, total: None)
    report(len(results), len(works))
    if missing := [key for key in works if key not in results]:
        backend = _cluster(scheduler, data) if scheduler else _cores(min(jobs, len(missing)), data)
        with backend as shared:
            # Inside a partial, a work's arrays are sent with it instead of being scattered.
            calls = (
                delayed(partial(_run_and_save, key, works[key], cache))(shared) for key in missing
            )
            for key, result, messages in Parallel(batch_size=1, return_as="generator_unordered")(
                calls
            ):
                store.save(cache / f"{key}.result", result)  # workers may have another disk
                results[key] = result
                for message in messages:
                    warnings.warn(message, WaumWarning, stacklevel=2)
                report(len(results), len(works))
    return results


def _run_and_save(key: str, work: Work, cache: Path, data: Any) -> tuple[str, Result, list[str]]:
    """The result of one work, and its warnings, which nobody would see in another process."""
    checkpoint = cache / f"{key}.checkpoint"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", WaumWarning)
        result = work(data, checkpoint)
    store.save(cache / f"{key}.result", result)
    checkpoint.unlink(missing_ok=True)
    return key, result, [str(each.message) for each in caught if each.category is WaumWarning]


@contextmanager
def _cores(jobs: int, data: Any) -> Iterator[Any]:
    with parallel_config("loky", n_jobs=jobs):
        yield data


@contextmanager
def _cluster(address: str, data: Any) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise WaumError("a scheduler needs dask: pip install 'waum[cluster]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise WaumError(f"no dask scheduler answers at {address}: {error}") from None
    with client, parallel_config("dask", n_jobs=-1, wait_for_workers_timeout=600):
        # Scattered data is lost if its worker dies, whereas dask recomputes a task's result.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(partial(_identity, data), pure=False)
        yield shared


def _identity(data: Any) -> Any:
    return data
