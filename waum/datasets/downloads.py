"""The data folder, and downloads into it that are announced, retried and checked.

The folder is the one that `WAUM_DATA` names, by default the user's cache folder. A file that is
already there is only read, so the folder may be read-only.
"""

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pooch
import requests
from filelock import FileLock

from waum.errors import MissingData, WaumError
from waum.files import atomic

ATTEMPTS = 3  # at each address
RETRY_SECONDS = 0.5
PROGRESS_SECONDS = 10
TIMEOUT_SECONDS = (10, 60)  # to connect, and between two blocks of data


def data_folder() -> Path:
    return Path(os.environ.get("WAUM_DATA") or pooch.os_cache("waum")).expanduser().resolve()


def fetch(name: str, url: str, sha256: str, mirrors: Sequence[str] = ()) -> Path:
    """The path of the file `name` in the data folder, downloaded if it is not there.

    `mirrors` are other addresses of the same file, which are tried when `url` fails.
    """
    path = data_folder() / name
    if not path.is_file():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with _one_at_a_time(name):
                if not path.is_file():  # another process may have fetched it meanwhile
                    _download(name, [url, *mirrors], sha256)
        except OSError as error:  # the network's errors, and those of a full or read-only folder
            raise MissingData(
                f"{name} could not be downloaded ({_cause(error)}). "
                f"Fetch {url} and save it as {path}, or set WAUM_DATA to a folder that holds it"
            ) from None
    elif pooch.file_hash(str(path)) != sha256:
        raise WaumError(
            f"{path} is damaged: its checksum is not the SHA-256 {sha256}. "
            f"Delete it to have it downloaded again from {url}"
        )
    return path


@contextmanager
def _one_at_a_time(name: str) -> Iterator[None]:
    """Of two notebooks that want one file, the second waits for the first one's download."""
    digest = hashlib.sha256(os.fsencode(data_folder() / name)).hexdigest()[:16]
    _announce(name, f"into {data_folder()}")
    outcome = "Could not download"
    try:
        with FileLock(Path(tempfile.gettempdir(), f"waum-{digest}.lock")):
            yield
        outcome = "Downloaded"
    finally:
        print(outcome, name, file=sys.stderr, flush=True)


def _download(name: str, urls: list[str], sha256: str) -> None:
    """Try the addresses in turn until one gives the file. The last failure is raised."""
    *attempts, last = urls * ATTEMPTS
    for url in attempts:
        try:
            return _attempt(name, url, sha256)
        except (requests.RequestException, WaumError) as error:
            _announce(name, f"{urlsplit(url).hostname} failed ({_cause(error)}); trying again")
            time.sleep(RETRY_SECONDS)
    _attempt(name, last, sha256)


def _attempt(name: str, url: str, sha256: str) -> None:
    headers = {"Accept-Encoding": "identity"}  # so that the announced length is the file's own
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        length = response.headers.get("Content-Length", "")
        size = f"{int(length) / 1e6:.1f} MB" if length.isdecimal() else "an unknown size"
        _announce(name, f"{size} from {urlsplit(url).hostname}")
        with atomic(data_folder() / name) as scratch:
            with scratch.open("wb") as file:
                announced = time.monotonic()
                for block in response.iter_content(2**16):
                    file.write(block)
                    if time.monotonic() - announced >= PROGRESS_SECONDS:
                        _announce(name, f"{file.tell() / 1e6:.1f} MB of {size}")
                        announced = time.monotonic()
            if pooch.file_hash(str(scratch)) != sha256:
                raise WaumError(
                    f"the download of {url} is damaged: its checksum is not the SHA-256 {sha256}. "
                    "Nothing was kept; try again"
                )


def _announce(name: str, news: str) -> None:
    """While a notebook's last line starts with this word, `make paper` runs the next notebook."""
    print(f"Downloading {name}: {news}", file=sys.stderr, flush=True)


def _cause(error: Exception) -> str:
    if isinstance(error, WaumError):
        return "wrong checksum"
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    return getattr(error, "strerror", None) or type(error).__name__
