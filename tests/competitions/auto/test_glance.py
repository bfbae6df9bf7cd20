"""The survey of a large table judges its plain columns from a sample, and comes to the same config."""

import numpy as np
import pandas as pd

from competitions.auto.patterns import note_patterns
from competitions.auto.pictures import draw
from framework.components import build
from framework.config.composition import compose
from framework.validation.audit import screening

ROWS, TRAINING_ROWS = 10_000, 8000


def test_a_sample_settles_only_what_it_can(tmp_path, monkeypatch):
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    frame = pd.DataFrame({"id": row, "x": rng.normal(size=ROWS), "colour": rng.choice(["red", "blue"], ROWS)})
    frame = frame.assign(patient=row // 2 * 7919 % 10_007, same=1, rare=1 * (row == 5), w=rng.random(ROWS))
    frame["shop"] = ["".join(letters) for letters in rng.choice(list("abcdefghijklmn"), (ROWS, 3))]
    frame["y"] = np.where(row == 7, "odd", rng.choice(["a", "b"], ROWS))
    frame[:TRAINING_ROWS].to_csv(tmp_path / "train.csv", index=False)
    frame[TRAINING_ROWS:].drop(columns="y").to_csv(tmp_path / "test.csv", index=False)
    config = compose(["experiment=auto", f"data.dir={tmp_path}", "metric=accuracy", "competition.weight=w"])
    whole = build(config["planner"]).survey(config)
    monkeypatch.setattr(screening, "SAMPLED_ROWS", (1500, 500))
    large = build(config["planner"]).survey(config)

    assert not whole.glance.roles and large.glance.roles == {"x": "numeric", "colour": "categorical"}
    assert "x" not in large.train and (len(large.train), len(large.test)) == (TRAINING_ROWS, ROWS - TRAINING_ROWS)
    assert large.competition == whole.competition and large.cv == whole.cv and large.describe() == whole.describe()
    assert large.competition["group"] == "patient" and large.target.columns == ("a", "b", "odd")
    assert large.roles["constant"] == ["same"] and "rare" in large.roles["numeric"]
    note_patterns(large)
    assert "none beyond chance" in large.describe() and draw(large).subfigs
