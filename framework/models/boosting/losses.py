"""Losses by names that all three libraries share."""

from typing import Any, Literal

import numpy as np

from framework.errors import MedalkitError
from framework.metrics import MAE, Metric
from framework.metrics.regression import MAPE, Pinball

Loss = Literal["mae", "mape", "pinball", "poisson", "tweedie"]
LOSSES_OF_COUNTS = ("poisson", "tweedie")


def loss_for(metric: Metric) -> dict[str, Any]:
    """The settings that make a boosting member minimise this metric. Empty where the default loss is the nearest."""
    if isinstance(metric, Pinball):
        return {"loss": "pinball", "quantile": metric.quantile}
    if isinstance(metric, MAPE):
        return {"loss": "mape"}
    return {"loss": "mae"} if isinstance(metric, MAE) else {}


def check_values(loss: Loss, truth: np.ndarray) -> None:
    if loss == "mape" and not truth.all():
        raise MedalkitError("loss=mape divides by the target, which is 0 in some rows. Use loss=mae.")
    if loss in LOSSES_OF_COUNTS and truth.min() < 0:
        raise MedalkitError(f"loss={loss} needs a target of 0 or more, but it has {truth.min():g}. Remove the setting.")


def relative_weights(truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """(n,) weights under which the absolute error is MAPE. The libraries' own MAPE takes a truth below 1 for 1."""
    relative = (1 if weights is None else weights) / np.abs(truth)
    return relative / relative.mean()
