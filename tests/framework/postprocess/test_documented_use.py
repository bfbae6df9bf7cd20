import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "assignment.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_the_how_to_prints_what_it_shows(capsys):
    exec("\n".join(EXAMPLES), {})
    printed = capsys.readouterr().out.splitlines()
    assert len(EXAMPLES[0].splitlines()) <= 10
    assert len(printed) > 2
    assert [line for line in printed if line not in PAGE] == []


@pytest.mark.slow
def test_it_installs_and_runs_with_numpy_and_scipy_alone(tmp_path):
    clone, python = tmp_path / "clone", tmp_path / "venv" / "bin" / "python"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"))
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    for arguments in (["numpy", "scipy"], ["--no-deps", "."]):
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *arguments], cwd=clone, check=True)
    printed = subprocess.check_output([python, "-I", "-c", "\n".join(EXAMPLES)], cwd=tmp_path, text=True).splitlines()
    assert printed[1].startswith("assign")
    assert printed[1] in PAGE
