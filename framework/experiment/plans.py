"""Members and steps as their configs describe them, ready to be built afresh for each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from framework.components import TARGET, AsFunction, Config, build, locate_class, walk
from framework.data.task import Task, submitted_task
from framework.errors import MedalkitError, suggest
from framework.features.step import FeatureStep, WithFeatures
from framework.models.arrival_order import InArrivalOrder
from framework.models.log_target import LogTarget
from framework.models.member import Member
from framework.models.some_rows import OnSomeRows
from framework.steps.base import Postprocessor
from framework.trust import package_of

# The components of these packages are known to answer a row without a look at later ones.
CAUSAL_PACKAGES = ("framework", "sklearn", "lightgbm", "xgboost", "catboost")


@dataclass(frozen=True, kw_only=True)
class Placement:
    """The keys of a member's config that any member takes, and that the run reads for it.

    Args:
        task: The name of its task; by default the submitted one.
        partition: A metadata column with a separate model for each value.
        needs: It trains on and predicts only the rows that have these views; by default all that it reads.
        features: Feature steps or scikit-learn transformers, which are fitted in order inside the fold.
        log_target: Whether it learns log(1 + value), which suits RMSLE.
        seeds: With how many seeds it trains in each fold; by default the experiment's `seeds`.
        extra_rows: Whether it trains on the rows of `competition.extra_file`. Its feature steps see them either way.
        most_rows: It trains on a random sample of at most so many of a fold's rows; by default on all of them.
    """

    task: str | None = None
    partition: str | None = None
    needs: Sequence[str] | None = None
    features: Sequence[FeatureStep] = ()
    log_target: bool = False
    seeds: int | None = None
    extra_rows: bool = True
    most_rows: int | None = None


PLACEMENT_KEYS = tuple(item.name for item in fields(Placement))


@dataclass(frozen=True)
class MemberPlan:
    name: str
    config: Config
    in_stream: bool = False

    @property
    def placement(self) -> Placement:
        return Placement(**{key: build(self.config[key]) for key in PLACEMENT_KEYS if key in self.config})

    @property
    def partition(self) -> str | None:
        return self.config.get("partition")

    @cached_property
    def model(self) -> Member:
        """An unfitted member without its feature steps, to ask questions of."""
        return self._bare()

    @cached_property
    def keeps_history(self) -> bool:
        return self.model.keeps_history or any(step.keeps_history for step in self.placement.features)

    @cached_property
    def is_causal(self) -> bool:
        """Whether all its parts are known, or say, that in a stream they may be given many rows at once."""
        classes = [locate_class(node[TARGET]) for _, node in walk(self.config)]
        if AsFunction in classes:  # a function within an estimator, which may look at other rows
            return False
        return all(package_of(cls) in CAUSAL_PACKAGES or getattr(cls, "causal", None) is True for cls in classes)

    @property
    def follows_arrivals(self) -> bool:
        """Whether being in a stream may change what its jobs learn and predict."""
        return self.in_stream and (self.keeps_history or bool(self.config.get("features")) or not self.is_causal)

    def build(self) -> Member:
        placement = self.placement
        member = self._bare()
        if not placement.extra_rows or placement.most_rows is not None:
            member = OnSomeRows(member, placement.extra_rows, placement.most_rows)
        member = WithFeatures(placement.features, member, self.in_stream) if placement.features else member
        member = LogTarget(member) if placement.log_target else member
        return InArrivalOrder(member, singly=not self.is_causal) if self.follows_arrivals else member

    def rows(self, tasks: Mapping[str, Task]) -> Task:
        """Its task, cut down to the views that it reads and the rows that it can serve."""
        placement = self.placement
        name = placement.task or submitted_task(tasks).name
        if name not in tasks:
            raise MedalkitError(f"There is no task {name!r}. {suggest(name, tasks)}")
        task = tasks[name]
        views = self.build().view_names(task)
        return task.take(task.has(views if placement.needs is None else placement.needs)).keep_views(views)

    def _bare(self) -> Member:
        return build({key: value for key, value in self.config.items() if key not in PLACEMENT_KEYS})


@dataclass(frozen=True)
class StepPlan:
    name: str
    config: Config

    @property
    def inputs(self) -> list[str] | None:
        return self.config.get("inputs")

    def build(self) -> Postprocessor:
        return build({key: value for key, value in self.config.items() if key != "inputs"})
