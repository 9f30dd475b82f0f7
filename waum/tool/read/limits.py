"""How large a user's file may be. Each limit is checked before the memory is taken."""

from waum.errors import WaumError
from waum.features import MAX_DENSE

MAX_BYTES = 2**31  # of a table, once unpacked: some 100 million votes
MAX_TREE_BYTES = 2**29  # of JSON or of a workbook's XML, which grow tenfold in memory
MAX_ROWS = 100_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = MAX_DENSE
MAX_DISTINCT_LABELS = 1_000  # more are taken for free text, unless the user raises it
MAX_FILES = 10_000_000  # in a folder of images
MAX_IMAGE_BYTES = 2**29
MAX_PIXELS = 150_000_000


def check(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise WaumError(f"it is too large: {size:,} {unit}, and the limit is {limit:,}")


def check_shape(rows: int, columns: int) -> None:
    check(rows, MAX_ROWS, "rows")
    check(columns, MAX_COLUMNS, "columns")
    check(rows * columns, MAX_CELLS, "cells")
