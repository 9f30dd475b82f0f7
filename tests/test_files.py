"""Atomic writes."""

import errno

import pytest

from waum.files import atomic


def test_a_full_disk_names_the_users_file_and_leaves_the_old_one(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="No space") as caught, atomic(path) as scratch:
        scratch.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.filename == str(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
