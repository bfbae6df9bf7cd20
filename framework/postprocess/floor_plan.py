"""Where a person can walk, as a raster."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage


@dataclass(frozen=True)
class FloorPlan:
    """`walkable[i, j]` covers x from i * cell and y from j * cell. Points are (..., 2), in the unit of `cell`."""

    walkable: np.ndarray
    cell: float
    corners: np.ndarray  # (n, 2) of the walls

    @cached_property
    def _clearance(self) -> np.ndarray:
        outside = ndimage.distance_transform_edt(~self.walkable)
        inside = ndimage.distance_transform_edt(np.pad(self.walkable, 1))[1:-1, 1:-1]
        return ((inside - outside) * self.cell).astype(np.float32)

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """Distance to the nearest wall; negative inside an obstacle."""
        cells = np.floor(points / self.cell).astype(np.intp)
        inside = np.clip(cells, 0, np.array(self.walkable.shape) - 1)
        beyond = np.abs(cells - inside).max(-1) * self.cell
        clearance = self._clearance[inside[..., 0], inside[..., 1]]
        return np.where(beyond > 0, np.minimum(clearance, 0) - beyond, clearance)
