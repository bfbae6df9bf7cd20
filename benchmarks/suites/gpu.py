"""GPU

**Generated data.** Both sides run on one GPU. The script is changed only in its device, and space-signal times are
those of whole processes. A CMI epoch is the mean of ten, with our set-up and recording included.
"""

from collections.abc import Iterator

import torch

from benchmarks.bench import Bench, Skipped
from benchmarks.cmi_epochs import epochs_beside_plain
from benchmarks.rows import Row
from benchmarks.space_signal_runs import recipes_beside_script
from benchmarks.whole_runs import folds_at_once, whole_runs
from framework.devices import choose_precision

SAVES_AS_IT_GOES = True  # a rented GPU may be taken away
RECIPES = ["writeup", "writeup jobs.workers=auto", "writeup hardware.cuda_graphs=true", "fast"]


def rows(bench: Bench) -> Iterator[Row]:
    if not torch.cuda.is_available():
        raise Skipped("there is no GPU")
    bench.script(), bench.dataset("space_signals")  # if they are missing, the stored figures are kept
    bench.hardware = f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {bench.hardware}"
    yield from whole_runs(bench, "cuda")  # first, so that nothing timed reads its libraries from a cold disk
    yield from recipes_beside_script(bench, "cuda", RECIPES)
    precision = choose_precision(torch.device("cuda"))
    yield from epochs_beside_plain(bench, "cuda", {"imu": 1600, "all": 1600}, epochs=10, precisions=[precision])
    yield folds_at_once(bench, "cuda", rows=20_000, folds=8)
