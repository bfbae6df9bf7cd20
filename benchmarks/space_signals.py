"""Times the space-signal recipes beside the write-up's own script, as whole processes with an empty cache.

python benchmarks/space_signals.py DATA SCRIPT WORK speed [--precision fp32] [--epochs 5]
python benchmarks/space_signals.py DATA SCRIPT WORK accuracy

`accuracy` reuses whatever WORK already holds. The script picks its blend weight on the rows that it scores, so its
stored out-of-fold predictions are blended again here, with the weight for each fold picked on the other folds.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

PUBLISHED_EPOCHS = 30


def timed(command: list[str], folder: Path) -> float:
    with (folder / "log.txt").open("w") as log:
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT, check=True)
        return time.perf_counter() - start


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def run_script(options: argparse.Namespace, folder: Path, seed: int) -> float:
    source = options.script.read_text().replace("seed(0)", f"seed({seed})")
    source = source.replace('dev = "mps" if', 'dev = "cuda" if torch.cuda.is_available() else "mps" if')
    (emptied(folder) / "script.py").write_text(source.replace("epochs=30", f"epochs={options.epochs}"))
    for table in options.data.glob("multimodal_*.csv"):
        (folder / table.name).symlink_to(table)
    return timed([sys.executable, "script.py"], folder)


def run_recipe(options: argparse.Namespace, folder: Path, recipe: str, seed: int) -> float:
    command = [str(Path(sys.executable).with_name("medalkit")), "run", f"experiment=space_signals/{recipe}"]
    command += [f"data.dir={options.data}", "data.cache=cache", "run.dir=run", f"seed={seed}"]
    command += [f"hardware.precision={options.precision}"]
    command += [f"members.cnn.epochs={options.epochs}"] if recipe == "writeup" else []
    return timed(command, emptied(folder))


def recipe_accuracy(folder: Path) -> float:
    return json.loads((folder / "run/metrics.json").read_text())["score"]


def script_accuracy(folder: Path) -> float:
    labels = pd.read_csv(folder / "multimodal_train.csv", usecols=["label"])["label"].to_numpy()
    cnn, spectrum = np.log(np.load(folder / "oof.npy") + 1e-9)
    right = np.array([((1 - w) * cnn + w * spectrum).argmax(axis=1) == labels for w in np.linspace(0, 1, 21)])
    splits = StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels)
    return sum(right[right[:, others].mean(axis=1).argmax(), held].sum() for others, held in splits) / len(labels)


def speed(options: argparse.Namespace) -> None:
    is_published = (options.epochs, options.precision) == (PUBLISHED_EPOCHS, "auto")
    work = options.work if is_published else options.work / f"{options.precision}-{options.epochs}-epochs"
    baseline = run_script(options, work / "script-seed0", 0)
    print(f"script: {baseline:.1f} s, accuracy {script_accuracy(work / 'script-seed0'):.4f}", flush=True)
    for recipe in ["writeup", "fast"] if options.epochs == PUBLISHED_EPOCHS else ["writeup"]:
        folder = work / f"{recipe}-seed0"
        seconds = run_recipe(options, folder, recipe, 0)
        print(
            f"{recipe}: {seconds:.1f} s, {baseline / seconds:.2f}x, accuracy {recipe_accuracy(folder):.4f}", flush=True
        )


def accuracy(options: argparse.Namespace) -> None:
    scores = []
    for seed in range(3):
        script, fast = options.work / f"script-seed{seed}", options.work / f"fast-seed{seed}"
        if not (script / "oof.npy").exists():
            run_script(options, script, seed)
        if not (fast / "run/metrics.json").exists():
            run_recipe(options, fast, "fast", seed)
        scores.append((script_accuracy(script), recipe_accuracy(fast)))
        print("seed {}: script {:.4f}, fast {:.4f}".format(seed, *scores[-1]), flush=True)
    print("mean: script {:.4f}, fast {:.4f}".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "script", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("measure", choices=["speed", "accuracy"])
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--epochs", type=int, default=PUBLISHED_EPOCHS)
    arguments = parser.parse_args()
    {"speed": speed, "accuracy": accuracy}[arguments.measure](arguments)
