"""Scans as vectors whose dot product says how alike two places sound."""

import numpy as np
from scipy import sparse

from framework.data.task import Task

_TRANSMITTERS = 2**31 - 1  # columns are the transmitters' ids themselves, so there is no vocabulary to fit
_SILENCE = {"wifi": -95, "beacons": -105}  # dBm
_GAIN = {"wifi": 1.0, "beacons": 1.5}
_FRESH_MS, _FADE_MS = 2000, 5000
_QUERIES_AT_ONCE = 512


def fingerprints(scans: Task) -> sparse.csr_array:
    """Unit rows of signal strength above silence. A reading fades with its age, as the walker has moved on since."""
    keys, strengths = [], []
    for view, silence in _SILENCE.items():
        readings, offsets = scans.view(view).read()
        transmitter, rssi, age = readings.T
        keys.append(np.repeat(np.arange(len(scans)), np.diff(offsets)) * _TRANSMITTERS + transmitter)
        fading = np.exp(-np.maximum(age - _FRESH_MS, 0) / _FADE_MS)
        strengths.append(_GAIN[view] * np.maximum(rssi - silence, 0) * fading)
    key, strength = np.concatenate(keys), np.concatenate(strengths)
    audible = np.flatnonzero(strength > 0.5)
    order = audible[np.argsort(key[audible], kind="stable")]
    firsts = np.flatnonzero(np.diff(key[order], prepend=-1))
    strength = np.maximum.reduceat(strength[order], firsts)  # a transmitter may be listed twice
    row, column = np.divmod(key[order][firsts], _TRANSMITTERS)
    strength /= np.sqrt(np.bincount(row, strength**2))[row]
    return unpack((strength, column, np.searchsorted(row, np.arange(len(scans) + 1))))


def pack(rows: sparse.csr_array) -> tuple[np.ndarray, ...]:
    """Plain arrays, to be saved."""
    return rows.data.astype(np.float16), rows.indices.astype(np.int32), rows.indptr


def unpack(arrays: tuple[np.ndarray, ...]) -> sparse.csr_array:
    values, columns, offsets = arrays
    return sparse.csr_array((values.astype(np.float32), columns, offsets), shape=(len(offsets) - 1, _TRANSMITTERS))


def narrow(rows: sparse.csr_array, transmitters: np.ndarray) -> sparse.csr_array:
    """The columns of these sorted transmitters."""
    column = np.searchsorted(transmitters, rows.indices)
    listed = np.append(transmitters, np.int64(-1))[column] == rows.indices
    offsets = np.append(0, np.cumsum(listed))[rows.indptr]
    return sparse.csr_array((rows.data[listed], column[listed], offsets), shape=(rows.shape[0], len(transmitters)))


def nearest(queries: sparse.csr_array, known: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` most alike of the known rows (n, count), and their cosine distances."""
    transmitters = np.unique(known.indices)
    queries, known = narrow(queries, transmitters), narrow(known, transmitters)
    count = min(count, known.shape[0])
    rows, distances = np.empty((queries.shape[0], count), np.intp), np.empty((queries.shape[0], count))
    for first in range(0, len(rows), _QUERIES_AT_ONCE):
        batch = slice(first, first + _QUERIES_AT_ONCE)
        distance = 1 - (known @ queries[batch].toarray().T).T
        rows[batch] = np.argpartition(distance, count - 1, axis=1)[:, :count]
        distances[batch] = np.take_along_axis(distance, rows[batch], axis=1)
    return rows, distances.clip(min=1e-3)
