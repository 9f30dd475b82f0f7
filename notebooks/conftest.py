"""How nbval runs the notebooks: outputs go to build/, and long experiments are cut short."""

import os
from pathlib import Path

import pytest

OUTPUT = Path(__file__).parents[1] / "build" / "nbval"
STRICT = "\n__import__('os').environ['WAUM_CHECKS'] = 'strict'"  # a failed run.check is an error
lacking = set()

if data := os.environ.get("WAUM_DATA"):  # the kernels start in another folder
    os.environ["WAUM_DATA"] = str(Path(data).expanduser().absolute())


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):  # a first run announces its downloads on stderr
        collector.skip_compare += ("stderr",)


def pytest_collection_modifyitems(items):
    for item in items:
        if hasattr(item, "cell") and "parameters" in item.cell.metadata.get("tags", []):
            settings = item.parent.nb.metadata.get("waum", {})
            folders = {"output": OUTPUT, "results": OUTPUT, "cache": OUTPUT / "cache"}
            values = {
                k: str(v) for k, v in folders.items() if f"\n{k} = " in f"\n{item.cell.source}"
            }
            for name, value in (values | settings.get("check", {})).items():
                value = os.path.expandvars(value) if isinstance(value, str) else value
                item.cell.source += f"\n{name} = {value!r}"
            item.cell.source += STRICT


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
