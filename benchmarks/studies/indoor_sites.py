"""Indoor sites

`indoor/best` on copies of the one site under new names. The competition's test has 24 sites. Readings and
fingerprints are held one site at a time; the tables of rows and predictions cover all sites.
"""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.indoor_runs import derive
from benchmarks.rows import Row, duration, size


def rows(bench: Bench) -> Iterator[Row]:
    for sites in (1, 10):
        data = derive(bench.dataset("indoor"), bench.work / f"data-{sites}", copies=sites)
        paths = [f"data.dir={data}", f"data.cache=cache-{sites}", f"run.dir=run-{sites}"]
        process = bench.medalkit("run", "experiment=indoor/best", *paths)
        yield {"Sites": str(sites), "CPU time": duration(process.cpu_seconds), "Peak memory": size(process.peak_bytes)}
