"""Times `experiment=auto` as a whole process with an empty cache, and scores its finished submissions.

python benchmarks/auto.py DATA accuracy|log_loss [BUDGET_S]

DATA holds a competition and its solution.csv. Where a constraint is suggested, the run is repeated with it.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

if __name__ == "__main__":
    data, metric, budget = (*sys.argv[1:], "120")[:3]
    with tempfile.TemporaryDirectory() as work:
        command = [sys.executable, "-m", "framework.cli", "run", "experiment=auto", f"data.dir={data}"]
        command += [f"metric={metric}", f"budget_s={budget}", f"run.dir={work}/run", f"data.cache={work}/cache"]
        for constraints in ("suggest", "auto"):
            start = time.perf_counter()
            output = subprocess.run(
                [*command, f"constraints={constraints}"], stdout=subprocess.PIPE, text=True, check=True
            )
            seconds, score = (
                time.perf_counter() - start,
                json.loads(Path(work, "run/metrics.json").read_text())["score"],
            )
            print(output.stdout, file=sys.stderr)
            print(f"constraints={constraints}: {seconds:.0f} s, out of fold {score:.4f}, test ", end="", flush=True)
            scorer = Path(__file__).with_name("score_submission.py")
            subprocess.run([sys.executable, scorer, f"{work}/run/submission.csv", f"{data}/solution.csv", metric])
            if "add constraints=auto" not in output.stdout:
                break
