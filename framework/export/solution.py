"""The entry point of an exported run. It is copied to the top of the export, and needs no network.

python solution.py DATA_DIR submission.csv
"""

import importlib.metadata
import json
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def prepare() -> dict:
    """Make the exported code importable, with the library versions that stored the models. Returns export.json."""
    facts = json.loads((HERE / "export.json").read_bytes())
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(HERE / "code"))
    if lacking := [f"{name}=={version}" for name, version in facts["libraries"].items() if _version(name) != version]:
        target = tempfile.mkdtemp(prefix="medalkit-libraries-")  # the environment itself is left as it is
        options = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--find-links", str(HERE / "wheels")]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", target, *lacking], check=True)
        sys.path.insert(1, target)
    return facts


def main(data: Path | str, output: Path | str = "submission.csv") -> None:
    """Write the submission for the test files in `data`, or start the competition's inference server."""
    facts = prepare()
    if facts["server"]:
        pkgutil.resolve_name(facts["server"])(HERE / "run", Path(data))
        return

    from framework.data.tables import write_table
    from framework.runs.inference import StoredRun

    with tempfile.TemporaryDirectory() as cache:
        submission = StoredRun(HERE / "run", data, cache).submission()
    write_table(Path(output), submission)
    print(f"Submission: {output} ({len(submission):,} rows)")


def _version(name: str) -> str | None:
    return next((found.version for found in importlib.metadata.distributions(name=name)), None)


if __name__ == "__main__":
    main(*sys.argv[1:])
