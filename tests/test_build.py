"""The runner behind `make paper`, on notebooks of a few lines."""

import json

import nbformat
import pytest

from waum.paper.__main__ import main

HEAD = """\
# ---
# jupyter:
#   waum:
#     quick:
#       value: 2
# ---

# %% tags=["parameters"]
value = 1
output = "."

# %%
from pathlib import Path
"""


@pytest.fixture
def make(tmp_path, capsys):
    (tmp_path / "notebooks").mkdir()

    def make(*arguments, **notebooks):
        for name, body in notebooks.items():
            write = f'Path(output, "{name}.txt").write_text(str(value))\n'
            (tmp_path / "notebooks" / f"01_{name}.py").write_text(HEAD + write + body)
        folders = ["--notebooks", str(tmp_path / "notebooks"), "--results", str(tmp_path / "out")]
        status = main([*arguments, *folders])
        return status, "".join(capsys.readouterr())

    return make


def test_only_what_changed_runs_again(make, tmp_path):
    result = tmp_path / "out" / "a.txt"
    assert make("--publish", a="print('hello')")[0] == 0 and result.read_text() == "1"
    published = nbformat.read(tmp_path / "notebooks" / "01_a.ipynb", 4)
    assert len(published.cells) == 2 and published.cells[1].outputs[0].text == "hello\n"
    assert "01_a: unchanged" in make()[1]
    result.unlink()
    assert "01_a: done" in make()[1] and result.read_text() == "1"
    assert "01_a: done" in make("--profile", "quick")[1] and result.read_text() == "2"
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert manifest["notebooks"]["01_a"]["parameters"]["value"] == 2


def test_a_failure_leaves_earlier_results_whole(make, tmp_path):
    make(a="assert value == 1, 'too large'")
    status, said = make("value=7", b="")
    assert status == 1 and "01_a failed: AssertionError: too large" in said
    assert [(tmp_path / "out" / name).read_text() for name in ("a.txt", "b.txt")] == ["1", "7"]


def test_missing_data_is_reported_last_and_stops_nothing_else(make, tmp_path):
    lack = "class MissingData(Exception): ...\nraise MissingData('save it as x.npy')"
    status, said = make(a=lack, b="")
    assert status == 0 and said.splitlines()[-1] == "01_a lacks data: save it as x.npy"
    assert [file.name for file in (tmp_path / "out").glob("*.txt")] == ["b.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--only", "zz"], "they are 01_a"), (["vlaue=2"], "among ['value']")],
)
def test_a_typing_error_names_the_choices(make, arguments, message):
    status, said = make(*arguments, a="")
    assert status == 2 and message in said
