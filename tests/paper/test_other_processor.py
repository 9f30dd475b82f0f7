"""A table has the committed digits under another instruction set too."""

import io
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd

from waum.evaluation.tables import with_spreads

SECTION_4 = Path(__file__).parents[2] / "notebooks" / "04_experiments.ipynb"
WITHOUT_AVX = {"ATEN_CPU_CAPABILITY": "default", "MKL_ENABLE_INSTRUCTIONS": "SSE4_2"}
TABLE_3 = """
import torch, waum
from waum.evaluation import experiment, paper_recipe

assert torch.backends.cpu.get_cpu_capability() in ("DEFAULT", "NO AVX")
_, comparison = experiment(waum.simulate.three_circles(), range(10), paper_recipe())
print(comparison.table().to_csv())
"""


def test_table_3_without_avx():
    printed = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", TABLE_3], env=os.environ | WITHOUT_AVX
    )
    table = pd.read_csv(io.StringIO(printed.decode()), index_col="method")
    outputs = [o for cell in nbformat.read(SECTION_4, 4).cells for o in cell.get("outputs", [])]
    items = [output.get("metadata", {}).get("waum", {}) for output in outputs]
    (committed,) = (item for item in items if item.get("id") == "table-3")
    committed = pd.DataFrame(committed["rows"], columns=committed["columns"]).set_index("method")
    assert with_spreads(table).to_dict() == committed.drop(columns="printed").to_dict()
