"""The data folder, and pooch's downloads into it.

A file that is already there is only read, so the folder may be read-only.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import pooch

from waum.errors import MissingData, WaumError

HOST = "https://raw.githubusercontent.com"
RETRIES = 2  # at each address


def data_folder() -> Path:
    return Path(os.environ.get("WAUM_DATA") or pooch.os_cache("waum")).expanduser().resolve()


def fetch(name: str, url: str, sha256: str, mirrors: Sequence[str] = ()) -> Path:
    """The path of the file `name` in the data folder, downloaded if it is not there.

    `mirrors` are other addresses of the same file, which are tried when `url` fails.
    """
    if (path := data_folder() / name).is_file():
        if pooch.file_hash(str(path)) != sha256:  # pooch would replace it without a word
            raise WaumError(
                f"{path} is damaged: its checksum is not the SHA-256 {sha256}. "
                f"Delete it to have it downloaded again from {url}"
            )
        return path
    for address in [url, *mirrors]:
        store = pooch.Pooch(data_folder(), "", {name: sha256}, {name: address}, RETRIES)
        try:
            return Path(store.fetch(name, progressbar=True))
        except OSError as error:  # the network's errors, and those of a full or read-only folder
            failure: WaumError = MissingData(
                f"{name} could not be downloaded ({error}). "
                f"Fetch {url} and save it as {path}, or set WAUM_DATA to a folder that holds it"
            )
        except ValueError:
            failure = WaumError(f"the download of {address} is damaged: its checksum is wrong")
    raise failure


def fetch_from_github(folder: str, source: str, checksums: dict[str, str]) -> dict[str, Path]:
    """`fetch` each named file into `folder`. `source` is "owner/repository/commit/path"."""
    return {
        name: fetch(f"{folder}/{name}", f"{HOST}/{source}/{name}", sha256)
        for name, sha256 in checksums.items()
    }
