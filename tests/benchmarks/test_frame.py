import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks import page
from benchmarks.measure import mean_and_interval, run_process, traced
from benchmarks.rows import compared
from benchmarks.suite import Suite


@pytest.fixture
def suite(tmp_path, monkeypatch):
    def rows(bench):
        yield compared("Sorting", 0.05, "Bubbles", 2.0)
        yield {"Folder": bench.dataset("leaf").name}

    (tmp_path / "suites").mkdir()
    (tmp_path / "suites/toy.py").write_text('"""Toy\n\nIts method.\n"""')
    monkeypatch.setitem(sys.modules, "benchmarks.suites.toy", SimpleNamespace(rows=rows))
    return Suite(tmp_path / "suites/toy.py", tmp_path / "toy.json")


def test_a_section_has_the_method_and_a_table_for_each_set_of_columns(suite, tmp_path):
    (tmp_path / "leaf").mkdir()
    suite.measure(tmp_path, None)
    assert page.section(suite).startswith(
        "## Toy\n\nIts method.\n\n"
        "| What | Time | Peer | Speed-up |\n| --- | --- | --- | --- |\n| Sorting | 50 ms | Bubbles: 2.0 s | 40x |\n\n"
        "| Folder |\n| --- |\n| leaf |\n\nFrom `python -m benchmarks toy`, on "
    )


def test_a_skipped_suite_keeps_its_figures_and_their_hardware(suite):
    suite.results_file.write_text(json.dumps({"hardware": "an abacus", "rows": [{"Time": "9 s"}]}))
    suite.measure(None, None)
    text = page.section(suite)
    assert "| 9 s |" in text and "Sorting" not in text
    assert "on an abacus. The last run skipped it, as `--data` gave no `leaf`" in text


def test_the_page_is_that_of_the_stored_results():
    assert page.PAGE.read_text(encoding="utf-8") == page.page(), "Run python -m benchmarks --page"


def test_peak_memory_is_the_measured_code_s_own(tmp_path):
    ballast = np.ones(25_000_000)
    assert traced(lambda: np.ones(1_000_000)) == pytest.approx(8e6, rel=0.01)
    process = run_process([sys.executable, "-c", "print(len(b'x' * 80_000_000))"], tmp_path)
    assert 80e6 < process.peak_bytes < 120e6 < ballast.nbytes
    assert process.output == "80000000\n"


def test_an_interval_resamples_whole_groups():
    values = pd.Series(np.repeat(np.arange(100) % 2, 50))
    mean, low, high = mean_and_interval(values, np.arange(5000) // 50)
    assert (mean, low, high) == pytest.approx((0.5, 0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.011)


def test_peak_memory_adds_up_processes_that_run_together(tmp_path):
    worker = "import time; held = b'x' * 80_000_000; time.sleep(1.5)"
    workers = f"[subprocess.Popen([sys.executable, '-c', {worker!r}]) for _ in range(2)]"
    process = run_process([sys.executable, "-c", f"import subprocess, sys; [w.wait() for w in {workers}]"], tmp_path)
    assert 160e6 < process.peak_bytes < 220e6
