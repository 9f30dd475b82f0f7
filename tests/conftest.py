import os
from pathlib import Path

import pytest
from hypothesis import settings

import waum

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that some oracles need. It is not part of the project."""
    folder = Path(os.environ.get("WAUM_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "reference").is_dir():
        pytest.skip("needs the reference data")
    return folder.absolute()


@pytest.fixture
def real_data(shared, monkeypatch):
    """`waum.datasets` reads that folder, and not the user's cache."""
    monkeypatch.setenv("WAUM_DATA", str(shared))


@pytest.fixture(scope="session")
def two_circles():
    return waum.simulate.two_circles()


@pytest.fixture(scope="session")
def three_circles():
    return waum.simulate.three_circles()
