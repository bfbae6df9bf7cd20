"""Measures the suites, and rewrites docs/benchmarks.md."""

import argparse
import multiprocessing
import sys
import time
from pathlib import Path

from benchmarks.page import write_page
from benchmarks.suite import all_suites


def main() -> None:
    suites = all_suites()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)}; by default, no studies")
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), metavar="DIR", help="holds the data sets")
    parser.add_argument("--script", type=lambda text: Path(text).resolve(), metavar="FILE", help="the write-up's")
    parser.add_argument("--page", action="store_true", help="only rewrite the page from the stored results")
    options = parser.parse_args()
    if unknown := set(options.names) - set(suites):
        parser.error(f"there is no suite {min(unknown)!r}; choose from {', '.join(suites)}")
    names = options.names or [name for name, suite in suites.items() if not suite.is_study and not options.page]
    failed = []
    for name in names:
        print(name, flush=True)
        start = time.perf_counter()
        # A process of its own, so that no suite inherits another's memory, threads or allocator settings.
        process = multiprocessing.Process(target=suites[name].measure, args=(options.data, options.script))
        process.start()
        process.join()
        if process.exitcode:
            failed.append(name)
            suites[name].record(skipped="it failed")
        write_page()
        print(f"  {time.perf_counter() - start:.0f} s", flush=True)
    write_page()
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
