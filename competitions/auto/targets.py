"""Finds the target, its kind, and a metric if none is given."""

import pandas as pd

from competitions.auto.columns import as_numbers
from competitions.auto.guesses import only
from framework.data.tables import Table
from framework.data.task import Target, TargetKind
from framework.errors import MedalkitError, listing
from framework.metrics import Metric

TAG_SEPARATORS = "|;, "


def target_columns(train: Table, test: Table, answers: list[str], sample_is_test: bool) -> str | list[str]:
    """The columns that the sample asks for; else the training column whose classes it names; else the one left."""
    if answers and all(name in train for name in answers):
        found = [train.find(name) for name in answers]
        return found[0] if len(found) == 1 else found
    candidates = [name for name in train.columns if name not in test or (sample_is_test and name in answers)]
    if len(candidates) > 1 and len(answers) > 1:
        text = train.text(candidates)
        candidates = [name for name in candidates if _names_classes(answers, text[name])] or candidates
    if found_one := only(candidates, "target", "The target"):
        return found_one
    raise MedalkitError(
        f"The test has every column of {train.origin}, and the sample asks for {listing(answers)}. "
        "Name the target with competition.target=NAME."
    )


def _names_classes(answers: list[str], cells: pd.Series) -> bool:
    classes = tuple(cells.str.casefold().unique())
    return len(classes) == len(answers) and all(name.casefold().endswith(classes) for name in answers)


def tag_separator(cells: pd.Series, metric: Metric | None, answers: list[str]) -> str | None:
    """What separates labels in a cell: splitting on it leaves far fewer names, some of which also stand alone."""
    values = pd.Series(cells[cells != ""].unique())
    if len(answers) == len(values) or (metric and "multilabel" not in metric.kinds):
        return None
    for separator in TAG_SEPARATORS:
        lists = values.str.split(separator, regex=False).explode().str.strip()
        tags = lists[lists != ""]
        if 1.5 * tags.nunique() < len(values) and tags.drop_duplicates().isin(values).mean() >= 0.2:
            is_decimal_comma = separator == "," and not pd.isna(as_numbers(values)).any()
            return None if is_decimal_comma else separator
    return None


def kind_for(metric: Metric | None, columns: list[str]) -> TargetKind | None:
    """What the metric leaves no doubt about. None lets the values decide."""
    if metric is None:
        return None
    if metric.kinds == ("regression",):
        return "regression"
    return "multiclass" if len(columns) == 1 else None


def usual_metric(target: Target, sample: pd.DataFrame | None) -> str:
    """A metric that suits the sample's answers (rows, columns)."""
    if target.kind == "regression":
        return "rmse"
    is_single = sample is None or sample.shape[1] == 1
    if target.kind == "multilabel":
        return "f1" if is_single else "auc"
    if sample is None or (is_single and sample.iloc[:, 0].isin(target.columns).all()):
        return "accuracy"
    if is_single and target.kind == "multiclass":
        return "map_at_k" if sample.iloc[:, 0].str.contains(" ").all() else "accuracy"
    return "auc" if is_single else "log_loss"
