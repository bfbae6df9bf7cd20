"""`medalkit predict`: a submission from a stored run."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from framework.errors import MedalkitError, suggest

KEYS = {"data.dir": "data_dir", "data.cache": "cache", "hardware.device": "device"}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="medalkit predict", description="Predict a test set with a stored run, which is left unchanged."
    )
    parser.add_argument("run", type=Path, metavar="RUN", help="the run's folder")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help=f"any of {', '.join(KEYS)}")
    parser.add_argument("-o", "--output", type=Path, default="submission.csv", help="a .csv or .parquet file")
    options = parser.parse_intermixed_args(arguments)
    settings = {}
    for key, _, value in (override.partition("=") for override in options.overrides):
        if key not in KEYS:
            raise MedalkitError(f"A stored run takes no override {key!r}. {suggest(key, KEYS)}")
        settings[KEYS[key]] = value

    from framework.data.tables import write_table
    from framework.runs.inference import StoredRun

    submission = StoredRun(options.run, **settings).submission()
    write_table(options.output, submission)
    print(f"Submission: {options.output} ({len(submission):,} rows)")
