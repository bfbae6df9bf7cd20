"""Runs one entrant on one set, as a whole process with an empty cache, on a copy that lacks the answers."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

from benchmarks.arena.entries import COST_FILE, VALIDATION_FILE, Key, labelled_rows
from benchmarks.arena.scoring import ANSWERS_FILE
from benchmarks.arena.sets import PEER_SCRIPTS, SETS, SHUFFLED
from benchmarks.measure import run_process

PEERS_FOLDER = Path(__file__).parents[1] / "peers"


def run_entrant(data: Path, key: Key, work: Path, peer_python: Path | None = None) -> None:
    """Leave in the empty folder `work` what `store_finished` reads, and the output in log.txt."""
    files, metric = stage(data / key.set, work / key.set, key.entrant == SHUFFLED), SETS[key.set].metric
    if script := PEER_SCRIPTS.get(key.entrant):
        process = run_process([str(peer_python), PEERS_FOLDER / script, files, metric, str(key.budget), work], work)
    else:
        settings = ["experiment=auto", f"data.dir={key.set}", f"metric={metric}", f"budget_s={key.budget}"]
        process = run_process([Path(sys.executable).with_name("medalkit"), "run", *settings, "run.dir=run"], work)
        shutil.copy(work / "run/submission.csv", work)
        score = json.loads((work / "run/metrics.json").read_bytes())["score"]
        (work / VALIDATION_FILE).write_text(json.dumps({"out_of_fold": score, "version": _our_version()}))
    (work / COST_FILE).write_text(f"{process.seconds} {process.cpu_seconds} {process.peak_bytes}\n")
    (work / "log.txt").write_text(process.output, encoding="utf-8")


def stage(folder: Path, copy: Path, shuffled: bool) -> Path:
    """What an entrant may see of a set. With `shuffled`, the training labels are in a random order."""
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns(ANSWERS_FILE), copy_function=shutil.copyfile)
    if shuffled:
        train, target = labelled_rows(copy)
        train[target] = np.random.default_rng(0).permutation(train[target].to_numpy())
        train.to_csv(copy / "train.csv", index=False)
    return copy


def _our_version() -> str:
    """The commit, so that entries of different code can be told apart; outside a clone, the release."""
    commit = shutil.which("git") and subprocess.run(
        ["git", "rev-parse", "--short", "HEAD"], cwd=PEERS_FOLDER, capture_output=True, text=True
    )
    return commit.stdout.strip() if commit and commit.returncode == 0 else version("medalkit")
