"""How large an input may be; docs/files.md lists the same limits."""

import psutil

from framework.errors import MedalkitError

MOST_COLUMNS = 200_000
MOST_LINE_BYTES = 16 * 2**20
MOST_UNPACKED_BYTES = 32 * 2**30
MOST_CLASSES = 10_000
MOST_STEPS = 1_000_000
MEMORY_SHARE = 1 / 3  # whatever is held whole is also copied, by a fold and by its model


def check_memory(size: float, what: str, fix: str) -> None:
    """Refuse to hold `size` bytes of `what`, if this machine could not work with them."""
    if size > MEMORY_SHARE * (total := psutil.virtual_memory().total):
        raise MedalkitError(
            f"{what} would take {size / 2**30:,.1f} GiB, over a third of this machine's {total / 2**30:,.1f} GiB. {fix}"
        )


def check_cells(rows: int, columns: int, what: str) -> None:
    what = f"{what}: about {rows:,} rows x {columns:,} columns"
    check_memory(8 * rows * columns, what, "Use fewer rows or columns, or a larger machine.")
