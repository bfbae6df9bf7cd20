"""Space signals by seed and precision

**Generated data.** Out-of-fold accuracy over three seeds; and `writeup` forced to fp32, as on a CPU without bf16, with
both sides cut to 3 epochs.
"""

from collections.abc import Iterator
from statistics import mean

from benchmarks.bench import Bench
from benchmarks.rows import Row, compared
from benchmarks.space_signal_runs import run_recipe, run_script


def rows(bench: Bench) -> Iterator[Row]:
    script = mean(run_script(bench, seed=seed)[1] for seed in range(3))
    fast = mean(run_recipe(bench, "fast", f"seed={seed}")[1] for seed in range(3))
    yield {"What": "Mean of three seeds", "`fast`": f"{fast:.4f}", "The script": f"{script:.4f}"}
    theirs, _ = run_script(bench, epochs=3)
    ours, _ = run_recipe(bench, "writeup", "hardware.precision=fp32", "members.cnn.epochs=3")
    yield compared("`writeup` in fp32", ours.seconds, "The script", theirs.seconds, ours.peak_bytes)
