"""Reading padded sequences between their steps."""

import torch
from torch import Tensor


def sample_at(values: Tensor, positions: Tensor) -> Tensor:
    """(batch, time, channels) at (batch, steps) positions among the real steps, interpolated if they are floats."""
    if not positions.is_floating_point():
        firsts = values.shape[1] * torch.arange(len(values), device=values.device)[:, None]
        return values.flatten(0, 1).index_select(0, (firsts + positions).flatten()).unflatten(0, positions.shape)
    before, after = sample_at(values, positions.floor().long()), sample_at(values, positions.ceil().long())
    return before.lerp(after, positions.frac()[..., None].to(values.dtype))


def stretched(mask: Tensor, steps: int) -> Tensor:
    """(batch, steps) evenly spaced positions from each sequence's first step to its last."""
    return (mask.sum(dim=1, keepdim=True) - 1).clamp(min=0) * torch.linspace(0, 1, steps, device=mask.device)


def smooth_noise(mask: Tensor, knots: int, channels: int) -> Tensor:
    """(batch, time, channels) lines through standard normal draws at `knots` points spread over each sequence."""
    progress = torch.arange(mask.shape[1], device=mask.device) / (mask.sum(dim=1, keepdim=True) - 1).clamp(min=1)
    draws = torch.randn(len(mask), knots, channels, device=mask.device)
    return sample_at(draws, progress.clamp(max=1) * (knots - 1))
