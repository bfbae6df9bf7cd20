"""Features that use no label, built once on the training and test rows together."""

import copy
import pkgutil
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from framework.components import FunctionPath, locate
from framework.data.adapters.base import Derived, Source
from framework.data.joined_views import joined_view
from framework.data.task import Task
from framework.data.views import TableView, View
from framework.errors import MedalkitError, listing
from framework.features.rescaling import on_stored_scale
from framework.features.step import FeatureStep
from framework.fingerprints import code_digest
from framework.models.member import Context
from framework.state import Stateful

MOST_ERROR = 0.05
MANTISSA = 2.0**44  # two readers of one file may differ in a number's last bits


@dataclass(kw_only=True)
class Together(Derived):
    """Builds features on the training and test rows as one table, once for all folds. It never sees a label.

    Later rows get features on the scale that the models learned: the steps answer from what they found then, and the
    function's results are brought back to it. For that, a run with a function stores both tables' cells.

    Args:
        function: The dotted name of a function from a DataFrame to one with the same rows. It may look across rows.
        steps: Feature steps that use no label. Each reads the result of the one before, and the first the function's.
        keep: Whether the view also holds the columns that come through unchanged, and so can stand in for `source`.
    """

    function: FunctionPath | None = None
    steps: Sequence[FeatureStep] = ()
    keep: bool = False

    declares_files: ClassVar[bool] = True
    reads_test: ClassVar[bool] = True

    def setting_stamps(self) -> Any:
        functions = [self.function, *(getattr(step, "function", None) for step in self.steps)]
        paths = [path for path in functions if isinstance(path, str)]
        code = code_digest(*(path.replace(":", ".") for path in paths), *map(locate, paths), *map(type, self.steps))
        return code, [{key: item for key, item in vars(step).items() if not key.endswith("_")} for step in self.steps]

    def fit(self, source: Source) -> None:
        train = self.origin(source)
        self._check(train, source)
        rows = joined_view([train, source.test_views[self.source]])
        self.training_rows_, view = len(train), rows
        if self.function:
            view = self._call(rows)
            self.rows_, self.results_ = rows.contents(), view.contents()
        self.steps_ = []
        for step in self._fresh_steps():
            step.check(task := _as_task(step, view), False)
            view = step.fit_transform(task, Context())
            self.steps_.append(step.get_state())
        given, made = rows.read(), _frame(view)
        self.columns_ = [name for name in made if self.keep or name not in given or _differ(made[name], given[name])]
        if not self.columns_:
            raise MedalkitError(f"together makes no new column of {self.source!r}. Check its function and steps.")
        self._training = made[self.columns_].iloc[: len(train)]

    def read(self, source: Source) -> View:
        origin = self.origin(source)
        frame = self._training if source.is_training else self.transform(origin.read())
        self._training = None
        return replace(TableView.from_frame(frame), absent=origin.absent)

    def transform(self, values: Any) -> Any:
        """A frame of any rows of the source -> a frame of their features."""
        view: View = TableView.from_frame(self._recall(values) if self.function else values)
        for step, state in zip(self._fresh_steps(), self.steps_, strict=True):
            step.set_state(state)
            view = step.transform(_as_task(step, view))
        return view.read()[self.columns_]

    def _fresh_steps(self) -> list[FeatureStep]:
        """Copies, so that the settings stay free of what is fitted."""
        return [copy.copy(step) for step in self.steps]

    def _check(self, train: View, source: Source) -> None:
        if train.kind != "table":
            raise MedalkitError(f"together reads a table view, but {self.source!r} is a {train.kind} view.")
        if self.source not in source.test_views:
            raise MedalkitError("together needs the test rows. Give `read_views` their source as `test`.")
        for step in self.steps:
            name, fix = type(step).__name__, "List it under a member's `features`, which are fitted inside the fold."
            if step.uses_labels:
                raise MedalkitError(f"together never sees a label, but {name} uses them. {fix}")
            if step.output or type(step).save is not Stateful.save:
                raise MedalkitError(f"together takes no step with an `output` or its own `save`, as {name} has. {fix}")

    def _call(self, rows: View) -> View:
        given = rows.read()
        result = pkgutil.resolve_name(str(self.function))(given.copy())
        if not isinstance(result, pd.DataFrame) or len(result) != len(given) or not result.columns.is_unique:
            raise MedalkitError(
                f"The function {self.function} must return a DataFrame with a row for each of the {len(given):,} that "
                "it is given, and with no two columns of one name."
            )
        if result.index.is_unique and result.index.isin(given.index).all():
            result = result.sort_index()  # it may have sorted the rows, as for a lag
        view = TableView.from_frame(result.reset_index(drop=True))
        made = view.read()
        if moved := [name for name in made if name in given and _is_shuffled(made[name], given[name])]:
            raise MedalkitError(
                f"The function {self.function} returns {listing(moved)} in another order. Keep the rows' order, or "
                "their index: do not reset it after sorting."
            )
        return view

    def _recall(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The function's results. A stored row gets what it had, and is not counted again."""
        rows, results = TableView(**self.rows_), TableView(**self.results_).read()
        test_first = np.roll(np.arange(len(rows)), -self.training_rows_)
        found = _identities(rows.read(test_first)).get_indexer(_identities(frame))
        places, is_new = test_first[found], found < 0
        if is_new.any():
            places[is_new] = len(rows) + np.arange(is_new.sum())
            added = self._extend(joined_view([rows, TableView.from_frame(frame[is_new])]), results)
            results = pd.concat([results, added])
        return results.iloc[places].reset_index(drop=True)

    def _extend(self, rows: View, results: pd.DataFrame) -> pd.DataFrame:
        """The results for the new rows, which follow the stored ones."""
        again, inputs = self._call(rows).read(), rows.read()
        if lost := [name for name in results if name not in again]:
            raise MedalkitError(
                f"With the new rows, the function {self.function} no longer makes {listing(lost)}. Let it always make "
                "the same columns, and run the experiment again."
            )
        scaled = {name: on_stored_scale(results[name], again[name], inputs) for name in results}
        if unsure := [name for name, (_, error) in scaled.items() if error > MOST_ERROR]:
            warnings.warn(
                f"The new rows change what the function {self.function} makes of the others, so their "
                f"{listing(unsure)} only come near what the models learned. To be exact, run the experiment again with "
                "these rows as its test, or use `steps`.",
                stacklevel=2,
            )
        return pd.DataFrame({name: values.reset_index(drop=True) for name, (values, _) in scaled.items()})


def _as_task(step: FeatureStep, view: View) -> Task:
    return Task("together", pd.DataFrame(index=range(len(view))), {step.view: view})


def _frame(view: View) -> pd.DataFrame:
    if view.kind != "table":
        raise MedalkitError(f"The steps of together must make a table view, but they make a {view.kind} view.")
    return view.read()


def _hashes(cells: pd.Series | pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(cells, index=False).to_numpy()


def _differ(first: pd.Series, second: pd.Series) -> bool:
    return not np.array_equal(_hashes(first), _hashes(second))


def _is_shuffled(first: pd.Series, second: pd.Series) -> bool:
    return _differ(first, second) and np.array_equal(np.sort(_hashes(first)), np.sort(_hashes(second)))


def _identities(frame: pd.DataFrame) -> pd.MultiIndex:
    """Each row's cells, and how many rows before it have the same."""
    numbers = frame.select_dtypes("number")
    mantissas, exponents = np.frexp(numbers.to_numpy())
    rounded = pd.DataFrame(np.ldexp((mantissas * MANTISSA).round(), exponents), frame.index, numbers.columns)
    cells = pd.Series(_hashes(pd.concat([rounded, frame.select_dtypes("category")], axis=1)))
    return pd.MultiIndex.from_arrays([cells, cells.groupby(cells).cumcount()])
