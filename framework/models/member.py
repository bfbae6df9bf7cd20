"""The member contract."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import pandas as pd

from framework.data.task import Task
from framework.state import Stateful


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """The config's `hardware`: where networks run, and how they train.

    Args:
        device: `cpu`, `cuda`, `cuda:N` or `mps`. `auto` takes a GPU if there is one that torch can use.
        precision: The precision of training; networks predict in fp32. `auto` is bf16 where the device has it
            natively, fp16 on an older CUDA device, and fp32 elsewhere.
        devices: On how many devices each network trains, from 1 up. With more than one it uses DDP.
        compile: Whether to train under `torch.compile`.
        cuda_graphs: Whether to record the training passes on one CUDA device, and replay them. `compile` overrules it.
    """

    device: str = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    devices: int = 1
    compile: bool = False
    cuda_graphs: bool = False


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a member or a feature step is given beside its rows. `Context()` is enough to try one by hand.

    Args:
        seed: The seed for everything random in this job.
        hardware: The run's device and precision.
        scratch: A folder for checkpoints, which is still there if the job is killed and resumed. It may be None.
        progress: Call it with the share of the training that is done, from 0 to 1.
        announce: Call it with a line for the user. Each line is shown once per run.
        log: Call it with figures by name and their epoch, counted from 1, to draw the learning curve.
        memory: In a stream, a dict for whatever you want to keep from earlier rows. It is empty in `fit`.
            Outside a stream it is None.
        stop_on: Labelled rows that no reported score uses, or None. A member that stops early may judge by them,
            instead of setting training rows aside. It then keeps its best rounds or epochs in `stopped_at_`.
    """

    seed: int = 0
    hardware: Hardware = field(default_factory=Hardware)
    scratch: Path | None = None
    progress: Callable[[float], None] = _ignore
    announce: Callable[[str], None] = _ignore
    log: Callable[[dict[str, float], int], None] = _ignore
    memory: dict[str, Any] | None = None
    stop_on: Task | None = None


class Member(Stateful, ABC):
    """One model of the ensemble. Write `fit` and `predict`; a fresh copy is trained for each fold.

    The constructor only stores settings, so a dataclass suits it. Keep what `fit` learns in attributes whose names end
    in an underscore, and the run saves them. For anything but plain values, arrays and DataFrames, write `save` and
    `load`. If it has a setting `views`, the member is given only those views.

    Attributes:
        uses_torch: Set it to True if the member computes with torch.
        clashes_with_torch: Set it to True if its library brings its own OpenMP, which crashes beside torch on macOS.
    """

    uses_torch: ClassVar[bool] = False
    clashes_with_torch: ClassVar[bool] = False

    @property
    def keeps_history(self) -> bool:
        """Whether a stream must show it every row that it covers, even those whose answer comes from another."""
        return False

    def view_names(self, task: Task) -> Sequence[str]:
        """The views that it reads: its `views` setting, or all of them. It is given no others."""
        return getattr(self, "views", None) or list(task.views)

    def check(self, task: Task) -> None:
        """Raise now, before any member trains, if the settings do not suit the task."""

    @abstractmethod
    def fit(self, task: Task, context: Context) -> None:
        """Learn from a fold's training rows. `task.view(name).read()` gives inputs, and `task.truth()` the labels."""

    @abstractmethod
    def predict(self, task: Task, context: Context) -> dict[str, pd.DataFrame]:
        """Predict these rows, which have no labels. Return a table for each target that the member predicts.

        That is usually `{task.main_target: prediction_table(task, task.main_target, values)}`. The values are
        (n, classes) probabilities, with two columns for a binary target, or (n, columns) numbers for a regression.
        """


class Learner(Member):
    """A member that a stream may go on training."""

    @abstractmethod
    def update(self, task: Task, learning_rate: float, context: Context) -> None:
        """Take one small step on a few rows, which have labels for one of the member's targets."""


def innermost(member: Any) -> Any:
    """The model behind any feature steps and target transforms."""
    return innermost(member.member) if hasattr(member, "member") else member
