"""Where the competition keeps its files, and what its folder names and ids mean."""

import re
import warnings
from pathlib import Path

import pandas as pd

from framework.errors import MedalkitError, listing

_FLOOR = re.compile(r"([FB])(\d+)|(\d+)([FB])", re.IGNORECASE)


def floor_number(name: str) -> int | None:
    """The official number: Fn and nF are n - 1, Bn and nB are -n. Names such as G, LG2 or P1 have none."""
    if not (match := _FLOOR.fullmatch(name)):
        return None
    letter, count = (match[1] or match[4]).upper(), int(match[2] or match[3])
    return count - 1 if letter == "F" else -count


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def training_files(site: Path) -> dict[Path, int]:
    """A site's trace files with their floor numbers."""
    floors = {folder: floor_number(folder.name) for folder in subfolders(site)}
    if unnumbered := [folder.name for folder, number in floors.items() if number is None]:
        warnings.warn(
            f"{site}: the floors {listing(unnumbered, most=len(unnumbered))} have no official number and are left out. "
            "To use one, rename its folders under train and metadata to Fn or Bn.",
            stacklevel=2,
        )
    return {
        file: number
        for folder, number in floors.items()
        if number is not None
        for file in sorted(folder.glob("[!.]*.txt"))
    }


def map_folder(root: Path, site: str, floor: int) -> Path | None:
    return next((path for path in subfolders(root / "metadata" / site) if floor_number(path.name) == floor), None)


def split_ids(ids: pd.Series, file: Path) -> pd.DataFrame:
    """The sample submission's ids -> `site`, `path` and `time` in ms, by id and in walking order."""
    parts = ids.str.extract(r"^(?P<site>[^_/\\]+)_(?P<path>[^_/\\]+)_(?P<time>\d{13})$").set_axis(ids.to_numpy())
    if (broken := parts["time"].isna()).any():
        raise MedalkitError(
            f"{file}: the ids {listing(parts.index[broken], most=3)} are not a site, a path and 13 digits, "
            "joined by underscores. Restore the competition's file."
        )
    return parts.astype({"time": "int64"}).sort_values(["site", "path", "time"], kind="stable")
