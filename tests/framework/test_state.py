import numpy as np
import pandas as pd
import pytest

from framework.errors import MedalkitError
from framework.files import atomic, write_text
from framework.state import read_state, write_state


def test_nested_state_comes_back_as_it_was(tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2.5]}, index=["007", "NA"])
    matrix = np.arange(6, dtype=np.int16).reshape(2, 3).T
    state = {("site", 1): [None, 2.0, {"array": "a plain key"}], 3: matrix, "names": np.array(["x"]), "frame": frame}
    write_state(tmp_path, state)
    loaded = read_state(tmp_path)
    assert loaded["site", 1] == state["site", 1]
    np.testing.assert_array_equal(loaded[3], matrix, strict=True)
    assert loaded["names"].tolist() == ["x"]
    pd.testing.assert_frame_equal(loaded["frame"], frame)


def test_an_arbitrary_object_is_refused_rather_than_pickled(tmp_path):
    with pytest.raises(MedalkitError, match="fitted object cannot be saved"):
        write_state(tmp_path, {"model_": object()})


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_failed_write_leaves_the_old_contents_and_no_draft(tmp_path, is_folder):
    file = tmp_path / "out" / "inner" if is_folder else tmp_path / "out"
    write_text(file, "old")
    with pytest.raises(OSError, match="disk full"), atomic(tmp_path / "out") as draft:
        write_text(draft / "inner" if is_folder else draft, "new")
        raise OSError("disk full")
    assert file.read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
