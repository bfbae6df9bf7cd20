"""Commands

**Generated data.** Every command as a whole process, while the size N of its input grows. A cell gives one run's time
and peak memory, and the last column is the ratio of the last two times. The tables have uneven groups, gaps, and a text
column with a value for every third row; the test is a quarter of the training set. Each run trains five folds of 10
LightGBM rounds, or of 10 extra trees on the sequences' statistics, so that the time is mostly medalkit's own.
`export` downloads no wheels.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.bench import Bench
from benchmarks.inputs import scores_of_kind
from benchmarks.measure import Process
from benchmarks.rows import Row, growing, measured

TABLE = ["experiment=examples/table", "competition.id=id", "competition.target=label", "competition.group=subject"]
TABLE += ["metric=log_loss", "members.trees.rounds=10", "members.trees.patience=null"]
SEQUENCES = [
    *["experiment=examples/motion", "competition.id=id", "competition.target=label", "metric=log_loss", "seeds=1"],
    *["competition.views.vectors.columns=[x0,x1,x2]", "~members.network", "~postprocess.assign", "cv.folds=5"],
    "members.forest.estimator.n_estimators=10",
]
TALL = [2000, 20_000, 200_000]


def rows(bench: Bench) -> Iterator[Row]:
    yield from one_table(bench)
    yield from other_shapes(bench)
    yield from many_runs(bench)
    yield from without_input(bench)


def one_table(bench: Bench) -> Iterator[Row]:
    for count in TALL:
        write_table(bench.work / f"tall-{count}", count)
    table = f"{' '.join(TABLE)} data.dir=tall-N"
    commands = {
        "`inspect`: N rows x 20 columns": "inspect tall-N",
        "`run`": f"run {table} run.dir=run-N",
        "`run` again with another postprocessor, from the cache": f"run {table} run.dir=run-N +postprocess=temperature",
        "`predict`": "predict run-N data.dir=tall-N data.cache=predict-cache",
        "`check`": f"check {table} data.cache=check-cache",
        "`tune`, 2 trials": f"tune {table} data.cache=tune-cache run.dir=tuned-N members.trees.rounds=9,10 -n 2",
        "`export`": "export run-N export-N --no-wheels",
    }
    for title, command in commands.items():
        yield timings(title, TALL, [bench.medalkit(*command.replace("-N", f"-{n}").split()) for n in TALL])

    def assign(count: int) -> Process:
        table = pd.DataFrame(np.exp(scores_of_kind("tied", count, 10)).round(4)).add_prefix("class")
        table.assign(subject=np.arange(count) // 7).to_csv(bench.work / "probabilities.csv", index_label="id")
        return bench.medalkit("assign", "probabilities.csv", "--group", "subject", "--capacity", "1", "-o", "out.csv")

    sizes = [5000, 50_000, 500_000]
    yield timings("`assign`: N rows x 10 classes, groups of 7", sizes, map(assign, sizes))


def other_shapes(bench: Bench) -> Iterator[Row]:
    shapes: dict[str, tuple[list[int], Callable[[Path, int], None], list[str]]] = {
        "500 rows x N columns": ([30, 300, 3000], lambda folder, n: write_table(folder, 500, columns=n), TABLE),
        "5,000 rows of N classes": ([3, 30, 300], lambda folder, n: write_table(folder, 5000, 4, classes=n), TABLE),
        "200 sequences of up to N steps": ([100, 1000, 10_000], write_sequences, SEQUENCES),
    }
    for number, (title, (sizes, write, words)) in enumerate(shapes.items()):
        inspections, runs = [], []
        for size in sizes:
            write(folder := bench.work / f"shape-{number}-{size}", size)
            runs.append(bench.medalkit("run", *words, f"data.dir={folder}", f"run.dir={folder}-run"))
            inspections.append(bench.medalkit("inspect", folder))
        yield timings(f"`inspect`: {title}", sizes, inspections)
        yield timings(f"`run`: {title}", sizes, runs)


def many_runs(bench: Bench) -> Iterator[Row]:
    def copies(count: int) -> list[Path]:
        """Of the smallest run, with other settings and scores."""
        rng, folders = np.random.default_rng(0), [bench.work / f"runs-{count}/{number}" for number in range(count)]
        for folder in folders:
            shutil.copytree(
                bench.work / f"run-{TALL[0]}", folder, ignore=shutil.ignore_patterns("validation", "*.html")
            )
            config = yaml.safe_load((folder / "config.yaml").read_bytes())
            config["members"]["trees"]["learning_rate"] = rng.random()
            (folder / "result/config.yaml").write_text(yaml.safe_dump(config))
            metrics = json.loads((folder / "metrics.json").read_bytes())
            (folder / "metrics.json").write_text(json.dumps(metrics | {"score": rng.random()}))
        return folders

    def blend(count: int) -> Process:
        rng, folders = np.random.default_rng(0), copies(count)
        for file in (folder / "result/oof/trees.parquet" for folder in folders):
            table = pd.read_parquet(file)
            table *= rng.lognormal(size=table.shape)
            table.div(table.sum(axis=1), axis=0).to_parquet(file)
        return bench.medalkit("blend", *(f"{folder}:trees" for folder in folders), f"run.dir=blend-{count}")

    listed, blended = [5, 50, 500], [2, 10, 100]
    yield timings("`runs`: N runs", listed, [bench.medalkit("runs", copies(count)[0].parent) for count in listed])
    yield timings(f"`blend`: N runs of {TALL[0]:,} rows", blended, map(blend, blended))


def without_input(bench: Bench) -> Iterator[Row]:
    run = "run experiment=space_signals/fast data.dir=."
    mistakes = {
        "A mistyped key": f"{run} members.cnn.epohcs=3",
        "A mistyped key added with `+` to a network, which needs torch imported": f"{run} +members.cnn.epoch=3",
    }
    for title, command in mistakes.items():
        process = bench.medalkit(*command.split(), status=2)
        yield measured(title, process.seconds, process.peak_bytes)
    for command in ("--help", "list", "new pond", "demo", "demo cmi", "demo indoor"):
        process = bench.medalkit(*command.split())
        yield measured(f"`{command}`", process.seconds, process.peak_bytes)


def timings(title: str, sizes: list[int], processes: Iterable[Process]) -> Row:
    return growing(title, sizes, [(process.seconds, process.peak_bytes) for process in processes])


def write_table(folder: Path, count: int, columns: int = 20, classes: int = 3) -> None:
    rng, total = np.random.default_rng(0), count + count // 4
    labels, values = rng.integers(classes, size=total), rng.normal(size=(total, columns - 1))
    values[:, 0] += labels
    table = pd.DataFrame(np.where(rng.random(values.shape) < 0.05, np.nan, values).round(3)).add_prefix("x")
    write_competition(folder, table.assign(shop=[f"shop{n}" for n in rng.integers(total // 3, size=total)]), labels)


def write_sequences(folder: Path, longest: int) -> None:
    rng = np.random.default_rng(0)
    labels, ids = rng.integers(3, size=250), np.arange(250).repeat(rng.integers(longest // 10, longest, size=250))
    table = pd.DataFrame((rng.normal(size=(len(ids), 3)) * (1 + labels[ids, None] / 10)).round(3), ids).add_prefix("x")
    write_competition(folder, table.assign(step=table.groupby(level=0).cumcount()), labels)


def write_competition(folder: Path, table: pd.DataFrame, labels: np.ndarray) -> None:
    """The table's index is each line's position in `labels`. The last fifth of those are the test."""
    folder.mkdir()
    first_test, names = len(labels) * 4 // 5, np.char.add("class", np.arange(labels.max() + 1).astype(str))
    is_test, starts_group = table.index >= first_test, np.random.default_rng(1).random(len(labels)) < 0.1
    starts_group[first_test] = True
    table = table.assign(subject=starts_group.cumsum()[table.index])
    table.assign(label=names[labels[table.index]])[~is_test].to_csv(folder / "train.csv", index_label="id")
    table[is_test].to_csv(folder / "test.csv", index_label="id")
    pd.DataFrame(0, range(first_test, len(labels)), names).to_csv(folder / "sample_submission.csv", index_label="id")
