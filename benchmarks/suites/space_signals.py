"""Space signals

**Generated data.** Each recipe beside the write-up's own script, on the CPU. On both sides a fold is scored with a
blend weight fitted on the other folds.
"""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.rows import Row
from benchmarks.space_signal_runs import recipes_beside_script


def rows(bench: Bench) -> Iterator[Row]:
    return recipes_beside_script(bench, "cpu")
