import os
from pathlib import Path

import pytest

from framework.files import atomic, atomic_together, write_text

NO_SUCH_PROCESS = 2**22 + 1


def test_nothing_is_replaced_unless_every_draft_is_written(tmp_path):
    write_text(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), atomic_together(tmp_path / "a", tmp_path / "b") as (first, _):
        first.write_text("new")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_ctrl_c_between_a_folders_two_renames_brings_the_old_one_back(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_text(tmp_path / "folder/old", "")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "folder") as draft:
        write_text(draft / "new", "")
        monkeypatch.setattr(Path, "replace", interrupt)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder", "old"]


def test_only_a_dead_process_s_draft_of_the_same_file_is_cleared(tmp_path):
    kept = {f".new-{os.getppid()}-a", f".new-{NO_SUCH_PROCESS}-b"}
    for name in (*kept, f".new-{NO_SUCH_PROCESS}-a"):
        (tmp_path / name).touch()
    write_text(tmp_path / "a", "")
    assert {path.name for path in tmp_path.iterdir()} == {"a", *kept}
