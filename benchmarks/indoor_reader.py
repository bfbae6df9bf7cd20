"""The trace reader beside a plain line-by-line one, on the same files: python benchmarks/indoor_reader.py DIR"""

import argparse
import time
from pathlib import Path

import numpy as np

from competitions.indoor.traces import RECORD_TYPES, read_traces

FILES_AT_ONCE = 32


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


def check_same(files: list[Path]) -> int:
    count = 0
    for trace in read_traces(files):
        for name, rows in zip(RECORD_TYPES, read_plainly(trace.file).values(), strict=True):
            assert len(rows) == len(trace.records[name]), (trace.file, name)
            count += len(rows)
            for column, expected in zip(trace.records[name], zip(*rows, strict=True), strict=False):
                if column.dtype.is_float():
                    np.testing.assert_allclose(column.to_numpy(), expected, rtol=1e-6)
                else:
                    assert column.fill_null("" if not column.dtype.is_numeric() else 0).to_list() == list(expected)
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-check", action="store_true", help="only time the readers")
    arguments = parser.parse_args()
    files = sorted(arguments.data.glob("t*/**/*.txt"))
    batches = [files[first : first + FILES_AT_ONCE] for first in range(0, len(files), FILES_AT_ONCE)]
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    if not arguments.no_check:
        print(f"{sum(map(check_same, batches)):,} records agree in {len(files)} files")

    readers = {
        "plain": lambda: [len(read_plainly(file)) for file in files],
        "medalkit": lambda: [len(read_traces(batch)) for batch in batches],
    }
    seconds = dict.fromkeys(readers, np.inf)
    for _ in range(arguments.repeats):
        for name, read in readers.items():
            start = time.perf_counter()
            read()
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    for name, taken in seconds.items():
        print(f"{name:9} {taken:6.2f} s {megabytes / taken:5.0f} MB/s {seconds['plain'] / taken:4.1f}x")


if __name__ == "__main__":
    main()
