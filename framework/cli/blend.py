"""`medalkit blend`: a new run from stored predictions."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from framework.components import TARGET
from framework.config.composition import compose
from framework.errors import MedalkitError, suggest

KEYS = ("run.dir", "postprocess", "metric", "competition", "data.dir", "data.cache", "tracker")


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="medalkit blend",
        usage="medalkit blend RUN[:NAME]... [--csv OOF TEST]... run.dir=RUN [KEY=VALUE ...]",
        description="Blend stored runs by hill climbing, with nothing retrained. RUN:NAME takes one member or step.",
        epilog=f"keys: {', '.join(KEYS)}. example: medalkit blend runs/a runs/b run.dir=runs/ab postprocess=stacking",
    )
    parser.add_argument("words", nargs="+", help=argparse.SUPPRESS)
    parser.add_argument(
        "--csv", nargs=2, action="append", default=[], type=Path, metavar=("OOF", "TEST"), help="a teammate's files"
    )
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder of your own configs")
    options = parser.parse_intermixed_args(arguments)
    overrides = [word for word in options.words if ("=" in word or word[:1] == "~") and not _run(word)[0].is_dir()]
    runs = [_run(word) for word in options.words if word not in overrides]
    given = {key.lstrip("+~"): value for key, _, value in (word.partition("=") for word in overrides)}
    for key in given:
        if key not in KEYS and not key.startswith(("postprocess.", "postprocess@")):
            raise MedalkitError(f"A blend takes no override {key!r}. {suggest(key, KEYS)}")
    if not runs or "run.dir" not in given:
        raise MedalkitError("Name at least one run to blend, and a folder for the result as run.dir=RUN.")
    passed = [word for word in overrides if word.lstrip("+").partition("=")[0] not in ("postprocess", "competition")]
    preset = f"+postprocess={given.get('postprocess', 'blend')}"
    settings = compose([f"competition={{{TARGET}:tables}}", "data.dir=null", preset, *passed], options.config_dir)
    if settings["postprocess"].get("blend") == {TARGET: "blend"}:
        settings["postprocess"]["blend"] = {TARGET: "hill_climb"}

    from framework.runs.blending import blend_runs

    blend_runs(runs, options.csv, settings, given.get("competition"))


def _run(word: str) -> tuple[Path, str | None]:
    folder, _, name = word.rpartition(":")
    return (Path(folder), name) if folder and not Path(word).is_dir() else (Path(word), None)
