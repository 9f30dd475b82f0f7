import warnings
from pathlib import Path

import pytest

import waum


@pytest.fixture
def samples():
    """One small crowd, as each tool exports it."""
    return Path(__file__).parent / "samples"


@pytest.fixture
def file(tmp_path):
    def write(content, name="votes.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(file):
    """The votes in a path or in some content, as sorted triples, and the Votes themselves."""

    def triples(source, **keywords):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", waum.WaumWarning)
            votes = waum.read_votes(
                source if isinstance(source, Path) else file(source), **keywords
            )
        return [tuple(row) for row in votes.to_frame().astype(object).to_numpy().tolist()], votes

    return triples
