"""`python -m waum` is the `waum` command."""

import sys

from waum.cli import main

sys.exit(main())
