"""What makes a folder a run. This module imports nothing slow, so that listing runs is quick."""

from pathlib import Path
from typing import Any

import yaml

from framework.errors import MedalkitError
from framework.files import read_json

FORMAT = 1
OWN_NAMES = ("config.yaml", "metrics.json", "submission.csv", "report.html", "result", "jobs", "folds", "sources")


def check_format(folder: Path) -> None:
    if not (folder / "run.json").is_file():
        raise MedalkitError(f"{folder} is not a run, as it has no run.json. Name a folder that was a run.dir.")
    if (found := read_json(folder / "run.json")["format"]) > FORMAT:
        raise MedalkitError(f"{folder} has run format {found}, and this medalkit reads up to {FORMAT}. Upgrade it.")


def check_finished(folder: Path) -> None:
    check_format(folder)
    if not (folder / "result").is_dir():
        raise MedalkitError(f"The run {folder} has not finished. Run the same command again to complete it.")


def read_config(folder: Path) -> dict[str, Any]:
    """The config of the run's last finished experiment, as plain values."""
    return yaml.load((folder / "result/config.yaml").read_bytes(), yaml.CSafeLoader)
