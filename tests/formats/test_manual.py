"""The samples in docs/formats.md, read with the flags that stand beside them."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
LAYOUTS = PAGE.partition("## What does my file look like?")[2].partition("\n## ")[0]
SECTIONS = dict(section.split("\n", 1) for section in LAYOUTS.split("\n### ")[1:])


def test_the_page_has_its_layouts():
    assert len(SECTIONS) > 10


@pytest.mark.parametrize("layout", SECTIONS)
def test_each_sample_holds_a_cat_and_a_dog(read, file, keywords, tmp_path, layout):
    flags = " ".join(re.findall(r"(?m)^Add `(.*?)`", SECTIONS[layout]))
    samples = re.findall(r"(?s)```text\n(.*?)```", SECTIONS[layout])
    assert samples
    for sample in samples:
        files = [file(line, name) for name, line in re.findall(r"(?m)^(\w+\.jsonl): +(.*)", sample)]
        triples, _ = read(tmp_path if files else sample, **keywords(flags))
        tasks, workers, labels = zip(*triples, strict=True)
        assert (len(set(tasks)), len(set(workers)), labels) == (1, 2, ("cat", "dog"))
