"""`waum label`, stopped at every step of its write. tests/test_files.py tries every line."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from waum.tool.cli.folder import mend_folder

ROUND = "label votes.csv --known out/review.csv --new-sample 5 -o out"
STEPS = [(os, "replace"), (os, "unlink"), (shutil, "copy2"), (Path, "write_bytes"), (Path, "touch")]


def files(folder="out"):
    paths = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def restore(folder):
    shutil.rmtree("out")
    shutil.copytree(folder, "out")


@pytest.fixture
def after_each_step(monkeypatch, waum_command):
    """Run the round, and call `action` after each step that changes a file."""

    def run(action):
        def watched(step):
            def both(*arguments, **keywords):
                result = step(*arguments, **keywords)
                action()
                return result

            return both

        with monkeypatch.context() as patch:
            for owner, name in STEPS:
                patch.setattr(owner, name, watched(getattr(owner, name)))
            return waum_command(ROUND)

    return run


@pytest.fixture
def answers(waum_command, crowd, fill_in):
    """A first round, with answers in both of its forms. It is also copied to `before`."""
    crowd.votes.to_frame()[:160].to_csv("votes.csv", index=False)
    waum_command("label votes.csv --budget 4 --sample 8 -o out")
    given = fill_in("out/review.csv", 3) | fill_in("out/sample.csv")
    shutil.copytree("out", "before")
    return given


def assert_all_old_or_all_new(answers):
    now, before = files(), files("before")
    assert not [name for name in now if ".waum-" in name]
    if "known.csv" in now:
        assert pd.read_csv("out/known.csv", index_col=0)["true_label"].to_dict() == answers
        assert now["earlier/review-1.csv"] == before["review.csv"]
        assert now["earlier/sample-1.csv"] == before["sample.csv"]
        assert [name for name in before if now[name] == before[name]] == ["report.ipynb"]
    else:
        assert {name: now[name] for name in now if not name.startswith("earlier")} == before


def test_ctrl_c_after_any_step(after_each_step, answers):
    steps = []
    after_each_step(lambda: steps.append(None))
    assert len(steps) > 30
    for last in range(len(steps)):
        restore("before")
        taken = []

        def interrupt(last=last, taken=taken):
            taken.append(None)
            if len(taken) == last + 1:
                raise KeyboardInterrupt

        assert after_each_step(interrupt)[0] == 130
        assert_all_old_or_all_new(answers)


@pytest.mark.filterwarnings("error::waum.WaumWarning")
def test_a_kill_after_any_step(after_each_step, answers):
    """A kill leaves the folder as it is at that moment. Any warning would fail the test."""
    moments = []
    after_each_step(lambda: moments.append(files()))
    for moment in moments:
        assert files("before")["review.csv"] in moment.values()
        shutil.rmtree("out")
        Path("out/earlier").mkdir(parents=True)
        for name, content in moment.items():
            Path("out", name).write_bytes(content)
        mend_folder(Path("out"))
        assert_all_old_or_all_new(answers)


KILLED = f"""
import os, signal
from waum.tool.cli import main

def replace(source, target, replace=os.replace):
    replace(source, target)
    if target.name == "review.csv":
        os.kill(os.getpid(), signal.SIGKILL)

os.replace = replace
main({ROUND.split()})
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_the_next_run_mends_a_real_kill_and_keeps_what_was_typed_since(
    waum_command, answers, fill_in
):
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == -signal.SIGKILL
    shutil.copytree("out", "killed")
    status, _, err = waum_command(ROUND)
    assert status == 0 and "warning" not in err and "known.csv" in files()
    assert_all_old_or_all_new(answers)
    assert sorted(os.listdir("out/earlier")) == ["review-1.csv", "sample-1.csv"]

    restore("killed")
    fill_in("out/review.csv")
    typed = Path("out/review.csv").read_bytes()
    assert "--known out/earlier/review-2.csv" in waum_command(ROUND)[2]
    assert files()["earlier/review-2.csv"] == typed
    assert_all_old_or_all_new(answers)
