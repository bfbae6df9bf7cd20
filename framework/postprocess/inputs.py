"""Turns users' arrays, tensors and frames into checked NumPy arrays, without importing their libraries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.intp]
Metric = Callable[[Any, Any], float]  # targets, predictions

LOG_OF_ZERO = float(np.log(np.finfo(np.float64).tiny))


def is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")


def without_tensors(values: Any) -> Any:
    """A tensor, of any device and precision, as an array; likewise those in a list. Anything else is left alone."""
    if is_tensor(values):
        tensor = values.detach().cpu()
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4  # NumPy has no bfloat16
        return (tensor.float() if is_narrow else tensor).numpy()[()]
    if isinstance(values, list | tuple) and _starts_with_tensor(values):
        return (tuple if isinstance(values, tuple) else list)(map(without_tensors, values))
    return values


def _starts_with_tensor(values: Any) -> bool:
    return bool(values) and _starts_with_tensor(values[0]) if isinstance(values, list | tuple) else is_tensor(values)


def as_array(values: Any) -> np.ndarray:
    return np.asarray(without_tensors(values))


def column_names(table: Any) -> list[Any] | None:
    """A frame's column labels, or None for an array."""
    if hasattr(table, "column_names"):  # Arrow's `columns` are the values
        return list(table.column_names)
    return list(table.columns) if hasattr(table, "columns") else None


def check_same_rows(**tables: Any) -> None:
    """Refuses pandas objects whose labels show that they list other rows, or the same in another order.

    Rows are matched by position. Indexes with no label in common say nothing against that, and neither does a new
    frame's 0, 1, 2, ... beside rows that were picked in order, or with which it shares a single label.
    """
    distinct: dict[str, Any] = {}
    for name, index in ((name, table.index) for name, table in tables.items() if hasattr(table, "iloc")):
        if any(index.equals(earlier) for earlier in distinct.values()):
            continue
        for earlier_name, earlier in distinct.items():
            if len(index) == len(earlier):
                _check_index(name, index, earlier_name, earlier)
        distinct[name] = index


def _check_index(name: str, index: Any, other_name: str, other: Any) -> None:
    labels, other_labels = set(index), set(other)
    by_position = "or pass .to_numpy() to match rows by position."
    if labels == other_labels:
        raise ValueError(
            f"{name} lists its rows in another order than {other_name}. "
            f"Reorder it with .loc[{other_name}.index], {by_position}"
        )
    shared, both = labels & other_labels, (index, other)
    has_new_frame = any(list(each) == list(range(len(each))) for each in both)
    shows_no_shuffle = len(shared) == 1 or all(each.is_monotonic_increasing for each in both)
    if shared and not (has_new_frame and shows_no_shuffle):
        raise ValueError(
            f"The index of {name} matches that of {other_name} only in part: {len(shared):,} of its "
            f"{len(labels):,} labels are in both. Give both the same rows in the same order, {by_position}"
        )


def as_floats(values: ArrayLike, name: str) -> Floats:
    """`values` as float32 or float64, copied only if its type differs."""
    try:
        array = as_array(values)
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a table of numbers ({error}). Drop id and text columns, and fill missing values."
        ) from None


def as_values(values: ArrayLike, name: str) -> Floats:
    """Finite numbers of any shape."""
    array = as_floats(values, name)
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(np.atleast_1d(array)))[0])
        raise ValueError(f"{name} has {np.atleast_1d(array)[place]} in row {place[0]}. Fill in or drop that row.")
    return array


def as_log_probs(log_probs: ArrayLike, name: str = "log_probs") -> Floats:
    """(n, k) log-probabilities or logits, in which -inf is allowed but every row keeps one finite cell."""
    array = as_floats(log_probs, name)
    if array.shape == (0,):
        return array.reshape(0, 0)
    if array.ndim != 2 or (len(array) and not array.shape[1]):
        raise ValueError(
            f"{name} has shape {array.shape}, but must be (rows, classes). "
            "For a binary model, pass np.log(np.column_stack([1 - p, p]))."
        )
    if not len(array):
        return array
    lowest, highest = array.min(), array.max()
    if not highest < np.inf:
        row, column = np.argwhere(~(array < np.inf))[0]
        raise ValueError(
            f"{name} has {array[row, column]} in row {row}, class {column}. "
            "Fill in or drop that row; use -inf to forbid a class."
        )
    if lowest == -np.inf and (empty := np.flatnonzero(array.max(axis=1) == -np.inf)).size:
        raise ValueError(f"{name} forbids every class in row {empty[0]}. Leave at least one cell above -inf.")
    if lowest >= 0 and (row := row_of_probabilities(array)) is not None:
        raise ValueError(
            f"{name} holds probabilities: row {row}, for one, is non-negative and sums to 1. "
            "Pass to_log_probs(probabilities) instead."
        )
    return array


def row_of_probabilities(scores: Floats) -> int | None:
    """One row that shows it, if (n, k) scores that should be logits are probabilities."""
    if not scores.size or scores.min() < 0 or scores.max() > 1 or scores.shape[1] == 1:
        return None
    # Saved probabilities are rounded, but a row or two of logits may sum to nearly 1 by chance.
    normalised = abs(scores.sum(axis=1) - 1) < (0.03 if len(scores) > 2 else 1e-5)
    return int(normalised.argmax()) if normalised.mean() > 0.5 else None


def to_log_probs(probabilities: ArrayLike) -> Floats:
    """Logarithms in which a probability that underflowed to 0 is very unlikely, but not forbidden."""
    array = as_values(probabilities, "probabilities").astype(np.float64, copy=False)
    if (array < 0).any():
        place = tuple(np.argwhere(array < 0)[0])
        raise ValueError(
            f"probabilities has {array[place]} in row {place[0]}. Pass log-probabilities and logits as they are."
        )
    return np.log(np.maximum(array, np.finfo(np.float64).tiny))


def as_labels(labels: ArrayLike, rows: int, classes: int, name: str = "labels", lowest: int = 0) -> Ints:
    """(rows,) class indices from `lowest` to `classes - 1`."""
    array = as_array(labels)
    if array.shape != (rows,):
        raise ValueError(f"{name} has shape {array.shape}, but there are {rows} rows. Give one entry per row.")
    if rows and array.dtype.kind not in "biuf":
        raise ValueError(f"{name} has {array.tolist()[0]!r} in row 0. Give column positions, 0 to {classes - 1}.")
    wrong = np.flatnonzero(~((array >= lowest) & (array < classes) & (array == np.round(array.astype(float)))))
    if wrong.size:
        raise ValueError(f"{name} has {array[wrong[0]]} in row {wrong[0]}. Use integers, {lowest} to {classes - 1}.")
    return array.astype(np.intp)


def as_labelled(log_probs: ArrayLike, labels: ArrayLike) -> tuple[Floats, Ints]:
    scores = as_log_probs(log_probs).astype(np.float64, copy=False)
    check_same_rows(log_probs=log_probs, labels=labels)
    return scores, as_labels(labels, *scores.shape)


def as_targets(targets: ArrayLike, predictions: Any) -> np.ndarray:
    """Numeric targets, in their own type, with one row for each of the predictions."""
    check_same_rows(predictions=predictions, targets=targets)
    if len(as_values(targets, "targets")) != len(predictions):
        raise ValueError(
            f"targets has shape {as_array(targets).shape}, but {len(predictions)} rows are predicted. Give one each."
        )
    return as_array(targets)


def as_members(predictions: Sequence[ArrayLike], *, log: bool) -> list[Floats]:
    """The predictions of several models, which must agree in shape and, if they are frames, in order."""
    named = {f"predictions[{index}]": member for index, member in enumerate(predictions)}
    if not named:
        raise ValueError("predictions is empty. Pass a list with one array per model.")
    check_same_rows(**named)
    headers = [(name, header) for name, member in named.items() if (header := column_names(member))]
    for name, header in headers[1:]:
        if header != headers[0][1]:
            raise ValueError(
                f"{name} has the classes {header}, but {headers[0][0]} has {headers[0][1]}. "
                "Give every model the same columns in the same order."
            )
    members = [(as_log_probs if log else as_values)(member, name) for name, member in named.items()]
    for name, member in zip(named, members, strict=True):
        if member.shape != members[0].shape:
            raise ValueError(
                f"{name} has shape {member.shape}, but predictions[0] has {members[0].shape}. "
                "Every model must predict the same rows and classes."
            )
    return members
