"""The space-signal write-up's own script and our recipes, as whole processes."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from benchmarks.bench import Bench
from benchmarks.measure import Process, run_process
from benchmarks.rows import Row, compared


def run_script(bench: Bench, device: str = "cpu", seed: int = 0, epochs: int = 30) -> tuple[Process, float]:
    """The process, and its out-of-fold accuracy."""
    source = bench.script().read_text().replace("seed(0)", f"seed({seed})").replace("epochs=30", f"epochs={epochs}")
    (bench.work / "script.py").write_text(source.replace("\ndev = ", f"\ndev = {device!r}  # "))
    for table in bench.dataset("space_signals").glob("multimodal_*.csv"):
        shutil.copyfile(table, bench.work / table.name)
    return run_process([sys.executable, "script.py"], bench.work), _script_accuracy(bench.work)


def run_recipe(bench: Bench, recipe: str, *overrides: str, device: str = "cpu") -> tuple[Process, float]:
    for folder in ("run", "cache"):
        shutil.rmtree(bench.work / folder, ignore_errors=True)
    places = [f"experiment=space_signals/{recipe}", f"data.dir={bench.dataset('space_signals')}", "run.dir=run"]
    return bench.medalkit("run", *places, f"hardware.device={device}", *overrides), bench.score("run")


def recipes_beside_script(bench: Bench, device: str, recipes: Sequence[str] = ("writeup", "fast")) -> Iterator[Row]:
    """A recipe's name may be followed by overrides."""
    script, script_accuracy = run_script(bench, device)
    for recipe in recipes:
        ours, accuracy = run_recipe(bench, *recipe.split(), device=device)
        yield compared(f"`space_signals/{recipe}`", ours.seconds, "The script", script.seconds, ours.peak_bytes) | {
            "Out-of-fold accuracy": f"{accuracy:.4f} against {script_accuracy:.4f}"
        }


def _script_accuracy(folder: Path) -> float:
    """The script picks its blend weight on the rows that it scores, so each fold's is picked again on the others."""
    labels = pd.read_csv(folder / "multimodal_train.csv", usecols=["label"])["label"].to_numpy()
    cnn, spectrum = np.log(np.load(folder / "oof.npy") + 1e-9)
    right = np.array([((1 - w) * cnn + w * spectrum).argmax(axis=1) == labels for w in np.linspace(0, 1, 21)])
    splits = StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels)
    return sum(right[right[:, others].mean(axis=1).argmax(), held].sum() for others, held in splits) / len(labels)
