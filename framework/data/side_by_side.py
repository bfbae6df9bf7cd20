"""Several sequence views as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from framework.data.views import Ragged, View
from framework.fingerprints import digest


@dataclass(eq=False, repr=False)
class SideBySide(View):
    """The channels of sequence views that share their steps, joined as they are read, in float32."""

    parts: Sequence[View]

    @property
    def kind(self) -> str:
        return "sequence"

    @property
    def shape(self) -> tuple[int, ...]:
        return (sum(part.shape[0] for part in self.parts),)

    @property
    def lengths(self) -> np.ndarray:
        return self.parts[0].lengths

    @cached_property
    def fingerprint(self) -> str:
        return digest([part.fingerprint for part in self.parts], self.absent)

    def __len__(self) -> int:
        return len(self.parts[0])

    def _read(self, positions: np.ndarray) -> Ragged:
        read = [part.read(positions) for part in self.parts]
        return Ragged(np.concatenate([part.values for part in read], axis=1, dtype=np.float32), read[0].offsets)
