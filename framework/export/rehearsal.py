"""Runs an export as Kaggle would. It is a script for a fresh interpreter, in which medalkit need not be installed.

python -I rehearsal.py EXPORT DATA LARGER_DATA RESULTS
"""

import json
import runpy
import sys
import time
from pathlib import Path
from typing import Any

ABSENT_ON_KAGGLE = ("hydra", "lightning", "pytorch_lightning", "omegaconf")
NETWORK_EVENTS = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
TIMED_ARRIVALS = 64


def forbid_network(event: str, arguments: tuple[Any, ...]) -> None:
    if event in NETWORK_EVENTS:
        raise RuntimeError(f"The export used the network ({event}), which a submitted notebook does not have.")


def main(export: Path, data: Path, larger: Path, results: Path) -> None:
    started = time.perf_counter()
    sys.addaudithook(forbid_network)
    sys.modules.update(dict.fromkeys(ABSENT_ON_KAGGLE))  # type: ignore[arg-type]
    facts = runpy.run_path(str(export / "solution.py"))["prepare"]()

    import numpy as np

    from framework.data.tables import write_table
    from framework.runs.inference import StoredRun
    from framework.state import write_state

    predictions, submission = StoredRun(export / "run", data, str(results / "cache")).answers()
    first_seconds, started = time.perf_counter() - started, time.perf_counter()
    run = StoredRun(export / "run", larger, str(results / "cache"))
    larger_rows = len(run.submission())
    seconds_per_row = (time.perf_counter() - started) / larger_rows
    start_seconds = max(first_seconds - seconds_per_row * len(submission), 0)
    if facts["server"]:  # it is asked one row at a time, which is slower
        stream, task = run.stream(), next(iter(run.read_test().values()))
        arrivals, started = range(min(TIMED_ARRIVALS, len(task))), time.perf_counter()
        for row in arrivals:
            stream.answer(task.take(np.array([row])))
        seconds_per_row = max(seconds_per_row, (time.perf_counter() - started) / len(arrivals))

    write_state(results / "predictions", {name: item.table for name, item in predictions.items()})
    write_table(results / "submission.csv", submission)
    own = [module for name, module in sys.modules.items() if name.partition(".")[0] in ("framework", "competitions")]
    if strays := [module.__name__ for module in own if not Path(module.__file__ or "").is_relative_to(export)]:
        raise RuntimeError(f"The modules {strays} were imported from outside the export.")
    timing = {"larger_rows": larger_rows, "start_seconds": start_seconds, "seconds_per_row": seconds_per_row}
    (results / "timing.json").write_text(json.dumps(timing))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
