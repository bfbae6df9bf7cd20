"""A table of training rows from elsewhere, made to look like the training table."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from framework.data.adapters.columns import count_numbers_and_words, is_mostly_numbers
from framework.data.kinds.labels import is_marker
from framework.data.kinds.positive_class import TRUTH_PAIRS, positive_class
from framework.data.reading.cells import as_numbers, as_text, is_missing
from framework.data.reading.copies import find_copies, first_rows
from framework.data.reading.spelling import Spellings, words
from framework.data.reading.tables import Table
from framework.data.task import Target
from framework.errors import MedalkitError, listing
from framework.fingerprints import digest

TRUTH = {word: bool(value) for pair in TRUTH_PAIRS for value, word in enumerate(pair)}


@dataclass
class Alignment:
    """How a file is read as more training rows.

    Args:
        names: For each of the training table's columns, the file's; or None, which leaves it empty.
        respelt: By column, what some cells are read as.
        kept: (the file's rows,) True for those that are used. None stands for all.
        copies: How many rows are left out as copies of training or test rows.
        notes: All of this in words.
    """

    names: dict[str, str | None]
    respelt: dict[str, dict[str, str]] = field(default_factory=dict)
    kept: np.ndarray | None = None
    copies: int = 0
    notes: list[str] = field(default_factory=list)


class ExtraTable(Table):
    """The rows of `file` that are kept, under the names and in the spellings of the training table."""

    def __init__(self, file: Table, alignment: Alignment) -> None:
        self.file, self.alignment, self.comma_is_decimal = file, alignment, file.comma_is_decimal
        self.estimated_rows = file.estimated_rows if alignment.kept is None else int(alignment.kept.sum())
        super().__init__(file.origin, alignment.names, file.stamp and (file.stamp, digest(vars(alignment))))

    def describe(self) -> str:
        return f"{Path(self.origin).name}: {'; '.join(self.alignment.notes)}"

    def _chunks(self, columns: list[str]) -> Iterator[pa.Table]:
        names, kept, start = self.alignment.names, self.alignment.kept, 0
        own = list(filter(None, map(names.get, columns)))
        for chunk in self.file.chunks(own or self.file.columns[:1]):
            cells = pa.table({name: self._cells(chunk, name) for name in columns})
            cells = cells if kept is None else cells.filter(kept[start : start + len(chunk)])
            start += len(chunk)
            if len(cells):
                yield cells

    def _cells(self, chunk: pa.Table, name: str) -> pa.ChunkedArray:
        if (own := self.alignment.names[name]) is None:
            return pa.chunked_array([pa.nulls(len(chunk), pa.string())])
        if not (respelt := self.alignment.respelt.get(name)):
            return chunk[own]
        text = as_text(chunk[own])
        return pc.coalesce(pa.array(list(respelt.values())).take(pc.index_in(text, pa.array(list(respelt)))), text)

    def place(self, row: int, column: str) -> str:
        kept = self.alignment.kept
        return self.file.place(row if kept is None else int(np.flatnonzero(kept)[row]), column)


def match_columns(file: Table, columns: Sequence[str]) -> dict[str, str | None]:
    """For each of these names, the file's: the same in any letter case, or with other marks between its words."""
    exact = {name: file.find(name) for name in columns if name in file}
    free = pd.Series({name: "".join(words(name)) for name in file.columns if name not in exact.values()}, dtype=object)
    wanted = pd.Series({name: "".join(words(name)) for name in columns if name not in exact}, dtype=object)
    by_words = {key: name for name, key in free.drop_duplicates(keep=False).items() if key}
    loose = {name: by_words.get(key) for name, key in wanted.drop_duplicates(keep=False).items()}
    return {name: exact.get(name) or loose.get(name) for name in columns}


def align(
    file: Table,
    train: Table,
    test: Table,
    features: Sequence[str],
    targets: Sequence[str],
    target: Target | None,
    more_classes: Collection[str] = (),
) -> Alignment:
    """`target` is the training table's, or None if its cells list labels. `more_classes` may occur too."""
    found = Alignment(match_columns(file, train.columns))
    for name in (name for name in targets if not found.names[name]):
        file.find(name)  # it refuses
    if lacking := [name for name in features if not found.names[name]]:
        found.notes.append(f"it lacks {listing(lacking)}")
    if unused := [name for name in file.columns if name not in found.names.values()]:
        found.notes.append(f"the training table lacks its {listing(unused)}")
    _align_features(file, train, [name for name in features if found.names[name]], found)
    labels = ExtraTable(file, found).text(targets)
    kept = np.ones(len(labels), dtype=bool) if target is None else _align_labels(labels, target, more_classes, found)
    if compared := [name for name in features if found.names[name]]:
        copies = find_copies(ExtraTable(file, found), train, test, compared)
        for side, is_copy in zip(("training", "test"), copies, strict=True):
            if count := int((is_copy & kept).sum()):
                found.notes.append(f"left out {count:,} that are copies of {side} rows")
                found.copies, kept = found.copies + count, kept & ~is_copy
    return replace(found, kept=kept, notes=[f"{kept.sum():,} of its {len(kept):,} rows may train", *found.notes])


def _align_features(file: Table, train: Table, features: Sequence[str], found: Alignment) -> None:
    """Truth values take the training table's spelling. Words in place of its numbers, or the reverse, are not read."""
    if not features:
        return
    ours, theirs, unlike = first_rows(train, features), first_rows(ExtraTable(file, found), features), []
    for name in features:
        usual, own = (_truth_values(cells[name]) for cells in (ours, theirs))
        if usual and own and len(set(usual.values())) == 2:
            spelling = {value: word for word, value in usual.items()}
            _respell(name, {word: spelling[value] for word, value in own.items()}, found)
            continue
        counts = [count_numbers_and_words(ours[name], train.comma_is_decimal)]
        counts.append(count_numbers_and_words(theirs[name], file.comma_is_decimal))
        if all(map(any, counts)) and is_mostly_numbers(*counts[0]) != is_mostly_numbers(*counts[1]):
            unlike.append(name)
    if unlike:
        found.names |= dict.fromkeys(unlike)
        found.notes.append(f"not read, as one table has numbers and the other words: {listing(unlike)}")


def _truth_values(cells: pa.ChunkedArray) -> dict[str, bool]:
    """What each spelling means, if the cells are all truth values."""
    names = [name for name in pc.unique(as_text(cells))[: len(TRUTH)].to_pylist() if not is_marker(name)]
    return {name: TRUTH[name.lower()] for name in names} if all(name.lower() in TRUTH for name in names) else {}


def _respell(column: str, meanings: Mapping[str, str], found: Alignment) -> None:
    if changed := {name: usual for name, usual in sorted(meanings.items()) if name != usual}:
        found.respelt[column] = changed
        pairs = ", ".join(f"{name!r} as {usual!r}" for name, usual in list(changed.items())[:8])
        found.notes.append(f"in {column!r} it reads {pairs}{' and so on' * (len(changed) > 8)}")


def _align_labels(labels: pd.DataFrame, target: Target, more_classes: Collection[str], found: Alignment) -> np.ndarray:
    """(rows,) True for those with a label that the training table could hold."""
    if not (target.has_classes and labels.shape[1] == 1):
        kept = ~labels.apply(is_missing).any(axis=1).to_numpy(dtype=bool)
        found.notes += [f"left out {(~kept).sum():,} without a label"] * (not kept.all())
        return kept
    cells = labels.iloc[:, 0]
    meanings = _class_meanings(cells, target.columns, more_classes)
    _respell(str(cells.name), meanings, found)
    if not (kept := cells.isin(list(meanings)).to_numpy(dtype=bool)).all():
        strange = listing(cells[~kept].unique())
        found.notes.append(f"left out {(~kept).sum():,} whose label is no class of the training table: {strange}")
    return kept


def _class_meanings(cells: pd.Series, classes: Sequence[str], more_classes: Collection[str]) -> dict[str, str]:
    """The class that each label stands for, where that is beyond doubt."""
    own, more, names = Spellings(classes), Spellings(more_classes), cells.unique().tolist()
    by_plain = {name: usual for name in names if (usual := own.find(name) or more.find(name))}
    names = [name for name in names if name in by_plain or not is_marker(name)]
    if len(by_plain) == len(names):
        return by_plain
    if len(names) == len(classes) == 2:
        sides = [positive_class(pd.Series(1, list(side)), str(cells.name), None) for side in (names, classes)]
        if sides[0] and sides[1]:
            positive, negative = sides[1][0], next(name for name in classes if name != sides[1][0])
            by_side = {name: positive if name == sides[0][0] else negative for name in names}
            if by_plain.items() <= by_side.items():
                return by_side
    are_codes = not np.isnan(as_numbers(list(classes))).any()
    if not by_plain or (are_codes and not set(classes) <= set(by_plain.values())):  # as 1 to 5 beside 0 to 4
        raise MedalkitError(
            f"Its labels in {cells.name!r} are {listing(sorted(names))}, and nothing tells which of the training "
            f"table's {listing(classes)} each stands for. Spell them alike."
        )
    return by_plain
