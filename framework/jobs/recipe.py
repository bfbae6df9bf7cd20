"""What a member's jobs depend on, besides their rows and seeds."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from framework.components import TARGET, ExistingFile, FunctionPath, locate, settings_of_type, walk
from framework.data.cache import VIEW_CODE
from framework.data.task import Task
from framework.data.views import View
from framework.experiment.plans import MemberPlan
from framework.fingerprints import code_digest, digest
from framework.models.member import Hardware

EVERY_JOB_RUNS = ["framework.jobs.execution.Execution", *VIEW_CODE]


def recipe_digest(plan: MemberPlan, hardware: Hardware, rows: Task) -> str:
    arithmetic = (hardware.precision, hardware.devices) if plan.model.uses_torch else None
    config = {key: value for key, value in plan.config.items() if key != "seeds"}  # more seeds reuse the first ones
    return digest(config, plan.follows_arrivals, arithmetic, _code_of(plan, rows), _files_of(plan))


def _code_of(plan: MemberPlan, rows: Task) -> list[str]:
    names = [node[TARGET] for _, node in walk(plan.config)]
    names += [function for _, function in settings_of_type(plan.config, FunctionPath)]
    kinds = [target.rules for target in rows.targets.values()]
    names += [kind.head for kind in kinds if kind.head and plan.model.uses_torch]
    paths = [name.replace(":", ".") for name in names if "." in name]  # for a name that is assigned, not defined
    views = _own_view_classes([*rows.views.values(), *rows.labels.values()])
    return [code_digest(*EVERY_JOB_RUNS), code_digest(*paths, *map(locate, names), *map(type, kinds), *views)]


def _own_view_classes(value: object) -> Iterator[type]:
    """Of the views that a plugin defines, also where another view holds them."""
    if isinstance(value, View):
        yield from [type(value)] if type(value).__module__ not in VIEW_CODE else []
        value = list(vars(value).values())
    for part in value if isinstance(value, list | tuple) else ():
        yield from _own_view_classes(part)


def _files_of(plan: MemberPlan) -> list[str]:
    digests = []
    for _, name in settings_of_type(plan.config, ExistingFile):
        with Path(name).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
