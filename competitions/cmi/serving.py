"""A stored run as the `predict` function that Kaggle's evaluation API calls."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from competitions.cmi.competition import CMI
from framework.errors import MedalkitError
from framework.runs.inference import StoredRun


def predictor(run: Path | str, device: str = "auto") -> Callable[[Any, Any], str]:
    """A function from one sequence and its subject's demographics, both polars frames, to a gesture.

    It remembers the sequences that it has seen and may learn from them, in memory only.
    """
    stored = StoredRun(run, data_dir=run, device=device)  # no data file is read, so any folder serves
    competition, final = stored.experiment.competition, stored.experiment.final
    if not isinstance(competition, CMI):
        raise MedalkitError(f"{run} is not a run of a cmi experiment.")
    stream = stored.stream()

    def predict(sequence: Any, demographics: Any) -> str:  # the API looks this function up by its name
        task = competition.from_frames(sequence, demographics)
        if len(task) != 1:
            raise MedalkitError(f"predict answers one sequence, but the frame holds {len(task)}.")
        return str(stream.answer(task)[final].table.iloc[0].idxmax())

    return predict


def serve(run: Path, data: Path) -> None:
    """What an exported notebook runs. Outside Kaggle's hidden rerun, it answers the public test files."""
    sys.path.append(str(data))  # the API's package comes with the competition's files
    from kaggle_evaluation.cmi_inference_server import CMIInferenceServer

    server = CMIInferenceServer(predictor(run))
    if os.getenv("KAGGLE_IS_COMPETITION_RERUN"):
        server.serve()
    else:
        server.run_local_gateway(data_paths=(str(data / "test.csv"), str(data / "test_demographics.csv")))
