"""Indoor

`indoor/best` from raw files to submission, with five folds and the refit. Intervals resample paths. The competition's
winner scored 1.50 m on Kaggle's data, which this is not. The default weights of `best`, and the constants of its radio
model, were chosen on these training paths, so its out-of-fold scores are somewhat flattered; the test paths played no
part. The two readers must agree on every record of every eighth file.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.indoor_runs import errors
from benchmarks.measure import timed
from benchmarks.rows import Row, compared, measured
from competitions.indoor.traces import RECORD_TYPES, read_traces

FILES_AT_ONCE = 32


def rows(bench: Bench) -> Iterator[Row]:
    data = bench.dataset("indoor")
    files = sorted(data.glob("t*/**/*.txt"))
    batches = [files[first : first + FILES_AT_ONCE] for first in range(0, len(files), FILES_AT_ONCE)]
    megabytes = sum(len(file.read_bytes()) for file in files) / 1e6  # so that neither reader waits for the disk
    check_same(files[::8])
    seconds, _ = timed(lambda: [len(read_traces(batch)) for batch in batches])
    plain, _ = timed(lambda: [len(read_plainly(file)) for file in files])
    yield compared(f"Parsing {megabytes:.0f} MB of traces", seconds, "A plain line-by-line reader", plain)

    process = bench.medalkit("run", "experiment=indoor/best", f"data.dir={data}", "run.dir=best")
    yield measured("`indoor/best`", process.seconds, process.peak_bytes)
    yield errors(bench, "best")


def read_plainly(file: Path) -> dict[str, list[list]]:
    """The same records and fields, without repairs or checks."""
    records: dict[str, list[list]] = {f"TYPE_{name.upper()}": [] for name in RECORD_TYPES}
    with file.open(encoding="utf-8") as lines:
        for line in lines:
            if line.startswith("#"):
                continue
            time_ms, kind, *v = line.rstrip("\n").split("\t")
            if kind == "TYPE_WIFI":
                records[kind].append([int(time_ms), v[0], v[1], int(v[2]), int(v[3]), int(v[4])])
            elif kind == "TYPE_BEACON":
                records[kind].append([int(time_ms), *v[:3], int(v[3]), int(v[4]), float(v[5]), v[6], int(v[7])])
            elif kind in records:
                records[kind].append([int(time_ms), *map(float, v)])
    return records


def check_same(files: list[Path]) -> None:
    for trace in read_traces(files):
        for name, rows in zip(RECORD_TYPES, read_plainly(trace.file).values(), strict=True):
            assert len(rows) == len(trace.records[name]), (trace.file, name)
            for column, expected in zip(trace.records[name], zip(*rows, strict=True), strict=False):
                if column.dtype.is_float():
                    np.testing.assert_allclose(column.to_numpy(), expected, rtol=1e-6)
                else:
                    assert column.fill_null("" if not column.dtype.is_numeric() else 0).to_list() == list(expected)
