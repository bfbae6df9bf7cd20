"""The tutorial, a local file and a notebook, as their users would run them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def shell(script, cwd, path=Path(sys.executable).parent):
    environment = os.environ | {"PATH": f"{path}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-ec", script], cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_tutorial(tmp_path):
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

    run("medalkit new pond")
    shutil.copytree(tmp_path / "pond/src/pond/sample", tmp_path / "downloaded")
    assert sum(len(path.read_text().splitlines()) for path in (tmp_path / "pond").rglob("*.py")) < 60
    for language, text in blocks("tutorial.md"):
        if language == "sh":
            run(text)
        else:
            first, rest = text.split("\n", 1)
            (tmp_path / first.removeprefix("# ")).write_text(rest)
    assert "leaves/focal" in run("medalkit list") and "6 passed" in run("python -m pytest leaves")
    assert (tmp_path / "submission.csv").read_text() == (tmp_path / "runs/focal/submission.csv").read_text()
    assert all(
        json.loads((tmp_path / f"runs/{name}/metrics.json").read_text())["score"] > 0.75 for name in ("first", "focal")
    )


def test_the_documented_experiment_runs_with_a_member_from_a_local_file(tmp_path, table_data):
    (_, experiment), (_, command), (_, snippet) = blocks("configuration.md")
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/mine.yaml").write_text(experiment)
    (tmp_path / "my_parts.py").write_text(blocks("plugins.md")[0][1])
    (tmp_path / "DIR").symlink_to(table_data)
    assert "prior" in shell(f"{command.strip()} +members.prior._target_=my_parts.Prior", tmp_path)
    (tmp_path / "snippet.py").write_text(snippet)
    assert "trees: reusing finished jobs" in shell("python snippet.py", tmp_path)


def test_a_notebook_runs_twice_and_retrains_an_edited_class(table_config, tmp_path):
    cell = blocks("plugins.md")[0][1]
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
