import pandas as pd
import pytest

from waum.cli import main
from waum.report.inputs import example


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
