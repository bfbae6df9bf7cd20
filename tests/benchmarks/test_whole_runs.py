"""The GPU suite's own runs, rehearsed on the CPU."""

import pytest

from benchmarks.bench import Bench
from benchmarks.whole_runs import KINDS, table_run
from framework.cli.main import main


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_network_learns_each_kind_of_target(kind, tmp_path):
    bench = Bench(tmp_path, None, None)
    assert main([*table_run(bench, kind, rows=2000, folds=2), f"run.dir={tmp_path}/run", "hardware.device=cpu"]) == 0
    assert bench.score("run") > 0.8
