"""The run folder; docs/runs.md describes its format."""

import math
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock, Timeout

from framework.data.reading.tables import write_table
from framework.data.task import Task
from framework.errors import TRACEBACK_NOTE, MedalkitError, listing
from framework.experiment.experiment import Experiment
from framework.files import atomic_together, record_sizes, write_json, write_text
from framework.jobs.schedule import TrainedMember
from framework.run_format import FORMAT, OWN_NAMES, TRACEBACK_FILE, check_format, owning_run
from framework.runs.earlier import keep_other_competition
from framework.runs.run_files import write_rows
from framework.state import write_frame
from framework.validation.cross_fitting import FittedStep
from framework.validation.scores import Outcome


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Hold a run folder against other processes, creating it if need be. It keeps the traceback of a failure."""
    if not (folder / "run.json").exists():
        if owner := owning_run(folder):
            raise MedalkitError(f"{folder} is a part of the run {owner}, which would replace it. Set another run.dir.")
        if foreign := [name for name in OWN_NAMES if (folder / name).exists()]:
            raise MedalkitError(
                f"{folder} is not a run, and its {listing(foreign)} would be lost. Set another run.dir."
            )
        write_json(folder / "run.json", {"format": FORMAT})
    check_format(folder)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise MedalkitError(f"Another process is writing to {folder}. Wait for it, or set another run.dir.") from None
    with lock:
        (folder / TRACEBACK_FILE).unlink(missing_ok=True)
        try:
            yield
        except (MedalkitError, OSError):
            raise
        except Exception as error:
            write_text(folder / TRACEBACK_FILE, traceback.format_exc())
            error.add_note(f"Finished work is kept. {TRACEBACK_NOTE} {folder / TRACEBACK_FILE}.")
            raise


def store(
    experiment: Experiment,
    members: Mapping[str, TrainedMember],
    steps: list[FittedStep],
    outcome: Outcome,
    test: Mapping[str, Task],
    sample: pd.DataFrame,
) -> None:
    """Replace the result as a whole, so that a stored run never mixes two experiments."""
    folder = experiment.folder
    keep_other_competition(folder, outcome)
    config = yaml.safe_dump(experiment.to_config(), sort_keys=False, allow_unicode=True)
    paths = (folder / name for name in ("result", "config.yaml", "submission.csv", "metrics.json"))
    with atomic_together(*paths) as (result, config_file, submission_file, metrics_file):
        write_text(result / "config.yaml", config)
        outcome.folds.table.to_parquet(result / "folds.parquet")
        write_rows(result / "rows", outcome.tasks, test, sample)
        parts = {"competition": experiment.competition} | {f"steps/{fitted.name}": fitted.step for fitted in steps}
        for path, part in parts.items():
            (result / path).mkdir(parents=True)
            part.save(result / path)
            record_sizes(result / path)
        numbers = {name: number for number, name in enumerate(outcome.out_of_fold)}  # a target's name is any text
        for side, predictions in (("oof", outcome.out_of_fold), ("test", outcome.test)):
            (result / side).mkdir()
            for name, item in predictions.items():
                write_frame(result / side / _file_name(name, numbers[name]), item.table)
        manifest = {
            "members": {name: {"targets": m.targets, "jobs": list(map(asdict, m.jobs))} for name, m in members.items()},
            "steps": {fitted.name: {"inputs": fitted.inputs} for fitted in steps},
            "predictions": {
                name: {"task": item.task, "target": item.target, "file": _file_name(name, numbers[name])}
                for name, item in outcome.out_of_fold.items()
            },
            "final": outcome.final,
            "folds": {key: getattr(outcome.folds, key) for key in ("used", "forward", "warm_up", "choosing")},
            "metric": experiment.metric_config,
            "causal_members": experiment.causal_members,
            "started_in": str(Path.cwd()),
        }
        write_json(result / "manifest.json", manifest)
        write_text(config_file, config)
        write_table(submission_file, outcome.submission)
        write_json(metrics_file, _without_nan(_metrics(outcome, sum(m.seconds for m in members.values()))))
        (folder / "report.html").unlink(missing_ok=True)  # it describes the earlier result


def _file_name(name: str, number: int) -> str:
    member, _, target = name.partition(".")
    return f"{member}.{number}.parquet" if target else f"{member}.parquet"


def _metrics(outcome: Outcome, seconds: float) -> dict[str, Any]:
    return {
        "score": outcome.score,
        "metric": outcome.scores[outcome.final].metric,
        "spread": outcome.scores[outcome.final].spread,
        "training_seconds": seconds,
        "generated_data": outcome.generated,
        "final": outcome.final,
        "scores": {name: asdict(score) for name, score in outcome.scores.items()},
        "extra_scores": outcome.extra_scores,
        "audit": {"reasons": outcome.audit.reasons, "mismatches": outcome.audit.mismatches},
    }


def _without_nan(value: Any) -> Any:
    """JSON has no NaN, so an undefined score is null."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
