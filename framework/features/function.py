"""The user's own feature function."""

import pkgutil
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from framework.components import FunctionPath
from framework.data.task import Task
from framework.data.views import ArrayView, TableView, View
from framework.errors import MedalkitError
from framework.features.row_dependence import dependent_feature
from framework.features.step import FeatureStep


@dataclass(kw_only=True)
class Function(FeatureStep):
    """Calls a function on a view's DataFrame or array. It returns either, with the same rows.

    It gets the training, validation and test rows apart, so a row's result may depend only on that row or, outside a
    stream, on its `competition.group`. A function that looks further is refused; the view `together` takes one.

    Args:
        function: The dotted name of a function of your own, or of a NumPy ufunc.
    """

    function: FunctionPath

    uses_labels: ClassVar[bool] = False

    def check(self, task: Task, in_stream: bool) -> None:
        if feature := dependent_feature(self.transform, task, whole_groups=not in_stream):
            harm = "a stream brings one row at a time" if in_stream else "training, validation and test rows come apart"
            once = "To call it once on all rows, name it in a `together` view, or as `together` in framework.fit. "
            raise MedalkitError(
                f"The function {self.function} makes {feature} from other rows too, or by chance, but {harm}. "
                f"{'' if in_stream else once}"
                "For counts, use the feature step count_encoding. For any other statistic, write a FeatureStep that "
                "learns it in `fit` and applies it in `transform`; see docs/plugins.md."
            )
        if in_stream:
            self.transform_next(task.unlabelled().take(np.arange(1)), {})

    def transform(self, task: Task) -> View:
        return self._view(self._call(task.view(self.view).read()), task)

    def transform_next(self, task: Task, memory: dict[str, Any]) -> View:
        """Row by row, since the test may hold what `check` never saw, such as a missing value to fill with a mean."""
        view = task.view(self.view)
        results = [self._call(view.read(np.array([row]))) for row in range(len(task))]
        return self._view(pd.concat(results) if isinstance(results[0], pd.DataFrame) else np.concatenate(results), task)

    def _call(self, values: Any) -> Any:
        return pkgutil.resolve_name(self.function)(values)

    def _view(self, result: Any, task: Task) -> View:
        if len(result) != len(task):
            raise MedalkitError(
                f"The function {self.function} returned {len(result):,} rows for {len(task):,}. Return one for each."
            )
        return TableView.from_frame(result) if isinstance(result, pd.DataFrame) else ArrayView(np.asarray(result))
