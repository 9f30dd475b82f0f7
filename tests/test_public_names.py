"""The package's front: its names resolve, are documented, and load torch only to train."""

import re
import subprocess
import sys
from pathlib import Path

import waum


def test_every_public_name_resolves_and_is_in_the_reference():
    reference = (Path(__file__).parents[1] / "docs" / "reference.rst").read_text()
    documented = set(re.findall(r":: waum\.(\w+)", reference))
    assert documented - {"labelling"} == set(waum.__all__)  # it holds two records
    assert all(getattr(waum, name) is not None for name in waum.__all__)


def test_train_is_an_attribute_and_its_records_need_no_torch():
    program = "import sys, waum; waum.train.Recipe(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
