"""The make targets: what each installs, the reader's copies, and the hand-out."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")
ACTIVE = ["VENV=", f"PYTHON={sys.executable}"]

# It stands in for every interpreter: it notes its arguments, and installs nothing.
MOCK_PYTHON = """#!/bin/sh
echo "$@" >> calls
case "$*" in *--index-url*) exit $INDEX_STATUS;; esac
"""


def make(*arguments, cwd, **variables):
    unset = ("TORCH", "TORCH_INDEX", "MAKEFLAGS", "MAKELEVEL")  # those of `make test` itself
    environment = {k: v for k, v in os.environ.items() if k not in unset} | variables
    command = ["make", "-f", ROOT / "Makefile", *arguments]
    return subprocess.run(command, cwd=cwd, env=environment).returncode


@pytest.fixture
def installs(tmp_path):
    """Run make on a mock of Linux. Return its status, and what pip was asked for, in order."""
    (programs := tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tmp_path / "notebooks" / "beyond").mkdir(parents=True)
    for name in ("pyproject.toml", "constraints.txt", "notebooks/beyond/15_pruning.py"):
        (tmp_path / name).touch()

    def installs(*arguments, gpu="", index_answers=True):
        scripts = {"python": MOCK_PYTHON, "pip": "", "uname": "#!/bin/sh\necho Linux"}
        scripts["nvidia-smi"] = f"#!/bin/sh\necho {gpu}\nexit {int(not gpu)}"
        for name, text in scripts.items():
            (programs / name).write_text(text)
            (programs / name).chmod(0o755)
        (tmp_path / "calls").write_text("")
        status = make(
            *["PYTHON=python", "TORCH_INDEX=mock", *arguments],
            cwd=tmp_path,
            PATH=f"{programs}:{os.environ['PATH']}",
            INDEX_STATUS=str(int(not index_answers)),
        )
        calls = (tmp_path / "calls").read_text()
        return status, re.findall(r"(?:--index-url |--editable \.\[)(\w+)", calls)

    return installs


@pytest.mark.parametrize(
    ("arguments", "machine", "expected"),
    [
        ([], {}, (0, ["mock", "paper"])),
        ([], {"index_answers": False}, (0, ["mock", "paper"])),
        ([], {"gpu": "8.6, 580.65"}, (0, ["paper"])),
        ([], {"gpu": "6.1, 580.65"}, (2, [])),
        ([], {"gpu": "8.6, 535.10"}, (2, [])),
        (["TORCH="], {}, (0, ["paper"])),
        (["TORCH=cpu"], {"gpu": "6.1, 535.10"}, (0, ["mock", "paper"])),
        (["TORCH=cpu"], {"index_answers": False}, (2, ["mock"])),
    ],
)
def test_the_build_of_torch_suits_the_machine(arguments, machine, expected, installs):
    assert installs("paper", *arguments, **machine) == expected


def test_each_target_adds_only_what_it_needs(installs):
    assert installs("paper", "ONLY=1,talk") == (0, ["mock", "paper"])
    assert installs("paper") == (0, [])
    assert installs("paper", "ONLY=04,15") == (0, ["beyond"])
    assert installs("table4") == (0, [])
    for target in ("lab", "site", "slides"):
        assert installs(target) == (0, [target])


def test_the_copies_keep_a_students_work_and_link_only_to_each_other(tmp_path):
    files = {
        "notebooks/00_index.ipynb": (ROOT / "notebooks" / "00_index.ipynb").read_text("utf-8"),
        "notebooks/03_waum.ipynb": (ROOT / "notebooks" / "03_waum.ipynb").read_text("utf-8"),
        "docs/glossary.md": "[Section 3](../notebooks/03_waum.ipynb#a) and [code](../waum/a.py)",
        "waum/a.py": "a = 1",
        "workspace/03_waum.ipynb": "my answers",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    assert make("workspace", *ACTIVE, cwd=tmp_path, JUPYTER_DATA_DIR=str(tmp_path / "j")) == 0
    mine = tmp_path / "workspace"
    assert (mine / "03_waum.ipynb").read_text() == "my answers"
    assert "](../" not in (mine / "00_index.ipynb").read_text("utf-8")
    glossary = (mine / "docs" / "glossary.md").read_text()
    assert glossary == "[Section 3](../03_waum.ipynb#a) and [code](../waum/a.py)"
    assert (mine / "waum" / "a.py").read_text() == "a = 1"
    assert "workspace/" in (ROOT / ".gitignore").read_text().split()


def test_the_handout_has_every_notebook_and_no_solution(tmp_path):
    assert make("handout", f"RESULTS={tmp_path}", *ACTIVE, cwd=ROOT) == 0
    with tarfile.open(tmp_path / "handout.tar.gz") as archive:
        names = set(archive.getnames())
    found = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/beyond/*.ipynb")]
    notebooks = {path.relative_to(ROOT).as_posix() for path in found}
    assert names > notebooks | {"Makefile", "pyproject.toml", "notebooks/companion/exercises.py"}
    assert [name for name in names if re.search(r"solutions|assignment|^\.git", name)] == []
