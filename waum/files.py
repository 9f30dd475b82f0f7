"""Safe writes: a reader sees the old file or the new one, never a part of either."""

import errno
import logging
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

Stage = Callable[[Path], Path]  # gives the scratch path at which to write a file

SCRATCH = ".waum-"  # how the name of every scratch file starts
LOCKED = "locked"  # marks the scratch files of a run that holds the lock on their folder


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends well."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{SCRATCH}{secrets.token_hex(8)}{path.suffix}")
    try:
        yield scratch
        if path.is_file():
            shutil.copymode(path, scratch)
        os.replace(scratch, path)
    except OSError as error:
        # A full disk names no file, or else the scratch file, which the user has never seen.
        if error.errno and error.filename in (None, str(scratch), scratch):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically, with its line ends as they are."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


class _Replacement:
    """The replacement of one file. Scratch files beside it show how far that has come.

    The content is written to `new`. The file is then copied to `old`, or `absent` is made if there
    is no such file. Last, `new` is renamed to the file.
    """

    def __init__(self, path: Path, mark: str) -> None:
        self.path = path.resolve()
        self.new = self.path.with_name(f"{SCRATCH}{mark}-new-{self.path.name}")
        self.old = self.path.with_name(f"{SCRATCH}{mark}-old-{self.path.name}")
        self.absent = self.path.with_name(f"{SCRATCH}{mark}-absent-{self.path.name}")

    def make(self) -> None:
        if self.path.exists():
            shutil.copy2(self.path, self.old)
            shutil.copymode(self.path, self.new)
        else:
            self.absent.touch()
        os.replace(self.new, self.path)

    def was_made(self) -> bool:
        has_begun = self.old.exists() or self.absent.exists()
        return has_begun and not self.new.exists()

    def undo(self) -> None:
        if self.old.exists():
            os.replace(self.old, self.path)
        else:
            self.path.unlink(missing_ok=True)


@contextmanager
def together(mark: str | None = None) -> Iterator[Stage]:
    """Replace several files, or none. It yields a function that gives each one's scratch path.

    When the block ends well, the files take their places, the last first. If that is interrupted
    or fails, as when a spreadsheet holds one open, those that were replaced are put back.

    A run that is killed can put nothing back. If it holds the folder's lock, give the mark
    `LOCKED`, and the next run can `mend` the folder.
    """
    mark = mark or secrets.token_hex(4)
    replacements: dict[Path, _Replacement] = {}
    current = Path()  # the file that an error is blamed on

    def stage(path: Path) -> Path:
        nonlocal current
        current = path
        replacements[path] = _Replacement(path, mark)
        replacements[path].path.parent.mkdir(parents=True, exist_ok=True)
        return replacements[path].new

    try:
        yield stage
        for current in reversed(replacements):
            replacements[current].make()
        _settle(list(replacements.values()))
    except OSError as error:
        reason = f"it cannot be written ({error.strerror or error}), so no file was changed"
        raise OSError(error.errno, reason, str(current)) from None
    finally:
        _settle(list(replacements.values()))  # after a failure, or if the first was interrupted


def mend(paths: Iterable[Path], before_undo: Callable[[Path], object] | None = None) -> None:
    """Undo what a run left half done when it was killed inside `together(LOCKED)`.

    `paths` are all the files that it may have staged. `before_undo` is called with each file that
    is about to be put back, since someone may have edited it after the kill.
    """
    replacements = [_Replacement(path, LOCKED) for path in paths]
    if before_undo is not None:
        for replacement in _to_undo(replacements):
            before_undo(replacement.path)
    _settle(replacements)


def _to_undo(replacements: list[_Replacement]) -> list[_Replacement]:
    """Those that were made, unless all were."""
    is_unfinished = any(each.new.exists() for each in replacements)
    return [each for each in replacements if is_unfinished and each.was_made()]


def _settle(replacements: list[_Replacement]) -> None:
    """Leave all the files replaced or none, and no scratch file. It can be run again at any step,
    because the new contents, which show that the work is unfinished, are deleted last."""
    for replacement in _to_undo(replacements):
        replacement.undo()
    for replacement in replacements:
        replacement.old.unlink(missing_ok=True)
        replacement.absent.unlink(missing_ok=True)
    for replacement in replacements:
        replacement.new.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One run at a time in this folder. A run that writes nothing leaves no trace."""
    is_new = not folder.exists()
    try:
        lock = _acquired(FileLock(folder / ".lock"))
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        # Some network disks have no locks. There, the lock is the mere presence of a file.
        lock = _acquired(SoftFileLock(folder / ".running"))
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(folder / ".lock")  # whoever waits for it notices, and makes another
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _acquired(lock: BaseFileLock) -> BaseFileLock:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        message = f"Waiting for another run to end. If there is none, delete {lock.lock_file}."
        logging.getLogger("waum").warning(message)
        lock.acquire()
    return lock
