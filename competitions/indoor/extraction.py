"""From one trace to its rows in the three tasks: waypoints, wifi scans and legs."""

import zlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl

from competitions.indoor.motion import Motion
from competitions.indoor.traces import Trace
from framework.errors import MedalkitError

SCAN_LAG = 1.5  # seconds: a scan reports what the phone heard about this long before
_BEACON_WINDOW = 2.5  # seconds either side of that
_SHORTEST_AGE_MS = 192  # typical age of a trace's freshest wifi reading
_LONGEST_TRACE_MS = 2 * 3600 * 1000
_EARLIEST_EPOCH_MS = 10**11  # smaller times count from the start of the trace

Columns = dict[str, np.ndarray]


@dataclass
class Extract:
    """Columns by task, and the sequences that belong to the rows of `scans` and `legs`."""

    waypoints: Columns
    scans: Columns = field(default_factory=dict)
    legs: Columns = field(default_factory=dict)
    wifi: list[np.ndarray] = field(default_factory=list)  # (readings, 3): transmitter, dBm, age in ms; strongest first
    beacons: list[np.ndarray] = field(default_factory=list)  # (readings, 3) likewise
    samples: list[np.ndarray] = field(default_factory=list)


def extract(trace: Trace, times: np.ndarray) -> Extract:
    """`times` are the waypoints' in ms, on the trace's clock. No position is read, so test traces work alike."""
    start = int(times[0])
    if (span := np.ptp(np.append(times, trace.records["accelerometer"]["time"].to_numpy()))) > _LONGEST_TRACE_MS:
        raise MedalkitError(
            f"{trace.file}: its waypoint and sensor times span {span / 3.6e6:,.0f} hours, and the limit is 2. "
            "Correct the stray time, in this file or in the sample submission, or split the file."
        )
    seconds = (times - start) / 1000
    offset = clock_offset(trace, start)
    motion = Motion.from_records(trace.records, start)
    result = Extract(
        {
            "step": np.arange(len(times)),
            "seconds": seconds,
            "epoch": (times + offset) / 1000,
            "device": device_ids(trace)[np.arange(len(times)).clip(max=1)],
        }
    )
    if motion is not None and len(times) > 1:
        result.legs = {"step": np.arange(1, len(times)), **motion.summary(seconds)}
        result.samples = motion.samples(seconds)

    wifi, beacons = trace.records["wifi"], trace.records["beacon"]
    if not wifi.is_empty():
        time, rssi = wifi["time"].to_numpy(), wifi["rssi"].to_numpy()
        age = np.clip(time + offset - wifi["last_seen"].to_numpy(), 0, 10**9)
        readings = np.column_stack([transmitter_ids(wifi["bssid"]), rssi, age]).astype(np.int32)
        scan_times, firsts = np.unique(time, return_index=True)
        result.wifi = np.split(readings[np.lexsort((age, -rssi, time))], firsts[1:])
        heard = (scan_times - start) / 1000 - SCAN_LAG
        result.scans = {"step": np.arange(len(heard)), "seconds": heard, "progress": _progress(heard, seconds, motion)}

        rssi = beacons["rssi"].to_numpy()
        readings = np.column_stack([transmitter_ids(beacons["mac"]), rssi, np.zeros_like(rssi)]).astype(np.int32)
        clock = (beacons["time"].to_numpy() - start) / 1000
        windows = np.searchsorted(clock, np.column_stack([heard - _BEACON_WINDOW, heard + _BEACON_WINDOW]))
        result.beacons = [readings[first:last] for first, last in windows]
    return result


def transmitter_ids(names: pl.Series) -> np.ndarray:
    """A number for each BSSID or MAC that needs no vocabulary, so training and test files agree."""
    codes, distinct = pd.factorize(names.to_numpy())
    return np.array([zlib.crc32(name.lower().encode()) >> 1 for name in distinct], dtype=np.int64)[codes]


def clock_offset(trace: Trace, start: int) -> float:
    """Milliseconds to add to the trace's times to get epoch time, which test files hide; NaN if nothing tells."""
    if start >= _EARLIEST_EPOCH_MS:
        return 0.0
    beacons, wifi = trace.records["beacon"].drop_nulls("epoch"), trace.records["wifi"]
    if not beacons.is_empty():
        return float(np.median(beacons["epoch"].to_numpy() - beacons["time"].to_numpy()))
    if not wifi.is_empty():
        return float((wifi["last_seen"].to_numpy() - wifi["time"].to_numpy()).max() + _SHORTEST_AGE_MS)
    return np.nan


def device_ids(trace: Trace) -> np.ndarray:
    """The sum of the magnetometer's biases at the first and the last sample. It tells phones apart, but drifts."""
    raw, calibrated = trace.records["magnetic_field_uncalibrated"], trace.records["magnetic_field"]
    if raw.is_empty() or calibrated.is_empty():
        return np.zeros(2)

    def total(records: pl.DataFrame, prefix: str = "") -> np.ndarray:
        return np.nansum([records[prefix + axis].to_numpy()[[0, -1]] for axis in "xyz"], axis=0, dtype=float)

    bias = total(raw, "bias_")
    return np.where(bias == 0, total(raw) - total(calibrated), bias).round(2)


def _progress(at: np.ndarray, waypoint_seconds: np.ndarray, motion: Motion | None) -> np.ndarray:
    """How far along the path each time is, in legs. Counting strides allows for pauses."""

    def odometer(seconds: np.ndarray) -> np.ndarray:
        return seconds if motion is None else motion.integral(motion.speed, seconds) + seconds / 1000

    return np.interp(odometer(at), odometer(waypoint_seconds), np.arange(len(waypoint_seconds)))
