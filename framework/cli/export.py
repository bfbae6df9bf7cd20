"""`medalkit export`: a folder to upload as a Kaggle dataset."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from framework.errors import MedalkitError, printable


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="medalkit export",
        description="Write a run's models, code, wheels and notebook for Kaggle, and verify them. Nothing is uploaded.",
    )
    parser.add_argument("run", type=Path, metavar="RUN", help="the run's folder")
    parser.add_argument("out", type=Path, metavar="OUT", help="a new folder, or an earlier export to replace")
    parser.add_argument("data", nargs="?", metavar="data.dir=DIR", help="the test files, if they have moved")
    parser.add_argument(
        "--user", default=os.environ.get("KAGGLE_USERNAME"), help="yours on Kaggle (default: $KAGGLE_USERNAME)"
    )
    parser.add_argument(
        "--competition", metavar="SLUG", help="its name in Kaggle's address (default: the data folder's)"
    )
    parser.add_argument("--hidden-rows", type=int, metavar="N", help="the hidden test's size, to project the time for")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to verify with (default: this one)")
    parser.add_argument("--no-wheels", action="store_true", help="download none")
    options = parser.parse_intermixed_args(arguments)
    if options.data and not options.data.startswith("data.dir="):
        raise MedalkitError(f"An export takes no override but data.dir=DIR, and got {options.data!r}.")

    from framework.export.bundle import export
    from framework.export.kaggle import Destination, dataset_name
    from framework.export.verification import KAGGLE_SECONDS
    from framework.runs.inference import StoredRun

    run = StoredRun(options.run, options.data and options.data.removeprefix("data.dir="))
    competition = options.competition or run.experiment.data.path.resolve().name
    destination = Destination(options.user or "YOUR-USERNAME", dataset_name(options.out), competition)
    python = os.path.abspath(options.python) if os.sep in options.python else options.python  # noqa: PTH100
    found = export(run, options.out, destination, not options.no_wheels, python)
    rows, out = options.hidden_rows or found.larger_rows, shlex.quote(str(options.out))
    seconds = found.seconds_for(rows)
    print(f"Exported to {options.out}, and verified offline without Hydra or Lightning:")
    print(f"  {found.rows:,} test rows: the same labels, and numbers within {found.difference:.1g} of the run's")
    print(f"  {found.larger_rows:,} rows with new ids: a valid submission")
    print(f"Here, {rows:,} rows would take {seconds:,.0f} s: {seconds / KAGGLE_SECONDS:.2%} of Kaggle's nine hours.")
    print(f"{'That is too slow. ' * (seconds > KAGGLE_SECONDS)}About {found.most_rows:,} rows fit.")
    if not options.user:
        print("Replace YOUR-USERNAME in the two metadata files, or export with --user.")
    print(printable(f"To upload, for the competition {competition}:"))
    print(f"  kaggle datasets create -p {out} --dir-mode zip\n  kaggle kernels push -p {out}")
