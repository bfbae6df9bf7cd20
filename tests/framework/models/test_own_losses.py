import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

from framework.data.task import Target
from framework.errors import MedalkitError
from framework.models.batch import Padded
from framework.models.boosting.lightgbm import LightGBM
from framework.models.encoders.mlp import MLP
from framework.models.heads import Binary, Multiclass, Multilabel, Regression
from framework.models.member import Context
from framework.models.network import Network
from framework.models.sequences.heads import StepClasses, StretchedClasses

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
SIGNAL = X[:, 0] + RNG.normal(size=400)
OWN = """
import numpy as np
from scipy.special import expit, softmax
from torch.nn import functional

def entropy(outputs, labels):
    assert (labels.sum(dim=1) > 0.99).all(), "padding"
    return functional.cross_entropy(outputs, labels, reduction="none")

def binary_entropy(outputs, labels):
    return functional.binary_cross_entropy_with_logits(outputs, labels, reduction="none")

def mean_square(outputs, labels):
    return functional.mse_loss(outputs, labels)

def detached(outputs, labels):
    return (outputs - labels).detach().abs()

def upper_quantile(outputs, labels):
    return (0.9 * (labels - outputs)).maximum(0.1 * (outputs - labels))

def square(truth, raw):
    return raw - truth, 1

def tiny_square(truth, raw):
    return 1e-9 * (raw - truth), 1e-9

def logistic(truth, raw):
    return expit(raw) - truth, expit(raw) * expit(-raw)

def multinomial(truth, raw):
    p = softmax(raw, axis=1)
    return p - np.eye(3)[truth], 1.5 * p * (1 - p)

def never_too_low(truth, raw):
    cost = np.where(raw < truth, 20.0, 1.0)
    return cost * (raw - truth), cost

def flat(truth, raw):
    return np.sign(raw - truth), 0

def only_the_loss(truth, raw):
    return (raw - truth) ** 2
"""


@pytest.fixture(autouse=True)
def own_losses(tmp_path, monkeypatch):
    (tmp_path / "own_losses.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("own_losses", None)


def stored_predictions(make, task, folder):
    member = make()
    member.check(task)
    member.fit(task, Context())
    member.save(folder / "member")
    (loaded := make()).load(folder / "member")
    return loaded.predict(task.unlabelled(), Context())["y"].to_numpy()


@pytest.mark.parametrize(
    ("head", "name", "width", "steps"),
    [
        (partial(Multiclass, label_smoothing=0.1, class_weight=[1.0, 2.0, 3.0]), "entropy", 3, None),
        (partial(Binary, label_smoothing=0.1), "binary_entropy", 2, None),
        (Multilabel, "binary_entropy", 3, None),
        (StepClasses, "entropy", 3, 4),
        (StretchedClasses, "entropy", 3, 4),
    ],
)
def test_the_usual_loss_written_as_a_function_is_the_usual_loss(head, name, width, steps):
    target, shape = Target("multiclass", tuple("abc"[:width])), (6, steps) if steps else (6,)
    usual, own = head(2, target), head(2, target, loss=f"own_losses.{name}")
    mask = torch.arange(4) < torch.tensor([4, 3, 2, 2, 4, 3])[:, None] if steps else None
    labels = functional.one_hot(torch.randint(width, shape), width).float()
    arguments = (
        usual.output(torch.randn(*shape, 2)),
        Padded(labels if mask is None else labels * mask[..., None], mask),
        torch.rand(6),
    )
    torch.testing.assert_close(own.loss(*arguments), usual.loss(*arguments))


def test_a_loss_of_values_gets_the_targets_units_and_must_be_usable():
    head, labels = Regression(2, Target("regression", ("y",)), loss="own_losses.mean_square"), Padded(torch.zeros(2, 1))
    head.adapt(np.array([[90.0], [110.0]]))
    outputs = torch.tensor([[0.0], [1.0]], requires_grad=True)
    assert head.loss(outputs, labels, torch.ones(2)).item() == (100**2 + 110**2) / 2
    with pytest.raises(MedalkitError, match="the rows have weights"):
        head.loss(outputs, labels, torch.tensor([1.0, 2.0]))
    head.own_loss = "own_losses.detached"
    with pytest.raises(MedalkitError, match="computed from its outputs in torch"):
        head.loss(outputs, labels, torch.ones(2))


@pytest.mark.slow
def test_a_network_learns_the_quantile_that_its_loss_asks_for(make_task, tmp_path):
    truth = 5000 + 100 * SIGNAL[:, None]
    settings = {"loss": "own_losses.upper_quantile", "epochs": 20, "learning_rate": 0.03}
    make = partial(Network, encoders={"x": partial(MLP, widths=[8])}, **settings)
    predicted = stored_predictions(make, make_task(truth, "regression", x=X), tmp_path)
    assert (truth < predicted).mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(
    ("name", "kind", "truth"),
    [
        ("square", "regression", 500 + np.column_stack([SIGNAL, X[:, 1]])),
        ("tiny_square", "regression", 500 + SIGNAL[:, None]),
        ("logistic", "binary", (SIGNAL > 1).astype(int)),
        ("logistic", "multilabel", np.column_stack([SIGNAL > 1, X[:, 1] > 0]).astype(float)),
        ("multinomial", "multiclass", np.digitize(SIGNAL, [0, 1])),
    ],
)
def test_lightgbms_objective_written_as_a_function_predicts_the_same(make_task, tmp_path, name, kind, truth):
    task = make_task(truth, kind, {"w": 1.0 + np.arange(400) % 3}, {"weight": "w"}, x=X)
    make = partial(LightGBM, rounds=10, params={"num_leaves": 4})
    expected = stored_predictions(make, task, tmp_path)
    found = stored_predictions(partial(make, objective=f"own_losses.{name}"), task, tmp_path)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_early_stopping_follows_the_functions_own_loss(make_task, tmp_path):
    task, rounds = make_task(SIGNAL[:, None], "regression", x=X), {}
    for name in (None, "own_losses.square", "own_losses.never_too_low"):
        member = LightGBM(objective=name, rounds=500, patience=10, params={"num_leaves": 3})
        member.fit(task, Context())
        rounds[name] = member.boosters[0].best_iteration
    assert 10 < rounds[None] < 400 and abs(rounds["own_losses.square"] - rounds[None]) < 10
    # Squared error would stop this one at once, since it moves away from the mean.
    assert (member.predict(task, Context())["y"].to_numpy()[:, 0] > SIGNAL).mean() > 0.75


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"objective": "own_losses.flat"}, "no positive hessian"),
        ({"objective": "own_losses.only_the_loss"}, "must return a finite gradient and hessian"),
        ({"objective": "own_losses.square", "params": {"loss": "l1"}}, "Remove params.loss"),
    ],
)
def test_an_unusable_objective_is_refused_before_training(make_task, settings, complaint):
    with pytest.raises(MedalkitError, match=complaint):
        LightGBM(**settings).check(make_task(SIGNAL[:, None], "regression", x=X))
