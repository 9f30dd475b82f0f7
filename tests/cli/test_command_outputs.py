"""Closed streams and full disks, which every command meets in the same way."""

import errno
import os
import subprocess
import sys

import pytest

from waum.tool.cli import aggregate

needs_posix = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs sh and /dev/full")


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@needs_posix
@pytest.mark.parametrize(
    ("ending", "status", "said"),
    [
        ("-q >&-", 1, "stdout is closed"),
        ("-q >/dev/full", 1, "stdout: No space left on device"),
        ("-o labels.csv >&- 2>&-", 0, None),
    ],
)
def test_a_closed_or_full_stdout_gives_no_traceback(crowd, tmp_path, ending, status, said):
    line = f'"{sys.executable}" -m waum aggregate votes.csv {ending}'
    ran = subprocess.run(["sh", "-c", line], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == status
    if said:
        assert said in ran.stderr and ran.stderr.count("\n") == 1
    else:
        assert len((tmp_path / "labels.csv").read_text().splitlines()) == 301


def test_a_full_disk_is_blamed_on_the_file_that_was_being_written(waum_command, crowd, monkeypatch):
    monkeypatch.setattr(
        aggregate,
        "write_table",
        lambda table, path: no_space() if "label" in table else path.touch(),
    )
    status, _, err = waum_command("aggregate votes.csv -q -o full/l.csv --workers roomy/w.csv")
    assert (
        status == 1 and "full/l.csv: it cannot be written (No space" in err and "roomy" not in err
    )
