"""train.csv to cached features, and back from the cache: python benchmarks/cmi_loading.py DIR

A DIR that does not exist is first filled with generated data of the real size; run the command again to time it.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from competitions.cmi.competition import CMI
from competitions.cmi.generator import generate
from framework.data.cache import Cache
from framework.data.folder import DataFolder

if __name__ == "__main__":
    directory = Path(sys.argv[1])
    if not directory.exists():
        generate(directory, train_subjects=82, test_subjects=4)
        sys.exit()
    with tempfile.TemporaryDirectory() as cache:
        for source in ("the file", "the cache"):
            start = time.perf_counter()
            (task,) = CMI().train(DataFolder(directory, Cache(Path(cache))))
            seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"From {source}: {task.view('imu').lengths.sum():,} lines in {seconds:.2f} s, peak {peak:.2f} GB")
