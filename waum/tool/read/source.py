from pathlib import Path

from waum.tool.read.containers import unpacked


def read_bytes(path: Path) -> bytes:
    return unpacked(path).popitem()[1]
