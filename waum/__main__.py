"""`python -m waum` is the `waum` command."""

import sys

from waum.tool.cli import main

sys.exit(main())
