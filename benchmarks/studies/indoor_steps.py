"""Indoor steps

Both recipes with and without the leak, and the out-of-fold error in metres of each member and step. For a displacement
that is the mean absolute error. The caveats of [Indoor](#indoor) apply. The last table trains `best` on a random share
of the training paths.
"""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.indoor_runs import derive, errors
from benchmarks.rows import Row

POSITIONS = ("wifi", "smoothed", "inferred")
STEPS = {
    "best": ("neighbours", "dead_reckoning", "displacement", *POSITIONS),
    "writeup": (
        *("matrix_trees", "matrix_mlp", "ranking_mlp", "positions", "summary_mlp", "samples_cnn", "displacement"),
        *("wifi", "leaked", "smoothed", "snapped", "first_pass", "second_pass"),
    ),
}


def rows(bench: Bench) -> Iterator[Row]:
    data, steps = bench.dataset("indoor"), []
    for recipe, names in STEPS.items():
        table = {name: {"Recipe": f"`{recipe}`", "Member or step": f"`{name}`"} for name in names}
        for leak, column in [("true", "With the leak"), ("false", "Without")]:
            bench.medalkit(
                "run", f"experiment=indoor/{recipe}", f"data.dir={data}", f"run.dir={recipe}", f"leak={leak}"
            )
            yield {"Recipe": f"`{recipe} leak={leak}`"} | errors(bench, recipe)
            for name in names:
                table[name][column] = f"{bench.score(recipe, name):.2f}"
        steps += table.values()
    yield from steps
    for share in (0.5, 0.3):
        thinned, run = derive(data, bench.work / f"data-{share}", keep=share), f"run-{share}"
        bench.medalkit("run", "experiment=indoor/best", f"data.dir={thinned}", f"run.dir={run}")
        scores = {f"`{name}`": f"{bench.score(run, name):.2f}" for name in POSITIONS}
        floors = bench.metrics(run)["extra_scores"]["share of floors right"]
        yield {"Training paths": f"{share:.0%}", **scores, "Floors right": f"{floors:.1%}"}
