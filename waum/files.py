"""Safe writes: a reader sees the old file or the new one, never a part of either."""

import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends well."""
    path = Path(path)
    with _scratch(path) as scratch:
        try:
            yield scratch
            os.replace(scratch, path)
        except OSError as error:
            # A full disk names no file, or else the scratch file, which the user has never seen.
            if error.errno and error.filename in (None, str(scratch), scratch):
                raise OSError(error.errno, error.strerror, str(path)) from None
            raise


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically, with its line ends as they are."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


@contextmanager
def together() -> Iterator[Callable[[Path], Path]]:
    """Replace several files, or none. It yields a function that gives each one's scratch path.

    When the block ends well they take their places, the last first. If one cannot, as when a
    spreadsheet holds it open, those before it are put back.
    """
    scratches: dict[Path, Path] = {}
    current = Path()

    def stage(path: Path) -> Path:
        nonlocal current
        current = path
        return scratches.setdefault(path, tidy.enter_context(_scratch(path.resolve())))

    with ExitStack() as tidy, ExitStack() as undo:
        try:
            yield stage
            for current, scratch in reversed(scratches.items()):
                target = current.resolve()
                old = tidy.enter_context(_scratch(target))
                if target.exists():
                    shutil.copy2(target, old)
                os.replace(scratch, target)
                undo.callback(_put_back, old, target)
        except OSError as error:
            reason = f"it cannot be written ({error.strerror or error}), so no file was changed"
            raise OSError(error.errno, reason, str(current)) from None
        undo.pop_all()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One run at a time in this folder. A run that writes nothing leaves no trace."""
    is_new, lock = not folder.exists(), FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger("waum").warning(f"Waiting for another run in {folder} to end.")
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)  # whoever waits for it notices, and makes another
            if is_new:
                folder.rmdir()
        lock.release()


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _put_back(old: Path, target: Path) -> None:
    if old.exists():
        os.replace(old, target)
    else:
        target.unlink()
