"""Chooses the device and the precision from the hardware."""

import torch

from framework.errors import MedalkitError


def choose_device(name: str = "auto", count: int = 1) -> torch.device:
    """The device, or the first of `count` that train together."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, present in available.items() if present]
    if name != "auto" and name.partition(":")[0] not in usable:
        raise MedalkitError(f"hardware.device={name} is not on this machine. Choose from: auto, {', '.join(usable)}.")
    device = torch.device(usable[0] if name == "auto" else name)
    present = {"cuda": torch.cuda.device_count(), "mps": 1}.get(device.type)
    if present is not None and (device.index or 0) + count > present:
        raise MedalkitError(
            f"hardware.device={name} with hardware.devices={count} needs more than the {present} on this machine."
        )
    return device


def choose_precision(device: torch.device, name: str = "auto") -> str:
    """bf16 only where it is native, since emulating it is slower than fp32."""
    if name != "auto":
        return name
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


def sent_to(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """On CUDA, without waiting for the kernels ahead of the copy."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} threads)" if device.type == "cpu" else device.type
