import re
import warnings
from pathlib import Path

import pytest

import waum
from waum.tool.cli.options import parse


@pytest.fixture
def samples():
    """One small crowd, as each tool exports it."""
    return Path(__file__).parent / "samples"


SUFFIXES = {
    rb"(?s)PK.*xl/": ".xlsx",
    rb"PK": ".zip",
    rb"PAR1": ".parquet",
    rb"\x1f\x8b": ".csv.gz",
    rb"\x93NUMPY": ".npy",
    rb"[\[{]": ".json",
    rb"": ".csv",
}


@pytest.fixture
def file(tmp_path):
    """Writes some content, by default under the suffix that its kind has."""

    def write(content, name=None):
        data = content.encode() if isinstance(content, str) else content
        suffix = next(suffix for start, suffix in SUFFIXES.items() if re.match(start, data))
        (path := tmp_path / (name or f"votes{suffix}")).write_bytes(data)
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


@pytest.fixture
def keywords():
    """The keywords of `read_votes` for some flags, as the command parses them."""
    return lambda flags: parse(["aggregate", *flags.split()]).reading


@pytest.fixture
def asked(read):
    """The message of the error, which must be short, and must suggest none of the columns."""

    def message(source, **keywords):
        with pytest.raises(waum.WaumError) as error:
            read(source, **keywords)
        said = str(error.value)
        assert len(said.splitlines()) <= 20 and len(said) < 5000
        assert not re.search(r"--(task|worker|label|question) (?!COLUMN|NAME|can )", said)
        return said

    return message
