"""Capacities and proportions, as the fewest and most rows that each class may have in each group."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .groups import Groups
from .inputs import Floats, Ints, as_floats, column_names

type Capacity = ArrayLike | Mapping[Any, ArrayLike | None] | None
type Proportions = ArrayLike | Mapping[Any, ArrayLike] | None
Header = list[Any] | None

UNLIMITED = 2**31 - 1


def capacity_row(capacity: Any, classes: int, header: Header = None, name: str = "capacity") -> Ints:
    """(k,) from None, a number or one number per class."""
    values = _per_class(np.inf if capacity is None else capacity, classes, header, name)
    if not ((values >= 0) & (values == np.floor(values))).all():
        raise ValueError(f"{name} is {capacity}. Use whole numbers of rows, 0 or more.")
    return np.broadcast_to(np.minimum(values, UNLIMITED).astype(np.intp), classes)


def capacity_table(capacity: Capacity, groups: Groups, classes: int, header: Header) -> Ints:
    """(groups, k) capacities."""
    return _per_group(capacity_row, capacity, groups, classes, header, "capacity")


def share_row(proportions: Any, classes: int, header: Header = None, name: str = "proportions") -> Floats:
    """(k,) shares that sum to 1, from None (equal), shares or counts."""
    values = np.ones(classes) if proportions is None else _per_class(proportions, classes, header, name)
    if not (values.ndim and np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise ValueError(f"{name} is {values.tolist()}. Give {classes} non-negative shares or counts, not all 0.")
    return values / values.sum()


def share_table(proportions: Proportions, groups: Groups, classes: int, header: Header) -> Floats:
    """(groups, k) shares."""
    return _per_group(share_row, proportions, groups, classes, header, "proportions")


def quota_bounds(shares: Floats, sizes: Ints, tolerance: int = 0) -> tuple[Ints, Ints]:
    """(groups, k) lower and upper counts by largest remainder.

    Classes whose remainders tie for the last rows may round either way, so the scores decide, not the column order.
    """
    exact = np.round(shares * sizes[:, None], 7)
    whole = np.floor(exact).astype(np.intp)
    remainders = exact - whole
    left_over = (sizes - whole.sum(axis=1))[:, None]
    descending = np.column_stack([np.full(len(sizes), 2.0), -np.sort(-remainders), np.full(len(sizes), -1.0)])
    last_in, first_out = (np.take_along_axis(descending, left_over + offset, axis=1) for offset in (0, 1))
    lower, upper = whole + (remainders > first_out + 5e-8), whole + (remainders > last_in - 5e-8)
    return np.maximum(lower - tolerance, 0), upper + tolerance


def for_group(setting: Mapping[Any, Any], group: Hashable, name: str) -> Any:
    try:
        return setting[group]
    except KeyError:
        raise ValueError(
            f"{name} has no entry for group {group!r}; its keys begin {list(setting)[:3]}. "
            "A mapping goes from group to value: for one value per class, pass a list in column order."
        ) from None


def _per_group(
    read_row: Callable[..., np.ndarray], setting: Any, groups: Groups, classes: int, header: Header, name: str
) -> np.ndarray:
    if column_names(setting) is not None:
        if not hasattr(setting, "iterrows"):
            raise ValueError(f"{name} is a frame without an index of groups. Pass a mapping from group to its values.")
        setting = dict(setting.iterrows())
    if not isinstance(setting, Mapping):
        index = list(setting.index) if hasattr(setting, "iloc") else []
        if index not in (header, list(range(classes))) and set(index) >= set(groups.names):
            raise ValueError(f"{name} is a series of groups. Pass {name}.to_dict(), or a list with a value per class.")
        return np.broadcast_to(read_row(setting, classes, header, name), (len(groups), classes))
    return np.stack(
        [read_row(for_group(setting, group, name), classes, header, f"{name}[{group!r}]") for group in groups.names]
    )


def _per_class(setting: Any, classes: int, header: Header, name: str) -> Floats:
    if isinstance(setting, Mapping):
        raise ValueError(f"{name} is a mapping. Give a list with one value per class, in column order.")
    values = as_floats(setting, name).astype(np.float64)
    if values.shape not in ((), (classes,)):
        raise ValueError(f"{name} has shape {values.shape}, but there are {classes} classes. Give one value per class.")
    if hasattr(setting, "iloc"):
        # value_counts() sorts by frequency, which would silently hand each class another's share.
        index = list(setting.index)
        if header is not None and set(index) == set(header):
            ordered = index == header
        else:
            ordered = setting.index.is_monotonic_increasing
        if not ordered:
            raise ValueError(
                f"{name} lists its classes as {index}, which is not the order of the columns. "
                "Reorder it with .loc[columns] or .sort_index(), or pass .to_numpy() to match by position."
            )
    return values
