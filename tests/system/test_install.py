import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "medalkit"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build"))
    run("git", "init", cwd=folder)
    run("git", "add", "framework", "competitions", "conf", "pyproject.toml", "README.md", "LICENSE", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Source", cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_medalkit_runs_from_any_folder(repository, table_data, tmp_path, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, cwd=repository)
        (requirement,) = tmp_path.glob("*.whl")
        assert not [name for name in zipfile.ZipFile(requirement).namelist() if name.startswith(("conf/", "tests/"))]
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", environment, cwd=tmp_path)
    run(environment / "bin/pip", "install", "--no-deps", requirement, cwd=tmp_path)
    # The dependencies are borrowed, which saves gigabytes. A path file does not bring the editable install along.
    packages = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    (packages / "borrowed.pth").write_text(os.linesep.join(path for path in sys.path if path.endswith("site-packages")))
    assert str(packages) in run(environment / "bin/python", "-c", "import framework; print(framework)", cwd=tmp_path)
    overrides = ["competition.id=id", "competition.target=label", "metric=accuracy", f"data.dir={table_data}"]
    output = run(environment / "bin/medalkit", "run", "experiment=examples/table", *overrides, cwd=tmp_path)
    assert "Out-of-fold accuracy" in output and (tmp_path / "runs/examples/table/report.html").is_file()


def test_the_assignment_page_works_with_numpy_and_scipy_alone(repository, tmp_path):
    page, python = (ROOT / "docs/assignment.md").read_text(encoding="utf-8"), tmp_path / "environment/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "environment", cwd=tmp_path)
    for arguments in re.findall(r"^pip install (.*)", page, re.MULTILINE):
        run(python, "-m", "pip", "install", "--no-compile", *arguments.split(), cwd=repository)
    printed = run(python, "-I", "-c", "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), cwd=tmp_path)
    assert printed == "".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL))
