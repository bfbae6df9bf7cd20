"""Reads a folder that nobody has described, and writes its competition config."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from competitions.auto import targets
from competitions.auto.blocks import Block, find_blocks
from competitions.auto.columns import group_column, names_a_period, role_of, separator_of, step_column, time_column
from competitions.auto.files import settle_tables
from competitions.auto.guesses import AUTO, Guesses
from competitions.auto.media import MediaFiles
from framework.components import TARGET, build
from framework.data.combined import JoinedTable
from framework.data.folder import DataFolder
from framework.data.media import folder_table
from framework.data.required import named_like_ids, unique_ids
from framework.data.submission import sample_id
from framework.data.tables import FrameTable, Table
from framework.data.targets import read_target, refuse_missing_labels
from framework.errors import MedalkitError, listing

MANY_ROWS = 200_000
FEW_ROWS_PER_CLASS = 20
FEWEST_STEPS = 2  # with fewer lines to an id on average, a repeat is a mistake rather than a sequence


class Survey:
    """`competition` and `metric` are the config with its gaps filled, and `findings` says how, as (topic, text).

    `tables` are the training and test files. `train` and `test` hold their columns outside blocks as text, one row per
    id. `roles` lists those by what they are.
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
        if train_only := [name for name in train.columns if name not in test and name not in unused]:
            self.guesses.note("not in the test", f"{listing(train_only)}: left out")
        is_long = bool(self.id) and _has_sequences(test, self.id)
        for table in self.tables if self.id and not is_long else ():
            unique_ids(table, self.id)
        self.blocks: list[Block] = [] if is_long else find_blocks(train, shared)
        in_blocks = {name for block in self.blocks for name in block.columns}
        names = list(dict.fromkeys([*(name for name in shared if name not in in_blocks), *filter(None, [self.id])]))
        self.train, self.test = train.text([*names, *self.targets]), test.text(names or test.columns[:1])[names]
        self.channels = self._fold_sequences() if is_long else []
        if self.competition[TARGET] == AUTO:
            self.competition[TARGET] = "sequences" if is_long else "tables"
        if not is_long:
            self.competition.pop("step", None)
        self._settle_target(train, sample.text(answers) if sample and answers else None)
        self._settle_columns({role: list(map(train.find, names)) for role, names in overrules.items()})

    def settle_folds(self, cv: Mapping[str, Any]) -> None:
        """Folds that differ from their training rows as the test does."""
        self.cv, group, rows = dict(cv), self.competition["group"], len(self.train)
        if self.time and not group and (cv["kind"], cv["column"]) == (AUTO, None):
            self.cv |= {"kind": "time", "column": self.time}
        if self.cv["column"] and self.cv["column"] not in self.competition["metadata"]:
            self.competition["metadata"] = [*self.competition["metadata"], self.cv["column"]]
        counts = np.bincount(self.labels) if self.target.has_classes else np.array([rows])
        if cv["folds"] == AUTO:
            usual = 3 if rows > MANY_ROWS else 5
            even = [count for count in (usual, 4, 6, 7, 8, 3) if np.ptp(counts) == 0 and counts[0] % count == 0]
            most = self.train[group].nunique() if group else counts.max()
            self.cv["folds"] = int(max(min(even[0] if even and len(counts) > 1 and not group else usual, most), 2))
        if cv["refit"] == AUTO:  # a fold's model would lack too much: a share of few rows, or the latest ones
            self.cv["refit"] = bool(np.median(counts) < FEW_ROWS_PER_CLASS or self.cv["kind"] == "time")
        reason = f", grouped: the test's {group} values are new" if group and self.cv["kind"] == AUTO else ""
        reason = f", in order of {self.cv['column']}" if self.cv["kind"] == "time" else reason
        self.guesses.note("cv.folds", f"{self.cv['folds']}{reason}{'; refit on all rows' * self.cv['refit']}")

    def describe(self) -> str:
        width = max(len(topic) for topic, _ in self.findings) + 2
        return "\n".join(f"{topic:<{width}}{text}" for topic, text in self.findings)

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
        channels = [name for name in changing if name != step and role_of(self.train[name]) == "numeric"]
        channels = [
            name for name in channels if not (self.train[name].str.isdigit().all() and self.train[name].is_unique)
        ]
        lengths = self.train[self.id].value_counts()
        self.guesses.note(
            "sequences", f"one line per step, {lengths.min()} to {lengths.max()} steps: {listing(channels)}"
        )
        self.train, self.test = (
            frame.drop(columns=changing).drop_duplicates(self.id, ignore_index=True)
            for frame in (self.train, self.test)
        )
        return channels

    def _settle_target(self, train: Table, sample: pd.DataFrame | None) -> None:
        metric = self.metric and build({TARGET: self.metric} if isinstance(self.metric, str) else self.metric)
        answers, first = [] if sample is None else list(sample), self.train[self.targets[0]]
        is_open = len(self.targets) == 1 and self.competition["kind"] in (AUTO, "multilabel")
        separator = self.guesses.settle(
            "separator", lambda: targets.tag_separator(first, metric, answers) if is_open else None
        )
        labels = FrameTable(self.train[self.targets], train.origin)
        labels.comma_is_decimal = train.comma_is_decimal
        kind = targets.kind_for(metric, self.targets) if self.competition["kind"] == AUTO else self.competition["kind"]
        self.target, self.labels = read_target(labels, self.targets, kind, separator=separator)
        if self.competition["kind"] == AUTO and self.target.has_classes:
            refuse_missing_labels(labels, first)
        self.guesses.settle("kind", lambda: self.target.kind)
        self.guesses.note("rows", f"{len(self.train):,} training, {len(self.test):,} test")
        if self.target.kind != "regression":
            self.guesses.note("classes", f"{len(self.target.columns)}: {listing(self.target.columns, most=6)}")
        self.guesses.note("submission", f"{self.id or 'a row number'}, then {listing(answers or self.targets, most=4)}")
        if sample is None and metric and metric.submits == "numbers" and self.target.kind == "multiclass":
            self.competition["column_per_class"] = True
        if not self.metric:
            self.metric = targets.usual_metric(self.target, sample)
            self.guesses.note("metric", f"{self.metric}, a guess from the sample; give the competition's own")

    def _settle_columns(self, overrules: Mapping[str, list[str]]) -> None:
        reserved = [self.competition["weight"], *self.competition["metadata"]]
        roles: dict[str, str] = {name: role_of(self.train[name]) for name in self.test if name not in reserved}
        roles |= {name: role for role in ("text", "categorical") for name in overrules[role]}
        files = MediaFiles(self.data.path)
        media = {
            name: view for name in roles if (view := files.view(self.train[name], self.test[name], name == self.id))
        }
        # Row numbers in another column also name the files that are numbered by id.
        media = {name: view for name, view in media.items() if roles[name] != "numeric" or name == self.id} or media
        roles |= {name: view[TARGET].replace("_", " ") for name, view in media.items()}
        if self.id in roles and roles[self.id] not in ("date", "image files", "audio files"):
            del roles[self.id]
        dates = [name for name, role in roles.items() if role == "date"]
        self.time = time_column(self.train[dates], self.test[dates])
        open_to_groups = [n for n, role in roles.items() if role in ("numeric", "categorical", "code") and n != self.id]
        if self.time:
            open_to_groups = [n for n in open_to_groups if not names_a_period(self.train[n], self.train[self.time])]
        group = self.guesses.settle(
            "group", lambda: group_column(self.train[open_to_groups], self.test[open_to_groups])
        )
        self.roles: dict[str, list[str]] = defaultdict(list)
        for name, role in roles.items():
            self.roles[role] += [] if name == group else [name]
        for role, names in self.roles.items():
            suffix = ": left out" if role in ("identifier", "constant") else ""
            self.findings += [(f"{role} columns", f"{len(names)}: {listing(names, most=6)}{suffix}")] if names else []
        self.findings += [("column block", block.describe()) for block in self.blocks]
        self.guesses.settle("views", lambda: self._views(media, overrules["categorical"]))

    def _views(self, media: dict[str, dict[str, Any]], declared: list[str]) -> dict[str, dict[str, Any]]:
        plain = [name for block in self.blocks if block.settings is None for name in block.columns]
        views: dict[str, dict[str, Any]] = {}
        if columns := [*self.roles["numeric"], *self.roles["categorical"], *plain]:
            views["table"] = {TARGET: "columns", "include": columns, "categorical": declared}
        if self.roles["date"] or self.roles["code"]:
            split = {name: separator_of(self.train[name]) for name in self.roles["code"]}
            views["parts"] = {TARGET: "expanded", "dates": self.roles["date"], "split": split}
        if self.roles["text"]:
            views["words"] = {TARGET: "terms", "columns": self.roles["text"]}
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
