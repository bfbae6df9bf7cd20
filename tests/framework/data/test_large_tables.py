"""What is done only for large tables, on small ones with the limits lowered."""

import numpy as np
import pandas as pd
import pytest

from framework.data import ids
from framework.data.adapters import columns
from framework.data.adapters.base import Source, read_views
from framework.data.reading import tables
from framework.data.task import Predictions, Task


def test_a_narrow_column_is_read_once_until_the_file_changes(tmp_path, monkeypatch):
    passes, parse = [], tables.CsvTable._parse
    monkeypatch.setattr(tables, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(tables.CsvTable, "_parse", lambda table, names: passes.append(names) or parse(table, names))
    (path := tmp_path / "train.csv").write_text(f"Id,y,essay\n1,a,{'x' * 99}\n2,b,{'y' * 99}\n")
    first = tables.open_table(path).text(["id", "essay"])
    first.loc[0, "id"] = "changed by its reader"
    assert tables.open_table(path).text(["y", "ID"]).to_dict("list") == {"y": ["a", "b"], "ID": ["1", "2"]}
    tables.open_table(path).text(["id", "y"])
    tables.open_table(path).text(["essay"])
    assert len(passes) == (4 if first["id"].dtype == object else 3)  # before pandas 3, no text is narrow
    path.write_text("Id,y\n3,c\n")
    assert tables.open_table(path).text(["id"])["id"].tolist() == ["3"]


def test_tasks_share_their_ids_only_if_all_are_equal(monkeypatch):
    monkeypatch.setattr(ids, "MANY_IDS", 0)
    names = (["aa", "bb", "cc"], ["aa", "bb", "cc"], ["aa", "xx", "cc"])
    first, again, other = (Task("", pd.DataFrame(index=pd.Index(own, dtype="string[pyarrow]"))) for own in names)
    assert np.shares_memory(first.ids.to_numpy(), again.ids.to_numpy())
    assert [task.ids.tolist() for task in (first, again, other)] == list(names)


@pytest.mark.parametrize("order", ["abcd", "dcba", "bd", "abcx", "abcde"])
def test_predictions_are_joined_by_id_in_any_order(order):
    task = Task("", pd.DataFrame(index=list("abcd")))
    table = pd.DataFrame({"y": list(map(ord, order))}, index=list(order))
    within = Predictions("", "y", table).within(task).table
    assert list(within["y"].items()) == [(name, ord(name)) for name in "abcd" if name in order]
    assert task.take(np.array([3, 2, 1, 0])).select(within.index).ids.tolist() == within.index.tolist()


@pytest.mark.parametrize(("largest", "dtype"), [(2**24 - 1, np.float32), (2**24 + 1, np.float64)])
def test_many_numbers_are_float32_unless_a_whole_one_would_change(monkeypatch, largest, dtype):
    monkeypatch.setattr(columns, "MOST_DOUBLES", 3)
    adapters, frame = {"table": columns.Columns()}, pd.DataFrame({"a": [0.5, np.nan], "b": [1, largest]})
    train = read_views(adapters, Source(tables.FrameTable(frame), spare=["a", "b"]), fit=True)["table"]
    test = read_views(adapters, Source(tables.FrameTable(frame[:1]), spare=["a", "b"]), fit=False)["table"]
    assert train.numbers.dtype == test.numbers.dtype == dtype
    np.testing.assert_array_equal(train.read(), frame)
