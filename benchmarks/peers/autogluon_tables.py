"""AutoGluon on one competition's folder. It runs in an environment of its own, so it imports nothing of ours.

python autogluon_tables.py FOLDER METRIC SECONDS OUT writes OUT/submission.csv and OUT/validation.json.
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {"auc": "roc_auc", "rmse": "root_mean_squared_error", "mae": "mean_absolute_error"}
OF_PROBABILITIES = ("auc", "log_loss")
OF_AMOUNTS = ("rmse", "mae", "r2")


def main(folder: Path, metric: str, seconds: float, out: Path) -> None:
    train, test, sample = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test", "sample_submission"))
    key, *answers = sample.columns
    (label,) = train.columns.difference(test.columns)
    predictor = TabularPredictor(
        label,
        problem_type="regression"
        if metric in OF_AMOUNTS
        else "binary"
        if train[label].nunique() == 2
        else "multiclass",
        eval_metric=METRICS.get(metric, metric),
        path=str(out / "models"),
    )
    # On two cores, stacking and its trial run leave time for few of the portfolio's models.
    predictor.fit(
        train.drop(columns=key),
        presets="best_quality",
        time_limit=seconds,
        num_bag_folds=5,
        num_stack_levels=0,
        dynamic_stacking=False,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    if metric not in OF_PROBABILITIES:
        cells = predictor.predict(test).to_numpy()
    elif len(answers) == 1:
        cells = predictor.predict_proba(test, as_multiclass=False).to_numpy()
    else:
        by_class = predictor.predict_proba(test).rename(columns=str)
        cells = by_class[[name.removeprefix(f"{label}_") for name in answers]].to_numpy()
    pd.DataFrame(cells, index=test[key], columns=answers).loc[sample[key]].to_csv(out / "submission.csv")
    board = predictor.leaderboard().set_index("model")
    score = abs(board.loc[predictor.model_best, "score_val"])  # it negates losses
    facts = {"out_of_fold": float(score), "models": len(board), "version": version("autogluon.tabular")}
    (out / "validation.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), Path(sys.argv[4]))
