"""What `medalkit assign` does with its options: reads a file of probabilities, constrains it, writes the labels."""

import argparse
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from framework.data.cells import parse_numbers, plain_spelling
from framework.data.tables import ParquetTable, Table, open_table
from framework.errors import MedalkitError, listing, suggest
from framework.files import atomic
from framework.postprocess import assign, equalize, marginals, soft_equalize, to_log_probs

# The library's messages name its arguments.
AS_OPTIONS = {
    'overflow="relax"': "--overflow relax",
    "(None is no limit)": "(--capacity inf is no limit)",
    " (it is 1 unless given; None is no limit)": "",
    ", or None for no limit": ", or inf for no limit",
    "use to_log_probs": "pass the probabilities, without --logits",
}


def run(options: argparse.Namespace) -> None:
    table = open_table(options.file)
    id_column = options.id or ("id" if "id" in table else None)
    keys = [name for name in (id_column, *options.group, options.pinned) if name]
    columns = [table.find(name) for name in options.classes or table.without(map(table.find, keys)).columns]
    if not options.classes and (options.group or not options.capacity):  # else the text may be a forgotten group
        columns = _without_text(table, columns)
    classes = ["0", "1"] if len(columns) == 1 else columns
    log_probs = _read_scores(table, columns, options.logits)
    cells = table.text(list(dict.fromkeys(keys))) if keys else pd.DataFrame()
    for name in filter(None, (id_column, *options.group)):
        _refuse(table, name, cells[name] == "", "is empty. Fill it in, or remove the row.")
    for name in options.group:
        cells[name] = cells[name].str.normalize("NFC")
        plain = plain_spelling(cells[name])
        complaint = "differs from an earlier group only in letter case, width or a final point. Spell them alike."
        _refuse(table, name, plain.duplicated() & ~cells[name].duplicated(), complaint)
    if id_column:
        _refuse(table, id_column, cells[id_column].duplicated(), "repeats an earlier id. Give each row its own.")
    pinned = _read_pins(table, cells[options.pinned], classes) if options.pinned else None

    result = _solve(options, log_probs, cells[options.group] if options.group else None, pinned, classes)
    output = (
        pd.DataFrame(result, columns=classes) if options.soft else pd.DataFrame({"label": np.array(classes)[result]})
    )
    output = output[["1"]].set_axis(columns, axis=1) if options.soft and len(columns) == 1 else output
    output.insert(0, id_column or "id", _ids(table, id_column) if id_column else output.index, allow_duplicates=True)
    _write(output, options.output)
    changed = (result.argmax(axis=1) if options.soft else result) != log_probs.argmax(axis=1)
    print(f"{changed.sum():,} of {len(changed):,} rows left their most probable class.", file=sys.stderr)


def _without_text(table: Table, columns: list[str]) -> list[str]:
    if not columns or (chunk := next(table.chunks(columns), None)) is None:
        return columns
    parsed = {name: parse_numbers(chunk[name], table.comma_is_decimal) for name in columns}
    text = [name for name, (numbers, wrong) in parsed.items() if wrong is not None and numbers.null_count == len(chunk)]
    if text:
        print(f"Left out, as they hold text: {listing(text)}.", file=sys.stderr)
    return [name for name in columns if name not in text]


def _ids(table: Table, column: str) -> pd.Series:
    """In their own type if the file has types, and otherwise as written."""
    if isinstance(table, ParquetTable) and (chunks := list(table.chunks([column]))):
        return pa.concat_tables(chunks)[column].to_pandas()
    return table.text([column])[column]


def _refuse(table: Table, column: str, wrong: np.ndarray | pd.Series, complaint: str) -> None:
    if wrong.any():
        raise MedalkitError(f"{table.place(int(np.argmax(wrong)), column)} {complaint}")


def _read_scores(table: Table, columns: list[str], logits: bool) -> np.ndarray:
    """(n, k) log-probabilities. A single column is the positive class of two."""
    advice = "Name the class columns with --classes, or the others with --id and --group."
    if not columns:
        raise MedalkitError(f"{table.origin} has no column of probabilities, only {listing(table.columns)}.")
    try:
        values = table.matrix(columns)
    except MedalkitError as error:
        raise MedalkitError(f"{str(error).partition(' Write it like')[0]} {advice}") from None
    for name, column in zip(columns, values.T, strict=True):
        _refuse(table, name, ~(column < np.inf), "is empty or not finite. Fill it in, or remove the row.")
        if not logits:
            complaint = f"is not between 0 and 1. For log-probabilities or logits, pass --logits. {advice}"
            _refuse(table, name, (column < 0) | (column > 1.001), complaint)
    if len(columns) == 1:
        values = np.column_stack([np.zeros_like(values) if logits else (1 - values).clip(min=0), values])
    if logits:
        return values
    totals, rounding = values.sum(axis=1), min(0.02 + 0.005 * len(columns), 0.5)
    if (wrong := np.flatnonzero(abs(totals - 1) > rounding)).size:
        raise MedalkitError(
            f"{table.origin}, data row {wrong[0] + 1}: {listing(columns)} sum to {totals[wrong[0]]:.3g}, not 1. "
            f"Normalise each row if these are all the classes. {advice}"
        )
    return to_log_probs(values)


def _read_pins(table: Table, cells: pd.Series, classes: list[str]) -> np.ndarray:
    positions = {"": -1}
    for text in cells[cells != ""].unique():
        positions[text] = _position(text, classes, table.place(int(np.argmax(cells == text)), cells.name))
    return cells.map(positions).to_numpy(np.intp)


def _position(name: str, classes: list[str], place: str) -> int:
    # pandas saves a column of whole numbers that has gaps as 1.0, 2.0.
    for spell in (str, lambda text: text.casefold().removesuffix(".0")):
        if spell(name) in (spellings := list(map(spell, classes))):
            return spellings.index(spell(name))
    raise MedalkitError(f"{place}: there is no class {name!r}. {suggest(name, classes)}")


def _per_class(text: str | None, classes: list[str], option: str) -> np.ndarray | None:
    """Reads "equal", "2", "1,2,1" or "cat=1,dog=2"."""
    if text is None:
        return None
    if text == "equal" and option != "--capacity":
        return np.ones(len(classes))
    names, _, numbers = zip(*(part.rpartition("=") for part in text.split(",")), strict=True)
    order = [_position(name.strip(), classes, option) for name in names] if any(names) else list(range(len(names)))
    values = pd.to_numeric(np.array(numbers, object), errors="coerce")
    if np.isnan(values).any() or not (
        sorted(order) == list(range(len(classes))) or (option, names) == ("--capacity", ("",))
    ):
        raise MedalkitError(
            f"{option} {text} is not understood. Give {'one number' if option == '--capacity' else 'equal'}, or a "
            f"number for each of {listing(classes)}: in that order (1,2,...) or by name ({classes[0]}=1,...)."
        )
    return np.broadcast_to(values[np.argsort(order)], len(classes))


def _solve(
    options: argparse.Namespace,
    log_probs: np.ndarray,
    groups: pd.DataFrame | None,
    pinned: np.ndarray | None,
    classes: list[str],
) -> np.ndarray:
    capacity = _per_class(options.capacity, classes, "--capacity")
    shares = _per_class(options.proportions or options.group_proportions, classes, "--proportions")
    groups = groups.iloc[:, 0] if groups is not None and groups.shape[1] == 1 else groups
    try:
        if capacity is None and pinned is None:
            return (soft_equalize if options.soft else equalize)(log_probs, groups, shares, tolerance=options.tolerance)
        if options.soft:
            return marginals(log_probs, groups, capacity, proportions=shares, pinned=pinned)
        return assign(log_probs, groups, capacity, proportions=shares, pinned=pinned, overflow=options.overflow)
    except ValueError as error:
        message = str(error).replace("Pass to_log_probs(probabilities) instead", "Leave out --logits")
        for argument, option in AS_OPTIONS.items():
            message = message.replace(argument, option)
        numbered = " Rows and classes count from 0." if re.search(r"(row|class|classes) \[?\d", message) else ""
        raise MedalkitError(f"{options.file}: {message}{numbered}") from None


def _write(output: pd.DataFrame, path: Path | None) -> None:
    if path is None:
        output.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    with atomic(path) as draft:
        if path.suffix.lower() in (".parquet", ".pq"):
            output.to_parquet(draft, index=False)
        else:
            output.to_csv(draft, index=False)
