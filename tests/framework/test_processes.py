import sys
import time

import pytest

from framework.processes import interruptible


def test_ctrl_c_lets_an_import_finish_and_then_arrives(tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\nLOADED = True")
    monkeypatch.syspath_prepend(tmp_path)
    slept = False
    with pytest.raises(KeyboardInterrupt), interruptible():
        __import__("fragile")
        for _ in range(600):
            time.sleep(0.1)
        slept = True
    assert sys.modules.pop("fragile").LOADED and not slept
