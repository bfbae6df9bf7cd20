"""Views: one modality of a task's rows, read on demand."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from framework.fingerprints import digest


@dataclass(eq=False, repr=False)
class View(ABC):
    """One kind of input, such as a table or images, for each of n rows. `len(view)` is n.

    An adapter or a feature step returns an `ArrayView`, a `TableView`, a `SequenceView` or a `SparseView`.
    A view may lie on disk and be larger than memory, so read rows as you need them.

    Args:
        absent: (n,) True where a row lacks this view. By default every row has it.
    """

    absent: np.ndarray | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def kind(self) -> str:
        """One of `image`, `waveform`, `vector`, `table`, `sequence` or `sparse`."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one row; for a sequence, of one step."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _read(self, positions: np.ndarray) -> Any: ...

    def read(self, positions: np.ndarray | None = None) -> Any:
        """A copy of the rows at these positions, or of all rows. Its type follows the view's `kind`.

        An image, waveform or vector view gives a NumPy array, and a table view a pandas DataFrame that is indexed
        from 0. A sequence view gives `Ragged`, and a sparse view a SciPy CSR array.
        """
        return self._read(np.arange(len(self)) if positions is None else positions)

    @property
    def present(self) -> np.ndarray:
        """(n,) True where a row has this view."""
        return np.ones(len(self), dtype=bool) if self.absent is None else ~self.absent

    @property
    def lengths(self) -> np.ndarray:
        """(n,) steps per row: 1 unless this is a sequence."""
        return np.ones(len(self), dtype=np.int64)

    @cached_property
    def fingerprint(self) -> str:
        """A digest that changes whenever the contents do."""
        return digest(self.contents())

    def contents(self) -> dict[str, Any]:
        """The view's fields by name, as the cache stores them."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def take(self, positions: np.ndarray) -> "Selection":
        """The rows at these positions, as a view. Nothing is copied."""
        return Selection(self, positions, absent=None if self.absent is None else self.absent[positions])


@dataclass(eq=False, repr=False)
class Selection(View):
    """Some rows of another view, without a copy."""

    base: View
    positions: np.ndarray

    @property
    def kind(self) -> str:
        return self.base.kind

    @property
    def shape(self) -> tuple[int, ...]:
        return self.base.shape

    @property
    def lengths(self) -> np.ndarray:
        return self.base.lengths[self.positions]

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.base.fingerprint, self.positions, self.absent)

    def __len__(self) -> int:
        return len(self.positions)

    def _read(self, positions: np.ndarray) -> Any:
        return self.base.read(self.positions[positions])


@dataclass(eq=False, repr=False)
class ArrayView(View):
    """Rows that all have one shape. The number of axes decides the view's `kind`.

    Args:
        values: Vectors (n, d), waveforms (n, channels, time) or images (n, channels, height, width).
            Images are bytes, or floats from 0 to 1.
    """

    values: np.ndarray

    @property
    def kind(self) -> str:
        return {3: "waveform", 4: "image"}.get(self.values.ndim, "vector")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    def __len__(self) -> int:
        return len(self.values)

    def _read(self, positions: np.ndarray) -> np.ndarray:
        return np.asarray(self.values[positions])


@dataclass(eq=False, repr=False)
class TableView(View):
    """Named columns, read as a DataFrame: first the numeric ones, then the categorical. Make one with `from_frame`.

    Args:
        numeric: The names of the numeric columns.
        numbers: (n, numeric columns) their values, with NaN where one is missing.
        categories: For each categorical column, the names of its categories.
        codes: (n, categorical columns) each cell's place among those names, or -1 where it is missing.
    """

    numeric: list[str]
    numbers: np.ndarray
    categories: dict[str, list[str]]
    codes: np.ndarray

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "TableView":
        """A view of a pandas frame. Numbers and booleans become numeric columns, and all else categorical ones."""
        numeric = frame.select_dtypes(["number", "bool"])
        others = {str(name): frame[name].astype("string").factorize() for name in frame if name not in numeric}
        numbers = numeric.to_numpy(dtype=np.float64, na_value=np.nan)
        return cls(
            numeric=[str(name) for name in numeric],
            numbers=np.where(np.isinf(numbers), np.nan, numbers),
            categories={name: list(values) for name, (_, values) in others.items()},
            codes=np.array([codes for codes, _ in others.values()], dtype=np.int32).reshape(len(others), len(frame)).T,
        )

    @property
    def kind(self) -> str:
        return "table"

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.numeric) + len(self.categories),)

    @cached_property
    def _types(self) -> dict[str, pd.CategoricalDtype]:
        return {name: pd.CategoricalDtype(values) for name, values in self.categories.items()}

    def __len__(self) -> int:
        return len(self.numbers)

    def _read(self, positions: np.ndarray) -> pd.DataFrame:
        categorical = {
            name: pd.Categorical.from_codes(codes, dtype=dtype)
            for (name, dtype), codes in zip(self._types.items(), self.codes[positions].T, strict=True)
        }
        numeric = pd.DataFrame(np.asarray(self.numbers[positions]), columns=self.numeric, copy=False)
        return pd.concat([numeric, pd.DataFrame(categorical, index=numeric.index)], axis=1)


class Ragged(NamedTuple):
    """Sequences laid end to end: row i is `values[offsets[i] : offsets[i + 1]]`.

    Args:
        values: (all steps, channels) the steps of one sequence after another.
        offsets: (n + 1,) where each sequence starts, and then where the last one ends.
    """

    values: np.ndarray
    offsets: np.ndarray

    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """Values (n, longest, ...) with zeros on the right, and the mask (n, longest) of real steps."""
        lengths = np.diff(self.offsets)
        mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
        values = np.zeros(mask.shape + self.values.shape[1:], dtype=self.values.dtype)
        values[mask] = self.values
        return values, mask


@dataclass(eq=False, repr=False)
class SequenceView(View):
    """Rows of any length, read as `Ragged`.

    Args:
        values: (all steps, channels) the steps of one sequence after another.
        offsets: (n + 1,) where each sequence starts, and then where the last one ends.
    """

    values: np.ndarray
    offsets: np.ndarray

    @property
    def kind(self) -> str:
        return "sequence"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[1:]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _read(self, positions: np.ndarray) -> Ragged:
        starts = self.offsets[positions]
        lengths = self.offsets[positions + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        steps = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Ragged(np.asarray(self.values[steps]), offsets)


@dataclass(eq=False, repr=False)
class SparseView(View):
    """Vectors that are mostly zeros, such as term counts, read as a CSR array. Make one with `from_matrix`.

    Args:
        values: The entries that are not zero, row after row.
        columns: The column of each of those entries.
        offsets: (n + 1,) where each row's entries start, and then where the last row's end.
        width: The number of columns.
    """

    values: np.ndarray
    columns: np.ndarray
    offsets: np.ndarray
    width: int

    @classmethod
    def from_matrix(cls, matrix: Any) -> "SparseView":
        """A view of any (n, width) matrix, sparse or dense."""
        rows = scipy.sparse.csr_array(matrix)
        return cls(rows.data, rows.indices, rows.indptr, rows.shape[1])

    @property
    def kind(self) -> str:
        return "sparse"

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.width,)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _read(self, positions: np.ndarray) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array((self.values, self.columns, self.offsets), (len(self), self.width))[positions]
