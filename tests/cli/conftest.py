from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from waum.tool.cli import main
from waum.tool.report.inputs import example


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
    """The example crowd, as votes.csv and features.csv, with the features' rows reversed."""
    inputs = example()
    inputs.votes.to_frame().to_csv(tmp_path / "votes.csv", index=False)
    features = pd.DataFrame(inputs.x, columns=["a", "b"]).rename_axis("task")
    features[::-1].to_csv(tmp_path / "features.csv")
    return inputs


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
