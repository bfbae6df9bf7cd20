"""The sets of the arena, who enters it, and with how much time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataSet:
    metric: str
    credit: str


SETS = {
    "access": DataSet("auc", "Amazon Employee Access (Kaggle)"),
    "attrition": DataSet("auc", "Kaggle Playground S3E3, synthetic, with IBM's HR sample as `original.csv`"),
    "census": DataSet("auc", "Adult, with its own test: Barry Becker and Ronny Kohavi (UCI)"),
    "cirrhosis": DataSet("log_loss", "Kaggle Playground S3E26, synthetic"),
    "diamonds": DataSet("rmse", "ggplot2"),
    "obesity": DataSet("accuracy", "Kaggle Playground S4E2, synthetic"),
    "telco": DataSet("auc", "IBM's churn sample"),
    "wine": DataSet("quadratic_kappa", "Kaggle Playground S3E5, synthetic"),
}

AUTO, SHUFFLED, AUTOGLUON = "auto", "shuffled", "autogluon"  # `shuffled` is auto, on labels in a random order
PEER_SCRIPTS = {AUTOGLUON: "autogluon_tables.py"}
BUDGETS = (30, 120, 480)
MAIN_BUDGET, PEER_BUDGET, SHUFFLED_BUDGET = 120, 480, 30
