"""A table that is screened from a sample gets the folds that it would get if every column were judged whole."""

import numpy as np
import pandas as pd
import pytest

from framework.validation.audit import auditor, screening
from framework.validation.audit.columns import frame_columns

ROWS, TRAINING_ROWS = 8000, 6000


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(screening, "SAMPLED_ROWS", (1500, 500))


def table(trap):
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 3)).round(5)).add_prefix("x")
    frame = frame.assign(colour=rng.choice(["red", "blue"], ROWS), y=rng.normal(size=ROWS))
    if trap == "pairs":
        frame["patient"] = [f"P{number}" for number in rng.permutation(ROWS // 2)[row // 2]]
    elif trap == "dates":
        frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(row // 20, "D")
    elif trap == "drift of a feature":
        frame = frame.assign(week=row // 100, y=frame["x0"] * (row / ROWS - 0.4) + 0.1 * frame["y"])
    elif trap == "series":
        frame["store"] = row % 40
        frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(row // 40 + 10 * frame["store"], "D")
    elif trap == "counter":
        frame["number"] = row % TRAINING_ROWS
    return frame[:TRAINING_ROWS], frame[TRAINING_ROWS:]


@pytest.mark.parametrize("trap", ["pairs", "dates", "drift of a feature", "series", "counter"])
def test_screening_changes_no_decision(audited, monkeypatch, trap):
    whole = audited(*table(trap))
    monkeypatch.setattr(auditor, "MOST_ROWS", 0)
    screened = audited(*table(trap))
    assert whole.audit.reasons or whole.audit.counters
    assert (screened.audit.reasons, screened.audit.counters) == (whole.audit.reasons, whole.audit.counters)
    assert screened.folds.table.equals(whole.folds.table)


@pytest.mark.parametrize(("trap", "telling"), [(None, set()), ("pairs", {"patient"}), ("dates", {"day"})])
def test_only_the_telling_columns_are_judged_whole(trap, telling):
    train, test = (frame.drop(columns="y").astype(str) for frame in table(trap))
    own, theirs = screening.sampled_rows(len(train), len(test))
    assert screening.telling_sources(frame_columns(train.iloc[own], test.iloc[theirs])) == telling
