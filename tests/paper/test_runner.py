"""The runner behind `make paper`, on notebooks of a few lines."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import nbformat
import psutil
import pytest

from companion import build
from companion.__main__ import main
from waum.files import write_text

HEAD = """\
# ---
# jupyter:
#   waum:
#     quick:
#       value: 2
# ---

# %% tags=["parameters"]
value = 1
output = None

# %%
from pathlib import Path
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def waiting_for(file):
    """The code of a notebook that goes on only when `file` exists."""
    return f"import time\nwhile not Path({str(file)!r}).exists():\n    time.sleep(0.05)\n"


@pytest.fixture
def write(tmp_path):
    """Write notebooks that each leave their `value` in a file; return the runner's folders."""
    (tmp_path / "notebooks").mkdir()

    def write(**notebooks):
        for name, body in notebooks.items():
            save = f'Path(output, "{name}.txt").write_text(repr(value))\n'
            (tmp_path / "notebooks" / f"01_{name}.py").write_text(HEAD + save + body)
        return ["--notebooks", str(tmp_path / "notebooks"), "--results", str(tmp_path / "out")]

    return write


@pytest.fixture
def make(write, capsys):
    def make(*arguments, **notebooks):
        try:
            status = main([*arguments, *write(**notebooks)])
        except SystemExit as refusal:
            status = refusal.code
        return status, "".join(capsys.readouterr())

    return make


@pytest.fixture
def start():
    """Start the runner as a process of its own."""
    processes = []

    def start(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", "companion", *arguments]
        processes.append(subprocess.Popen(command, **pipes | options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


def read_until(process, words):
    assert any(words in line for line in iter(process.stdout.readline, ""))


def test_only_what_changed_runs_again(make, tmp_path):
    result = tmp_path / "out" / "a.txt"
    body = "import sys\nprint('hello', flush=True)\nprint('Downloaded x', file=sys.stderr)"
    body += "\nsys.modules['ipywidgets'] = None\nimport tqdm.auto"
    body += '\n\n# %% tags=["hide-cell"]\n1'
    status, said = make("--publish", a=body)
    assert status == 0 and "Downloaded x" in said and result.read_text() == "1"
    assert "IProgress" not in said
    published = nbformat.read(tmp_path / "notebooks" / "01_a.ipynb", 4)
    assert [output.text for output in published.cells[1].outputs] == ["hello\n"]
    assert published.cells[-1].metadata.jupyter == {"source_hidden": True, "outputs_hidden": True}
    assert "01_a: unchanged" in make()[1]
    result.unlink()
    assert "01_a: done" in make()[1] and result.read_text() == "1"
    assert "01_a: done" in make("--profile", "quick")[1] and result.read_text() == "2"
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert manifest["notebooks"]["01_a"]["parameters"]["value"] == 2
    for file in ("01_a.ipynb", "01_a.html"):
        text = (tmp_path / "out" / "notebooks" / file).read_text("utf-8")
        assert "The settings of this run" in text and str(tmp_path) not in text


def test_publishing_refreshes_the_manuals_pictures(make, tmp_path):
    for name in ("line.png", "other.png"):
        write_text(tmp_path / "docs" / name, "stale")
    body = "from companion.run import Run\nfrom matplotlib.figure import Figure\n"
    body += "for name in ('line', 'new'):\n    Run('01_a', output).figure(name, Figure(), 'It.')\n"
    assert make("--publish", a=body)[0] == 0
    pictures = {file.name: file.read_bytes() for file in (tmp_path / "docs").iterdir()}
    line = (tmp_path / "out" / "figures" / "line.png").read_bytes()
    assert pictures == {"line.png": line, "other.png": b"stale"}


def test_a_failure_leaves_earlier_results_whole(make, tmp_path):
    make(a="assert value == 1, 'too large'")
    status, said = make("value=7", b="")
    assert status == 1 and "01_a: It stopped. AssertionError: too large" in said
    assert [(tmp_path / "out" / name).read_text() for name in ("a.txt", "b.txt")] == ["1", "7"]
    page = tmp_path / "out" / "notebooks" / "01_a.html"
    assert make("--only", "_b", "value=7")[0] == 0 and "too large" in page.read_text("utf-8")
    assert "shows an earlier one" in page.read_text("utf-8")
    assert "01_a: unchanged" in make("--only", "_a")[1]
    assert "shows an earlier one" not in page.read_text("utf-8")


def test_missing_data_is_reported_and_stops_nothing_else(make, tmp_path):
    lack = "class MissingData(Exception): ...\nraise MissingData('save it as x.npy')"
    status, said = make(a=lack, b="")
    assert status == 0 and "01_a: It stopped. MissingData: save it as x.npy" in said
    assert [file.name for file in (tmp_path / "out").glob("*.txt")] == ["b.txt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--only", "zz"], "none of 01_a"), (["vlaue=2"], "among ['value']")],
)
def test_a_typing_error_names_the_choices(make, arguments, message):
    status, said = make(*arguments, a="")
    assert status == 2 and message in said


def test_a_small_number_reaches_the_notebook_as_a_number(make, tmp_path):
    assert make("value=[1e-05, 1e20, '1e-05']", a="")[0] == 0
    assert (tmp_path / "out" / "a.txt").read_text() == "[1e-05, 1e+20, '1e-05']"


def test_a_false_claim_fails_at_the_papers_settings_and_is_a_remark_at_others(make):
    body = "from companion.run import Run\nRun('01_a', output).check(value > 5, 'it is large')"
    status, said = make(a=body)
    assert status == 1 and "CheckFailed: this claim does not hold: it is large" in said
    status, said = make("value=3")
    assert status == 0 and "With these settings, this claim does not hold: it is large" in said


@pytest.fixture
def ran(monkeypatch, tmp_path):
    """The names of the notebooks that ran. Each only writes the file that its `value` names."""
    names = []

    def execute(notebook, values, target, env):
        names.append(notebook.name)
        write_text(target, nbformat.writes(notebook.source))
        value = str(values.get("value"))[:1]
        write_text(target.parents[1] / "parts" / f"{notebook.name}_{value}.txt", value)

    monkeypatch.setattr(build.Notebook, "execute", execute)
    monkeypatch.setenv("WAUM_DATA", str(tmp_path / "data"))
    return names


@pytest.mark.parametrize("file", ["data/votes/a.csv", "notebooks/helper.py", "notebooks/a/b.csv"])
def test_it_reruns_after_a_change_of_data_or_of_a_sibling(file, make, ran, tmp_path):
    make(a="")
    for count, text in enumerate(["added", "changed"], 2):
        write_text(tmp_path / file, text)
        make(), make()
        assert len(ran) == count


def test_it_reruns_after_a_change_of_its_script_or_of_a_file_that_a_parameter_names(
    make, ran, tmp_path
):
    setting = f"value={[str(tmp_path / 'votes.csv')]}"
    make(setting, a=""), make(setting, a="print(1)")
    write_text(tmp_path / "votes.csv", "")
    make(setting), make(setting)
    assert len(ran) == 3


def test_it_reruns_after_a_change_of_any_library(make, ran, monkeypatch):
    for version in ("2.8", "2.9", "2.9"):
        found = [SimpleNamespace(metadata={"Name": "cleanlab", "Version": version})]
        monkeypatch.setattr(build.metadata, "distributions", found.copy)
        make(a="")
    assert len(ran) == 2


def test_a_runs_own_download_is_no_change(make, ran, tmp_path):
    def download(*arguments):
        write_text(tmp_path / "data" / "votes.csv", "")
        return execute(*arguments)

    execute, build.Notebook.execute = build.Notebook.execute, download
    make(a=""), make()
    assert ran == ["01_a"]


def test_the_outputs_of_a_replaced_run_go(make, ran, tmp_path):
    make("value=3", a=""), make("value=4")
    assert [file.name for file in (tmp_path / "out" / "parts").iterdir()] == ["01_a_4.txt"]


def test_the_conclusion_goes_last_and_only_finds_what_is_beyond(make, ran, tmp_path):
    write_text(tmp_path / "notebooks" / "00_sum.py", HEAD.replace("value =", "results ="))
    write_text(tmp_path / "notebooks" / "beyond" / "15_more.py", HEAD)
    make(a=""), make("value=3"), make("--only", "15"), make("--group", "beyond", "value=4")
    assert ran == ["01_a", "00_sum", "01_a", "00_sum", "15_more", "15_more"]


def test_a_damaged_manifest_only_means_running_again(make, ran, tmp_path):
    make(a="")
    path = tmp_path / "out" / "manifest.json"
    record = json.loads(path.read_text())["notebooks"]["01_a"]
    damaged = [{k: v for k, v in record.items() if k != key} for key in record]
    damaged += [record | {key: None} for key in record] + [None, []]
    for manifest in [{}, [], {"notebooks": 1}, *({"notebooks": {"01_a": r}} for r in damaged)]:
        path.write_text(json.dumps(manifest))
        status, said = make()
        assert status == 0 and said.endswith("index.html\n"), manifest


def test_a_second_runner_waits_for_the_first(write, start, tmp_path):
    folders = write(a=waiting_for(tmp_path / "go"), b="")
    first = start("--only", "_a", *folders)
    read_until(first, "01_a: running")
    second = start(*folders)
    assert "Waiting for another run" in second.stderr.readline()
    (tmp_path / "go").touch()
    assert first.wait() == 0 and "01_a: unchanged" in second.communicate()[0]
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert list(manifest["notebooks"]) == ["01_a", "01_b"]
    assert sorted(file.name for file in (tmp_path / "out").glob("*.txt")) == ["a.txt", "b.txt"]


@posix_only
def test_stopping_leaves_no_traceback_and_no_kernel(write, start, tmp_path):
    body = "import os, sys, time\nwhile True:\n"
    body += "    print('pid', os.getpid(), file=sys.stderr, flush=True)\n    time.sleep(0.1)"
    # A job in the background of a shell would inherit "ignore" for this signal.
    runner = start(*write(a=body), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    kernel = psutil.Process(int(runner.stderr.readline().split()[-1]))
    runner.send_signal(signal.SIGINT)
    assert runner.wait() == 130
    said = [line for line in runner.stderr if not line.startswith("pid")]
    assert said == ["Interrupted. The same command goes on from here.\n"]
    assert not (tmp_path / "out" / "a.txt").exists()
    assert "It was interrupted." in (tmp_path / "out" / "index.html").read_text("utf-8")
    with suppress(psutil.NoSuchProcess):
        time.sleep(1)
        assert kernel.status() == psutil.STATUS_ZOMBIE


@posix_only
def test_it_runs_with_stdout_closed(write, start, tmp_path):
    runner = start(*write(a="print('hello')"), stdout=None, preexec_fn=lambda: os.close(1))
    assert (runner.wait(), runner.stderr.read()) == (0, "")
    assert (tmp_path / "out" / "a.txt").read_text() == "1"
