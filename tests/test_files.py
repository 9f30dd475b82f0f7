"""Atomic writes."""

import errno

import pytest

from waum.files import atomic, together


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
