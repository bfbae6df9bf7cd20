import copy

import pytest
import torch
from torch.nn import functional

from framework.models.sequences.blocks import ByteDropout, GridNet, SEBlock, SEStack
from framework.models.sequences.context import GroupContext
from framework.models.sequences.packing import AllSteps, RealSteps
from framework.models.sequences.resampling import sample_at, stretched

LENGTHS = [9, 1, 4, 7]
MASK = torch.arange(9) < torch.tensor(LENGTHS)[:, None]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(params=[RealSteps, AllSteps])
def layout(request):
    return request.param


@pytest.mark.parametrize("kernel", [1, 3, 7])
def test_a_packed_block_equals_torchs_layers_on_each_sequence_with_shared_statistics(kernel, layout):
    block, values = SEBlock(3, 16, kernel, dropout=0), torch.randn(4, 9, 3)
    sequences = [row[:length] for row, length in zip(values, LENGTHS, strict=True)]

    def layer(parts, convolution):
        joined = torch.cat([functional.conv1d(part.T, convolution.weight[:, :, 0], padding="same").T for part in parts])
        return functional.batch_norm(joined, None, None, training=True).split(LENGTHS)

    hidden = layer([part.relu() for part in layer(sequences, block.first)], block.second)
    expected = torch.cat([part * block.gate(part.mean(0)) for part in hidden]) + torch.cat(
        layer(sequences, block.shortcut)
    )
    packing = layout(MASK, kernel // 2)
    found = packing.unpack(block(packing.pack(values), packing))
    torch.testing.assert_close(found[MASK], expected.relu())
    assert not found[~MASK].any()
    with torch.no_grad():  # which convolves another way
        torch.testing.assert_close(packing.unpack(block(packing.pack(values), packing)), found)


def test_a_sequences_encoding_ignores_its_neighbours_and_the_padding(layout):
    stack, values = SEStack(3, [[8, 3], [8, 5]], dropout=0.3).eval(), torch.randn(4, 9, 3)
    values[~MASK] = torch.nan
    together, alone = layout(MASK, stack.reach), layout(MASK[2:3, :4], stack.reach)
    expected = stack(alone.pack(values[2:3, :4]), alone)
    torch.testing.assert_close(together.unpack(stack(together.pack(values), together))[2, :4], expected)


def test_both_layouts_give_the_same_gradients_running_statistics_and_predictions():
    parts, frames = torch.nn.ModuleList([GridNet(4, [[3, 3]], 0), SEStack(3, [[8, 3]], 0)]), torch.randn(4, 9, 16)
    torch.nn.init.normal_(parts[0].layers[1].bias)
    outcomes = []
    for packing in (RealSteps(MASK, 1), AllSteps(MASK, 1)):
        grid, stack = both = copy.deepcopy(parts)
        stack(grid(packing.pack(frames), packing), packing).sin().sum().backward()
        both.eval()
        predicted = packing.unpack(stack(grid(packing.pack(frames), packing), packing))
        statistics = [buffer for buffer in both.buffers() if buffer.is_floating_point()]
        outcomes.append([predicted, *statistics, *(parameter.grad for parameter in both.parameters())])
    torch.testing.assert_close(*outcomes, atol=1e-4, rtol=1e-4)


def test_an_even_kernel_is_refused():
    with pytest.raises(ValueError, match="odd size"):
        SEStack(3, [[8, 4]], dropout=0)


@pytest.mark.parametrize("p", [0, 0.1, 0.3, 0.9])
def test_dropout_keeps_the_mean_and_drops_its_share_everywhere(p):
    ones = torch.ones(4001, 8, 3, 3).to(memory_format=torch.channels_last)
    dropped = ByteDropout(p)(ones)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)
    torch.testing.assert_close((dropped == 0).float().mean(0), torch.full((8, 3, 3), float(p)), atol=0.03, rtol=0)
    assert ByteDropout(p).eval()(ones).equal(ones)


def test_the_grid_net_reads_row_major_images():
    net, frames = GridNet(4, [[3, 3]], dropout=0).eval(), torch.randn(5, 16)
    frames[[0, 3]] = 0
    net.layers[1].bias.data += 1
    torch.testing.assert_close(
        net(frames, RealSteps(torch.ones(1, 5, dtype=torch.bool), 0)),
        net.layers(frames.reshape(5, 1, 4, 4)).mean((2, 3)),
    )


def test_context_mixes_rows_of_one_group_only_and_in_any_order():
    context, rows, groups = GroupContext(6, width=8).eval(), torch.randn(7, 6), torch.tensor([5, 2, 5, 2, 2, 9, 5])
    torch.nn.init.normal_(context.leave.weight)
    related = context(rows, groups)
    torch.testing.assert_close(related[[6, 0, 2]], context(rows[[6, 0, 2]], torch.zeros(3)))
    assert not torch.allclose(related[0], context(rows[:1], groups[:1])[0], atol=0.01)


def test_stretching_a_ramp_gives_evenly_spaced_positions():
    ramp = torch.arange(9.0).expand(4, 9).masked_fill(~MASK, torch.nan)[..., None]
    expected = torch.stack([torch.linspace(0, length - 1, 7) for length in LENGTHS])
    torch.testing.assert_close(sample_at(ramp, stretched(MASK, 7))[..., 0], expected)
