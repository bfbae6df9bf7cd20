"""The adapter contract, and the one place where adapters are run and cached."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from framework.data.cache import Cache
from framework.data.folder import DataFolder
from framework.data.reading.tables import Table
from framework.data.views import ArrayView, View
from framework.data.watching import data_files, named_files
from framework.errors import MedalkitError, suggest
from framework.fingerprints import code_digest, file_stamp
from framework.state import Stateful
from framework.trust import package_of

CHUNK_VALUES = 2**22


@dataclass(frozen=True)
class Source:
    """What an adapter reads from.

    Args:
        table: The training or test table, without its targets.
        folder: The data folder.
        cache: Its `collect` joins chunks that may not fit in memory.
        spare: The table's columns that are neither ids nor metadata, and that no adapter claims.
        views: The views that are declared before this one, by name.
        is_training: Whether these are the training rows.
        device: Where pretrained models run.
        opened: The stamps of the tables that `open` has given, by name.
        test_views: The test rows' earlier views, while an adapter that sets `reads_test` is fitted.
    """

    table: Table
    folder: Path = Path()
    cache: Cache = field(default_factory=Cache)
    spare: Sequence[str] = ()
    views: Mapping[str, View] = field(default_factory=dict)
    is_training: bool = True
    device: str = "auto"
    opened: dict[str, Any] = field(default_factory=dict)
    test_views: Mapping[str, View] = field(default_factory=dict)

    def open(self, name: str) -> Table:
        """Any of the competition's tables, such as "stores.csv", less its targets. Its change rebuilds the view."""
        self.opened[name] = _stamp_of(self.folder, name)
        return DataFolder(self.folder).table(name).without(self.table.hidden)


class Adapter(Stateful, ABC):
    """Turns columns, files or an earlier view into a view. It never sees a label.

    Its view is rebuilt when a table that it opened changes. Other reads cannot be seen, so an adapter of your own is
    also rebuilt when any file in the data folder changes, unless its class sets `declares_files`.
    """

    declares_files: ClassVar[bool] = False  # it reads only through `source.open`, its settings' paths and `files`
    reads_test: ClassVar[bool] = False  # its `fit` also looks at `source.test_views`, which a stream does not allow

    def claims(self, table: Table) -> list[str]:
        """The columns that this adapter uses, which the `columns` adapter then leaves alone."""
        return []

    def files(self, source: Source) -> list[Path]:
        """Further files whose change rebuilds the view. Those that its settings name need not be listed."""
        return []

    def earlier_views(self, source: Source) -> list[View]:
        """The earlier views whose change rebuilds this one; by default all of them."""
        return list(source.views.values())

    def setting_stamps(self) -> Any:
        """Further plain values whose change rebuilds the view, such as a digest of the code that a setting names."""
        return None

    def fit(self, source: Source) -> None:
        """Note, from the training file, what every later file must match, such as column types."""

    @abstractmethod
    def read(self, source: Source) -> View:
        """The view of `source.table`, with one row for each of its rows, in their order.

        It is called for the training table, after `fit`, and again for each test table.
        """


@dataclass(kw_only=True)
class Derived(Adapter):
    """An adapter that computes each row from the same row of an earlier view, in chunks.

    Args:
        source: The name of that view.
    """

    source: str

    @abstractmethod
    def transform(self, values: Any) -> np.ndarray:
        """From some rows of the earlier view, as its `read` gives them, make the new values (rows, ...)."""

    def origin(self, source: Source) -> View:
        """The earlier view that it reads."""
        if self.source not in source.views:
            raise MedalkitError(
                f"No view named {self.source!r} is declared before the one derived from it. "
                f"{suggest(self.source, source.views)}"
            )
        return source.views[self.source]

    def earlier_views(self, source: Source) -> list[View]:
        return [self.origin(source)]

    def read(self, source: Source) -> View:
        view = self.origin(source)
        return ArrayView(source.cache.collect(map(self.transform, _in_chunks(view))), absent=view.absent)


def _in_chunks(view: View) -> Iterator[np.ndarray]:
    rows = max(CHUNK_VALUES // int(np.prod(view.shape) * view.lengths.max(initial=1)), 1)
    for start in range(0, len(view), rows):
        yield view.read(np.arange(start, min(start + rows, len(view))))


def read_views(
    adapters: Mapping[str, Adapter], source: Source, *, fit: bool, test: Source | None = None
) -> dict[str, View]:
    """Run the adapters in order, through the cache unless the table is in memory.

    `test` is the source of the test rows, for fitting an adapter that sets `reads_test`.
    """
    claimed = {source.table.find(name) for adapter in adapters.values() for name in adapter.claims(source.table)}
    source = replace(source, spare=[name for name in source.spare if name not in claimed], is_training=fit)
    for name, adapter in adapters.items():
        own = source
        if test and adapter.reads_test:
            earlier = {key: adapters[key] for key in source.views if key in adapters}
            own = replace(source, test_views=read_views(earlier, test, fit=False))
        built = _build(adapter, own, fit) if source.table.stamp is None else _fetch(name, adapter, own, fit)
        adapter.set_state(built["state"])
        source = replace(source, views={**source.views, name: built["view"]})
    return dict(source.views)


def _build(adapter: Adapter, source: Source, fit: bool) -> dict[str, Any]:
    source = replace(source, opened={})
    if fit:
        adapter.fit(source)
    return {"view": adapter.read(source), "state": adapter.get_state() if fit else {}, "opened": source.opened}


def _fetch(name: str, adapter: Adapter, source: Source, fit: bool) -> dict[str, Any]:
    """What it opens is known only once it has run. If that has changed since, the new stamps name the next entry."""
    key, version = _identity(adapter, source, fit)
    title = f"view {name!r} ({type(adapter).__name__}) of {Path(source.table.origin).absolute()}"
    while True:
        built = source.cache.fetch(key, version, lambda: _build(adapter, source, fit), title)
        stamps = {table: _stamp_of(source.folder, table) for table in built["opened"]}
        if stamps == built["opened"]:
            return built
        version = version, stamps


def _stamp_of(folder: Path, name: str) -> Any:
    return (path := DataFolder(folder).find(name)) and file_stamp(path)


def _identity(adapter: Adapter, source: Source, fit: bool) -> tuple[Any, Any]:
    """The cache's key and version for one adapter on one table."""
    settings = {name: value for name, value in vars(adapter).items() if "_" not in (name[0], name[-1])}
    key = (type(adapter).__qualname__, settings, source.table.origin, str(source.folder.resolve()), fit)
    version = (
        code_digest(type(adapter)),
        source.table.stamp,
        source.table.columns,
        source.spare,
        list(_stamps(adapter, settings, source)),
        [view.fingerprint for view in adapter.earlier_views(source)],
        [view.fingerprint for view in source.test_views.values()],
        adapter.setting_stamps(),
        None if fit else sorted(adapter.get_state().items()),  # fitting and loading set it in different orders
    )
    return key, version


def _stamps(adapter: Adapter, settings: Mapping[str, Any], source: Source) -> Iterator[tuple[Any, ...]]:
    """Of the files that it may read. The framework's own adapters are known to list theirs."""
    paths = [*adapter.files(source), *named_files(settings, source.folder)]
    if package_of(type(adapter)) != "framework" and not adapter.declares_files:
        paths += data_files(source.folder, source.cache.folder)
    for path in dict.fromkeys(paths):
        with suppress(FileNotFoundError, NotADirectoryError):
            yield file_stamp(path)
