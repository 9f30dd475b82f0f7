"""Run the notebook "Your own crowd" with papermill, and turn it into one self-contained page."""

import copy
import html
import logging
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbconvert import HTMLExporter

from waum.errors import WaumError

HERE = Path(__file__).parent
# A wheel holds a copy of the notebook; a checkout has the original.
SCRIPTS = [HERE / "your_own_crowd.py", HERE.parents[1] / "notebooks" / "14_your_own_crowd.py"]
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
NOTEBOOK_ONLY = "notebook-only"  # the tag of the cells that the page leaves out

# The policy is a second fence: the page runs no script and fetches nothing, whatever it holds.
PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white; margin: 0 }}
main {{ max-width: 54rem; margin: auto; padding: 1rem 1.2rem 4rem; overflow-wrap: break-word }}
h2 {{ margin-top: 2.2rem; padding-top: .8rem; border-top: 1px solid #ddd }}
img {{ max-width: 100%; height: auto }}
table {{ border-collapse: collapse; font-size: 14px; margin: .6rem 0 }}
caption {{ text-align: left; font-weight: 600; white-space: nowrap }}
th, td {{ padding: 3px 10px; text-align: right; border-bottom: 1px solid #e6e6e6 }}
thead th {{ vertical-align: bottom; padding: 3px 6px }}
code {{ background: #f2f2f2; padding: 0 .2em }}
.anchor-link {{ display: none }}
</style></head><body><main>{body}</main></body></html>
"""


class OwnKernel(AsyncKernelManager):
    """A kernel in this very interpreter, whatever kernels the user has installed."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])

    async def start_kernel(self, **settings: Any) -> None:  # type: ignore[override]
        # The kernel starts in another folder, and without the user's IPython start-up files.
        folder = Path.cwd()
        own = {"IPYTHONDIR": str(folder / ".ipython"), "MPLBACKEND": "inline"}
        settings |= {"env": os.environ | own, "stderr": subprocess.DEVNULL}
        await super().start_kernel(**settings)


def write_report(folder: Path, parameters: dict[str, Any], title: str) -> None:
    """Write report.ipynb and report.html into `folder`, which is where the notebook runs."""
    notebook = jupytext.read(next(script for script in SCRIPTS if script.is_file()))
    notebook.metadata = {"kernelspec": KERNEL}
    path = folder / "report.ipynb"
    nbformat.write(notebook, path)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        notebook = papermill.execute_notebook(
            path,
            path,
            parameters,
            cwd=folder,
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=600,
            kernel_manager_class=OwnKernel,
        )
    except papermill.PapermillExecutionError as error:
        raise _failed(f"{error.ename}: {error.evalue}") from None
    except RuntimeError as error:  # the kernel did not start, or died
        raise _failed(str(error)) from None
    (folder / "report.html").write_text(as_page(notebook, title), "utf-8", errors="replace")


def _failed(cause: str) -> WaumError:
    return WaumError(f"the report could not be made ({cause}); --no-report writes the tables alone")


def as_page(notebook: Any, title: str) -> str:
    """The notebook's prose and results, without its code."""
    notebook = copy.deepcopy(notebook)
    notebook.cells = [c for c in notebook.cells if NOTEBOOK_ONLY not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_input_prompt=True)
    exporter.exclude_output_prompt = True
    logging.getLogger("traitlets").setLevel(logging.ERROR)
    body, _ = exporter.from_notebook_node(notebook)
    return PAGE.format(title=html.escape(title), body=re.sub(r"\n\s*\n", "\n", body))
