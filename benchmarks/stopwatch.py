"""Runs a command with its output on stderr, and prints its elapsed seconds, CPU seconds and peak bytes.

The peak is that of all its processes together. A process's own peak starts from that of the one that launched it, so
the launcher has to be as small as this.
"""

import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

SHORTEST_PAUSE = 0.1
PAUSE_PER_LOOK = 50  # so that looking takes at most a fiftieth of a core from the command


def joint_bytes() -> int:
    """What our descendants hold now, with shared pages counted once. The system knows a lone process's peak."""
    total, processes = 0, psutil.Process().children(recursive=True)
    for process in processes if len(processes) > 1 else ():
        with suppress(psutil.Error):  # it has just ended
            total += process.memory_full_info().pss if sys.platform == "linux" else process.memory_info().rss
    return total


def watch(looks: list[int]) -> None:
    while True:
        start = time.thread_time()
        looks.append(joint_bytes())
        time.sleep(max(SHORTEST_PAUSE, PAUSE_PER_LOOK * (time.thread_time() - start)))


if __name__ == "__main__":
    looks: list[int] = []
    threading.Thread(target=watch, args=(looks,), daemon=True).start()
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(seconds, usage.ru_utime + usage.ru_stime, max([largest, *looks]))
    sys.exit(status)
