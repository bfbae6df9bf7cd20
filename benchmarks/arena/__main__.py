"""Runs `auto` or a peer on the arena's sets, stores each result as it comes, and rewrites docs/benchmarks.md."""

import argparse
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks.arena.entries import Key, store, store_finished
from benchmarks.arena.running import run_entrant
from benchmarks.arena.scoring import ANSWERS_FILE
from benchmarks.arena.sets import AUTO, BUDGETS, PEER_BUDGET, PEER_SCRIPTS, SETS, SHUFFLED, SHUFFLED_BUDGET
from benchmarks.page import write_page
from benchmarks.rows import duration, size


def main() -> None:
    options = _options()
    entrant = options.peer or (SHUFFLED if options.shuffled else AUTO)
    budgets = options.budgets or {AUTO: BUDGETS, SHUFFLED: [SHUFFLED_BUDGET]}.get(entrant, [PEER_BUDGET])
    keys = [Key(name, entrant, budget) for budget in budgets for name in options.sets]
    if failed := [_name(key) for key in keys if not _enter(key, options)]:
        sys.exit(f"Failed: {', '.join(failed)}")


def _enter(key: Key, options: argparse.Namespace) -> bool:
    """Whether it gave a submission. A failure is stored too, so that no earlier success stands in for it."""
    kept = options.keep and tempfile.mkdtemp(prefix=f"{_name(key)}-", dir=options.keep)
    with nullcontext(kept) if kept else tempfile.TemporaryDirectory() as work:
        try:
            run_entrant(options.data, key, Path(work), options.peer_python)
            entry = store_finished(options.data, key, Path(work))
        except (RuntimeError, ValueError) as error:
            store(key, entry := None)
            print(f"{_name(key)}: {error}", flush=True)
        else:
            cost = f"{duration(entry.seconds)}, {size(entry.peak_bytes)}"
            print(f"{_name(key)}: test {entry.test:.5f}, out of fold {entry.out_of_fold:.5f}, {cost}", flush=True)
    write_page()
    return entry is not None


def _name(key: Key) -> str:
    return "-".join(map(str, key))


def _options() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()  # resolving would lead out of a virtual environment

    parser = argparse.ArgumentParser(prog="python -m benchmarks.arena", description=__doc__)
    parser.add_argument("--data", type=path, required=True, metavar="DIR", help="holds a folder for each set")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), help="by default, all")
    parser.add_argument("--budgets", nargs="+", type=int, metavar="SECONDS", help="by default, those on the page")
    entrants = parser.add_mutually_exclusive_group()
    entrants.add_argument("--shuffled", action="store_true", help="put the training labels in a random order")
    entrants.add_argument("--peer", choices=PEER_SCRIPTS, help="run this in place of auto")
    parser.add_argument("--peer-python", type=path, metavar="PATH", help="the python of the peer's own environment")
    parser.add_argument("--keep", type=path, metavar="DIR", help="keep each run and its log in a new folder here")
    options = parser.parse_args()
    if options.peer and not (options.peer_python and options.peer_python.is_file()):
        parser.error(
            "--peer needs --peer-python, the python of its environment; docs/benchmarks.md says how to make it"
        )
    if lacking := [name for name in options.sets if not (options.data / name / ANSWERS_FILE).is_file()]:
        parser.error(f"{options.data} has no {lacking[0]}/{ANSWERS_FILE}; add that set, or choose others with --sets")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    return options


if __name__ == "__main__":
    main()
