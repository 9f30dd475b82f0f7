"""The report: the notebook "Your own crowd" filled in for one command, and its page.

The notebook's tags say what goes where. A cell tagged with a command's name is in that command's
report only, one tagged `example-only` is in no report, and the page leaves out `notebook-only`.
"""

import copy
import html
import logging
import pickle
import re
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter
from nbformat import NotebookNode

from companion.kernel import execute, read_script
from waum.errors import WaumError

HERE = Path(__file__).parent
# A wheel holds a copy of the notebook; a checkout has the original.
SCRIPTS = [
    HERE / "your_own_crowd.py",
    HERE.parents[2] / "notebooks/beyond/14_your_own_crowd.py",
]
COMMANDS = {"label", "identify"}
LOAD_COMPUTED = "import pickle; globals().update(pickle.loads(Path('computed').read_bytes()))"

# The policy is a second fence: the page runs no script and fetches nothing, whatever it holds.
PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white; margin: 0 }}
main {{ max-width: 62rem; margin: auto; padding: .5rem 1rem 4rem; overflow-wrap: break-word }}
h2 {{ margin-top: 2rem; padding-top: .8rem; border-top: 1px solid #ddd }}
img {{ max-width: 100%; height: auto }}
.output_png {{ overflow-x: auto }}
.output_png img {{ min-width: 560px }}
table {{ border-collapse: collapse; font-size: 14px; margin: .6rem 0 }}
caption {{ text-align: left; font-weight: 600; white-space: nowrap }}
th, td {{ padding: 3px 8px; text-align: right; border-bottom: 1px solid #e6e6e6 }}
thead th {{ vertical-align: bottom }}
code {{ background: #f2f2f2; padding: 0 .2em; display: inline-block; overflow-wrap: anywhere }}
.anchor-link {{ display: none }}
@media (max-width: 36rem) {{
  table {{ font-size: 12px }}
  th, td {{ padding: 3px 4px }}
  .output_png::before {{ content: "Scroll sideways for more →"; display: block; font-size: 12px }}
}}
</style></head><body><main>{body}</main></body></html>
"""


def make_report(
    command: str, parameters: dict[str, Any], computed: dict[str, Any], title: str
) -> tuple[str, str]:
    """The text of report.ipynb and of report.html.

    The command has already done the work of the cells tagged `computed`, by the same functions.
    So, for this one run, those cells load its variables and do not compute them again.
    """
    notebook = fill_in(command, parameters)
    working = [cell for cell in notebook.cells if "computed" in _tags(cell)]
    sources = [cell.source for cell in working]
    for cell in working:
        cell.source = LOAD_COMPUTED if cell is working[0] else "pass"
    try:
        with tempfile.TemporaryDirectory(prefix="waum-") as name:
            scratch = Path(name)
            with (scratch / "computed").open("wb") as stream:
                pickle.dump(computed, stream)
            notebook = execute(notebook, {}, scratch / "report.ipynb", cwd=scratch)
    except OSError as error:
        place = f"the folder for temporary files, {tempfile.gettempdir()}, which TMPDIR sets"
        raise _failed(f"{error.strerror} in {place}") from None
    except WaumError as error:
        raise _failed(str(error)) from None
    working = [cell for cell in notebook.cells if "computed" in _tags(cell)]
    for cell, source in zip(working, sources, strict=True):
        cell.source = source
    return nbformat.writes(notebook), as_page(notebook, title)


def fill_in(command: str, parameters: dict[str, Any]) -> NotebookNode:
    """This command's cells of the notebook, with these values written into its parameters cell.

    Papermill would add a second cell for them, which overrides whatever the user edits in the
    first. Parameters that the command's cells do not use are dropped.
    """
    notebook = read_script(next(script for script in SCRIPTS if script.is_file()))
    unwanted = COMMANDS - {command} | {"example-only"}
    notebook.cells = [cell for cell in notebook.cells if not unwanted & _tags(cell)]
    cell = next(cell for cell in notebook.cells if "parameters" in _tags(cell))
    lines = []
    for line in cell.source.splitlines():
        name, _, rest = line.partition(" = ")
        if name in parameters:
            _, mark, comment = rest.partition("  # ")
            lines.append(f"{name} = {parameters[name]!r}{mark}{comment}")
        elif name == "shown":
            lines.append(line)
    cell.source = "\n".join(lines)
    return notebook


def as_page(notebook: NotebookNode, title: str) -> str:
    """The notebook's prose and results, without its code."""
    notebook = copy.deepcopy(notebook)
    notebook.cells = [cell for cell in notebook.cells if "notebook-only" not in _tags(cell)]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_input_prompt=True)
    exporter.exclude_output_prompt = True
    logging.getLogger("traitlets").setLevel(logging.ERROR)
    body, _ = exporter.from_notebook_node(notebook)
    return PAGE.format(title=html.escape(title), body=re.sub(r"\n\s*\n", "\n", body))


def _tags(cell: NotebookNode) -> set[str]:
    return set(cell.metadata.get("tags", []))


def _failed(cause: str) -> WaumError:
    return WaumError(f"the report could not be made ({cause}); --no-report writes the tables alone")
