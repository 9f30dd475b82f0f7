"""The examples of docs/compare.md run as they stand, at a smaller size."""

import re
from pathlib import Path


def test_the_how_to_runs():
    page = (Path(__file__).parents[2] / "docs" / "compare.md").read_text("utf-8")
    program = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    names = {}
    exec(program.replace("repetitions=10", "repetitions=2, epochs=15"), names)
    assert list(names["table"].to_frame().index[:3]) == ["squared shares", "agreement", "MV"]
    assert len(names["x_kept"]) == len(names["soft_labels"])
