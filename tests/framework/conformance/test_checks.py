"""Each check passes on a sound experiment, and fails on a plugin that breaks its property."""

import sys

import numpy as np
import pandas as pd
import pytest

from framework.conformance import CHECKS, Trial, checks
from framework.data.adapters.base import Adapter
from framework.data.table_competition import TableCompetition
from framework.data.task import prediction_table
from framework.data.views import ArrayView
from framework.errors import MedalkitError
from framework.models.member import Member


class SortsItsRows(Adapter):
    def read(self, source):
        return ArrayView(source.table.matrix(["x"])[np.argsort(source.table.text(["id"])["id"].to_numpy())])


class PeeksAtTheFile(Adapter):
    def read(self, source):
        frame = pd.read_csv(source.table.origin, keep_default_na=False)
        return ArrayView((frame["x"] + (frame["label"].str.len() if "label" in frame else 0)).to_numpy()[:, None])


class CountsRows(Member):
    def fit(self, task, context):
        pass

    def predict(self, task, context):
        return {"label": prediction_table(task, "label", np.eye(3)[np.arange(len(task)) % 3])}


class Forgets(Member):
    favourite = 0

    def fit(self, task, context):
        self.favourite = 1

    def predict(self, task, context):
        return {"label": prediction_table(task, "label", np.eye(3)[[self.favourite] * len(task)])}


class Unseeded(Member):
    def fit(self, task, context):
        self.shares_ = np.random.default_rng().dirichlet(np.ones(3))

    def predict(self, task, context):
        return {"label": prediction_table(task, "label", np.tile(self.shares_, (len(task), 1)))}


class Shouts(TableCompetition):
    def submission(self, predictions, sample, metric):
        return super().submission(predictions, sample, metric).map(str.upper)


class RepeatsAnId(TableCompetition):
    def test(self, data):
        return [task.take(np.array([0, 0])) for task in super().test(data)]


def part(name):
    return {"_target_": f"broken.{name}"}


@pytest.mark.parametrize(
    ("check", "sections", "message"),
    [
        (checks.ids_unique_and_aligned, {"competition": {"views": {"v": part("SortsItsRows")}}}, "view 'v'.*other ids"),
        (checks.ids_unique_and_aligned, {"competition": part("RepeatsAnId")}, "repeats the ids '150'"),
        (checks.no_group_across_folds, {"competition": {"group": "subject"}, "cv": {"kind": "stratified"}}, "several"),
        (checks.no_target_in_views, {"competition": {"views": {"v": part("PeeksAtTheFile")}}}, "changes when the"),
        (checks.no_target_in_views, {"competition": {"target": "amount"}}, "column 'x', gives the target away"),
        (checks.blind_to_validation_labels, {"members": {"m": part("Unseeded")}}, "'m' predicts otherwise when tr"),
        (checks.independent_of_row_order, {"members": {"m": part("CountsRows")}}, "'m' predicts otherwise when"),
        (checks.save_and_load_equal, {"members": {"m": part("Forgets")}}, "'m' predicts otherwise once loaded"),
        (checks.submission_valid, {"competition": part("Shouts")}, "none of the classes"),
    ],
)
def test_a_check_names_the_fault(table_config, tmp_path, monkeypatch, check, sections, message):
    monkeypatch.setitem(sys.modules, "broken", sys.modules[__name__])
    with pytest.raises(MedalkitError, match=message):
        check(Trial(table_config(**sections), tmp_path))


def test_a_sound_experiment_passes_them_all(table_config, tmp_path):
    trial = Trial(table_config(competition={"group": "subject"}), tmp_path)
    assert [check(trial) for check in CHECKS] == [None] * 7
    assert trial.outcome.score > 0.8
