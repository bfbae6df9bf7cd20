"""Times the answers that should come at once, as the median of five whole processes.

python benchmarks/startup.py
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

RUN = "run experiment=space_signals/fast data.dir=."
COMMANDS = [
    "--help",
    "list",
    f"{RUN} members.cnn.epohcs=3",
    f"{RUN} metric=acuracy",
    "run experiment=space_signals/fats data.dir=.",
    f"{RUN} +members.cnn.epoch=3",
]


def seconds(command: str) -> float:
    start = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("medalkit"), *command.split()], capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    for command in COMMANDS:
        print(f"{statistics.median(seconds(command) for _ in range(5)):.2f} s  medalkit {command}")
