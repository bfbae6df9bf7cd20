"""The user's own feature function."""

import pkgutil
from dataclasses import dataclass

import numpy as np
import pandas as pd

from framework.components import FunctionPath
from framework.data.task import Task
from framework.data.views import ArrayView, TableView, View
from framework.features.step import FeatureStep


@dataclass(kw_only=True)
class Function(FeatureStep):
    """Calls `function`, a dotted path, on a view's DataFrame or array. It returns either, with the same rows."""

    function: FunctionPath

    def transform(self, task: Task) -> View:
        result = pkgutil.resolve_name(self.function)(task.view(self.view).read())
        return TableView.from_frame(result) if isinstance(result, pd.DataFrame) else ArrayView(np.asarray(result))
