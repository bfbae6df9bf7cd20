"""Which file is which, told from names alone."""

import os
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from competitions.auto.guesses import Guesses, only
from framework.errors import MedalkitError, listing

TABLE = re.compile(r"\.(csv|tsv|parquet|pq)(\.gz|\.zip)?$", re.IGNORECASE)
NEVER_READ = re.compile(r"solution|answer|test.?labels|y.?test", re.IGNORECASE)
LABELS = re.compile(r"label|target|^y.?train", re.IGNORECASE)
MEDIA = dict.fromkeys((".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"), "image_files")
MEDIA |= dict.fromkeys((".wav", ".flac", ".ogg", ".mp3", ".aiff"), "audio_files")
NAMES_TRIED = 200


def settle_tables(folder: Path, guesses: Guesses) -> None:
    names = sorted(
        path.name for path in folder.iterdir() if TABLE.search(path.name) and not NEVER_READ.search(path.name)
    )
    names = [name for name in names if not (name.endswith((".zip", ".gz")) and Path(name).stem in names)]

    def pick(key: str, pattern: str, what: str, among: list[str]) -> str | None:
        matching = [name for name in among if re.search(pattern, name, re.IGNORECASE)]
        exact = [name for name in matching if re.fullmatch(pattern, TABLE.sub("", name), re.IGNORECASE)]
        return only(exact or matching, key, what)

    sample = guesses.settle(
        "sample_file", lambda: pick("sample_file", r"sample.?submission|submission", "The sample", names)
    )
    others = [name for name in names if name != sample]
    labels = [name for name in others if LABELS.search(name)]
    rows = [name for name in others if name not in labels]
    train = guesses.settle(
        "train_file",
        lambda: (
            pick("train_file", "train", "The training file", rows) or only(labels, "train_file", "The training file")
        ),
    )
    test = guesses.settle("test_file", lambda: pick("test_file", "test", "The test file", rows) or sample)
    guesses.settle(
        "labels_file", lambda: pick("labels_file", "train", "The labels", [name for name in labels if name != train])
    )
    for key, found in (("train_file", train), ("test_file", test)):
        if found is None:
            raise MedalkitError(
                f"No table in {folder} looks like the {key}: {listing(names)}. Set competition.{key}=NAME."
            )


class MediaFiles:
    """The image and sound files below a folder."""

    def __init__(self, folder: Path) -> None:
        self.by_name: dict[str, list[str]] = defaultdict(list)  # with and without the suffix -> relative paths
        for parent, _, names in os.walk(folder, followlinks=True):
            prefix = Path(parent).relative_to(folder)
            for name in names:
                stem, dot, suffix = name.rpartition(".")
                if f".{suffix.lower()}" in MEDIA and dot:
                    for key in (name, stem):
                        self.by_name[key].append((prefix / name).as_posix())

    def pattern(self, cells: pd.Series, side: str) -> tuple[str, str] | None:
        """The adapter, and the pattern that finds files for most cells. A tie goes to a folder named `side`."""
        values = [value for value in cells.iloc[:: max(len(cells) // NAMES_TRIED, 1)] if value]
        votes: dict[tuple[str, str], int] = defaultdict(int)
        for value in values if self.by_name else ():
            for path in self.by_name.get(value.rpartition("/")[2], ()):
                suffix = Path(path).suffix
                ending = "" if value.endswith(suffix) else suffix
                if path.endswith(cell := value.removeprefix("./") + ending):
                    votes[MEDIA[suffix.lower()], f"{path.removesuffix(cell)}{{{cells.name}}}{ending}"] += 1
        best = max(votes, key=lambda found: (votes[found], side in found[1].partition("{")[0].lower()), default=None)
        return best if best and votes[best] > len(values) / 2 else None
