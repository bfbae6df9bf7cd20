"""Runs a command with its output on stderr, and prints its elapsed seconds, CPU seconds and peak bytes.

A process's peak starts from that of the one that launched it, so the launcher has to be as small as this.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    sys.exit(status)
