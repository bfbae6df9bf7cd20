"""`medalkit inspect`: what a folder holds, in words and pictures, and an experiment to edit."""

import argparse
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import yaml

from framework.components import build
from framework.config.composition import compose
from framework.files import atomic, write_text

HEADER = """\
# @package _global_
# What `medalkit inspect` inferred. Edit any of it; members that you add are trained first, and blended with the rest.
"""


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="medalkit inspect",
        description="Say what a competition's files hold, draw them, and write an experiment for them.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the competition's files")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="such as metric=auc or competition.target=y")
    parser.add_argument("-o", "--output", type=Path, default="inspection", help="where to write (default: inspection)")
    options = parser.parse_intermixed_args(arguments)
    config = compose(["experiment=auto", f"data.dir={options.folder}", *options.overrides])

    from competitions.auto.patterns import note_patterns
    from competitions.auto.pictures import draw

    survey = build(config["planner"]).survey(config)
    note_patterns(survey)
    print(survey.describe())
    name = re.sub(r"[^A-Za-z0-9-]+", "_", options.folder.resolve().name).strip("_") or "data"
    with atomic(picture := options.output / f"{name}.png") as draft:
        draw(survey).savefig(draft, dpi=100)
    experiment = {
        "defaults": ["/experiment/auto@_global_", "_self_"],
        "data": {"dir": str(options.folder.resolve())},
        "metric": survey.metric,
        "budget_s": config["budget_s"],
        "cv": survey.cv,
        "competition": survey.competition,
    }
    text = HEADER + yaml.safe_dump(experiment, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
    path = _free_path(options.output / "experiment" / f"{name}.yaml", text := text.replace("${", "\\${"))
    write_text(path, text)
    command = shlex.join(["medalkit", "run", "-cd", str(options.output), f"experiment={path.stem}"])
    print(f"\nPictures: {picture}\nExperiment: {path}\nRun it: {command}")


def _free_path(path: Path, text: str) -> Path:
    """An experiment that differs may have been edited, so it is never overwritten."""
    while path.exists() and path.read_text(encoding="utf-8") != text:
        path = path.with_stem(f"{path.stem}_new")
    return path
