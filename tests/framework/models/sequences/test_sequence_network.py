from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from framework.data.task import Target, Task
from framework.data.views import ArrayView, SequenceView
from framework.errors import MedalkitError
from framework.models.batch import Padded
from framework.models.heads import Multiclass
from framework.models.member import Context, Hardware
from framework.models.sequences.context import GroupContext
from framework.models.sequences.heads import StepClasses, StretchedClasses
from framework.models.sequences.imaging import SequenceImage
from framework.models.sequences.network import SequenceNetwork
from framework.models.sequences.pooling import PhaseAttention, WithTimeline
from framework.models.sequences.sampling import ByGroup, ByLength
from framework.models.sequences.stems import GridStems, Stems

CONTEXT = Context(hardware=Hardware(device="cpu", precision="fp32"))
STEMS = partial(Stems, stem=[], merge=[[8, 3]], dropout=0.0)


def make_task(seed, groups=12, group_spread=0.0):
    """Channel 0 is the class, in the second half only, plus the group's own offset. Channel 1 marks that half."""
    rng = np.random.default_rng(seed)
    group, label = np.repeat(np.arange(groups), 10), np.arange(10 * groups) % 2
    lengths = rng.integers(4, 20, len(label))
    offsets = np.concatenate([[0], lengths.cumsum()])
    phase = np.concatenate([np.arange(length) >= length // 2 for length in lengths]).astype(int)
    values = rng.normal(0, 0.1, (offsets[-1], 4)).astype(np.float32)
    values[:, 0] += phase * label.repeat(lengths) + rng.normal(0, group_spread, groups)[group].repeat(lengths) * phase
    values[:, 1] += phase
    return Task(
        "main",
        pd.DataFrame({"who": group.astype(str)}, index=np.arange(len(label)).astype(str)),
        {"x": SequenceView(values, offsets)},
        dict.fromkeys(["label", "phase"], Target("multiclass", ("0", "1"))),
        {"label": ArrayView(label), "phase": SequenceView(phase, offsets)},
        group="who",
    )


def predict(network, task, context=CONTEXT):
    return network.predict(task.unlabelled(), context)["label"]


def accuracy(network, task):
    return (predict(network, task).to_numpy().argmax(axis=1) == task.truth()).mean()


PHASED = {"heads": {"phase": StepClasses, "label": Multiclass}, "pooling": partial(PhaseAttention, phases="phase")}


@pytest.mark.parametrize(
    "settings",
    [
        {"encoders": {"x": STEMS}, **PHASED},
        {"encoders": {"x": partial(GridStems, side=2, grid=[[8, 3]], stem=[], merge=[[8, 3]], stride=2)}, **PHASED},
        {
            "encoders": {"x": partial(SequenceImage, name="test_resnet", pretrained=False, size=[32, 8], steps=4)},
            "heads": {"phase": StretchedClasses, "label": Multiclass},
            "pooling": partial(WithTimeline, timeline="phase", steps=4),
        },
    ],
    ids=["stems", "grids", "image"],
)
def test_a_network_learns_and_its_stored_copy_answers_a_row_alone_the_same(settings, tmp_path):
    network, copy = (SequenceNetwork(**settings, epochs=6, batch_size=16, learning_rate=0.01) for _ in range(2))
    train, test = make_task(0), make_task(1)
    network.check(train)
    network.fit(train, CONTEXT)
    assert accuracy(network, test) > 0.9
    network.save(tmp_path)
    copy.load(tmp_path)
    np.testing.assert_allclose(predict(copy, test.take([5])), predict(network, test).iloc[[5]], atol=1e-5)


def test_context_removes_a_groups_offset_and_can_be_kept_from_later_rows():
    train, test = make_task(0, groups=40, group_spread=1.5), make_task(1, groups=20, group_spread=1.5)
    settings = {"encoders": {"x": STEMS}, "sampler": ByGroup(groups=8), "epochs": 20, "learning_rate": 0.02}
    alone, network = SequenceNetwork(**settings), SequenceNetwork(**settings, context=partial(GroupContext, width=16))
    for member in (alone, network):
        member.fit(train, CONTEXT)
    assert accuracy(network, test) > 0.9 > 0.75 > accuracy(alone, test)

    test = test.take(np.random.default_rng(0).permutation(30))
    expected = pd.concat([predict(network, test.take(np.arange(row + 1))).iloc[-1:] for row in range(30)])
    streaming = Context(hardware=CONTEXT.hardware, memory={})
    streamed = pd.concat([predict(network, test.take([row]), streaming) for row in range(30)])
    network.look_ahead = False
    for found in (streamed, predict(network, test)):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_context_without_group_batches_is_refused():
    with pytest.raises(MedalkitError, match="by_group"):
        SequenceNetwork(encoders={"x": STEMS}, context=GroupContext).check(make_task(0))


def test_phase_attention_is_a_softmax_over_real_steps_times_the_phase_renormalised():
    torch.manual_seed(0)
    pooling, values, logits = PhaseAttention(5, {"phase": 3}, "phase"), torch.randn(1, 9, 5), torch.randn(1, 9, 3)
    weights = pooling.scores(values[0, :6]).tanh().softmax(dim=0) * logits[0, :6].softmax(dim=1)
    expected = torch.cat([weights[:, phase] @ values[0, :6] / weights[:, phase].sum() for phase in range(3)])
    torch.testing.assert_close(pooling(Padded(values, torch.arange(9)[None] < 6), {"phase": logits})[0], expected)


def test_length_batches_use_every_row_once_with_little_padding():
    task = make_task(0, groups=32)
    lengths, batches = task.view("x").lengths, ByLength().training(task, 16, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(320))
    assert sum(lengths[rows].max() * len(rows) for rows in batches) < 1.15 * lengths.sum()


def test_group_batches_hold_a_share_of_each_group_once():
    task = make_task(0, groups=7)
    batches = ByGroup(groups=2).training(task, 16, np.random.default_rng(0))
    counts = pd.concat([pd.Series(task.groups[rows]).value_counts() for rows in batches])
    assert len(batches) == 3
    assert sorted(counts.index) == list("0123456")
    assert counts.between(5, 8).all()
