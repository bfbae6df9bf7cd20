"""Short runs from files to submission on one device: the demos, and a network for each kind of target."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from benchmarks.rows import Row, compared
from framework.plugins import installed_plugins

# Between them they also use fp16, the average of the weights, clipping and accumulation.
KINDS = {
    "binary": ["metric=auc", "hardware.precision=fp16", "+members.net.clip_norm=1.0"],
    "multiclass": ["metric=accuracy", "+members.net.ema=0.9"],
    "multilabel": ["metric=auc", "+members.net.accumulate=2"],
    "regression": ["metric=r2"],
}


def whole_runs(bench: Bench, device: str) -> Iterator[Row]:
    """They run side by side, so they are not timed. Each is then exported, which checks its stored models."""
    commands = {f"The demo `{name}`": ["demo", name] for name, plugin in installed_plugins().items() if plugin.demo}
    commands |= {f"A network for a {kind} target": table_run(bench, kind, rows=2000, folds=2) for kind in KINDS}

    def outcome(number: int, title: str) -> Row:
        run = f"whole-{number}"
        bench.medalkit(*commands[title], f"run.dir={run}", f"data.cache={run}-cache", f"hardware.device={device}")
        exported = bench.medalkit("export", run, f"{run}-export", "--no-wheels").output
        return {
            "Whole run": title,
            "Out-of-fold score": f"{bench.metrics(run)['metric']} {bench.score(run):.3f}",
            "Its export differs by": exported.partition("numbers within ")[2].split()[0],
        }

    with ThreadPoolExecutor(len(commands)) as pool:
        yield from pool.map(outcome, range(len(commands)), commands)


def folds_at_once(bench: Bench, device: str, rows: int, folds: int) -> Row:
    command = [*table_run(bench, "regression", rows, folds), f"hardware.device={device}"]
    together = bench.medalkit(*command, "run.dir=together", "data.cache=together-cache", "jobs.workers=auto")
    in_turn = bench.medalkit(*command, "run.dir=in-turn", "data.cache=in-turn-cache")
    what = f"{folds} folds of an MLP on {rows:,} rows, `jobs.workers=auto`"
    return compared(what, together.seconds, "One at a time", in_turn.seconds)


def table_run(bench: Bench, kind: str, rows: int, folds: int) -> list[str]:
    """Writes a table whose target is a linear function of its columns, and returns the command that learns it."""
    rng, folder = np.random.default_rng(0), bench.work / f"{kind}-{rows}"
    table = pd.DataFrame(rng.normal(size=(rows + 100, 20)).round(3)).add_prefix("x").rename_axis("id")
    scores = table @ rng.normal(size=(20, 3))
    targets = {
        "binary": (scores[[0]] > 0).astype(int),
        "multiclass": scores.idxmax(axis=1).to_frame(),
        "multilabel": (scores > 0).astype(int),
        "regression": scores[[0]],
    }[kind].add_prefix("y")
    folder.mkdir()
    table.join(targets)[:rows].to_csv(folder / "train.csv")
    table[rows:].to_csv(folder / "test.csv")
    (0 * targets[rows:].abs()).to_csv(folder / "sample_submission.csv")
    return [
        *("run", "experiment=examples/table", f"data.dir={folder}", f"cv.folds={folds}", "~members.trees"),
        *("competition.id=id", f"competition.target=[{','.join(targets)}]", f"competition.kind={kind}"),
        "+members.net={_target_: network, encoders: {table: {_target_: mlp}}, epochs: 10}",
        *KINDS[kind],
    ]
