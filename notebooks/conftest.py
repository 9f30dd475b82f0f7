"""How nbval runs the notebooks: outputs go to build/, and those of beyond/ are cut short."""

import os
from pathlib import Path

import pytest

from companion.notebook import Notebook

OUTPUT = Path(__file__).parents[1] / "build" / "nbval"

# A false run.check is an error, and a notebook must not depend on the folder that it starts in.
SET_UP = f"""
__import__("os").environ["WAUM_CHECKS"] = "strict"
__import__("os").makedirs({str(OUTPUT / "elsewhere")!r}, exist_ok=True)
__import__("os").chdir({str(OUTPUT / "elsewhere")!r})"""

# Importing torch takes seconds, so a notebook that trains nothing fails if it does.
TRAIN_NOTHING = {
    "00_index",
    "01_introduction",
    "05_conclusion",
    "06_appendix_a_aggregation",
    "11_appendix_f_cifar10h",
    "11_appendix_f_cifar10h_votes",
}
REFUSE_TORCH = """
def _refuse_torch(event, arguments):
    assert event != "import" or arguments[0] != "torch", "this notebook must not import torch"
__import__("sys").addaudithook(_refuse_torch)"""

lacking = set()

if data := os.environ.get("WAUM_DATA"):  # the kernels start in another folder
    os.environ["WAUM_DATA"] = str(Path(data).expanduser().absolute())


def parameters(notebook):
    """The folders to write to, and the `check` entry of the notebook's header."""
    own = OUTPUT / notebook.script.parent.name  # the conclusion reads no shortened run
    paths = {"output": own, "results": own, "cache": OUTPUT / "cache"}
    folders = {name: str(path) for name, path in paths.items() if name in notebook.defaults}
    check = notebook.settings.get("check", {})
    return folders | (notebook.settings["quick"] if check == "quick" else check)


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):  # progress and downloads go to stderr
        collector.skip_compare += ("stderr",)


def pytest_collection_modifyitems(items):
    for item in items:
        if hasattr(item, "cell") and "parameters" in item.cell.metadata.get("tags", []):
            for name, value in parameters(Notebook(item.path.with_suffix(".py"))).items():
                value = os.path.expandvars(value) if isinstance(value, str) else value
                item.cell.source += f"\n{name} = {value!r}"
            item.cell.source += SET_UP + (REFUSE_TORCH if item.path.stem in TRAIN_NOTHING else "")


def pytest_runtest_setup(item):
    if item.parent in lacking:
        pytest.skip("this notebook's data is not here")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Without a network or a filled data folder, a real-data notebook is skipped, not failed."""
    report = yield
    if report.failed and "MissingData" in str(getattr(call.excinfo.value, "inner_traceback", "")):
        lacking.add(item.parent)
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "its data is not here")
    return report
