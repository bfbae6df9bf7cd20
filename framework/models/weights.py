"""Loading and laying out a network's weights."""

from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from framework.errors import MedalkitError, listing


def load_matching(module: nn.Module, path: Path) -> str:
    """Load the tensors that fit by name and shape, so that a head may differ. Returns a line that says how many."""
    if path.suffix == ".safetensors":
        stored = safetensors.torch.load_file(path)
    else:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    own = module.state_dict()
    fitting = {name: tensor for name, tensor in stored.items() if name in own and tensor.shape == own[name].shape}
    if not fitting:
        raise MedalkitError(
            f"No tensor in {path} fits the network, whose names start {listing(own, most=2)}. "
            "For a timm checkpoint, set the encoder's `weights` instead."
        )
    module.load_state_dict(fitting, strict=False)
    return f"Starting from {path}: {len(fitting)} of the network's {len(own)} tensors."


def lay_out_channels_last(module: nn.Module) -> None:
    """2D convolutions run faster with the channel as the innermost axis."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
