import re
import shlex
import warnings
from argparse import ArgumentParser
from pathlib import Path

import pytest

import waum
from waum.tool.read.flags import add_reading_flags, reading_options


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
def asked(read):
    """The error's message, and the keywords for each reading that it offers. They are taken from
    its flags, as the command parses them, and must read the same as its Python."""

    def outcome(source, keywords):
        try:
            return read(source, **keywords)[0]
        except waum.WaumError:
            return None

    def readings(source, **keywords):
        with pytest.raises(waum.WaumError) as error:
            read(source, **keywords)
        add_reading_flags(parser := ArgumentParser())
        offered = []
        pattern = r"(?:add|one with|\) or) (--.*?) \(in Python, (.*?)\)(?=\. [A-Z]| or --|$)"
        for typed, python in re.findall(pattern, str(error.value)):
            offered.append(keywords | reading_options(parser.parse_args(shlex.split(typed))))
            if len(offered) == 1:
                in_python = keywords | eval(f"dict({python})")
                assert outcome(source, offered[0]) == outcome(source, in_python)
        return str(error.value), offered

    return readings
