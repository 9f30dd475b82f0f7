"""The runner behind `make paper`, on notebooks of a few lines."""

import errno
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import pytest

from companion import build
from companion.__main__ import main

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
FILE = bytes(1_000_000)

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
        status = main([*arguments, *write(**notebooks)])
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
    body += '\n\n# %% tags=["hide-cell"]\n1'
    assert make("--publish", a=body)[0] == 0 and result.read_text() == "1"
    published = nbformat.read(tmp_path / "notebooks" / "01_a.ipynb", 4)
    assert [output.text for output in published.cells[1].outputs] == ["hello\n"]
    assert published.cells[-1].metadata.jupyter == {"source_hidden": True, "outputs_hidden": True}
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


def test_a_small_number_reaches_the_notebook_as_a_number(make, tmp_path):
    assert make("value=[1e-05, 1e20, '1e-05']", a="")[0] == 0
    assert (tmp_path / "out" / "a.txt").read_text() == "[1e-05, 1e+20, '1e-05']"


def test_a_false_claim_fails_at_the_papers_settings_and_is_a_remark_at_others(make):
    body = "from companion.run import Run\nRun('a', output).check(value > 5, 'it is large')"
    status, said = make(a=body)
    assert status == 1 and "CheckFailed: this claim does not hold: it is large" in said
    status, said = make("value=3")
    assert status == 0 and "with these settings, this claim does not hold: it is large" in said


def test_a_damaged_manifest_only_means_running_again(make, tmp_path, monkeypatch):
    monkeypatch.setattr(build.Notebook, "execute", lambda *arguments: [])  # no kernel is needed
    make(a="")
    path = tmp_path / "out" / "manifest.json"
    record = json.loads(path.read_text())["notebooks"]["01_a"]
    damaged = [{k: v for k, v in record.items() if k != key} for key in record]
    damaged += [record | {key: None} for key in record] + [None, []]
    for manifest in [{}, [], {"notebooks": 1}, *({"notebooks": {"01_a": r}} for r in damaged)]:
        path.write_text(json.dumps(manifest))
        status, said = make()
        assert status == 0 and "1 of 1 notebooks" in said, manifest


def test_a_second_runner_waits_for_the_first(write, start, tmp_path):
    folders = write(a=waiting_for(tmp_path / "go"), b="")
    first = start("--only", "_a", *folders)
    read_until(first, "01_a: running")
    second = start(*folders)
    read_until(second, "Another run is using")
    (tmp_path / "go").touch()
    assert first.wait() == 0 and "01_a: unchanged" in second.communicate()[0]
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert list(manifest["notebooks"]) == ["01_a", "01_b"]
    assert sorted(file.name for file in (tmp_path / "out").glob("*.txt")) == ["a.txt", "b.txt"]


@posix_only
@pytest.mark.parametrize("how", ["Ctrl-C", "closed pipe"])
def test_stopping_leaves_no_traceback_and_no_kernel(how, write, start, tmp_path):
    body = "import os, sys, time\nwhile True:\n"
    body += "    print('pid', os.getpid(), file=sys.stderr, flush=True)\n    time.sleep(0.1)"
    # A job in the background of a shell would inherit "ignore" for this signal.
    runner = start(*write(a=body), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    kernel_id = int(next(line for line in runner.stdout if "pid" in line).split()[-1])
    if how == "Ctrl-C":
        runner.send_signal(signal.SIGINT)
        expected = 130, "Interrupted. The same command goes on from here."
    else:
        runner.stdout.close()
        expected = 141, ""
    assert (runner.wait(), runner.stderr.read().strip()) == expected
    assert not (tmp_path / "out" / "a.txt").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(kernel_id, 0)


@posix_only
def test_it_runs_with_stdout_closed(write, start, tmp_path):
    runner = start(*write(a="print('hello')"), stdout=None, preexec_fn=lambda: os.close(1))
    assert (runner.wait(), runner.stderr.read()) == (0, "")
    assert (tmp_path / "out" / "a.txt").read_text() == "1"


@pytest.fixture
def slow_host(tmp_path):
    """The address of a file of a megabyte, which only arrives once out/sum has been written."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(FILE)))
            self.end_headers()
            while not (tmp_path / "out" / "sum").exists():
                time.sleep(0.05)
            self.wfile.write(FILE)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/x"
        server.shutdown()


def test_a_download_is_shown_and_holds_up_no_other_notebook(make, slow_host, tmp_path, monkeypatch):
    monkeypatch.setenv("WAUM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(build, "MAX_JOBS", 1)
    monkeypatch.setattr(build, "PATIENCE", 0)
    summary = HEAD.replace("quick:\n#       value: 2", "alone: true").replace(
        "value =", "results ="
    )
    (tmp_path / "notebooks" / "02_sum.py").write_text(
        summary + "Path(output, 'sum').write_text(''.join(f.stem for f in "
        "sorted(Path(results).glob('*.txt'))))"
    )
    slow = "from waum.datasets.downloads import fetch\nfrom waum.files import write_text\n"
    slow += f"fetch('x', {slow_host!r}, {hashlib.sha256(FILE).hexdigest()!r})\n"
    slow += "write_text(Path(output, 'parts/a.json'), "
    slow += """'{"lacking": [], "numbers": [], "claims": []}')"""
    status, said = make(a=slow, b="")
    order = ["01_a: Downloading x: 1.0 MB", "01_b: done", "02_sum: done", "01_a: done"]
    assert status == 0 and sorted(order, key=said.index) == order
    assert (tmp_path / "out" / "sum").read_text() == "ab"  # it ran again at the end


@posix_only
@pytest.mark.parametrize(("room", "folder"), [(10, "scratch"), (1000, "out")])
def test_a_write_that_fails_names_its_own_folder(room, folder, write, start, tmp_path):
    """A limit on the size of files stands in for a full disk: its error names no file either."""
    import resource

    (tmp_path / "scratch").mkdir()
    runner = start(
        *write(a="print('x' * 5000)"),
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    (line,) = runner.communicate()[1].splitlines()
    assert runner.returncode == 2 and str(tmp_path / folder) in line
    assert os.strerror(errno.EFBIG) in line
