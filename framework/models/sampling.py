"""Which rows go into which batch."""

import numpy as np

from framework.data.task import Task


class Sampler:
    """Shuffled batches. A subclass may group rows otherwise, but gives the same number of batches every epoch."""

    def training(self, task: Task, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Row positions for one epoch. A last batch of one row is left out, as batch norm cannot train on it."""
        batches = in_batches(rng.permutation(len(task)), batch_size)
        return batches[:-1] if batch_size > 1 and len(batches[-1]) == 1 else batches

    def prediction(self, task: Task, batch_size: int) -> list[np.ndarray]:
        """Row positions that cover every row once, in any order."""
        return in_batches(np.arange(len(task)), batch_size)


def in_batches(positions: np.ndarray, batch_size: int) -> list[np.ndarray]:
    return np.split(positions, range(batch_size, len(positions), batch_size))
