"""Times whole commands on a finished run: python benchmarks/daily_loop.py RUN CHANGE -- THE RUN'S OWN OVERRIDES

First the rerun with CHANGE, an override of a postprocessor; then `medalkit runs` over 500 varied copies of the run.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

RUNS = 500


def timed(*words):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "framework.cli", *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def write_copies(run, folder):
    rng = np.random.default_rng(0)
    config, metrics = (
        yaml.safe_load((run / "config.yaml").read_bytes()),
        json.loads((run / "metrics.json").read_bytes()),
    )
    for number in range(RUNS):
        (copy := folder / f"run-{number}" / "result").mkdir(parents=True)
        members = {name: node | {"learning_rate": rng.random()} for name, node in config["members"].items()}
        (copy / "config.yaml").write_text(yaml.safe_dump(config | {"seed": number % 7, "members": members}))
        (copy.parent / "metrics.json").write_text(json.dumps(metrics | {"score": rng.random()}))
        shutil.copy(run / "run.json", copy.parent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("change")
    parser.add_argument("overrides", nargs="+")
    options = parser.parse_args()
    jobs = set(options.run.glob("jobs/*/*"))
    seconds = timed("run", *options.overrides, f"run.dir={options.run}", options.change)
    print(f"rerun with {options.change}: {seconds:.1f} s, {len(set(options.run.glob('jobs/*/*')) - jobs)} jobs trained")
    with tempfile.TemporaryDirectory() as folder:
        write_copies(options.run, Path(folder))
        print(f"medalkit runs over {RUNS} runs: {np.median([timed('runs', folder) for _ in range(3)]):.2f} s")


if __name__ == "__main__":
    main()
