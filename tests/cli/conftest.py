import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import waum
from waum.tool.cli import main


@pytest.fixture
def waum_command(capsys, tmp_path, monkeypatch):
    """Run a command line in a scratch folder; returns its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAUM_CACHE", str(tmp_path / "cache"))

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def crowd(tmp_path):
    """300 points in three clouds, as votes.csv and as features.csv, whose rows are reversed.

    Ten workers name the nearest centre, as they see it through noise. w11 and w12 answer at random.
    """
    rng = np.random.default_rng(0)
    centres, names = np.array([[-1.0, 0], [1, 0], [0, 1.5]]), np.array(["cat", "dog", "fox"])

    def nearest(points):
        return np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)

    x = centres[rng.choice(3, 300, p=[0.45, 0.4, 0.15])] + 0.5 * rng.standard_normal((300, 2))
    task = np.repeat(np.arange(300), 4)
    worker = rng.random((300, 12)).argsort(axis=1)[:, :4].ravel()
    seen = x[task] + np.linspace(0.2, 0.6, 12)[worker, None] * rng.standard_normal((len(task), 2))
    label = np.where(worker < 10, nearest(seen), rng.integers(3, size=len(task)))
    workers = np.array([f"w{j:02}" for j in range(1, 13)])
    votes = waum.Votes(task, worker, label, np.arange(300), workers, names)
    votes.to_frame().to_csv(tmp_path / "votes.csv", index=False)
    pd.DataFrame(x, columns=["a", "b"]).rename_axis("task")[::-1].to_csv(tmp_path / "features.csv")
    return SimpleNamespace(votes=votes, x=x, truth=pd.Series(names[nearest(x)]))


@pytest.fixture
def fill_in(crowd):
    """Fill in the first rows of a list, and save it as a French spreadsheet would."""

    def fill(path, n=None):
        table = pd.read_csv(
            path, sep=None, engine="python", dtype={"true_label": object}, encoding="utf-8-sig"
        )
        given = crowd.truth[table["task"][:n]]
        table.loc[: len(given) - 1, "true_label"] = given.to_numpy()
        table.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
        return given.to_dict()

    return fill


@pytest.fixture
def run_notebook(monkeypatch):
    """Run a report.ipynb in its folder, after some edits of its parameters; returns its names."""

    def run(path, **edits):
        notebook, names = nbformat.read(path, 4), {}
        nbformat.validate(notebook)
        with monkeypatch.context() as patch:
            patch.chdir(Path(path).parent)
            for cell in notebook.cells[1:]:
                assert set(re.findall(r"waum\.(\w+)", cell.source)) <= set(waum.__all__)
                assert "from waum" not in cell.source and not cell.outputs
                exec(cell.source, names)
                names |= edits if "parameters" in cell.metadata.tags else {}
        return SimpleNamespace(**names)

    return run


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def read_page():
    return Page


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A phone's browser. The page may load nothing from outside, and no script may fail."""
    faults = []
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        context.set_default_timeout(120_000)
        context.route(lambda url: url.startswith("http"), lambda route: route.abort())
        context.on("request", lambda request: faults.append(request.url))
        context.on("weberror", lambda error: faults.append(error.error.message))
        context.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        yield context.new_page()
    assert [fault for fault in faults if not re.match("data:|file:.*/report.html", fault)] == []


@pytest.fixture
def save():
    """Press a section's Save, and return the answers in the file, which goes to `path`."""

    def press(page, section, path="saved.csv"):
        with page.expect_download() as download:
            page.locator(section).get_by_role("button", name="Save").click()
        download.value.save_as(path)
        table = pd.read_csv(path, dtype=str).dropna()
        return dict(zip(table["task"], table["true_label"], strict=True))

    return press


@pytest.fixture
def pictures(tmp_path):
    """Twelve red or blue pictures, their votes, and a tiny untrained backbone in a folder."""
    timm = pytest.importorskip("timm")
    model = timm.create_model("test_resnet")
    timm.models._hub.save_for_hf(model, tmp_path / "net", safe_serialization=True)
    (tmp_path / "pictures").mkdir()
    rows = []
    for n in range(12):
        colour = (200 + n, 0, 0) if n % 2 else (0, 0, 200 + n)
        Image.new("RGB", (40, 30), colour).save(tmp_path / "pictures" / f"p{n}.png")
        rows += [(f"p{n}", worker, "red" if n % 2 else "blue") for worker in "uv"]
    pd.DataFrame(rows, columns=["task", "worker", "label"]).to_csv(tmp_path / "v.csv", index=False)
    return "identify v.csv --images pictures --backbone net --epochs 2"
