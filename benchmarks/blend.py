"""Blends 50 members x 100,000 rows x 10 classes by log loss, beside greedy selection: python benchmarks/blend.py WORK

The predictions are generated. The plain side is Caruana et al.'s (2004) selection with replacement for 100 rounds,
scored by scikit-learn. Its rounds all cost the same, so only the first few are timed, and the time is scaled. Its
weights come from all 100, by a NumPy shortcut that must pick what the timed rounds picked.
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
from scipy.special import softmax
from sklearn.metrics import log_loss

from framework.config.composition import compose
from framework.data.task import Predictions
from framework.metrics import LogLoss
from framework.runs.result import Result
from framework.runs.runner import run_experiment
from framework.steps.base import Evidence
from framework.steps.hill_climb import HillClimb

MEMBERS, ROWS, CLASSES, ROUNDS = 50, 100_000, 10, 100


def noisy(signal, number):
    """Sees the class through noise, part of which it shares with four others, and is more or less sure of itself."""
    own, family = np.random.default_rng([1, number]), np.random.default_rng([2, number // 5])
    sharpness, spread = own.uniform([0.8, 0.4], [2.0, 1.2])
    return softmax(
        sharpness * (signal + 0.5 * family.normal(size=signal.shape) + spread * own.normal(size=signal.shape)), axis=1
    )


def prepare(work):
    """One real run, and copies of it with other predictions."""
    rng, names = np.random.default_rng(0), [str(number) for number in range(CLASSES)]
    labels = rng.integers(CLASSES, size=ROWS + 1000)
    signal = 2 * np.eye(CLASSES)[labels] + rng.normal(size=(len(labels), CLASSES))
    table = pd.DataFrame({"x": labels % 2}, index=np.arange(len(labels)).astype(str))
    (work / "data").mkdir(parents=True)
    table[:ROWS].assign(label=labels[:ROWS]).to_csv(work / "data/train.csv", index_label="id")
    table[ROWS:].to_csv(work / "data/test.csv", index_label="id")
    table[ROWS:][[]].assign(**dict.fromkeys(names, 0)).to_csv(work / "data/sample_submission.csv", index_label="id")
    words = ["experiment=examples/table", "competition.id=id", "competition.target=label", "metric=log_loss"]
    run_experiment(compose([*words, "members.trees.rounds=1", f"data.dir={work / 'data'}", f"run.dir={work / 'base'}"]))
    for number in range(MEMBERS):
        run = shutil.copytree(work / "base", work / f"runs/m{number}", ignore=shutil.ignore_patterns("validation"))
        predictions = pd.DataFrame(noisy(signal, number), table.index, names)
        predictions[:ROWS].to_parquet(run / "result/oof/trees.parquet", use_dictionary=False)
        predictions[ROWS:].to_parquet(run / "result/test/trees.parquet")


def greedy(members, loss, rounds):
    total, picks = np.zeros_like(members[0]), []
    for count in range(1, rounds + 1):
        picks.append(int(np.argmin([loss((total + member) / count) for member in members])))
        total += members[picks[-1]]
    return picks


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--timed-rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.work.exists():
        prepare(options.work)
        sys.exit("The members are stored. Run the same command again to time their blend.")
    runs = [Result(options.work / f"runs/m{number}") for number in range(MEMBERS)]
    run, tables = runs[0], {item.folder.name: item.predictions("oof").table for item in runs}
    members, truth = [table.to_numpy().copy(order="C") for table in tables.values()], run.submitted.truth()

    seconds, timed_picks = timed(greedy, members, lambda blend: log_loss(truth, blend), options.timed_rounds)
    plain = seconds * ROUNDS / options.timed_rounds
    picks = greedy([member[np.arange(ROWS), truth] for member in members], lambda p: -np.log(p).mean(), ROUNDS)
    assert picks[: len(timed_picks)] == timed_picks
    print(f"greedy selection: {plain:.1f} s, log loss {log_loss(truth, sum(members[n] for n in picks) / ROUNDS):.5f}")

    inputs = {name: Predictions("main", "label", table) for name, table in tables.items()}
    evidence = Evidence(inputs, run.train, LogLoss(), None, None)
    for step in (HillClimb(mean="probability"), HillClimb()):
        seconds, _ = timed(step.fit, evidence)
        loss = log_loss(truth, step.apply(evidence).table)
        print(f"one fit, mean={step.mean}: {seconds:.2f} s ({plain / seconds:.0f}x), log loss {loss:.5f}")

    command = [sys.executable, "-m", "framework.cli", "blend", *(str(item.folder) for item in runs)]
    seconds, _ = timed(subprocess.run, [*command, f"run.dir={options.work / 'blend'}"], check=True, capture_output=True)
    score = json.loads((options.work / "blend/metrics.json").read_text())["score"]
    print(f"medalkit blend, six fits and all files: {seconds:.1f} s ({plain / seconds:.1f}x), out of fold {score:.5f}")


if __name__ == "__main__":
    main()
