"""The files that Kaggle's command line reads, and the wheels for its image."""

import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from framework.errors import MedalkitError
from framework.files import write_json

PYTHON = "3.12"
PLATFORMS = ("manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64")

NOTEBOOK = '''\
import runpy
from pathlib import Path


def attached(name):
    """Kaggle mounts an input directly under /kaggle/input, or below its kind and owner."""
    for pattern in (name, f"competitions/{{name}}", f"datasets/*/{{name}}"):
        for folder in Path("/kaggle/input").glob(pattern):
            return folder
    raise FileNotFoundError(f"Attach {{name}} to this notebook.")


solution = runpy.run_path(str(attached({dataset!r}) / "solution.py"))
solution["main"](attached({competition!r}))'''


@dataclass(frozen=True)
class Destination:
    """Names on Kaggle, as they appear in its addresses."""

    user: str
    dataset: str
    competition: str

    def write(self, folder: Path, gpu: bool) -> None:
        dataset = f"{self.user}/{self.dataset}"
        write_json(
            folder / "dataset-metadata.json", {"title": self.dataset, "id": dataset, "licenses": [{"name": "other"}]}
        )
        kernel = {
            "id": f"{dataset}-nb",
            "title": f"{self.dataset}-nb",
            "code_file": "notebook.ipynb",
            "language": "python",
            "kernel_type": "notebook",
            "is_private": True,
            "enable_gpu": gpu,
            "enable_internet": False,
            "dataset_sources": [dataset],
            "competition_sources": [self.competition],
        }
        write_json(folder / "kernel-metadata.json", kernel)
        source = NOTEBOOK.format(dataset=self.dataset, competition=self.competition)
        cell: dict[str, object] = {
            "cell_type": "code",
            "id": "solve",
            "metadata": {},
            "execution_count": None,
            "outputs": [],
            "source": source,
        }
        language = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        write_json(
            folder / "notebook.ipynb", {"nbformat": 4, "nbformat_minor": 5, "metadata": language, "cells": [cell]}
        )


def dataset_name(folder: Path) -> str:
    """Kaggle takes 6 to 50 letters, digits and hyphens."""
    return "medalkit-" + (re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:36].strip("-") or "run")


def download_wheels(libraries: Mapping[str, str], folder: Path) -> None:
    if not libraries:
        return
    command = [sys.executable, "-P", "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    command += [f"--dest={folder}", f"--python-version={PYTHON}", *(f"--platform={name}" for name in PLATFORMS)]
    result = subprocess.run([*command, *map("==".join, libraries.items())], capture_output=True, text=True, check=False)
    if result.returncode:
        raise MedalkitError(
            f"pip could not download the wheels for Kaggle's Python {PYTHON}:\n{result.stderr.strip()}\n"
            "Check the connection, or export with --no-wheels and put them in the folder `wheels` yourself."
        )
