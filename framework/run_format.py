"""What makes a folder a run. This module imports nothing slow, so that listing runs is quick."""

import re
from pathlib import Path
from typing import Any

import yaml

from framework.errors import DamagedFile, MedalkitError
from framework.files import read_json, reading

FORMAT = 1
TRACEBACK_FILE = "traceback.txt"
OWN_NAMES = (
    *("config.yaml", "metrics.json", "submission.csv", "report.html", TRACEBACK_FILE),
    *("result", "jobs", "folds", "sources", "trials.csv", "tuning.log"),
)
EARLIER = "earlier"  # earlier-1, earlier-2, ... hold the results that another competition's has replaced
OTHER_NAMES = re.compile(rf"run\.json|public\.json|plans|frames|\.lock|{EARLIER}-\d+|\.(new|old)-\d+-.*")
# A stored config may name a built-in class by the dotted path that it had then.
MOVED = {
    "framework.data.adapters.steps.Steps": "framework.data.adapters.time_steps.TimeSteps",
    "framework.features.image_augmentations.": "framework.features.augmentation.images.",
    "framework.features.sequence_mixup.": "framework.features.augmentation.mixup.",
    "framework.features.signal_augmentations.": "framework.features.augmentation.signals.",
    "framework.features.time_augmentations.": "framework.features.augmentation.timing.",
    "framework.models.trees.": "framework.models.boosting.lightgbm.",
}


def is_own_name(name: str) -> bool:
    """Whether a run writes a file or folder of this name at its top."""
    return name in OWN_NAMES or bool(OTHER_NAMES.fullmatch(name))


def is_run(folder: Path) -> bool:
    try:
        check_format(folder)
    except MedalkitError:
        return False
    return True


def owning_run(path: Path) -> Path | None:
    """The run that this path is a part of, whether or not the path exists yet."""
    place = path.parent.resolve() / path.name
    return next(
        (part.parent for part in (place, *place.parents) if is_own_name(part.name) and is_run(part.parent)), None
    )


def check_format(folder: Path) -> None:
    if not (folder / "run.json").is_file():
        raise MedalkitError(f"{folder} is not a run, as it has no run.json. Name a folder that was a run.dir.")
    try:
        found = int(read_json(folder / "run.json")["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise MedalkitError(f'{folder / "run.json"} is damaged. Write {{"format": {FORMAT}}} in it.') from error
    if found > FORMAT:
        raise MedalkitError(f"{folder} has run format {found}, and this medalkit reads up to {FORMAT}. Upgrade it.")


def check_finished(folder: Path) -> None:
    check_format(folder)
    if not (folder / "result").is_dir():
        raise MedalkitError(f"The run {folder} has not finished. Run the same command again to complete it.")


def read_config(folder: Path) -> dict[str, Any]:
    """The config of the run's last finished experiment, as plain values."""
    with reading(folder / "result/config.yaml") as path:
        config = yaml.load(path.read_bytes(), yaml.CSafeLoader)
        if "run" not in config:  # it is written last, since half a YAML file still parses
            raise DamagedFile(path)
    return _with_new_paths(config)


def _with_new_paths(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_with_new_paths, node))
    if not isinstance(node, dict):
        return node
    node = {key: _with_new_paths(value) for key, value in node.items()}
    for old, new in MOVED.items():
        if str(node.get("_target_")).startswith(old):
            node["_target_"] = new + node["_target_"].removeprefix(old)
    return node
