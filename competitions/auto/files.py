"""Which file is which, told from names alone."""

import re
from pathlib import Path

from competitions.auto.guesses import Guesses, only
from framework.data.media import media_files
from framework.errors import MedalkitError, listing

TABLE = re.compile(r"\.((csv|tsv)(\.gz|\.zip)?|parquet|pq)$", re.IGNORECASE)
NEVER_READ = re.compile(r"solution|answer|test.?labels|(?<![a-z])y.?test|^[.~]", re.IGNORECASE)
LABELS = re.compile(r"(?<!un)label|target|^y.?train", re.IGNORECASE)


def settle_tables(folder: Path, guesses: Guesses) -> None:
    """Without a training table, a folder with a folder per class stands for it."""
    paths = [path for path in sorted(folder.iterdir()) if not NEVER_READ.search(path.name)]
    names = [path.name for path in paths if TABLE.search(path.name)]
    names = [name for name in names if not (name.lower().endswith((".zip", ".gz")) and Path(name).stem in names)]

    def pick_folder(key: str, pattern: str, what: str) -> str | None:
        folders = [path for path in paths if path.is_dir() and re.search(pattern, path.name, re.IGNORECASE)]
        return pick(key, pattern, what, [path.name for path in folders if any(media_files(path))])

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
            pick("train_file", "train", "The training file", rows)
            or only(labels, "train_file", "The training file")
            or pick_folder("train_file", "train", "The training folder")
        ),
    )
    test = guesses.settle(
        "test_file",
        lambda: (
            pick("test_file", "test", "The test file", rows)
            or sample
            or pick_folder("test_file", "test", "The test folder")
        ),
    )
    guesses.settle(
        "labels_file", lambda: pick("labels_file", "train", "The labels", [name for name in labels if name != train])
    )
    for key, found in (("train_file", train), ("test_file", test)):
        if found is None:
            raise MedalkitError(
                f"Nothing in {folder} looks like the {key}: {listing(path.name for path in paths)}. "
                f"Unpack any archive, or set competition.{key}=NAME."
            )
