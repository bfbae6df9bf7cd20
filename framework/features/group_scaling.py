"""Features relative to the rest of their group."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from framework.data.task import Task
from framework.data.views import ArrayView, View
from framework.errors import MedalkitError
from framework.features.step import FeatureStep


@dataclass(kw_only=True)
class GroupScaling(FeatureStep):
    """A vector view standardised within each group, which takes out what is peculiar to a subject or a device.

    It reads no labels, but a row's features depend on the other rows of its group, so predict whole groups together.
    """

    def transform(self, task: Task) -> View:
        view = task.view(self.view)
        if task.groups is None or view.kind != "vector":
            raise MedalkitError("group_scaling needs a vector view, and competition.group in both files.")
        values = pd.DataFrame(view.read(), dtype=np.float64)
        groups = values.groupby(task.groups)
        scaled = (values - groups.transform("mean")) / groups.transform("std").where(lambda spread: spread > 1e-9)
        return ArrayView(scaled.fillna(0).to_numpy(dtype=np.float32), absent=view.absent)
