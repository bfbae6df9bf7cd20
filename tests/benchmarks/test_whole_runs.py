"""The GPU suite's own runs, rehearsed on the CPU."""

import pytest

from benchmarks.bench import Bench
from benchmarks.whole_runs import KINDS, table_run


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_network_learns_each_kind_of_target(kind, tmp_path):
    bench = Bench(tmp_path, None, None)
    bench.medalkit(*table_run(bench, kind, rows=2000, folds=2), "run.dir=run", "hardware.device=cpu")
    assert bench.score("run") > 0.8
