"""Reads a folder that nobody has described, and writes its competition config."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from competitions.auto import targets
from competitions.auto.blocks import Block, find_blocks
from competitions.auto.columns import is_also_a_category, role_of, separator_of, step_column
from competitions.auto.file_roles import settle_tables
from competitions.auto.folding import Folding
from competitions.auto.glance import Glance, glance_at
from competitions.auto.guesses import AUTO, Guesses
from competitions.auto.media import MediaFiles
from competitions.auto.original import Originals
from competitions.auto.unused import unused_columns, unused_files
from framework.components import TARGET, build
from framework.data.folder import DataFolder
from framework.data.kinds.base import Request
from framework.data.kinds.targets import read_target
from framework.data.metric_probes import scored_form, suits
from framework.data.reading.combined import JoinedTable
from framework.data.reading.media import folder_table
from framework.data.reading.sample_ids import match_ids
from framework.data.reading.tables import FrameTable, Table
from framework.data.required import named_like_ids, unique_ids
from framework.data.submission import describe_meaning, first_answers, sample_id
from framework.errors import MedalkitError, listing, printable
from framework.experiment.data_checks import refuse_unscorable
from framework.metrics import Metric, metric_name
from framework.metrics.function import metric_config

IDLE_ROLES = {
    "constant": "one value in all training rows",
    "counter": "a counter, which tells only the order of the training file",
    "identifier": "nearly every row has its own value. To use it, list it in planner.text or planner.categorical",
}
FEWEST_STEPS = 2  # with fewer lines to an id on average, a repeat is a mistake rather than a sequence


class Survey:
    """`competition` and `metric` are the config with its gaps filled, and `findings` says how, as (topic, text).

    `tables` are the training and test files. `train` and `test` hold their columns outside blocks as text, one row per
    id, less those that a `glance` at a large table has settled. `roles` lists all by what they are, and
    `left_out` says why a column is no feature.
    """

    def __init__(self, data: DataFolder, config: Mapping[str, Any], overrules: Mapping[str, Sequence[str]]) -> None:
        self.data, self.guesses = data, Guesses(copy.deepcopy(config["competition"]))
        self.competition, self.findings, self.metric = self.guesses.settings, self.guesses.findings, config["metric"]
        settle_tables(data.path, self.guesses)
        sample_file = self.competition["sample_file"]
        sample = data.table(sample_file) if sample_file else None
        self.tables = train, test = self._open_tables(sample)
        asked_by = sample_id(sample, self.id, train.columns) if sample else None
        answers = [name for name in sample.columns if name != asked_by] if sample else []
        is_sample = self.competition["test_file"] == sample_file
        target = self.guesses.settle("target", lambda: targets.target_columns(train, test, answers, is_sample))
        self.targets = [target] if isinstance(target, str) else list(target)

        unused = {train.find(name) for name in [*self.targets, *overrules["ignore"]]}
        shared = [name for name in train.columns if name in test and name not in unused]
        self.left_out = dict.fromkeys(map(train.find, overrules["ignore"]), "listed in planner.ignore")
        is_long = bool(self.id) and _has_sequences(test, self.id)
        for table in self.tables if self.id and not is_long else ():
            unique_ids(table, self.id)
        self.blocks: list[Block] = [] if is_long else find_blocks(train, shared)
        in_blocks = {name for block in self.blocks for name in block.columns}
        names = list(dict.fromkeys([*(name for name in shared if name not in in_blocks), *filter(None, [self.id])]))
        named = [train.find(name) for role in ("text", "categorical") for name in overrules[role]]
        self.glance = Glance() if is_long else glance_at(self.tables, names, self.competition, named)
        self.names, names = names, [name for name in names if name not in self.glance.roles]
        self.train, self.test = train.text([*names, *self.targets]), test.text(names or test.columns[:1])[names]
        self.channels = self._fold_sequences() if is_long else []
        if self.competition[TARGET] == AUTO:
            self.competition[TARGET] = "sequences" if is_long else "tables"
        if not is_long:
            self.competition.pop("step", None)
        self._settle_target(train, first_answers(sample, asked_by) if sample and asked_by else None, asked_by)
        if sample and asked_by and not self.id:
            matching = match_ids(sample, asked_by, test, len(self.test), self.competition.get("id_parts"))
            self.guesses.note("test ids", matching.how)
        self._settle_columns({role: list(map(train.find, names)) for role, names in overrules.items()})
        self._settle_extra_rows(config["cv"], [name for name in shared if name != self.id])

    def settle_folds(self, cv: Mapping[str, Any]) -> None:
        """Folds that differ from their training rows as the test does."""
        self.cv = self.folding.settings(cv)
        if self.cv["column"] and self.cv["column"] not in self.competition["metadata"]:
            self.competition["metadata"] = [*self.competition["metadata"], self.cv["column"]]
        self.guesses.note("cv.folds", f"{self.cv['folds']}{'; refit on all rows' * self.cv['refit']}")
        for reason in self.folding.structure.reasons if cv["kind"] == AUTO else ():
            self.guesses.note("folds", reason)

    def cells(self, column: str) -> tuple[pd.Series, pd.Series]:
        """Its text in the training and the test rows; of a large table's plain column, only a sample."""
        held = self.glance if column in self.glance.roles else self
        return held.train[column], held.test[column]

    def describe(self) -> str:
        """The findings, and then all that the competition's config leaves unread."""
        reasons = {name: why for role, why in IDLE_ROLES.items() for name in self.roles[role]} | self.left_out
        columns = unused_columns(self.competition, self.tables, self.targets, reasons)
        lines = [*self.findings, *(("not a feature", line) for line in columns)]
        files = unused_files(self.competition, self.tables, self.data, self.originals.reasons)
        lines += [("not read", line) for line in files]
        width = max(len(topic) for topic, _ in lines) + 2
        return printable("\n".join(f"{topic:<{width}}{text}" for topic, text in lines))

    def _open_tables(self, sample: Table | None) -> tuple[Table, Table]:
        """The training table with its labels, and the test table. This settles the id, which joins them."""
        data, settle = self.data, self.guesses.settle
        train_file, test_file, labels_file = (self.competition[f"{key}_file"] for key in ("train", "test", "labels"))
        test = None if data.file(test_file).is_dir() else data.table(test_file)
        if data.file(train_file).is_dir():
            self.id = settle("id", lambda: sample_id(sample, None, []) if sample else test.columns[0] if test else "id")
            answers = [name for name in sample.columns if name != self.id] if sample else []
            target = settle("target", lambda: answers[0] if len(answers) == 1 else "label")
            train = folder_table(data.file(train_file), self.id, target)
        else:
            train = data.table(train_file)
            self.id = settle("id", lambda: _id_column(train, test or train, sample))
        if labels_file and self.id:
            train = JoinedTable(train, data.table(labels_file), self.id)
        return train, test or folder_table(data.file(test_file), self.id or "id", None)

    def _fold_sequences(self) -> list[str]:
        """Keep one line per sequence, and return the numeric columns that change along it."""
        step = self.guesses.settle("step", lambda: step_column(self.test, self.id))
        varies = self.train.groupby(self.id, sort=False).nunique().max() > 1
        changing = [name for name in self.test if name != self.id and varies[name]]
        channels = []
        for name in (name for name in changing if name != step):
            if role_of(self.train[name]) != "numeric":
                self.left_out[name] = "text that changes along a sequence"
            elif self.train[name].str.isdigit().all() and self.train[name].is_unique:
                self.left_out[name] = "it numbers the lines"
            else:
                channels.append(name)
        lengths = self.train[self.id].value_counts()
        self.guesses.note(
            "sequences", f"one line per step, {lengths.min()} to {lengths.max()} steps: {listing(channels)}"
        )
        self.train, self.test = (
            frame.drop(columns=changing).drop_duplicates(self.id, ignore_index=True)
            for frame in (self.train, self.test)
        )
        return channels

    def _settle_target(self, train: Table, sample: pd.DataFrame | None, asked_by: str | None) -> None:
        metric = self._built_metric() if self.metric else None
        answers, first = [] if sample is None else list(sample), self.train[self.targets[0]]
        is_open = len(self.targets) == 1 and self.competition["kind"] in (AUTO, "multilabel")
        separator = self.guesses.settle(
            "separator", lambda: targets.tag_separator(first, metric, answers) if is_open else None
        )
        labels = FrameTable(self.train[self.targets], train.origin)
        labels.comma_is_decimal = train.comma_is_decimal
        kind = targets.kind_for(metric, self.targets) if self.competition["kind"] == AUTO else self.competition["kind"]
        positive, classes = self.competition.get("positive"), self.competition.get("classes")
        self.target, self.labels = read_target(labels, self.targets, kind, positive, separator, classes, sample)
        self.guesses.settle("kind", lambda: self.target.kind)
        self.guesses.note("rows", f"{len(self.train):,} training, {len(self.test):,} test")
        rules = self.target.rules
        if rules.has_probabilities:
            self.guesses.note("classes", f"{len(self.target.columns)}: {listing(self.target.columns, most=6)}")
        first_column = asked_by or self.id or "a row number"
        answers = answers or (self.targets if rules.has_probabilities else list(self.target.columns))
        self.guesses.note("submission", f"{first_column}, then {listing(answers, most=4)}")
        is_multiclass = rules.has_classes and not rules.has_positive_class
        if sample is None and metric and is_multiclass and scored_form(metric, self.target) == "numbers":
            self.competition["column_per_class"] = True
        if not self.metric:
            self.metric = rules.likely_metric(sample)
            self.guesses.note("metric", f"{self.metric}, a guess from the sample; give the competition's own")
        per_class = list(self.target.columns) if self.competition.get("column_per_class") else []
        self._settle_meaning(labels, per_class if per_class and sample is None else answers)

    def _settle_meaning(self, labels: Table, answers: list[str]) -> None:
        """What the metric needs of the labels. The config gets the positive class or the order, to edit."""
        metric, target = self._built_metric(), self.target
        if not suits(metric, target):  # the run refuses this metric next
            return
        self.findings += describe_meaning(target, answers, metric).items()
        if target.rules.has_amounts:
            name = metric_name(metric)
            refuse_unscorable(metric, name, self.labels, lambda row: labels.place(row, ", ".join(self.targets)))
        self.competition |= target.rules.settings(Request(answers, metric, scored_form(metric, target)))

    def _built_metric(self) -> Metric:
        return build(metric_config(self.metric))

    def _settle_columns(self, overrules: Mapping[str, list[str]]) -> None:
        kept = self.competition.get("also_features", ())
        reserved = {self.competition["weight"], self.competition.get("query"), *self.competition["metadata"]} - {*kept}
        roles: dict[str, str] = {
            name: role_of(self.train[name], self.test[name]) for name in self.test if name not in reserved
        }
        roles |= {name: role for role in ("text", "categorical") for name in overrules[role]}
        files = MediaFiles(self.data.path)
        media = {
            name: view for name in roles if (view := files.view(self.train[name], self.test[name], name == self.id))
        }
        roles |= self.glance.roles
        roles = {name: roles[name] for name in [*self.names, *roles] if name in roles}
        # Row numbers in another column also name the files that are numbered by id.
        media = {name: view for name, view in media.items() if roles[name] != "numeric" or name == self.id} or media
        roles |= {name: view[TARGET].replace("_", " ") for name, view in media.items()}
        if self.id in roles and roles[self.id] not in ("date", "image files", "audio files") and self.id not in kept:
            del roles[self.id]
        settled = {*media, *kept, *overrules["text"], *overrules["categorical"]}
        self.folding = Folding(self.train, self.test, self.id, self.competition, self.target, self.labels)
        group = self.guesses.settle("group", self.folding.group)
        roles |= dict.fromkeys(
            (name for name in self.folding.counters() if name in roles and name not in settled), "counter"
        )
        self.roles: dict[str, list[str]] = defaultdict(list)
        for name, role in roles.items():
            is_only_group = name == group and name not in kept and role in ("numeric", "categorical", "identifier")
            self.roles[role] += [] if is_only_group else [name]
        for role, names in self.roles.items():
            if names and role not in IDLE_ROLES:
                self.guesses.note(f"{role} columns", f"{len(names)}: {listing(names, most=6)}")
        self.findings += [("column block", block.describe()) for block in self.blocks]
        self.guesses.settle("views", lambda: self._views(media, overrules["categorical"]))

    def _settle_extra_rows(self, cv: Mapping[str, Any], features: list[str]) -> None:
        self.originals = Originals(self.data, self.competition, self.target, self._built_metric())
        is_table = self.competition[TARGET] == "tables"
        guess = partial(self.originals.best, self.targets, features, cv, self.folding.structure)
        if self.guesses.settle("extra_file", guess if is_table else lambda: None) and is_table:
            self.guesses.note("extra rows", build(self.competition).extra_table(self.data).describe())

    def _views(self, media: dict[str, dict[str, Any]], declared: list[str]) -> dict[str, dict[str, Any]]:
        plain = [name for block in self.blocks if block.settings is None for name in block.columns]
        views: dict[str, dict[str, Any]] = {}
        texts = sorted(self.roles["text"], key=lambda name: -self.train[name].str.len().mean())  # a model may cut them
        repeated = [
            name for name in texts if name != self.competition["group"] and is_also_a_category(self.train[name])
        ]
        if columns := [*self.roles["numeric"], *self.roles["categorical"], *repeated, *plain]:
            views["table"] = {TARGET: "columns", "include": columns, "categorical": declared}
        if self.roles["date"] or self.roles["code"]:
            split = {name: separator_of(self.train[name]) for name in self.roles["code"]}
            views["parts"] = {TARGET: "expanded", "dates": self.roles["date"], "split": split}
        if self.roles["text"]:
            views["words"] = {TARGET: "terms", "columns": texts}
        if self.channels:
            views["steps"] = {TARGET: "steps", "columns": self.channels}
        others = [{TARGET: "column_block", **block.settings} for block in self.blocks if block.settings]
        for view in [*others, *media.values()]:
            kind = "wave" if "waveform" in view else "audio" if view[TARGET] == "audio_files" else "image"
            views[f"{kind}{len(views)}" if kind in views else kind] = view
        if not views:
            raise MedalkitError(f"{self.data.path} has no usable column, image or sound. Set competition.views.")
        return views


def _has_sequences(test: Table, id: str) -> bool:
    ids = test.text([id])[id]
    return len(ids) >= FEWEST_STEPS * ids.nunique()


def _id_column(train: Table, test: Table, sample: Table | None) -> str | None:
    if sample is not None:
        named = [sample_id(sample, None, []), *(name for name in sample.columns if name.casefold().endswith("id"))]
    else:
        named = named_like_ids(test)
    return next((train.find(name) for name in named if name in train and name in test), None)
