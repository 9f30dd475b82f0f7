"""Atomic writes."""

import errno
import itertools
import shutil
import sys
from contextlib import suppress

import pytest

from waum import files
from waum.files import LOCKED, atomic, locked, mend, together


def test_a_full_disk_names_the_users_file_and_leaves_the_old_one(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="No space") as caught, atomic(path) as scratch:
        scratch.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.filename == str(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_files_are_replaced_together_or_not_at_all(tmp_path):
    old, new, blocked = tmp_path / "old.csv", tmp_path / "new.csv", tmp_path / "blocked.csv"
    old.write_text("old")
    blocked.mkdir()
    with pytest.raises(OSError, match="no file was changed") as caught, together() as stage:
        for path in (blocked, old, new):
            stage(path).write_text("fresh")
    assert caught.value.filename == str(blocked)
    assert old.read_text() == "old" and set(tmp_path.iterdir()) == {old, blocked}

    with together() as stage:
        for path in (old, new):
            stage(path).write_text("fresh")
    assert old.read_text() == new.read_text() == "fresh" and len(list(tmp_path.iterdir())) == 3


BEFORE, AFTER = {"a": "old", "c": "old"}, dict.fromkeys("abc", "new")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def at_each_line(action, work):
    """Do the work, and call `action` before each line that runs in waum/files.py."""

    def trace(frame, event, _):
        if frame.f_code.co_filename == files.__file__:
            action()
            return trace

    usual = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(usual)


def replace_three(folder, action):
    def work():
        with together(LOCKED) as stage:
            for name in AFTER:
                stage(folder / name).write_text("new")

    folder.mkdir()
    for name in BEFORE:
        (folder / name).write_text("old")
    at_each_line(action, work)


def test_ctrl_c_at_any_line_leaves_all_replaced_or_none(tmp_path):
    outcomes = []
    for line in itertools.count():
        lines = itertools.count()

        def interrupt(line=line, lines=lines):
            if next(lines) == line:
                raise KeyboardInterrupt

        with suppress(KeyboardInterrupt):
            replace_three(tmp_path / str(line), interrupt)
            break
        outcomes.append(contents(tmp_path / str(line)))
    assert outcomes == [BEFORE] * outcomes.count(BEFORE) + [AFTER] * outcomes.count(AFTER)
    assert BEFORE in outcomes and AFTER in outcomes


def test_a_kill_at_any_line_is_mended_even_if_the_mending_is_killed_too(tmp_path):
    """A kill leaves the folder as it is at that moment."""
    folder, moments = tmp_path / "out", []

    def note():
        if contents(folder) not in moments:
            moments.append(contents(folder))

    replace_three(folder, note)
    for moment in moments:  # it grows with the moments of the mending
        shutil.rmtree(folder)
        folder.mkdir()
        for name, content in moment.items():
            (folder / name).write_text(content)
        at_each_line(note, lambda: mend(folder / name for name in AFTER))
        assert contents(folder) in (BEFORE, AFTER)
    assert len(moments) > 20


def test_a_folder_on_a_disk_without_locks_is_still_locked(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with locked(tmp_path / "out"), pytest.raises(files.Timeout):
        files.SoftFileLock(tmp_path / "out" / ".running").acquire(blocking=False)
    assert not (tmp_path / "out").exists()
