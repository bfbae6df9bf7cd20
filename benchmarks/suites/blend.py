"""Blending

**Generated data.** 50 runs of 100,000 rows and 10 classes, blended by log loss. The peer is one fit of greedy selection
with replacement (Caruana et al., 2004), scored by scikit-learn. Its 100 rounds all cost the same, so 3 are timed and
the time is scaled. Its score comes from all 100, by a NumPy shortcut that must pick what the timed rounds picked.
"""

import shutil
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import log_loss

from benchmarks.bench import Bench
from benchmarks.measure import timed
from benchmarks.rows import Row, compared
from framework.postprocess import blend_probs, fit_blend_weights

MEMBERS, ROWS, CLASSES, ROUNDS, TIMED_ROUNDS = 50, 100_000, 10, 100, 3


def rows(bench: Bench) -> Iterator[Row]:
    members, truth = store_runs(bench)
    seconds, timed_picks = timed(lambda: greedy(members, partial(log_loss, truth), TIMED_ROUNDS))
    picks = greedy([member[np.arange(ROWS), truth] for member in members], lambda p: -np.log(p).mean(), ROUNDS)
    assert picks[:TIMED_ROUNDS] == timed_picks
    peer = {"peer": "Greedy selection", "peer_seconds": seconds * ROUNDS / TIMED_ROUNDS}
    peer_loss = {"The peer's": f"{log_loss(truth, sum(members[n] for n in picks) / ROUNDS):.4f} on the rows fitted"}

    seconds, weights = timed(lambda: fit_blend_weights(members, truth, mean="probability"))
    loss = {"Log loss": f"{log_loss(truth, blend_probs(members, weights)):.4f} on the rows fitted"}
    yield compared("`fit_blend_weights`, with the peer's mean of probabilities", seconds, **peer) | loss | peer_loss

    process = bench.medalkit("blend", *sorted(bench.work.glob("runs/*")), "run.dir=blend")
    title = "`medalkit blend`: reading, six fits that also choose the mean, the stored run and its report"
    loss = {"Log loss": f"{bench.score('blend'):.4f} out of fold"}
    yield compared(title, process.seconds, **peer, peak_bytes=process.peak_bytes) | loss | peer_loss


def store_runs(bench: Bench) -> tuple[list[np.ndarray], np.ndarray]:
    """One real run, and copies of it with other predictions. Returns those out of fold, and their labels."""
    rng, names, work = np.random.default_rng(0), [str(number) for number in range(CLASSES)], bench.work
    labels = rng.integers(CLASSES, size=ROWS + 1000)
    signal = 2 * np.eye(CLASSES)[labels] + rng.normal(size=(len(labels), CLASSES))
    table = pd.DataFrame({"x": labels % 2}, index=np.arange(len(labels)).astype(str))
    table[:ROWS].assign(label=labels[:ROWS]).to_csv(work / "train.csv", index_label="id")
    table[ROWS:].to_csv(work / "test.csv", index_label="id")
    table[ROWS:][[]].assign(**dict.fromkeys(names, 0)).to_csv(work / "sample_submission.csv", index_label="id")
    words = ["experiment=examples/table", "competition.id=id", "competition.target=label", "metric=log_loss"]
    bench.medalkit("run", *words, "members.trees.rounds=1", f"data.dir={work}", "run.dir=base")
    members = [noisy(signal, number) for number in range(MEMBERS)]
    for number, member in enumerate(members):
        run = shutil.copytree(work / "base", work / f"runs/m{number}", ignore=shutil.ignore_patterns("validation"))
        predictions = pd.DataFrame(member, table.index, names)
        predictions[:ROWS].to_parquet(run / "result/oof/trees.parquet", use_dictionary=False)
        predictions[ROWS:].to_parquet(run / "result/test/trees.parquet")
    return [member[:ROWS] for member in members], labels[:ROWS]


def noisy(signal: np.ndarray, number: int) -> np.ndarray:
    """Sees the class through noise, part of which it shares with four others, and is more or less sure of itself."""
    own, family = np.random.default_rng([1, number]), np.random.default_rng([2, number // 5])
    sharpness, spread = own.uniform([0.8, 0.4], [2.0, 1.2])
    return softmax(
        sharpness * (signal + 0.5 * family.normal(size=signal.shape) + spread * own.normal(size=signal.shape)), axis=1
    )


def greedy(members: list[np.ndarray], loss: Callable[[np.ndarray], float], rounds: int) -> list[int]:
    total, picks = np.zeros_like(members[0]), []
    for count in range(1, rounds + 1):
        picks.append(int(np.argmin([loss((total + member) / count) for member in members])))
        total += members[picks[-1]]
    return picks
