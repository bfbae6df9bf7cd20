"""The sites' sequences as one view, in memory that does not grow with the number of sites."""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from framework.data.views import Ragged, SequenceView, View
from framework.fingerprints import digest


@dataclass(eq=False, repr=False)
class SiteAfterSite(View):
    """The rows of each site's cached view in turn. They stay in their files, and only what is read is copied."""

    sites: Sequence[SequenceView]

    @property
    def kind(self) -> str:
        return "sequence"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sites[0].shape

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.concatenate([site.lengths for site in self.sites])

    @cached_property
    def fingerprint(self) -> str:
        return digest([site.fingerprint for site in self.sites], self.absent)

    def __len__(self) -> int:
        return sum(map(len, self.sites))

    def _read(self, positions: np.ndarray) -> Ragged:
        firsts, lengths = np.cumsum([0, *map(len, self.sites)]), self.lengths[positions]
        numbers = np.searchsorted(firsts, positions, side="right") - 1
        values = np.empty((lengths.sum(), *self.shape), self.sites[0].values.dtype)
        for number in np.unique(numbers):
            site, here = self.sites[number], numbers == number
            values[np.repeat(here, lengths)] = site.read(positions[here] - firsts[number]).values
            _release(site.values)
        return Ragged(values, np.append(0, lengths.cumsum()))


def _release(array: np.ndarray) -> None:
    """A mapped page that was once read counts as the process's memory, until it is handed back."""
    if isinstance(array.base, np.ndarray):
        _release(array.base)
    elif isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.base.madvise(mmap.MADV_DONTNEED)
