"""The data folder, and pooch's downloads into it.

A file that is already there is only read, so the folder may be read-only.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pooch

from waum.errors import MissingData, WaumError

HOST = "https://raw.githubusercontent.com"
RETRIES = 2  # at each address
HEADERS = {"User-Agent": "waum"}  # Zenodo may refuse the agent that requests names by default


def data_folder() -> Path:
    return Path(os.environ.get("WAUM_DATA") or pooch.os_cache("waum")).expanduser().resolve()


def fetch(name: str, url: str, sha256: str, mirrors: Sequence[str] = ()) -> Path:
    """The path of the file `name` in the data folder, downloaded if it is not there.

    `mirrors` are other addresses of the same file, which are tried when `url` fails.
    """
    path = data_folder() / name
    if path.is_file():
        _check_stored(path, url, sha256)
        return path
    downloader = pooch.HTTPDownloader(progressbar=True, headers=HEADERS)
    for address in [url, *mirrors]:
        store = pooch.Pooch(data_folder(), "", {name: sha256}, {name: address}, RETRIES)
        try:
            store.fetch(name, downloader=downloader)
            _share_like_its_folder(path)
            return path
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


def _check_stored(path: Path, url: str, sha256: str) -> None:
    """Refuse a damaged file, which pooch would replace without a word."""
    try:
        checksum = pooch.file_hash(str(path))
    except PermissionError:
        raise WaumError(
            f"you may not read {path}. Its owner can allow it with: chmod -R a+rX {data_folder()}"
        ) from None
    if checksum != sha256:
        raise WaumError(
            f"{path} is damaged: its checksum is not the SHA-256 {sha256}. "
            f"Delete it to have it downloaded again from {url}"
        )


def _share_like_its_folder(path: Path) -> None:
    """pooch lets only the owner read a file. Let everyone read it who may read its folder."""
    with suppress(OSError):  # some file systems have no permissions
        path.chmod(0o600 | path.parent.stat().st_mode & 0o044)
