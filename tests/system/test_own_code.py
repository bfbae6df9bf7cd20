"""A new plugin and a notebook, each in a process of its own. test_docs.py follows the rest of their pages."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from framework.conformance import CHECKS

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def shell(script, cwd, path=Path(sys.executable).parent):
    environment = os.environ | {"PATH": f"{path}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-ec", script], cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_new_plugin_installs_and_passes_its_own_tests(tmp_path):
    environment = tmp_path / "environment"  # it borrows this one's packages, so that the plugin stays out of it
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    borrowed = "".join(
        f"import site; site.addsitedir({path!r})\n" for path in sys.path if path.endswith("site-packages")
    )
    Path(sysconfig.get_path("purelib", vars={"base": environment}), "borrowed.pth").write_text(borrowed)
    (environment / "bin/medalkit").write_text('#!/bin/sh\nexec python -P -m framework.cli "$@"\n')
    (environment / "bin/medalkit").chmod(0o755)

    def run(script):
        return shell(script, tmp_path, environment / "bin")

    run("medalkit new pond-life && pip install -e ./pond-life")
    assert sum(len(path.read_text().splitlines()) for path in (tmp_path / "pond-life").rglob("*.py")) < 60
    assert "pond-life/baseline" in run("medalkit list")
    assert f"{len(CHECKS)} passed" in run("python -m pytest pond-life")


def test_a_notebook_runs_twice_and_retrains_an_edited_class(table_config, tmp_path):
    cell = re.search(r"# my_parts.py\n(.*?)```", (ROOT / "docs/plugins.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    config = table_config({"prior": {"_target_": "__main__.Prior"}})
    run = f"print('SCORE', run_experiment({config}).score)"
    cells = [
        "from framework.runs.runner import run_experiment",
        cell,
        run,
        run,
        cell.replace("/ len(task)", "** -1.0"),
        run,
    ]
    output = shell(shlex.join(["python", "-c", "\n".join(cells)]), tmp_path)
    first, again, edited = map(float, re.findall(r"SCORE (\S+)", output))
    assert first == again > 1 / 3 > edited and output.count("reusing") == 1
