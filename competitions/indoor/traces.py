"""The reader for the competition's trace files."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from framework.errors import MedalkitError

# Every line is split into these ten fields. Those that hold text in some record type are converted afterwards.
_FIELDS = {
    "time": pl.Int64,
    "type": pl.String,
    "1": pl.String,
    "2": pl.String,
    "3": pl.String,
    "4": pl.Float32,
    "5": pl.Float64,
    "6": pl.Float64,
    "7": pl.String,
    "8": pl.Int64,
}
_FIELD_NAMES = "\t".join(_FIELDS).encode() + b"\n"

_VECTOR = {"x": pl.Float32, "y": pl.Float32, "z": pl.Float32}
_CALIBRATED = {**_VECTOR, "accuracy": pl.Int8}
_UNCALIBRATED = {**_VECTOR, "bias_x": pl.Float32, "bias_y": pl.Float32, "bias_z": pl.Float32, "accuracy": pl.Int8}
RECORD_TYPES = {
    "waypoint": {"x": pl.Float64, "y": pl.Float64},
    "accelerometer": _CALIBRATED,
    "gyroscope": _CALIBRATED,
    "magnetic_field": _CALIBRATED,
    "rotation_vector": _CALIBRATED,
    "accelerometer_uncalibrated": _UNCALIBRATED,
    "gyroscope_uncalibrated": _UNCALIBRATED,
    "magnetic_field_uncalibrated": _UNCALIBRATED,
    "wifi": {"ssid": pl.String, "bssid": pl.String, "rssi": pl.Int16, "frequency": pl.Int32, "last_seen": pl.Int64},
    "beacon": {
        "uuid": pl.String,
        "major": pl.String,
        "minor": pl.String,
        "tx_power": pl.Int16,
        "rssi": pl.Int16,
        "distance": pl.Float64,
        "mac": pl.String,
        "epoch": pl.Int64,
    },
}
_REQUIRED = {"time", "x", "y", "z", "bssid", "rssi", "last_seen", "mac"}  # older phones leave the others out
_MOST_DAMAGE = 0.05  # past this share of its lines, a file is in another format, not merely damaged

_RECORD_START = re.compile(rb"\d{13}\tTYPE_")
_HEADER_FIELD = re.compile(r"\t(startTime|SiteID|Brand|Model)[:\t]([^\t\r\n]*)")


@dataclass(frozen=True)
class Trace:
    """One file. `records` has a frame for each of RECORD_TYPES: `time` in ms, then the type's fields, in time order."""

    file: Path
    header: dict[str, str]
    records: dict[str, pl.DataFrame]
    unknown_types: dict[str, int]
    damaged_lines: list[int]


def read_traces(files: Sequence[Path]) -> list[Trace]:
    """Read files in parallel; polars releases the interpreter lock."""
    with ThreadPoolExecutor(2 * pl.thread_pool_size()) as pool:
        return list(pool.map(read_trace, files))


def read_trace(file: Path) -> Trace:
    """Read one training or test file. What it cannot use is counted in the result, never dropped unseen."""
    text = file.read_bytes()
    glued = _glued_starts(text)
    pieces = [text[start:end] for start, end in zip([0, *glued], [*glued, len(text)], strict=True)]
    repaired = b"\n".join(pieces)
    lines = pl.read_csv(
        _FIELD_NAMES + repaired,
        schema=_FIELDS,
        separator="\t",
        quote_char=None,
        truncate_ragged_lines=True,
        ignore_errors=True,
        encoding="utf8-lossy",
    ).with_row_index("line", offset=1)
    groups = {group["type"][0] or "": group for group in lines.partition_by("type")}

    # A last record without its newline may have lost digits too.
    cut_off = [] if text.endswith(b"\n") or not text[text.rfind(b"\n") + 1 :][:1].isdigit() else [len(lines)]
    records, damaged = {}, set(cut_off)
    for name in RECORD_TYPES:
        records[name], unreadable = _convert(name, groups.pop(f"TYPE_{name.upper()}", None), cut_off)
        damaged.update(unreadable)
    unknown = {kind: len(group) for kind, group in groups.items() if kind.startswith("TYPE_")}
    if rest := [line for kind, group in groups.items() if kind not in unknown for line in group["line"].to_list()]:
        damaged.update(_not_comments(repaired, rest, len(lines)))

    damaged_lines = _original_lines(sorted(damaged), pieces)
    if len(damaged) > max(1, _MOST_DAMAGE * len(lines)):
        raise MedalkitError(
            f"{file}: {len(damaged):,} of {len(lines):,} lines are not records, first line {damaged_lines[0]}. "
            "Expected UTF-8 with a time, a TYPE_ name and values, separated by tabs. Restore or remove the file."
        )
    header = dict(_HEADER_FIELD.findall(text[:4096].decode(errors="replace")))
    return Trace(file, header, records, unknown, damaged_lines)


def _glued_starts(text: bytes) -> list[int]:
    """Offsets of the records that start in the middle of a line, because the one before lacks its newline."""
    data = np.frombuffer(text, np.uint8)
    marks = np.flatnonzero(data[:-1] == ord("Y"))
    starts = marks[data[marks + 1] == ord("P")] - len("0000000000000\tT")  # YP is rare outside TYPE_
    starts = starts[(starts > 0) & (data[np.maximum(starts - 1, 0)] != ord("\n"))]
    return [start for start in starts.tolist() if _RECORD_START.match(text, start)]


def _convert(name: str, group: pl.DataFrame | None, cut_off: list[int]) -> tuple[pl.DataFrame, list[int]]:
    """The typed records among one type's lines, and the numbers of the lines that lack a required value."""
    if group is None:
        return pl.DataFrame(schema={"time": pl.Int64, **RECORD_TYPES[name]}), []
    # Series methods, not expressions: on a file's few thousand rows, planning a query costs more than running it.
    line, time, _, *values = group.get_columns()
    fields = zip(values, RECORD_TYPES[name].items(), strict=False)
    columns = [time, *(value.cast(dtype, strict=False).alias(field) for value, (field, dtype) in fields)]
    records, unreadable = pl.DataFrame(columns), []
    is_bad = np.isin(line.to_numpy(), cut_off) if cut_off else np.zeros(len(line), bool)
    for column in columns:
        if column.name in _REQUIRED and (column.dtype.is_float() or column.null_count()):
            is_bad |= ~np.isfinite(column.to_numpy()) if column.dtype.is_float() else column.is_null().to_numpy()
    if is_bad.any():
        records, unreadable = records.filter(~is_bad), line.filter(is_bad).to_list()
    if (np.diff(records["time"].to_numpy()) < 0).any():
        records = records.sort("time", maintain_order=True)
    return records, unreadable


def _not_comments(text: bytes, numbers: list[int], total: int) -> list[int]:
    """Those of the numbered lines that are neither comments nor blank."""
    # Comments stand at both ends of a sound file, which spares splitting all of it.
    lines = text.split(b"\n", max((n for n in numbers if n < total), default=0))
    last = text[text.rfind(b"\n", 0, -1) + 1 :]
    contents = {n: (lines[n - 1] if n < total else last).decode("utf-8-sig", "replace").strip() for n in numbers}
    return [n for n, content in contents.items() if content and not content.startswith("#")]


def _original_lines(numbers: list[int], pieces: list[bytes]) -> list[int]:
    """Line numbers in the file as it is stored, from those in the text with its glued records separated."""
    if not numbers:
        return []
    added_lines = np.cumsum([piece.count(b"\n") + 1 for piece in pieces[:-1]]) + 1
    return (np.array(numbers) - np.searchsorted(added_lines, numbers, side="right")).tolist()
